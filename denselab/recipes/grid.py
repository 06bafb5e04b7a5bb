"""A hyperparameter grid: recipe settings, each with the values to try."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from denselab.recipes.recipe import Recipe
from denselab.utils.errors import InputError

MAX_RUNS = 100_000

Grid = Mapping[str, Sequence[Any]]


def expand_grid(grid: Grid) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def check_grid(recipe: Recipe, grid: Grid, seed_count: int) -> None:
    """Raise before any training if the grid is too large, or a combination is not a valid recipe."""
    if not 0 < (run_count := seed_count * math.prod(map(len, grid.values()))) <= MAX_RUNS:
        raise InputError(f"--grid and --seeds give {run_count:,} runs; choose from 1 to the limit of {MAX_RUNS:,}")
    for settings in expand_grid(grid):
        recipe.with_settings(settings)
