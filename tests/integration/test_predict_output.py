"""The kept columns, the threshold and the file names in the output of `denselab predict`."""

import csv
import datetime
import io
import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from format_writers import write_rows
from helpers import TEST_DATA
from PIL import Image
from table_helpers import fit_linear_model, make_price_class_frame, write_table

from denselab.cli import predict
from denselab.preprocessing.loading import ReadOptions
from denselab.utils.errors import InputError

X = np.linspace(-3, 3, 200).round(2)
DIGITS_MODEL = TEST_DATA / "format_2/directions/model"


@pytest.fixture
def predict_with_model(monkeypatch, capsys):
    """A function that runs the command on a model in memory, and returns its output as text columns."""

    def run_predict(model, path, kept=(), has_probabilities=False, threshold=None):
        monkeypatch.setattr(predict, "load_model", lambda directory: model)
        columns = predict.OutputColumns(kept, "prediction", has_probabilities)
        predict.predict_files(path.parent, [path], ReadOptions(), columns, None, threshold)
        return pd.read_csv(io.StringIO(capsys.readouterr().out), dtype=str, keep_default_na=False)

    return run_predict


@pytest.fixture(scope="module")
def regression_model():
    return fit_linear_model(pd.DataFrame({"x": X, "y": 2 * X + 0.1}))


@pytest.mark.parametrize(
    ("file_formats", "cells", "expected"),
    [
        ("arff parquet", [1234567890123456789, None], ["1234567890123456789", ""]),
        ("arff", [98765432109876543210, 1], ["98765432109876543210", "1"]),
        ("arff parquet xlsx ods", [1.251, 1.038e-05, -3.0, 1e300], ["1.251", "1.038e-05", "-3", "1e+300"]),
        ("arff parquet xlsx ods", [datetime.date(2024, 1, 2), None], ["2024-01-02", ""]),
        ("parquet xlsx ods", [datetime.time(9, 30), datetime.time(0)], ["09:30:00", "00:00:00"]),
        ("parquet", [datetime.timedelta(hours=-36.5), datetime.timedelta(0, 0.25)], ["-36:30:00", "00:00:00.25"]),
        ("parquet", [np.float32(0.1), np.float32(2)], ["0.1", "2"]),
        ("csv arff parquet ods", ["007", "=1+1", "a  b"], ["007", "'=1+1", "a  b"]),
    ],
)
def test_kept_values_are_unchanged(predict_with_model, regression_model, tmp_path, file_formats, cells, expected):
    for file_format in file_formats.split():
        path = write_rows(tmp_path, file_format, [["x", "key"], *([0.5, cell] for cell in cells)])
        assert predict_with_model(regression_model, path, ["key"])["key"].tolist() == expected, file_format


@pytest.mark.parametrize(("positive", "negative"), [("yes", "no"), ("fraud", "legitimate")])
def test_threshold_applies_to_the_positive_class(predict_with_model, tmp_path, positive, negative):
    noise = np.random.default_rng(0).normal(size=len(X))
    path = write_table(tmp_path, pd.DataFrame({"x": X, "y": np.where(X + noise > 1, positive, negative)}))
    model = fit_linear_model(path)
    probabilities = predict_with_model(model, path, has_probabilities=True)[f"probability_{positive}"].map(float)
    for threshold in (0, 0.1, probabilities[150], 1):  # a probability equal to the threshold is positive
        expected = np.where(probabilities >= threshold, positive, negative).tolist()
        assert predict_with_model(model, path, threshold=threshold)["prediction"].tolist() == expected


def test_threshold_needs_a_probability_and_two_classes(predict_with_model, regression_model, tmp_path):
    three_classes = fit_linear_model(make_price_class_frame(["a", "b", "c"]), "price")
    cases = [(regression_model, 0.5, "is a regression model"), (three_classes, 0.5, "has 3 classes")]
    cases += [(three_classes, value, f"cannot be {value}") for value in (-0.1, 30, np.nan)]
    for model, threshold, message in cases:
        with pytest.raises(InputError, match=message):
            predict_with_model(model, tmp_path / "rows.csv", threshold=threshold)


@pytest.mark.parametrize("size", [(5000, 2), (1, 40_000)])
def test_narrow_image_is_named_and_the_others_are_read(run_cli, cases_directory, tmp_path, size):
    Image.new("L", size).save(tmp_path / "narrow.png")
    result = run_cli("predict", DIGITS_MODEL, tmp_path / "narrow.png", cases_directory / "zero.png")
    assert (result.status, len(result.out.splitlines())) == (1, 2) and "zero.png," in result.out
    assert f"narrow.png is {size[0]:,} x {size[1]:,} pixels" in result.err


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems require Unicode names")
def test_file_name_that_is_not_utf8_is_escaped(run_cli, cases_directory, tmp_path):
    for name in (b"a.png", b"z\xe9ro.png"):
        shutil.copy(cases_directory / "zero.png", tmp_path / os.fsdecode(name))
    result = run_cli("predict", DIGITS_MODEL, tmp_path, "--seen", tmp_path / "previews")
    _, first, second = csv.reader(result.out.splitlines())
    assert (result.status, second) == (0, [f"{tmp_path}/z\\udce9ro.png", first[1]])
    assert "name is not UTF-8" in result.err and len(list(tmp_path.glob("previews/*.seen.png"))) == 2
