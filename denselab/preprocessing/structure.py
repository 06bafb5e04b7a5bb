"""How a table's rows depend on each other: by time, by group, or not at all. The validation scheme follows from it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from denselab.parsing.columns import ColumnType
from denselab.parsing.names import find_column_name, normalize_column_name
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.groups import (
    factorize_groups,
    find_group_column,
    is_constant_within_groups,
    is_subject_name,
)
from denselab.preprocessing.time_axis import TimeAxis
from denselab.preprocessing.time_columns import create_time_axis, find_time_axis
from denselab.recipes.recipe import CATEGORY, Recipe
from denselab.utils.errors import InputError

RANDOM_SPLIT = "random"
MIN_SERIES_ROWS = 20  # a subject with fewer rows has repeated measurements, and not a time series


@dataclass(frozen=True)
class Structure:
    """With a `time_axis`, the groups are the series of a panel, and their later rows are predicted."""

    time_axis: TimeAxis | None = None
    group_column: str | None = None


def find_structure(
    frame: pd.DataFrame, target: str, types: Mapping[str, ColumnType], recipe: Recipe, split_by: str | None
) -> Structure:
    """`split_by` is a column's name, `RANDOM_SPLIT`, or None to infer the structure."""
    features = frame.drop(columns=target)
    if split_by == RANDOM_SPLIT and RANDOM_SPLIT not in map(normalize_column_name, frame.columns):
        return Structure()
    # An identifier that the recipe declares a category has known values in new rows.
    declared = {normalize_column_name(name) for name, each in recipe.inputs.items() if each == [CATEGORY]}
    candidates = features.loc[:, [normalize_column_name(str(name)) not in declared for name in features]]
    group_column = find_group_column(candidates)
    if split_by:
        if (name := find_column_name(ParsedTable(frame), split_by)) == target:
            raise InputError(f"--split-by {split_by!r} is the target; name a column of dates or of groups")
        if not (axis := create_time_axis(features, name, types, recipe.date_order)):
            return Structure(group_column=name)
    else:
        axis = find_time_axis(features, frame[target], types, recipe.date_order)
    if axis and group_column in axis.columns.values():  # it only looked like groups, since each time has several rows
        group_column = find_group_column(candidates.drop(columns=list(axis.columns.values()), errors="ignore"))
    if axis and group_column and not split_by:
        groups = factorize_groups(features[group_column])
        is_study = is_subject_name(group_column) and 2 <= np.median(np.bincount(groups)) < MIN_SERIES_ROWS
        if is_study or (len(groups) >= 2 * (groups.max() + 1) and is_constant_within_groups(frame[target], groups)):
            return Structure(group_column=group_column)
    return Structure(axis, group_column)
