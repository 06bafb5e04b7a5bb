"""`denselab sweep`: a ranked table, a CSV file and a figure of a hyperparameter grid."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from denselab.datasets.data_directory import DataDirectory
from denselab.datasets.registry import DatasetRegistry
from denselab.datasets.split import Split
from denselab.evaluation.sweep import run_sweep
from denselab.model_selection.schemes import create_tuning_split
from denselab.preprocessing.loading import ReadOptions, load_training_table
from denselab.preprocessing.task import infer_task
from denselab.recipes.grid import Grid, expand_grid
from denselab.recipes.recipe import Recipe
from denselab.report.findings import describe_structure
from denselab.report.sweep_report import build_sweep_table, create_sweep_files
from denselab.report.tables import print_result_table
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes
from denselab.utils.output import write_files_atomically
from denselab.utils.terminal import print_message, show_progress

MAX_PRINTED_ROWS = 20
ROW_SETTINGS = ("drop_wild_targets", "date_order")  # these apply when the file is read


def sweep_bundled_data(
    recipe: Recipe, grid: Grid, data_directory: DataDirectory, seed_count: int, output_directory: Path
) -> None:
    if recipe.dataset is None:
        raise InputError("the recipe names no dataset; give a file and --target, or add --set dataset=housing")
    registry, dataset = (
        DatasetRegistry(data_directory),
        recipe.dataset.removesuffix("_whole"),
    )  # those have no validation set
    split = registry.get_split(dataset)
    recipe, _ = infer_task(recipe, split.sets["train"][split.target])
    _run_and_save(
        recipe, grid, lambda seed: registry.get_split(dataset, seed), seed_count, split.unit, output_directory
    )


def sweep_file(
    path: Path,
    options: ReadOptions,
    target: str,
    recipe: Recipe,
    split_by: str | None,
    grid: Grid,
    seed_count: int,
    output_directory: Path,
) -> None:
    if key := next(filter(grid.__contains__, ROW_SETTINGS), None):
        raise InputError(
            f"--grid {key} would score its runs on different rows; fix it with --set, and sweep once for each"
        )
    if recipe.loss == "auto" and grid.keys() & {"loss", "target"}:  # an inferred loss could conflict with the grid's
        recipe = recipe.with_settings({"loss": "squared"})
    table = load_training_table(path, target, recipe, notes := Notes(), options, split_by)
    split = create_tuning_split(table)
    print_message(*notes, *([] if split_by else describe_structure(table.structure)))
    _run_and_save(table.recipe, grid, lambda seed: split, seed_count, f"units of {split.target}", output_directory)


def _run_and_save(
    recipe: Recipe, grid: Grid, get_split: Callable[[int], Split], seed_count: int, unit: str, output_directory: Path
) -> None:
    with show_progress("sweep", total=len(expand_grid(grid)) * seed_count) as progress:
        sweep = run_sweep(recipe, grid, get_split, range(seed_count), progress)
    if np.isnan(sweep.medians).all():
        raise InputError("every setting diverged; try a lower learning_rate")
    write_files_atomically(output_directory, create_sweep_files(sweep, unit), "sweep")
    table = build_sweep_table(sweep)
    print_result_table(table.model_copy(update={"rows": table.rows[:MAX_PRINTED_ROWS]}))
    print_message(f"All {len(table.rows):,} settings are in sweep.csv and sweep.png, in {output_directory.absolute()}")
