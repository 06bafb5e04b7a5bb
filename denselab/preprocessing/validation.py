"""Data validation of a user's table: rows of totals, and undeclared missing-value codes."""

import re
from functools import cache

import numpy as np
import pandas as pd

from denselab.parsing.cells import is_number
from denselab.parsing.numbers import force_number_format
from denselab.parsing.table import ParsedTable
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes
from denselab.utils.text import format_count

_MISSING_CODES = [
    sign * (10.0**digits - less) for sign in (-1, 1) for digits in range(2, 10) for less in (1, 0.1, 0.01)
]
_TOTAL_LABEL = re.compile(r"(?i)(grand )?totals?:?|sum|合计|总计|합계")


def check_no_totals(table: ParsedTable) -> None:
    """Raise for a row at either end that sums the others, since it would be an extreme outlier."""
    frame = table.frame

    @cache
    def parse_values(index: int) -> np.ndarray:
        column = frame.iloc[:, index]
        return force_number_format(column, table.dialect).parse_column(column, table.dialect)[0]

    last_rows = [(row, slice(row)) for row in range(max(len(frame) - 3, 0), len(frame))]  # footnotes may follow
    for row, other_rows in (*last_rows, (0, slice(1, None))):
        cells = frame.iloc[row]
        is_labelled = any(_TOTAL_LABEL.fullmatch(cell.strip()) for cell in cells if isinstance(cell, str))
        numeric_indices = [index for index, cell in enumerate(cells) if is_number(str(cell).strip())][:50]
        if len(frame.iloc[other_rows]) < (2 if is_labelled else 6) or not numeric_indices:
            continue
        sum_count = 0
        for values in map(parse_values, numeric_indices):
            is_large = is_labelled or abs(values[row]) > 1.5 * np.nanmax(np.abs(values[other_rows]), initial=0)
            is_trivial = values[row] == 0 or np.count_nonzero(np.nan_to_num(values[other_rows])) < 2
            is_sum = np.isclose(np.nansum(values[other_rows]), values[row], rtol=1e-3, atol=0)
            sum_count += bool(is_large and is_sum and not is_trivial)  # a mostly zero column matches by chance
        if sum_count >= (1 if is_labelled else len(numeric_indices) / 2):
            raise InputError(
                f"row {row + 1:,} of {len(frame):,} holds the totals of the others; delete it, and any notes below it"
            )


def report_missing_codes(frame: pd.DataFrame, declared_codes: list[float], notes: Notes) -> None:
    """Report a value such as -999 that recurs far from the rest of its column."""
    columns_by_code: dict[float, list[str]] = {}
    numbers = frame.select_dtypes("number", exclude="timedelta")
    for name, column in numbers.loc[:, numbers.min().isin(_MISSING_CODES) | numbers.max().isin(_MISSING_CODES)].items():
        for code in {column.min(), column.max()}.intersection(_MISSING_CODES).difference(declared_codes):
            others, row_count = column[column != code].dropna(), int((column == code).sum())
            if row_count > 1 and others.nunique() > 1 and (others - code).abs().min() > np.ptp(others):
                columns_by_code.setdefault(code, []).append(f"{name} ({format_count(row_count)})")
    for code, columns in columns_by_code.items():
        notes.add(
            f"{code:.12g} is used as a number, but looks like a code for a missing value: {', '.join(columns[:10])}. "
            f"If it is one, set gaps={code:.12g}."
        )
