"""The columns that order a table's rows in time."""

import re
from contextlib import suppress
from typing import Literal

import numpy as np
import pandas as pd

from denselab.parsing.categories import factorize_categories
from denselab.parsing.columns import convert_dates
from denselab.parsing.dates import MAX_YEAR, MIN_YEAR, MONTH_NUMBERS, convert_dates_to_days
from denselab.parsing.names import find_column_name
from denselab.parsing.numbers import NumberFormat
from denselab.parsing.table import ParsedTable
from denselab.utils.arrays import convert_days_to_dates
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes
from denselab.utils.schema import Schema

TimeField = Literal["date", "counter", "year", "quarter", "month", "week", "day", "hour"]
_FIELD_AFFIX = re.compile(r"(?i)^(fy|q|w|week) ?|(?<=^\d{4})[/\u2013-]\d\d(\d\d)?$|[年月]$")
_LENIENT_FORMAT = NumberFormat(invalid_is_missing=True)


class TimeAxis(Schema):
    """One date column, one counter, or a year with any finer fields."""

    columns: dict[TimeField, str]
    date_order: str = ""

    @property
    def name(self) -> str:
        return " and ".join(self.columns.values())

    @property
    def is_calendar(self) -> bool:
        return "counter" not in self.columns

    def compute_times(self, table: ParsedTable) -> np.ndarray:
        """Return each row's counter value or days since 1970. It is NaN where a cell or a whole column is missing."""
        with suppress(InputError):
            columns = {field: table.frame[find_column_name(table, name)] for field, name in self.columns.items()}
            if "date" in columns:
                return convert_dates_to_days(convert_dates(columns["date"], self.date_order, _LENIENT_FORMAT, Notes()))
            fields: dict[str, np.ndarray] = {field: parse_time_field(column) for field, column in columns.items()}
            return _combine_fields(**fields) if self.is_calendar else fields["counter"]
        return np.full(len(table.frame), np.nan)

    def format_time(self, time: float) -> str:
        if not self.is_calendar:
            return f"{time:.12g}"
        text = str(pd.Timestamp(convert_days_to_dates(np.array(time)).item())).removesuffix(" 00:00:00")
        is_coarse = self.columns.keys() <= {"year", "quarter", "month"}
        return text[: 4 if len(self.columns) == 1 else 7] if is_coarse else text


def parse_time_field(column: pd.Series) -> np.ndarray:
    """Return numbers, also from Jan, Q1, FY2024 or 2023/24, with NaN for any other text."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    codes, texts = factorize_categories(column)
    cells = [MONTH_NUMBERS.get(text.lower(), _FIELD_AFFIX.sub("", text)) for text in texts]
    return pd.to_numeric(np.array(cells, dtype=object), errors="coerce").astype(float)[codes]


def _combine_fields(year: np.ndarray, **fields: np.ndarray) -> np.ndarray:
    offsets = {name: fields.get(name, 1) - 1 for name in ("quarter", "month", "week", "day")}
    months = 12 * (year - 1970) + 3 * offsets["quarter"] + offsets["month"]
    months = np.where((year >= MIN_YEAR) & (year <= MAX_YEAR) & np.isfinite(months), months, np.nan)
    days = convert_dates_to_days(pd.Series(months.astype("datetime64[M]").astype("datetime64[s]")))
    return days + 7 * offsets["week"] + offsets["day"] + fields.get("hour", 0) / 24
