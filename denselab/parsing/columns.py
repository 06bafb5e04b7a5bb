"""Type inference for a column, and its conversion to that type."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from denselab.parsing.categories import MISSING_CATEGORY, count_categories
from denselab.parsing.cells import MAX_DISCRETE_VALUES, is_text
from denselab.parsing.dates import MAX_YEAR, MIN_YEAR, infer_date_orders, infer_number_date_format, parse_dates
from denselab.parsing.numbers import NumberFormat, has_leading_zero_codes, infer_number_format
from denselab.parsing.table import Dialect
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes

ColumnKind = Literal["number", "date", "category", "ignored"]
AMBIGUOUS_DATES = "its dates could be day first or month first; set date_order to day_first or month_first"


@dataclass(frozen=True)
class ColumnType:
    kind: ColumnKind
    number_format: NumberFormat = field(default_factory=NumberFormat)  # a date uses only its `invalid_is_missing`
    detail: str = ""  # the field order of a date, or the reason why a column is ignored


def infer_column_type(
    column: pd.Series, dialect: Dialect, *, allow_codes: bool = True, date_order: str = "auto"
) -> ColumnType:
    """Without `allow_codes`, numbers with leading zeros are numbers. `date_order` settles ambiguous dates."""
    if isinstance(column.dtype, pd.CategoricalDtype) and not _has_repeated_values(count_categories(column)):
        column = column.astype(object)
    number_date_format = infer_number_date_format(column)
    number_format = None if number_date_format else infer_number_format(column, dialect)
    if number_format and not (
        allow_codes and has_leading_zero_codes(column) and _has_repeated_values(count_categories(column))
    ):
        return ColumnType("number", number_format)
    orders = [number_date_format] if number_date_format else infer_date_orders(column, date_order)
    if len(orders) > 1:
        return ColumnType("ignored", detail=AMBIGUOUS_DATES)
    if orders:
        has_invalid = bool((parse_dates(column, orders[0]).isna() & column.notna()).any())
        return ColumnType("date", NumberFormat(invalid_is_missing=has_invalid), orders[0])
    if _has_repeated_values(counts := count_categories(column)):
        return ColumnType("category")
    if 0 < len(texts := list(filter(is_text, counts.index))) < 0.7 * len(counts):
        return ColumnType("ignored", detail=f"it mixes numbers with text, such as {texts[0]!r}")
    reason = f"most of its values are unique, and are not numbers or dates in a known format ({counts.index[0][:30]!r})"
    return ColumnType("ignored", detail=reason)


def convert_numbers(column: pd.Series, number_format: NumberFormat, dialect: Dialect, notes: Notes) -> np.ndarray:
    values, is_invalid = number_format.parse_column(column, dialect)
    expected = "a time" if number_format.clock_fields else "a number" + " with a % sign" * number_format.is_percentage
    _report_invalid_cells(column, is_invalid, expected, number_format, notes)
    return values


def convert_dates(
    column: pd.Series, order: str, number_format: NumberFormat, notes: Notes, in_utc: bool = False
) -> pd.Series:
    dates = parse_dates(column, order, in_utc)
    # Excel rewrites 2024-01-31 in the user's locale, a format that training could not have seen.
    if order == "year first" and not in_utc and dates.isna().all() and len(orders := infer_date_orders(column)) == 1:
        dates = parse_dates(column, orders[0])
    is_invalid = (dates.isna() & column.notna()).to_numpy().copy()
    is_invalid[is_invalid] = [
        is_text(text) or text[:1].isdigit() for text in column[is_invalid].astype(str).str.strip()
    ]
    _report_invalid_cells(column, is_invalid, f"a date ({order})", number_format, notes)
    if (is_far := (dates.dt.year < MIN_YEAR) | (dates.dt.year > MAX_YEAR)).any():
        example = str(column[is_far].iloc[0]).removesuffix(" 00:00:00")
        notes.count_rows("Placeholder dates, treated as missing values", str(column.name), is_far.sum(), example)
    return dates.mask(is_far)


def _report_invalid_cells(
    column: pd.Series, is_invalid: np.ndarray, expected: str, number_format: NumberFormat, notes: Notes
) -> None:
    """Raise for an invalid cell, unless the training set had such cells too."""
    if not is_invalid.any():
        return
    cell = str(column.iloc[is_invalid.argmax()])
    if not number_format.invalid_is_missing:
        raise InputError(
            f"row {is_invalid.argmax() + 1:,} has {cell!r} in column {column.name!r}, where training had {expected}; "
            "correct it, or leave the cell blank"
        )
    notes.count_rows("Invalid cells, treated as missing values", str(column.name), is_invalid.sum(), cell)


def _has_repeated_values(counts: pd.Series) -> bool:
    """Return whether values repeat often enough to be categories."""
    return len(counts) <= max(MAX_DISCRETE_VALUES, counts.drop(MISSING_CATEGORY, errors="ignore").sum() / 2)
