"""Preparation of a user's table for training, for the command line, the estimators and the playground alike."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from denselab.parsing.columns import ColumnType, convert_dates, convert_numbers
from denselab.parsing.numbers import force_number_format
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.column_specs import get_column_normalisers, infer_column_types
from denselab.preprocessing.duplicates import group_duplicate_rows
from denselab.preprocessing.groups import factorize_groups, is_subject_name, merge_groups
from denselab.preprocessing.identifiers import find_identifier_columns
from denselab.preprocessing.ignored_columns import is_predictive
from denselab.preprocessing.labels import convert_text_labels, merge_label_variants
from denselab.preprocessing.leakage import find_leaking_columns
from denselab.preprocessing.outliers import describe_rows, find_target_outliers
from denselab.preprocessing.structure import Structure, find_structure
from denselab.preprocessing.target_encoding import MAX_LOW_CARDINALITY
from denselab.preprocessing.task import parse_target
from denselab.preprocessing.validation import report_missing_codes
from denselab.recipes.recipe import IGNORE, Recipe
from denselab.recipes.task import Task
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes
from denselab.utils.text import format_count, format_list

MAX_CHECKED_COLUMNS = 50  # of the ignored ones
SMALL_TABLE_ROWS, MAX_SMALL_TABLE_CLASSES = 2500, 30


@dataclass(frozen=True, eq=False)
class LabelledTable:
    recipe: Recipe  # with its task and its loss function resolved
    frame: pd.DataFrame  # numbers and dates are parsed; the index counts the user's rows from 0
    target: str
    column_types: dict[str, ColumnType]
    structure: Structure
    groups: np.ndarray  # the group index of each row; a group is never divided between folds
    outliers: pd.DataFrame  # the rows that were dropped for their target's value
    sample_weight: np.ndarray | None = None

    @cached_property
    def times(self) -> np.ndarray:
        assert self.structure.time_axis is not None, "only a table with a time axis has times"
        return self.structure.time_axis.compute_times(ParsedTable(self.frame))


def prepare_table(
    table: ParsedTable,
    target: str,
    recipe: Recipe,
    notes: Notes,
    split_by: str | None = None,
    *,
    sample_weight: np.ndarray | None = None,
    keep_identifiers: bool = False,
) -> LabelledTable:
    """Parse the columns, drop unusable rows, and find the rows' structure, or take it from the column `split_by`."""
    check_target_is_not_feature(recipe, target)
    is_regression = recipe.task is Task.REGRESSION
    target_format = force_number_format(table.frame[target], table.dialect) if is_regression else None
    identifiers = [] if keep_identifiers else find_identifier_columns(table.frame.drop(columns=target), table.dialect)
    table = parse_target(table, target, recipe, target_format, notes)
    frame, features = table.frame.copy(deep=False), replace(table, frame=table.frame.drop(columns=target))
    if recipe.task is Task.MULTICLASS and frame[target].dtype.kind == "O":
        labels = merge_label_variants(frame[target], notes)
        frame[target] = convert_text_labels(labels) if table.dialect.delimiter else labels

    types = infer_column_types(recipe, features, {})
    for name, each in types.items():
        if each.kind == "number" and frame[name].dtype.kind not in "iufb" and name not in identifiers:
            frame[name] = convert_numbers(frame[name], each.number_format, table.dialect, notes)
        elif each.kind == "date":
            frame[name] = convert_dates(frame[name], each.detail, each.number_format, notes)
        elif each.kind == "category":
            frame[name] = merge_label_variants(frame[name], notes)
    normalisers, named = get_column_normalisers(recipe, features)
    structure = find_structure(frame, target, types, recipe, split_by)
    structure, overrides = _resolve_identifiers(frame, structure, identifiers, split_by, keep_identifiers)
    types |= {name: each for name, each in overrides.items() if name in types and name not in named}
    ignored = [name for name, each in types.items() if each.kind == "ignored"]
    used = [name for name in normalisers if normalisers[name] != [IGNORE] and name not in {*ignored} & {*overrides}]

    outliers = frame[:0]
    if target_format:
        types[target] = ColumnType("number", target_format)
        outliers = _find_outlier_rows(frame, target, used, notes) if recipe.drop_wild_targets else outliers
        frame = frame.drop(index=outliers.index) if len(outliers) else frame
        recipe = _resolve_loss(recipe, frame[target].to_numpy(float))
    if len(frame) < SMALL_TABLE_ROWS and (is_regression or frame[target].nunique() <= MAX_SMALL_TABLE_CLASSES):
        recipe = recipe.for_small_table()
    report_missing_codes(frame[[*used, target] if is_regression else used], recipe.gaps, notes)
    if leaking := find_leaking_columns(frame[used], frame[target], is_regression):
        notes.add(
            f"Possible target leakage: {format_list(leaking)} alone determines {target}. If it is not known before "
            f"{target} is, the score is invalid: set inputs.{leaking[0]}=ignore."
        )
    for name in ignored[:MAX_CHECKED_COLUMNS]:
        if name != structure.group_column and is_predictive(frame[name], frame[target]):
            is_number = frame[name].dtype.kind in "iuf"
            remedy = f"If it counts time, use --split-by {name}" if is_number else "Rewrite it as numbers or categories"
            notes.add(f"{name} predicts {target}, but is ignored: {types[name].detail}. {remedy}.")

    groups = group_duplicate_rows(frame[[*used, target]])
    if structure.group_column and not structure.time_axis:
        by_column = factorize_groups(frame[structure.group_column])
        # Duplicates link small groups, but could chain large ones into one.
        groups = merge_groups(groups, by_column) if len(frame) < 2 * (by_column.max() + 1) else by_column
    weights = None if sample_weight is None else sample_weight[frame.index]
    return LabelledTable(recipe, frame, target, types, structure, groups, outliers, weights)


def _resolve_identifiers(
    frame: pd.DataFrame, structure: Structure, identifiers: list[str], split_by: str | None, keep_identifiers: bool
) -> tuple[Structure, dict[str, ColumnType]]:
    """Return the structure, and the type of each identifier unless the recipe names it."""
    axis, group = structure.time_axis, structure.group_column
    types = {
        name: ColumnType("ignored", detail="it is a row identifier")
        for name in identifiers
        if not (axis and name in axis.columns.values())
    }
    if group is None or (keep_identifiers and frame[group].dtype.kind != "O"):
        return structure, types
    if axis:  # later rows belong to known groups
        is_repeated = len(frame) >= 2 * frame[group].nunique()
        return structure, types | {group: ColumnType("category")} if is_repeated else types
    if keep_identifiers and not is_subject_name(group):
        return Structure(), types
    if split_by and frame[group].nunique() <= MAX_LOW_CARDINALITY:  # such as a region, which new rows share
        return structure, types
    return structure, types | {
        group: ColumnType("ignored", detail="it identifies groups, and new groups have new values")
    }


def check_target_is_not_feature(recipe: Recipe, target: str) -> None:
    if target.casefold() in map(str.casefold, chain(recipe.inputs, *recipe.ratios.values())):
        raise InputError(f"{target!r} is the target, so the recipe cannot name it as an input; change one")


def _find_outlier_rows(frame: pd.DataFrame, target: str, feature_columns: list[str], notes: Notes) -> pd.DataFrame:
    outliers = frame[find_target_outliers(frame[target].to_numpy(float), frame[feature_columns])]
    if len(outliers):
        notes.add(
            f"Dropped {format_count(len(outliers))} from training and scoring, because {target} is an outlier: "
            f"{describe_rows(outliers[target])}. To keep such rows, set drop_wild_targets=false."
        )
    return outliers


def _resolve_loss(recipe: Recipe, values: np.ndarray) -> Recipe:
    """Prices and counts are right-skewed and multiplicative, which suits a Poisson loss with a log link."""
    if recipe.loss != "auto":
        return recipe
    is_skewed = values.min() >= 0 and values.std() > values.mean() / 2 and pd.Series(values).skew() > 1
    use_poisson = is_skewed and recipe.target == ["zscore"]  # any other target normaliser is the user's choice
    return recipe.with_settings({"loss": "poisson", "target": "unit_mean"} if use_poisson else {"loss": "squared"})
