"""A hyperparameter sweep: a grid of settings, trained over seeds and ranked on the validation set."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from denselab.datasets.split import Split
from denselab.model.metrics import get_metric
from denselab.recipes.grid import Grid, expand_grid
from denselab.recipes.recipe import IGNORED_BY_LBFGS, Recipe
from denselab.recipes.task import Task
from denselab.training.data import encode_split, score_sets
from denselab.training.ensemble import train_models
from denselab.training.trainer import Progress, divide_into_stacks
from denselab.utils.errors import InputError
from denselab.utils.threads import parallel_map


@dataclass(frozen=True)
class SweepResult:
    grid: Grid
    metric: str
    scores: np.ndarray  # an axis for each setting of the grid, then one for the seeds; NaN where a run diverged
    losses: np.ndarray  # likewise; they break the ties in accuracy that a small validation set gives

    @property
    def medians(self) -> np.ndarray:
        """The median over seeds. A diverged run counts as the worst, so a setting that mostly diverges has NaN."""
        medians = np.median(np.nan_to_num(self.scores, nan=-get_metric(self.metric).sign * math.inf), axis=-1)
        return np.where(np.isfinite(medians), medians, np.nan)

    def rank_settings(self) -> list[tuple[dict[str, Any], float, np.ndarray]]:
        """Return each combination of settings, best first, with its median and the score of each seed."""
        combinations, medians = expand_grid(self.grid), self.medians.ravel()
        scores = self.scores.reshape(len(combinations), -1)
        losses = np.median(np.nan_to_num(self.losses, nan=math.inf), axis=-1).ravel()
        order = np.lexsort([losses, -get_metric(self.metric).sign * medians.round(12)])
        return [(combinations[index], medians[index], scores[index]) for index in order]


def run_sweep(
    recipe: Recipe, grid: Grid, get_split: Callable[[int], Split], seeds: Sequence[int], progress: Progress
) -> SweepResult:
    """Only two numbers from each run, and one encoded split at a time, are kept in memory."""
    recipes = [recipe.with_settings(settings) for settings in expand_grid(grid)]
    if any((each.task.loss_metric, each.dataset) != (recipe.task.loss_metric, recipe.dataset) for each in recipes):
        raise InputError(
            "--grid mixes different tasks or data sets, which cannot be ranked together; vary other settings"
        )
    if all(each.optimiser == "lbfgs" for each in recipes) and (keys := grid.keys() & IGNORED_BY_LBFGS):
        raise InputError(f"--grid varies {min(keys)}, which optimiser='lbfgs' does not use; set another optimiser")
    metrics = [f"validation_{name}" for name in (recipe.task.headline_metric, recipe.task.loss_metric)]
    scores = np.full((len(metrics), len(recipes), len(seeds)), np.nan)
    indices_by_encoding = defaultdict(list)
    for index, each in enumerate(recipes):
        indices_by_encoding[each.encoding_key].append(index)

    def train_group(recipe_indices: list[int], split: Split, seed_indices: list[int]) -> None:
        data = encode_split(recipes[recipe_indices[0]], split.without_test_set())
        validation, known_fraction = data.sets["validation"], 1.0
        if recipe.task is Task.MULTICLASS and (validation.y_true < 0).any():  # a class that the training set lacks
            if not (known_fraction := float(np.mean(validation.y_true >= 0))):
                raise InputError("no class of the validation rows is in the training set; change --split-by")
            validation = data.sets["validation"] = validation.sample_rows(len(validation), validation.y_true >= 0)

        def train_stack(job: tuple[int, Sequence[int]]) -> None:
            recipe_index, stack = job
            recipe = recipes[recipe_index]
            if not (recipe.patience or recipe.l1_fades):  # then only the last period's score is needed
                recipe = recipe.model_copy(update={"periods": 1})
            results = train_models(recipe, data, [seeds[index] for index in stack], progress)
            for seed_index, result in zip(stack, results, strict=True):
                if result.model and validation.sample_weight is not None:  # class weights must not change the metric
                    result.metrics |= score_sets(result.model, {"validation": replace(validation, sample_weight=None)})
                scores[:, recipe_index, seed_index] = [result.metrics.get(name, np.nan) for name in metrics]
                scores[0, recipe_index, seed_index] *= known_fraction

        jobs = [
            (index, stack)
            for index in recipe_indices
            for stack in divide_into_stacks(recipes[index], data, seed_indices)
        ]
        parallel_map(train_stack, jobs)

    for recipe_indices in indices_by_encoding.values():
        for split, seed_indices in itertools.groupby(range(len(seeds)), key=lambda index: get_split(seeds[index])):
            train_group(recipe_indices, split, list(seed_indices))
    return SweepResult(grid, metrics[0], *scores.reshape(len(metrics), *map(len, grid.values()), len(seeds)))
