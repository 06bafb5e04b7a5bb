"""The target column of a user's table: its task, its values, and the rows that lack one."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from denselab.parsing.categories import count_categories, factorize_categories, format_category
from denselab.parsing.names import find_column_name, split_words
from denselab.parsing.numbers import NumberFormat, has_leading_zero_codes, infer_number_format
from denselab.parsing.table import Dialect, ParsedTable
from denselab.preprocessing.labels import find_missing_labels
from denselab.recipes.recipe import Recipe
from denselab.recipes.task import Task
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes
from denselab.utils.text import format_count

MAX_INTEGER_CLASSES = 20  # an integer target with more distinct values means regression
MAX_TAIL_FRACTION = 0.025  # of the rows, at the largest count
_COUNT_WORDS = set("count counts cnt visits claims children kids goals calls orders units qty quantity".split())
_CLASS_WORDS = set("class label type category cluster digit rating stars grade stage level severity quality".split())


def find_target_column(table: ParsedTable, name_or_index: str) -> str:
    """A name takes precedence over an index. Indices count from 0, and -1 is the last column."""
    columns = table.frame.columns
    is_index = name_or_index.removeprefix("-").isdecimal() and name_or_index not in columns
    if is_index and -len(columns) <= int(name_or_index) < len(columns):
        return columns[int(name_or_index)]
    return find_column_name(table, name_or_index)


def infer_task(recipe: Recipe, column: pd.Series, dialect: Dialect = Dialect()) -> tuple[Recipe, str]:
    """Resolve an `output` of "auto". Return the recipe, and a message that gives the task and the reason."""
    may_be_regression = recipe.output in ("auto", "linear") and not recipe.label_separator
    if isinstance(column.dtype, pd.CategoricalDtype) and recipe.task is Task.REGRESSION:
        column = column.astype(object)  # a nominal such as {1,2,3} is a number on request
    number_format = infer_number_format(column, dialect) if may_be_regression else None
    values = number_format.parse_column(column, dialect)[0] if number_format else None
    output, reason = str(recipe.output), ""
    if recipe.task is Task.REGRESSION and values is None:
        raise InputError(f"the target {column.name!r} is text, which regression cannot predict; use classification")
    if output == "auto":
        output, reason = (
            ("sigmoid", "a row may have several labels") if recipe.label_separator else _infer_output(column, values)
        )
    task, other_task = ("regression", "classification") if output == "linear" else ("classification", "regression")
    # Fractions cannot be classes, and text cannot be regressed.
    if reason and values is not None and (output != "linear" or not np.any(np.nan_to_num(values) % 1)):
        reason += f" (--task {other_task} overrides)"
    return recipe.with_settings(
        {"output": output}
    ), f"Predicting {column.name} by {task}{reason and ', because '}{reason}."


def _infer_output(column: pd.Series, values: np.ndarray | None) -> tuple[str, str]:
    if values is None or (has_leading_zero_codes(column) and column.dropna().astype(str).str.len().max() > 2):
        if (label_count := len(count_categories(column))) > max(MAX_INTEGER_CLASSES, len(column) / 2):
            raise InputError(
                f"the target {column.name!r} is text with {label_count:,} distinct values, such as "
                f"{column.dropna().iloc[0]!r}; make it plain numbers, or use --task classification"
            )
        return "softmax", "the target is text"
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    if len(distinct) <= min(MAX_INTEGER_CLASSES, max(len(values) / 3, 2)) and not (distinct % 1).any():
        if _are_counts(str(column.name), values):
            return "linear", "the target's values look like counts"
        return "softmax", f"the target takes only {len(distinct)} integer values"
    return "linear", f"the target is a number with {len(distinct):,} distinct values"


def _are_counts(name: str, values: np.ndarray) -> bool:
    """Counts start at 0 and have a thin upper tail. Ratings and class numbers end abruptly, or start at 1."""
    words, (distinct, frequencies) = set(split_words(name)), np.unique(values, return_counts=True)
    if len(distinct) < 3 or distinct[0] < 0 or words & _CLASS_WORDS:
        return False
    if words & _COUNT_WORDS or (len(words) > 1 and split_words(name)[0] in ("n", "num", "number")):
        return True
    mode = frequencies.argmax()
    rises = np.diff(frequencies) * np.where(np.arange(len(distinct) - 1) < mode, -1, 1)
    is_unimodal = (rises <= 3 * np.sqrt(frequencies[1:] + frequencies[:-1])).all()
    has_thin_tail = (
        frequencies[-1] <= max(MAX_TAIL_FRACTION * len(values), 2) and frequencies[-1] < frequencies.max() / 5
    )
    if len(distinct) == 3:  # a rare third class has a thin tail too, but seldom a Poisson distribution's
        has_thin_tail &= 1 / 3 < 2 * frequencies[2] * frequencies[0] / frequencies[1] ** 2 < 4
    return bool(is_unimodal and has_thin_tail and (distinct[:2].tolist() == [0, 1] or len(distinct) > 10))


def parse_target(
    table: ParsedTable,
    target: str,
    recipe: Recipe,
    number_format: NumberFormat | None,
    notes: Notes,
    known_classes: Collection[str] = (),
) -> ParsedTable:
    """Drop the rows whose target is missing. With a `number_format`, convert the target to numbers."""
    frame, column = table.frame, table.frame[target]
    if number_format:
        # A limit such as >275 is usable as a feature, but would be a wrong label.
        values, is_invalid = number_format.model_copy(update={"parses_limits": False}).parse_column(
            column, table.dialect
        )
        is_missing, invalid_cells = np.isnan(values) | np.isin(values, recipe.gaps), column[is_invalid].astype(str)
        if len(inexact := invalid_cells[invalid_cells.str.contains(r"\d")]):
            raise InputError(
                f"the target {target!r} is not a {'percentage' if number_format.is_percentage else 'plain number'} in "
                f"{format_count(len(inexact))}, such as {inexact.iloc[0]!r}; write a number, or leave those cells blank"
            )
        notes.count_rows(
            "Dropped, because the target is text", target, len(invalid_cells), next(iter(invalid_cells), "")
        )
        frame = frame if column.dtype.kind in "iuf" else frame.assign(**{target: values})
    else:
        codes, labels = factorize_categories(column)
        is_missing = np.isin(labels, list(map(format_category, recipe.gaps)))[codes]
        is_missing |= find_missing_labels(column, known_classes)
        is_invalid = np.zeros_like(is_missing)
    if is_missing.all():
        raise InputError(f"no row has a value in the target {target!r}; choose another target")
    markers = column[is_missing & ~is_invalid]
    notes.count_rows(
        "Dropped, because the target is missing", target, len(markers), str(next(iter(markers.dropna()), ""))
    )
    if isinstance(column.dtype, pd.CategoricalDtype) and not number_format:
        frame = frame.assign(**{target: column.cat.remove_categories(markers.dropna().unique())})
    return replace(table, frame=frame[~is_missing] if is_missing.any() else frame)
