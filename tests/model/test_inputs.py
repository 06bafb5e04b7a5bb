"""A cell of a new file must be parsed as it was in training."""

import io

import numpy as np
import pandas as pd
import pytest
from table_helpers import fit_linear_model, load_table, make_house_frame, parse_new_rows, predict_new_rows

from denselab.utils.errors import InputError


def serialize_without_header(frame):
    return frame.to_csv(index=False, header=False).encode()


def serialize_with_semicolons(frame, decimal="."):
    return frame.to_csv(index=False, sep=";", decimal=decimal).encode()


def test_matches_headerless_columns_by_position():
    frame = make_house_frame()[["price", "area", "age"]]
    assert "Read 300 rows" in load_table(serialize_without_header(frame), "0")[1]
    model = fit_linear_model(serialize_without_header(frame), "0")
    for rows in (frame, frame.drop(columns="price")):
        np.testing.assert_array_equal(parse_new_rows(model, serialize_without_header(rows)), frame[["area", "age"]])


def test_headerless_categories_keep_leading_zeros():
    frame = make_house_frame().replace({"view": {"None": "01", "NA": "1", "sea": "3"}})
    model = fit_linear_model(frame, "price", {"inputs.view": "category"})
    for source in (frame, serialize_without_header(frame)):
        np.testing.assert_allclose(predict_new_rows(model, source)[0], frame.price, rtol=1e-4)


def test_keeps_sparse_first_row_and_reports_empty_rows(cases_directory):
    model = fit_linear_model(cases_directory / "six.csv")
    assert len(predict_new_rows(model, cases_directory / "six_nohead.csv")[0]) == 3
    for rows in (b",,,,,,\nred,1,1,1,1,1,1\n", b"red,1,1,1,1,1,1\n,,,,,,\nblue,2,1,1,1,1,1\n\n,,,,,,\n"):
        predictions, notes = predict_new_rows(model, b"k,a,b,c,d,e,f\n" + rows)
        assert len(predictions) == rows.count(b",1\n") and "Skipped 1 empty row" in notes


def test_uses_training_thousands_separator(cases_directory):
    model = fit_linear_model(cases_directory / "de.csv")
    assert parse_new_rows(model, cases_directory / "de_new1.csv").tolist() == [[2500, 3.5]]
    assert parse_new_rows(model, cases_directory / "de_new2.csv").tolist() == [[2500, 3]]


def test_predicts_target_that_had_thousands_separator(cases_directory):
    model = fit_linear_model(cases_directory / "de_target.csv", "miete")
    predictions, _ = predict_new_rows(model, cases_directory / "de_target_new.csv")
    np.testing.assert_allclose(predictions, [800, 1200, 4000], rtol=0.02)


@pytest.mark.parametrize("name", ["bool_excel.csv", "bool_01.csv"])
def test_boolean_spellings_are_equal(cases_directory, name):
    model = fit_linear_model(cases_directory / "bool_train.csv", "fee")
    np.testing.assert_allclose(predict_new_rows(model, cases_directory / name)[0], [20, 80], atol=1)


def test_separator_is_ambiguous_in_csv_but_not_in_workbook():
    masses = np.random.default_rng(0).uniform(0.5, 3, 200).round(1)
    model = fit_linear_model(serialize_with_semicolons(pd.DataFrame({"w": masses, "z": 0.5, "y": 100 * masses}), ","))
    frame = pd.DataFrame({"w": [1.251, 2.125], "z": 0.5})
    frame.to_excel(workbook := io.BytesIO(), index=False)
    np.testing.assert_array_equal(parse_new_rows(model, workbook.getvalue(), "new.xlsx"), frame)
    with pytest.raises(InputError, match=r"could be 1251 or 1\.251"):
        parse_new_rows(model, frame)


@pytest.mark.parametrize("seed", range(4))
def test_prediction_is_independent_of_other_rows_and_of_source(seed):
    rng, row_count = np.random.default_rng(seed), 120
    amounts = rng.integers(500, 5000, row_count) + rng.choice([0, 0, 0.5], row_count)
    separators = str.maketrans(",.", ".,") if seed % 2 else {}
    date_format = ["%d/%m/%Y", "%m/%d/%y"][seed // 2]
    frame = pd.DataFrame(
        {
            "amount": [f"{amount:,g}".translate(separators) for amount in amounts],
            "member": rng.choice(["TRUE", "true", "False", "0"], row_count),
            "code": rng.choice(["01", "02", "10", "NA"], row_count),
            "day": pd.to_datetime(rng.integers(18000, 19000, row_count), unit="D").strftime(date_format),
            "town": rng.choice(["None", "Hull", ""], row_count),
        }
    )
    # The noise gives every column a non-zero weight.
    y_true = (amounts + rng.normal(0, 200, row_count)).astype(int)
    model = fit_linear_model(serialize_with_semicolons(frame.assign(y=y_true)))
    np.testing.assert_array_equal(parse_new_rows(model, serialize_with_semicolons(frame))[:, 0], amounts)
    expected, _ = predict_new_rows(model, serialize_with_semicolons(frame))
    np.testing.assert_allclose(model.predict(frame), expected, rtol=1e-5)
    for index in rng.choice(row_count, 12):
        row = frame.iloc[[index]]
        predictions = [predict_new_rows(model, serialize_with_semicolons(row))[0], model.predict(row)]
        np.testing.assert_allclose(predictions, expected[index], rtol=1e-5)
