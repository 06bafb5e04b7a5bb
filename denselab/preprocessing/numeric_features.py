"""A table's numbers, dates and ratios as one matrix, before imputation and normalisation."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from denselab.parsing.columns import ColumnType, convert_dates, convert_numbers
from denselab.parsing.dates import DATE_PARTS, convert_dates_to_seconds, extract_date_parts
from denselab.parsing.names import find_column_name, find_columns
from denselab.parsing.numbers import NumberFormat, force_number_format
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.column_specs import ColumnSpec
from denselab.recipes.recipe import Recipe
from denselab.utils.arrays import get_namespace
from denselab.utils.notes import Notes
from denselab.utils.schema import Schema


class NumericFeatures(Schema):
    numbers: list[str]
    dates: dict[str, str]  # the field order of each
    ratios: dict[str, list[str]]
    formats: dict[str, NumberFormat]  # of the columns that do not have `default_format`
    default_format: NumberFormat
    missing_codes: list[float]
    dates_in_utc: bool  # otherwise they are in local time

    @classmethod
    def fit(
        cls, recipe: Recipe, table: ParsedTable, specs: Mapping[str, ColumnSpec], types: Mapping[str, ColumnType]
    ) -> NumericFeatures:
        column_specs = {name: spec for name, spec in specs.items() if name not in recipe.ratios}
        ratios = {name: pair for name, pair in recipe.ratios.items() if name in specs}
        formats = {name: each.number_format for name, each in types.items()}
        for source in (source for pair in ratios.values() for source in pair):
            name = find_column_name(table, source)
            formats[source] = formats[name] if types[name].kind == "number" else force_number_format(table.frame[name])
        return cls(
            numbers=[name for name, spec in column_specs.items() if spec.kind == "number"],
            dates={name: spec.detail for name, spec in column_specs.items() if spec.kind == "date"},
            ratios=ratios,
            formats={name: each for name, each in formats.items() if each != NumberFormat()},
            default_format=NumberFormat(),
            missing_codes=recipe.gaps,
            dates_in_utc=False,
        )

    @cached_property
    def source_columns(self) -> dict[str, str]:
        """The name of each feature in the matrix, with the column or ratio that it comes from."""
        date_parts = {f"{name} ({part})": name for name in self.dates for part in DATE_PARTS}
        return {name: name for name in self.numbers} | date_parts | {name: name for name in self.ratios}

    @property
    def text_columns(self) -> list[str]:
        """The columns that a reader must leave as text."""
        numbers = (name for names in (self.numbers, *self.ratios.values()) for name in names)
        formats = {name: self.get_format(name) for name in numbers}
        return [*self.dates, *(name for name, each in formats.items() if each.decimal_separator or each.clock_fields)]

    def get_format(self, name: str) -> NumberFormat:
        return self.formats.get(name, self.default_format)

    def parse_table(self, table: ParsedTable, notes: Notes) -> np.ndarray:
        numbers, seconds = self._parse_numbers(table, self.numbers, notes), []
        for (name, order), index in zip(self.dates.items(), find_columns(table, list(self.dates)), strict=True):
            dates = convert_dates(table.frame.iloc[:, index], order, self.get_format(name), notes, self.dates_in_utc)
            seconds.append(convert_dates_to_seconds(dates))
        pairs = [self._parse_numbers(table, pair, Notes()).astype(float) for pair in self.ratios.values()]
        return self.combine_columns([numbers], seconds, pairs)

    @np.errstate(all="ignore")  # a division by zero becomes a missing value
    def combine_columns(
        self, numbers: list[np.ndarray], date_seconds: list[np.ndarray], ratio_pairs: list[np.ndarray]
    ) -> np.ndarray:
        """Return the matrix, from blocks of parsed columns. They are NumPy arrays or Keras tensors."""
        ratios = (pair[:, :1] / pair[:, 1:] for pair in map(self._mask_missing_codes, ratio_pairs))
        blocks = [*map(self._mask_missing_codes, numbers), *map(extract_date_parts, date_seconds), *ratios]
        return get_namespace(blocks[0]).concatenate(blocks, axis=1) if len(blocks) > 1 else blocks[0]

    def _mask_missing_codes(self, values: np.ndarray) -> np.ndarray:
        xp = get_namespace(values)
        for code in self.missing_codes:
            values = xp.where(xp.equal(values, np.array([code])), np.nan, values)
        return values

    def _parse_numbers(self, table: ParsedTable, names: list[str], notes: Notes) -> np.ndarray:
        frame, indices = table.frame, find_columns(table, names)
        if not indices:
            return np.empty((len(frame), 0))
        if indices != list(range(frame.shape[1])):
            frame = frame.take(indices, axis=1)
        is_numeric = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes.tolist())
        if is_numeric and not any(each.is_percentage for each in self.formats.values()):
            values = frame.to_numpy()
        else:
            values = np.empty(frame.shape, order="F")
            for index, (name, (_, column)) in enumerate(zip(names, frame.items(), strict=True)):
                values[:, index] = convert_numbers(column, self.get_format(name), table.dialect, notes)
        return values
