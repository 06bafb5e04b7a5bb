"""Conversion of typed cells to a column of the matching dtype, and to text for display."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

MAX_EXACT_INTEGER = 2**53  # float64 represents every integer up to this


def build_column(cells: Sequence[Any]) -> pd.Series:
    """Return a column of the cells' common type, or of objects if they have none. None is a missing value."""
    types = set(map(type, cells))
    has_missing = type(None) in types
    types.discard(type(None))
    if types == {bool}:
        return pd.Series(cells, dtype="boolean" if has_missing else bool)
    if types == {int}:
        values = [cell for cell in cells if cell is not None]
        if min(values) < -(2**63) or max(values) >= 2**63:
            return pd.Series(cells, dtype=object)
        return pd.Series(cells, dtype="Int64" if has_missing else "int64")
    if types <= {int, float}:
        return pd.Series(np.array(cells, dtype=float))
    if types <= {datetime.time, datetime.timedelta}:
        return pd.Series(list(map(_convert_time, cells)), dtype="timedelta64[us]")
    if datetime.date in types:
        cells = [
            datetime.datetime(cell.year, cell.month, cell.day) if type(cell) is datetime.date else cell
            for cell in cells
        ]
    return pd.Series(cells, dtype="datetime64[us]" if types <= {datetime.date, datetime.datetime} else object)


def format_cell(cell: Any) -> str:
    """Return the shortest text that identifies the value, with dates in ISO 8601, or "" if it is missing."""
    if isinstance(cell, str):
        return cell
    if pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating):
        return str(cell).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        duration = abs(pd.Timedelta(cell))
        minutes, seconds = divmod(duration.seconds, 60)
        hours, minutes = divmod(24 * 60 * duration.days + minutes, 60)
        fraction = f".{duration.microseconds:06}{duration.nanoseconds:03}".rstrip("0").rstrip(".")
        return f"{'-' * (cell.days < 0)}{hours:02}:{minutes:02}:{seconds:02}{fraction}"
    return str(cell).removesuffix(" 00:00:00")


def format_column(column: pd.Series) -> list[str]:
    """Apply `format_cell` to each cell, without widening float32 or converting integers to floats."""
    if column.dtype.kind == "M":  # pandas omits the time of day only if every value is at midnight
        return column.astype(str).where(column.notna(), "").tolist()
    return list(map(format_cell, column.array))


def _convert_time(cell: datetime.time | datetime.timedelta | None) -> datetime.timedelta | None:
    if isinstance(cell, datetime.time):
        return datetime.datetime.combine(datetime.date.min, cell, tzinfo=None) - datetime.datetime.min
    return cell
