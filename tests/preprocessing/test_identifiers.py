import pytest

from denselab.io.tables import read_table
from denselab.preprocessing.identifiers import find_identifier_columns


@pytest.mark.parametrize(
    ("name", "expected"), [("price_index", []), ("id_repeats", ["customer_id"]), ("id_other_name", ["customer_no"])]
)
def test_distinguishes_identifiers_from_measurements(cases_directory, name, expected):
    assert find_identifier_columns(read_table(cases_directory / f"{name}.csv").frame.iloc[:, :-1]) == expected
