import numpy as np
import pandas as pd
import pytest

from denselab.parsing.numbers import NumberFormat, infer_number_format
from denselab.utils.errors import InputError


def parse_values(column):
    return pd.Series((infer_number_format(column) or NumberFormat()).parse_column(column)[0], column.index)


def find_invalid_cells(column):
    return column[NumberFormat().parse_column(column)[1]].tolist()


@pytest.mark.parametrize(
    ("cell", "expected"),
    {
        " 12 ": 12, "-.5": -0.5, "1e-3": 0.001, "1,5": 1.5, "1,234": 1234, "1.234": 1.234, "0,125": 0.125,
        "1,234.5": 1234.5, "1.234,5": 1234.5, "1\xa0234,5": 1234.5, "1'234": 1234, "12,34,567": 1234567,
        "$1,200.50": 1200.5, "-$5": -5, "12,5 €": 12.5, "12.5%": 0.125, "(3.5)": -3.5, "3.5-": -3.5,
        "−2": -2, "１２．５": 12.5,
    }.items(),
)  # fmt: skip
def test_parses_spreadsheet_notation(cell, expected):
    assert parse_values(pd.Series([cell])).tolist() == [expected]
    assert find_invalid_cells(pd.Series([cell])) == []


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_text_is_invalid_and_missing_markers_are_not(dtype):
    missing = [None, "", " ? ", "NA", "n/a", "null", "nan", "inf", "-Infinity", "#DIV/0!"]
    invalid = ["tall", "2024-01-02", "01.02.2024", "1,2,3", "12 kg", "1_000", "$", "10²"]
    column = pd.Series(["1", *missing, *invalid], dtype=dtype).rename(lambda index: index + 5)
    values = parse_values(column)
    assert values.dtype == "float64"
    assert values.dropna().to_dict() == {5: 1}
    assert find_invalid_cells(column) == invalid


def test_other_cells_resolve_ambiguous_separator():
    assert parse_values(pd.Series(["1,234", "2,5"])).tolist() == [1.234, 2.5]
    assert parse_values(pd.Series(["1,234", "2.5"])).tolist() == [1234, 2.5]


def test_parses_python_objects():
    np.testing.assert_array_equal(parse_values(pd.Series([1, None], dtype="Int64")), [1, np.nan])
    np.testing.assert_array_equal(parse_values(pd.Series([1.5, np.inf])), [1.5, np.nan])
    np.testing.assert_array_equal(parse_values(pd.Series([1, "2", 0.1, None])), [1, 2, 0.1, np.nan])
    assert parse_values(pd.Series([True, "TRUE", " false", 0])).tolist() == [1, 1, 0, 0]
    assert parse_values(pd.Series([1.251, "1.251", "2,5"])).tolist() == [1.251, 1251, 2.5]
    assert parse_values(pd.Series([], dtype=object)).empty


def test_new_rows_use_training_format():
    german, english = (infer_number_format(pd.Series([cell])) for cell in ("2,5", "1,234.5"))
    assert [each.parse_column(pd.Series(["2.500"]))[0][0] for each in (german, english)] == [2500, 2.5]
    with pytest.raises(InputError, match=r"'2\.500' .* could be 2500 or 2\.5; write them as in training"):
        german.parse_column(pd.Series(["2.500", "2.5"]))
