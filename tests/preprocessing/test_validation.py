import numpy as np
import pandas as pd
from table_helpers import fit_linear_model, load_table, parse_new_rows

from denselab.preprocessing.validation import report_missing_codes
from denselab.utils.notes import Notes


def test_reports_undeclared_missing_code(cases_directory):
    assert "-999 is used as a number" in load_table(cases_directory / "sentinel.csv", "gas")[1]


def test_declared_code_is_missing_value(cases_directory):
    path, settings = cases_directory / "sentinel.csv", {"gaps": -999}
    _, notes = load_table(path, "gas", settings)
    assert "is used as a number" not in notes and "target is missing: gas" in notes
    model = fit_linear_model(path, "gas", settings)
    assert model.target.mean > 0
    np.testing.assert_array_equal(parse_new_rows(model, b"sensor\n-999\nNA\n2\n")[:, 0], [np.nan, np.nan, 2])


def test_end_of_range_is_not_missing_code():
    frame = pd.DataFrame({"age": [*range(100), 99], "price": [*range(900, 1000), 999]})
    report_missing_codes(frame, [], notes := Notes())
    assert list(notes) == []
