"""Classification of one cell as a number, a missing value or text."""

import re
from collections.abc import Iterable
from functools import lru_cache
from numbers import Number

import numpy as np
import pandas as pd

# These are missing values in a numeric column. In a categorical one, None and NA are ordinary categories.
_MISSING_MARKERS = ("NA", "N/A", "#N/A", "<NA>", "NaN", "-NaN", "NaT", "Null", "None", "", "?", "-", "--", ".")
_EXCEL_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
MISSING_VALUES = frozenset(
    form for each in _MISSING_MARKERS + _EXCEL_ERRORS for form in (each, each.lower(), each.upper())
)
BOOLEANS = {"true": 1.0, "false": 0.0}
MAX_DISCRETE_VALUES = 20  # a column with more distinct numbers is continuous

_INFINITY = re.compile(r"[-+]?inf(inity)?")
# Typographic minus, en dash, full-width signs, no-break spaces and the Swiss thousands separator.
_TO_ASCII = str.maketrans("\u2212\u2013\uff0d\uff0e\uff0c\uff05\xa0\u202f\u2019", "---.,%  '")
_CURRENCY = re.compile(r" ?[$€£¥₩₹￥] ?")
_NUMBER_BY_DECIMAL_SEPARATOR = {
    ".": re.compile(r"[-+]?(?=\.?\d)(\d*|[1-9]\d{0,2}(,\d\d)*([, ']\d{3})+)(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?(?=,?\d)(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?([eE][-+]?\d+)?"),
}


@lru_cache(maxsize=2**16)
def parse_number(cell: str) -> dict[str, float]:
    """Return the cell's value under each decimal separator that makes it a number: one for 1,5 and two for 1,234."""
    text, divisor = cell, 1
    if not (cell.isascii() and cell[:1].isdigit() and cell[-1].isdigit()):
        text = _CURRENCY.sub("", cell.translate(_TO_ASCII), count=1)
        if text.startswith("(") and text.endswith(")"):  # two accounting notations for a negative number
            text = "-" + text[1:-1]
        elif text.endswith("-"):
            text = "-" + text[:-1]
        if text.endswith("%"):  # parsed as a fraction, which is what a spreadsheet stores
            text, divisor = text[:-1].rstrip(), 100
    return {
        decimal: float(text.replace(thousands, "").replace(" ", "").replace("'", "").replace(",", ".")) / divisor
        for decimal, thousands in (".,", ",.")
        if _NUMBER_BY_DECIMAL_SEPARATOR[decimal].fullmatch(text)
    }


def is_number(cell: str) -> bool:
    return bool(parse_number(cell))


def is_text(cell: str) -> bool:
    """Return whether the cell is neither a number nor a missing value."""
    return not (parse_number(cell) or cell.lower() in MISSING_VALUES or _INFINITY.fullmatch(cell.lower()))


def is_missing_marker(cell: str) -> bool:
    return not (is_text(cell) or is_number(cell))


def is_large_majority(valid_counts: pd.Series, invalid_counts: pd.Series) -> bool:
    """Decide whether a column has a type, from the row counts of its distinct cells that are and are not of that type.

    A discrete column loses nothing as categories, so it needs a larger majority. A continuous one may hold any number
    of a few words, such as "unknown".
    """
    if len(valid_counts) <= MAX_DISCRETE_VALUES:
        return bool(valid_counts.sum() >= 9 * invalid_counts.sum())
    return bool(len(invalid_counts) <= 5 or valid_counts.sum() >= 3 * invalid_counts.sum())


def is_ambiguous_number(cell: str) -> bool:
    return len(set(parse_number(cell).values())) > 1


def find_decimal_separators(cells: Iterable[str]) -> frozenset[str]:
    """Return the decimal separators of the cells that are numbers under only one."""
    return frozenset(separator for values in map(parse_number, cells) if len(values) == 1 for separator in values)


def factorize_cells(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Return each row's index among the distinct stripped cells (-1 if missing), and the row count of each."""
    try:
        codes, cells = pd.factorize(column)
    except TypeError as error:
        raise TypeError(f"column {column.name!r}: each argument must be a string or a number") from error
    cells = [cell if isinstance(cell, Number | np.bool_) else str(cell).strip() for cell in cells]
    merged_codes, cells = pd.factorize(np.array(cells, dtype=object))
    codes = np.append(merged_codes, -1)[codes]
    return codes, pd.Series(np.bincount(codes[codes >= 0], minlength=len(cells)), pd.Index(cells, dtype=object))
