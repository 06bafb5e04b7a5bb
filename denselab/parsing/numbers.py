"""The number format of a column. It is inferred once in training, and later rows are parsed by it."""

import math
import re
from collections import Counter
from typing import Literal

import numpy as np
import pandas as pd

from denselab.parsing.cells import (
    BOOLEANS,
    MAX_DISCRETE_VALUES,
    factorize_cells,
    find_decimal_separators,
    is_ambiguous_number,
    is_large_majority,
    is_missing_marker,
    is_number,
    is_text,
    parse_number,
)
from denselab.parsing.durations import ClockFields, infer_clock_fields, parse_duration
from denselab.parsing.table import Dialect
from denselab.utils.errors import InputError
from denselab.utils.schema import Schema

_MAX_SAMPLED_CELLS = 10_000
_LIMIT = re.compile(r"[<>≤≥]=? ?")  # a detection limit, such as "<12"
_MULTIPLIERS = {"k", "K", "M", "mn", "B", "bn", "万", "亿"}  # beside a plain 950, the cell 1.2k is not 1.2
_UNIT = re.compile(r"[^a-zA-Z]*\d ?([^\W\d_][^\d]{0,10}[23]?|°\w?)")


class NumberFormat(Schema):
    decimal_separator: Literal["", ".", ","] = ""  # "" if no cell had a comma or a thousands separator
    unit: str = ""  # as in "12 kg"
    clock_fields: ClockFields = ""  # set if the cells are times of day or durations, which become seconds
    parses_limits: bool = False
    is_percentage: bool = False  # then 15 without a sign could be 15 % or 1,500 %, and is invalid
    invalid_is_missing: bool = False  # otherwise an invalid cell is an error

    def parse_column(self, column: pd.Series, dialect: Dialect = Dialect()) -> tuple[np.ndarray, np.ndarray]:
        """Return the values, with NaN where there is no number, and a mask of the cells that are invalid."""
        if column.dtype.kind in "iufbm":
            column = column.dt.total_seconds() if column.dtype.kind == "m" else column
            values, is_invalid = column.to_numpy(dtype=float, na_value=np.nan), np.zeros(len(column), bool)
        elif self.clock_fields:
            codes, counts = factorize_cells(column)
            texts = [*map(str, counts.index), ""]
            values = np.array([parse_duration(text, self.clock_fields) for text in texts])[codes]
            is_invalid = ~np.array(list(map(is_missing_marker, texts)))[codes]
        else:
            codes, counts = factorize_cells(column)
            cells = [self.strip_affixes(cell) if isinstance(cell, str) else cell for cell in counts.index]
            separator = self._choose_separator(column, [cell for cell in cells if isinstance(cell, str)], dialect)
            values = np.array([*(_convert_cell(cell, separator) for cell in cells), np.nan])[codes]
            is_invalid = np.array([*(isinstance(cell, str) and is_text(cell) for cell in cells), False])[codes]
        if self.is_percentage and (lacks_sign := np.abs(values) > 1).any():
            lacks_sign &= ~column.astype(str).str.contains("%").to_numpy(dtype=bool)
            values, is_invalid = np.where(lacks_sign, np.nan, values), is_invalid | lacks_sign
        return np.where(np.isfinite(values), values, np.nan), is_invalid & np.isnan(values)

    def strip_affixes(self, text: str) -> str:
        if self.parses_limits and (limit := _LIMIT.match(text)):
            text = text[limit.end() :]
        return text.removesuffix(self.unit).rstrip() if self.unit else text

    def _choose_separator(self, column: pd.Series, texts: list[str], dialect: Dialect) -> str:
        """The decimal separator matters only for cells such as 1.234, which are numbers under both."""
        if (ambiguous := next(filter(is_ambiguous_number, texts), None)) is None:
            return "."
        if not self.decimal_separator:
            return _infer_separator(column, texts, dialect, assume_point=True)
        in_file = dialect.decimal_separators if len(dialect.decimal_separators) == 1 else frozenset()
        if (find_decimal_separators(texts) or in_file) - {self.decimal_separator}:
            remedy = f"write them as in training, with {self.decimal_separator!r} as the decimal separator"
            raise _create_ambiguity_error(column, ambiguous, remedy)
        return self.decimal_separator


def infer_number_format(column: pd.Series, dialect: Dialect = Dialect()) -> NumberFormat | None:
    """Return None unless the column is numeric."""
    if column.dtype.kind in "iufbm":
        if column.dtype.kind == "m":  # so that later rows may be text
            return NumberFormat(clock_fields="h:mm")
        return NumberFormat(decimal_separator="," if dialect.decimal_separators == {","} else "")
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    counts = factorize_cells(column)[1]
    sample = [cell for cell in counts.index[:_MAX_SAMPLED_CELLS] if isinstance(cell, str)]
    texts = list(filter(_is_invalid, sample))
    counts_of_values = counts.iloc[:_MAX_SAMPLED_CELLS].drop(list(filter(is_missing_marker, sample)))

    def has_majority(invalid: list[str]) -> bool:
        return is_large_majority(counts_of_values.drop(invalid), counts_of_values[invalid])

    units = Counter(match[1] for text in texts if (match := _UNIT.fullmatch(text)))
    durations = [text for text in texts if not math.isnan(parse_duration(text))]
    if durations and not (len(units) == 1 and units.total() >= len(durations)):  # with one unit, they keep that unit
        invalid = counts_of_values.index.difference([*durations, "0"], sort=False).tolist()
        if has_majority(invalid) and len(invalid) < len(durations):
            return NumberFormat(clock_fields=infer_clock_fields(durations), invalid_is_missing=bool(invalid))
    unit = next((unit for unit, count in units.most_common(1) if count > MAX_DISCRETE_VALUES), "")
    result = NumberFormat(unit="" if unit in _MULTIPLIERS and len(counts_of_values) > 1.05 * len(texts) else unit)
    is_continuous = bool(result.unit) or len(counts) - len(texts) > MAX_DISCRETE_VALUES
    result.parses_limits = is_continuous and any(map(_LIMIT.match, texts))
    if not has_majority([text for text in texts if is_text(result.strip_affixes(text))]):
        return None

    stripped = [result.strip_affixes(cell) for cell in counts.index if isinstance(cell, str)]
    numbers, separator = list(filter(is_number, stripped)), _infer_separator(column, stripped, dialect)
    result.invalid_is_missing = any(map(_is_invalid, stripped))
    result.is_percentage = bool(numbers) and all(
        each.endswith("%") and abs(_convert_cell(each, ".")) <= 1 for each in numbers
    )
    if (numbers and separator == ",") or any("," in each for each in numbers):
        result.decimal_separator = separator
    return result


def force_number_format(column: pd.Series, dialect: Dialect = Dialect()) -> NumberFormat:
    """Return a format for a column that must be parsed as numbers, whatever it contains."""
    return infer_number_format(column, dialect) or NumberFormat(invalid_is_missing=True)


def has_leading_zero_codes(column: pd.Series) -> bool:
    """Return whether the column's numbers are codes, such as the postcode 01942."""
    if column.dtype.kind != "O":
        return False
    numbers = [cell for cell in factorize_cells(column)[1].index if isinstance(cell, str) and is_number(cell)]
    return all(map(str.isdecimal, numbers)) and any(len(cell) > 1 and cell[0] == "0" for cell in numbers)


def _is_invalid(cell: str) -> bool:
    return is_text(cell) and cell.lower() not in BOOLEANS


def _convert_cell(cell: object, decimal_separator: str) -> float:
    if not isinstance(cell, str):
        return float(cell)  # type: ignore[arg-type]
    values = parse_number(cell)
    return values.get(decimal_separator, next(iter(values.values()), BOOLEANS.get(cell.lower(), math.nan)))


def _infer_separator(
    column: pd.Series, texts: list[str], dialect: Dialect, assume_point: bool = False
) -> Literal[".", ","]:
    """Return the decimal separator that the column or its table proves. Raise if 1,234 stays ambiguous."""
    proven = find_decimal_separators(texts) or dialect.decimal_separators
    ambiguous = list(filter(is_ambiguous_number, texts))
    if len(proven) == 1 or not ambiguous:
        return "," if proven == {","} else "."
    has_plain_hundreds = any(len(text) == 3 and text.isdecimal() for text in texts)
    used = {"," if "," in text else "." for text in ambiguous}
    if not proven and len(used) == 1 and has_plain_hundreds and any(text.endswith("0") for text in ambiguous):
        # If 1.250 had three fixed decimals, 850 would be written as 850.000.
        return "." if used == {","} else ","
    if used == {"."} and (assume_point or not (has_plain_hundreds or dialect.delimiter == ";")):
        return "."
    if used == {","} and not proven and dialect.delimiter is None:  # as in a comma-delimited file
        return "."
    remedy = "save the numbers without a thousands separator, or with one more decimal"
    raise _create_ambiguity_error(column, ambiguous[0], remedy)


def _create_ambiguity_error(column: pd.Series, cell: str, remedy: str) -> InputError:
    smaller, larger = sorted(parse_number(cell).values(), key=abs)
    return InputError(f"{cell!r} in column {column.name!r} could be {larger:g} or {smaller:g}; {remedy}")
