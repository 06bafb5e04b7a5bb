"""Validation schemes for a user's table: random folds, folds of whole groups, or the latest rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from denselab.datasets.split import Split
from denselab.model_selection.folds import assign_fold_keys, select_fold
from denselab.preprocessing.table import LabelledTable
from denselab.recipes.task import Task
from denselab.utils.errors import InputError
from denselab.utils.text import format_count

FOLD_COUNT = 5
SUFFICIENT_SCORED_ROWS = 2000  # further folds are skipped once this many rows are scored
MIN_ROWS = 10  # of a table that can be validated


@dataclass(frozen=True)
class ValidationScheme:
    table: LabelledTable
    folds: list[np.ndarray]  # a mask of the held-out rows of each fold


def choose_scheme(table: LabelledTable, seed: int) -> ValidationScheme:
    """Follow the table's structure. A very small table of independent rows gets no folds."""
    axis, group_column = table.structure.time_axis, table.structure.group_column
    if axis:
        if not (latest := select_latest_rows(table.times)).any():
            raise InputError(f"{axis.name} has too few distinct times to hold out the latest; change --split-by")
        return ValidationScheme(table, [latest])
    if not (folds := _select_scored_folds(table, seed)) and group_column:
        raise InputError(
            f"{group_column} ({format_count(len(set(table.groups)), 'group')}) gives no validation fold, because the "
            "table is too small or each class occurs in only one group; change --split-by, or use --split-by random"
        )
    return ValidationScheme(table, folds)


def select_latest_rows(times: np.ndarray, fold_size: int | None = None) -> np.ndarray:
    """Return a mask of the latest fifth, or of `fold_size` rows. Rows of one time stay together; NaN is excluded."""
    ordered = np.sort(times[np.isfinite(times)])
    if len(ordered) < MIN_ROWS or ordered[0] == ordered[-1]:
        return np.zeros(len(times), bool)
    cutoff = ordered[-min(fold_size or len(ordered) // FOLD_COUNT, len(ordered))]
    return times >= max(cutoff, ordered[ordered > ordered[0]][0])


def create_split(table: LabelledTable, seed: int, validation_fraction: float = 0.0, **masks: np.ndarray) -> Split:
    """Train on all rows that are not in the mask of another set. An empty set is omitted."""
    masks = {name: mask for name, mask in masks.items() if mask.any()}
    train = ~np.any(list(masks.values()), axis=0) if masks else slice(None)
    return Split(
        table.target,
        {name: table.frame.loc[rows] for name, rows in ({"train": train} | masks).items()},
        column_types=table.column_types,
        groups=pd.factorize(table.groups[train])[0],
        sample_weight=None if table.sample_weight is None else table.sample_weight[train],
        validation_fraction=validation_fraction,
        seed=seed,
        times=table.times[train] if table.structure.time_axis else None,
    )


def create_tuning_split(table: LabelledTable) -> Split:
    """Exclude the first fold of `denselab train` at seed 0, and validate on the second, or on the preceding times."""
    scheme = choose_scheme(table, seed=0)
    if table.structure.time_axis:
        test, validation = scheme.folds[0], select_latest_rows(np.where(scheme.folds[0], np.nan, table.times))
    else:
        test, validation, *_ = create_folds(table, seed=0)
    if not validation.any():
        raise InputError(f"the table has too few rows ({len(table.frame):,}) for a validation set; add rows")
    return create_split(table, seed=0, validation=validation, test=test).without_test_set()


def create_folds(table: LabelledTable, seed: int) -> list[np.ndarray]:
    """Return a mask for each fold. Folds are stratified by class, and no group is divided."""
    classes = pd.factorize(table.frame[table.target])[0] if table.recipe.task is Task.MULTICLASS else None
    keys = assign_fold_keys(table.groups, classes, seed)
    return [select_fold(keys, index, 1 / FOLD_COUNT) for index in range(FOLD_COUNT)]


def _select_scored_folds(table: LabelledTable, seed: int) -> list[np.ndarray]:
    folds = [fold for fold in create_folds(table, seed) if 0 < fold.sum() < len(fold) >= MIN_ROWS]
    return folds[: 1 + np.searchsorted(np.cumsum([fold.sum() for fold in folds]), SUFFICIENT_SCORED_ROWS)]
