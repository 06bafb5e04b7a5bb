"""`denselab train`, end to end. Each run takes seconds, so parsing and preprocessing are tested in their packages."""

import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import flatten_model, make_toy_frame
from table_helpers import (
    FAST_OPTIONS,
    fit_linear_model,
    make_house_frame,
    make_price_class_frame,
    write_table,
)

from denselab import DenseRegressor
from denselab.datasets import mnist
from denselab.model.serialization import load_model
from denselab.report.results import load_results
from denselab.training.backend import tf
from denselab.training.export import save_model


@pytest.fixture
def model_directory(tmp_path):
    return tmp_path / "模型"


@pytest.fixture
def create_arguments(tmp_path, model_directory):
    def build_arguments(source, target, *options, settings=FAST_OPTIONS):
        return "train", write_table(tmp_path, source), "--target", target, "--out", model_directory, *settings, *options

    return build_arguments


@pytest.fixture
def run_train(run_cli, create_arguments):
    """Run `denselab train`, which must succeed, and return its standard output."""

    def run_command(*arguments, **keywords):
        result = run_cli(*create_arguments(*arguments, **keywords))
        assert result.status == 0, result.err
        return result.out

    return run_command


@pytest.fixture
def run_failing_train(run_failing_cli, create_arguments):
    return lambda *arguments: run_failing_cli(*create_arguments(*arguments))


def load_metric(directory, name):
    return load_results(directory).runs["model"].metrics[name][0]


def load_result_table(directory, name):
    (table,) = (table for table in load_results(directory).tables if table.name == name)
    return pd.DataFrame(table.rows, columns=table.columns).set_index(table.columns[0])


def load_loss_caption(directory):
    return next(figure.caption for figure in load_results(directory).figures if figure.name == "loss_curves")


def test_default_recipe(run_train, model_directory):
    frame = make_house_frame().assign(year=2000 + np.arange(300) // 30)
    frame.loc[::30, "area"] = np.nan
    output = run_train(frame, "price", "--split-by", "year", settings=[])  # one fold instead of five
    assert all(text in output for text in ("by regression", "3 categories", "Metrics on 60 latest rows by year"))
    assert output.count("Missing values were imputed") == 1 and "training median: area (10 rows)." in output
    assert "validation loss" in load_loss_caption(model_directory)
    assert list(load_result_table(model_directory, "importances").index) == ["area", "view", "age", "year"]
    model, new_frame = load_model(model_directory), make_house_frame(seed=1).assign(year=2005)
    assert len(model.networks) == 5 and "It is a blend" in output
    assert "# - blends the networks" in load_results(model_directory).runs["model"].listing
    assert load_result_table(model_directory, "coefficients").index[0] in ("area", "view = sea")
    assert np.sqrt(np.mean((model.predict(new_frame) - new_frame.price) ** 2)) < 0.1 * new_frame.price.std()


def test_small_table_is_scored_and_trained_on_all_rows(run_train, model_directory):
    frame = make_toy_frame(47)[["a", "b"]].assign(y=lambda rows: 3 * rows.a - rows.b)
    output = run_train(frame, "y", "--set", "patience=0")
    assert "Metrics on 47 held-out rows" in output and "trained on all 47 rows" in output
    assert "a linear model does better" in output and "no better" not in output
    assert float(load_result_table(model_directory, "metrics")["Linear baseline"]["R²"]) > 0.99
    assert load_model(model_directory).target.mean == pytest.approx(frame.y.mean())
    assert "validation" not in load_loss_caption(model_directory)


def test_dated_table_is_scored_and_calibrated_on_later_rows(run_train, run_cli, model_directory, cases_directory):
    output = run_train(cases_directory / "monthly_iso.csv", "y", "--set", "bins=16")
    assert all(text in output for text in ("on 48 latest rows by date", "before date 2016-01-01", "Same-season"))
    future = pd.read_csv(path := cases_directory / "monthly_iso_future.csv")
    predictions = pd.read_csv(io.StringIO(run_cli("predict", model_directory, path, "--interval", 0.9).out))
    future_rmse = np.sqrt(np.mean((predictions.prediction - future.y) ** 2))
    assert 0.5 < load_metric(model_directory, "test_rmse") / future_rmse < 2
    assert future.y.between(predictions.low, predictions.high).mean() >= 0.8
    widths = (predictions.high - predictions.low).to_numpy()
    assert widths[-1] > 1.1 * widths[0]
    assert list(load_results(model_directory).figures[0].chart.series)[1:] == [
        "Model",
        "Last-value baseline",
        "Same-season baseline",
    ]


def test_repeated_subjects_get_the_score_of_new_subjects(run_train, model_directory, cases_directory):
    assert "grouped by id" in run_train(cases_directory / "repeated_subjects.csv", "y")
    new_rows = pd.read_csv(cases_directory / "repeated_subjects_new.csv")
    accuracy = np.mean(load_model(model_directory).predict(new_rows) == new_rows.y)
    assert load_metric(model_directory, "test_accuracy") == pytest.approx(accuracy, abs=0.1)


def test_reports_class_that_is_never_predicted(run_train, model_directory):
    output = run_train(make_toy_frame(500)[["d", "e"]].assign(y=np.where(np.arange(500) % 25, "fine", "fault")), "y")
    assert all(text in output for text in ("never predicts 'fault'", "no better than the constant", "AUC"))
    assert load_result_table(model_directory, "per_class_report").recall.to_dict() == {"fault": 0, "fine": 1}
    thresholds = load_result_table(model_directory, "thresholds")
    assert (thresholds["True positives"] + thresholds["False negatives"]).eq(20).all()


@pytest.mark.filterwarnings("ignore:Far outside the training range")
def test_saved_model_gives_prediction_intervals(run_train, run_cli, run_failing_cli, model_directory, tmp_path):
    frame, new_frame = (make_toy_frame(1500, seed=seed) for seed in (0, 1))
    frame["y"] += np.random.default_rng(9).normal(size=1500)
    new_frame["y"] += np.random.default_rng(10).normal(size=1500)
    run_train(frame, "y")
    arguments = "predict", model_directory, write_table(tmp_path, new_frame), "--interval"
    output = pd.read_csv(io.StringIO(run_cli(*arguments, 0.9).out))
    assert list(output) == ["prediction", "low", "high"]
    assert 0.86 < new_frame.y.between(output.low, output.high).mean() < 0.94
    intervals = DenseRegressor.load(model_directory).predict_interval(new_frame)
    np.testing.assert_allclose(intervals, output[["low", "high"]], atol=1e-4)
    assert "between 0 and 1" in run_failing_cli(*arguments, 90)
    assert "at most 0.998" in run_failing_cli(*arguments, 0.9999)


def test_saves_model_if_fold_cannot_train(run_train, model_directory):
    assert "There is no score" in run_train(make_toy_frame(100)[["y"]].assign(a=["x"] * 99 + ["z"]), "y")
    assert np.isfinite(load_model(model_directory).predict(pd.DataFrame({"a": ["x", "z"]}))).all()


def test_escapes_markup_and_control_characters(run_train, run_cli, model_directory, open_page, tmp_path):
    labels = ["<script>alert(1)</script>", "$x^$", "=1+1"]
    frame = make_price_class_frame(labels).set_axis(
        ["<b>area</b>", "[red]age", "a\x1b[2J", "$y^$ 价格\x07\x1b"], axis=1
    )
    output = run_train(frame, "-1")
    assert "[red]age" in output and r"a\x1b[2J" in output and "\x1b" not in output
    predictions = pd.read_csv(io.StringIO(run_cli("predict", model_directory, write_table(tmp_path, frame)).out))
    assert set(predictions.prediction) == {labels[0], labels[1], "'=1+1"}

    images = re.findall(r"svg\+xml;base64,([^\"]+)", (model_directory / "report.html").read_text(encoding="utf-8"))
    assert [ElementTree.fromstring(base64.b64decode(image)).tag[-3:] for image in images] == ["svg"] * 8
    page, _ = open_page(model_directory / "report.html", width=375)
    assert page.locator("script, b").count() == 0
    assert "<b>area</b>" in page.text_content("body")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_retraining_keeps_other_files_and_rejects_edited_report(run_train, run_failing_train, run_cli, model_directory):
    frame = make_house_frame(5).assign(price=[0, 1, 0, 1, 1], view=["None", "NA", "sea", "NA", "sea"])
    output = run_train(frame, "price", "--task", "regression")
    assert "by regression" in output and "too few rows" in output
    run_cli("lessons", model_directory)
    run_cli("sweep", "housing_location", "--grid", "steps=1", "--seeds", 1, "--out", model_directory)
    (model_directory / "1_normalisers.ipynb").write_text("my answers")
    paths = sorted(model_directory.iterdir())

    assert "by classification" in run_train(frame, "price")
    assert sorted(model_directory.iterdir()) == paths and model_directory / "sweep.csv" in paths
    assert (model_directory / "1_normalisers.ipynb").read_text() == "my answers"
    (model_directory / "report.html").write_text("my remarks")
    assert "report.html has changed" in run_failing_train(frame, "price")


@pytest.mark.slow
def test_headerless_mnist_csv(run_train, run_failing_cli, model_directory, cases_directory):
    content = mnist.load_mnist().head(2000).to_csv(header=False, index=False).encode()
    run_train(content, "0", "--set", "hidden=64")
    assert load_metric(model_directory, "test_accuracy") > 0.88
    assert "shows no digit" in run_failing_cli("predict", model_directory, cases_directory / "blank.png")


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        (make_house_frame().assign(price="same"), ["price"], "only one class"),
        (b"", ["price"], "is empty"),
        (b"area,price\n", ["price"], "no rows"),
        (make_house_frame().assign(price=None), ["price"], "no row has a value"),
        (make_house_frame()[["price"]], ["price"], "no column is usable"),
        (make_house_frame(), ["view", "--task", "regression"], "is text"),
        (make_house_frame(), ["price", "--split-by", "ward"], "no column 'ward'"),
        ("面积,价格\n1,2\n3,4\n".encode("gbk"), ["价格", "--encoding", "latin-1"], "read as"),
    ],
)
def test_unusable_table_writes_nothing(run_failing_train, model_directory, source, arguments, message):
    assert message in run_failing_train(source, *arguments)
    assert not model_directory.exists()


def test_divergence_keeps_previous_model(run_failing_train, model_directory):
    arguments = make_house_frame(), "price", "--set", "optimiser=sgd", "--set", "learning_rate=1000"
    assert "set learning_rate lower" in run_failing_train(*arguments)
    assert not model_directory.exists()
    save_model(model := fit_linear_model(make_house_frame(), "price"), model_directory)
    assert "set learning_rate lower" in run_failing_train(*arguments)
    np.testing.assert_array_equal(flatten_model(load_model(model_directory)), flatten_model(model))


def test_rejects_directory_that_is_not_model(run_failing_train, model_directory):
    model_directory.mkdir()
    (model_directory / "thesis.txt").write_text("mine")
    assert "is not a model" in run_failing_train(make_house_frame(), "price")
    assert [path.name for path in model_directory.iterdir()] == ["thesis.txt"]


def test_tensorflow_memory_error_is_one_line(run_failing_train, monkeypatch):
    def raise_resource_exhausted(*arguments):
        raise tf.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor\nwith shape")

    monkeypatch.setattr("denselab.training.trainer.Trainer.train_to_step", raise_resource_exhausted)
    assert "out of memory" in run_failing_train(make_toy_frame(), "y")
