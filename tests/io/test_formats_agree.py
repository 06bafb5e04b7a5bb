"""One typed table must give the same values from every source."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from format_writers import WRITERS, convert_to_columns, write_rows

from denselab.io.frames import convert_to_pandas
from denselab.io.tables import read_table
from denselab.parsing.categories import factorize_categories
from denselab.parsing.columns import convert_dates, convert_numbers, infer_column_type
from denselab.parsing.table import ParsedTable
from denselab.utils.notes import Notes

ROW_COUNT = 60
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}


def generate_columns(seed):
    """Return Python values, with nulls in every column but the first. Excel keeps 15 significant digits."""
    rng, start = np.random.default_rng(seed), datetime.datetime(1950, 1, 1)

    def generate_numbers(digit_count, low, high):
        mantissas, exponents = rng.uniform(-10, 10, ROW_COUNT), rng.integers(low, high, ROW_COUNT)
        return [
            float(f"{mantissa:.{digit_count - 1}f}e{power}")
            for mantissa, power in zip(mantissas, exponents, strict=True)
        ]

    columns = {
        "extreme": generate_numbers(15, -300, 300),
        "small": generate_numbers(4, -12, -4),
        "three decimals": generate_numbers(4, 0, 1),
        "moderate": generate_numbers(15, -4, 15),
        "integer": rng.integers(-(10**14), 10**14, ROW_COUNT).tolist(),
        "flag": (rng.random(ROW_COUNT) < 0.5).tolist(),
        "day": [start.date() + datetime.timedelta(day) for day in rng.integers(0, 36_000, ROW_COUNT).tolist()],
        "moment": [start + datetime.timedelta(0, second) for second in rng.integers(0, 3 * 10**9, ROW_COUNT).tolist()],
        "city": rng.choice(["Köln", "New York, NY", "L'Aquila", "北京"], ROW_COUNT).tolist(),
    }
    for cells in list(columns.values())[1:]:
        for index in rng.choice(ROW_COUNT, 6):
            cells[index] = None
    return columns


def parse_values(table, name):
    """Return the column as training parses it."""
    column = table.frame[name]
    column_type = infer_column_type(column, table.dialect)
    if column_type.kind == "number":
        values = convert_numbers(column, column_type.number_format, table.dialect, Notes())
    elif column_type.kind == "date":
        values = convert_dates(column, column_type.detail, column_type.number_format, Notes())
        values = values.dt.date if name == "day" else values
    else:
        codes, categories = factorize_categories(column)
        values = [{"": None, "True": True, "False": False}.get(categories[code], categories[code]) for code in codes]
    return [None if pd.isna(value) else value for value in values]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("source", [*WRITERS, *LIBRARIES])
def test_every_source_gives_the_written_values(tmp_path, source, seed):
    expected = generate_columns(seed)
    rows = [list(expected), *zip(*expected.values(), strict=True)]
    if source in WRITERS:
        table = read_table(write_rows(tmp_path, source, rows))
    else:
        table = ParsedTable.from_frame(convert_to_pandas(LIBRARIES[source](convert_to_columns(rows))))
    assert list(table.frame) == list(expected)
    for name, values in expected.items():
        assert parse_values(table, name) == values, name
