import numpy as np
import pandas as pd
import pytest
from helpers import make_toy_frame
from sklearn import metrics
from table_helpers import fit_linear_model, make_daily_frame, make_house_frame, make_price_class_frame, write_table

from denselab.model.metrics import get_metric
from denselab.training.export import save_model


@pytest.fixture
def create_arguments(tmp_path):
    """Save a model and a table, and return the arguments of `denselab evaluate` for them."""

    def save_inputs(model, source):
        save_model(model, tmp_path / "model")
        return "evaluate", tmp_path / "model", write_table(tmp_path, source)

    return save_inputs


def test_metrics_are_in_target_unit(run_cli, create_arguments):
    model, frame = fit_linear_model(make_house_frame(), "price"), make_house_frame(seed=1)
    frame["price"] += np.random.default_rng(0).normal(0, 5000, len(frame))
    output = run_cli(*create_arguments(model, frame)).out
    for y_pred in (model.predict(frame), [model.target.mean] * len(frame)):
        assert f"{metrics.root_mean_squared_error(frame.price, y_pred):,.0f}" in output


@pytest.mark.parametrize("labels", [["cheap", "fair", "dear"], [1, 2, 10], [True, True, False]])
def test_unknown_labels_count_in_accuracy_but_not_log_loss(run_cli, create_arguments, labels):
    frame = make_price_class_frame(labels)
    model = fit_linear_model(frame, "price")
    accuracy = metrics.accuracy_score(frame.price.astype(str), model.predict(frame).astype(str))
    loss = metrics.log_loss(frame.price, model.compute_probabilities(model.predict_logits(frame)))
    output = run_cli(*create_arguments(model, pd.concat([frame.astype({"price": object}), frame.assign(price=77)]))).out
    assert f"{50 * accuracy:.2f} %" in output
    assert get_metric("log_loss").format_value(loss) in output
    assert "not in the training set (77): 300" in output


def test_reports_absent_class_and_constant_baseline(run_cli, create_arguments):
    frame = make_toy_frame(500)[["d", "e"]].assign(y=np.where(np.arange(500) % 25, "fine", "fault"))
    model = fit_linear_model(frame.assign(d=0, e=0))  # it predicts the class priors
    output = run_cli(*create_arguments(model, frame.assign(y="fault"))).out
    assert "never evaluated on 'fine'" in output and "no better than the constant" in output


def test_matches_and_reports_labels_with_full_stop(run_cli, create_arguments, cases_directory):
    model = fit_linear_model(cases_directory / "stop_train.csv", "band")
    output = run_cli(*create_arguments(model, cases_directory / "stop_test.csv")).out
    assert "another spelling: band (20 rows, such as 'high.')" in output and "100.00 %" in output


def test_reads_mat_file_with_other_variable_names(run_cli, create_arguments, cases_directory):
    model = fit_linear_model(cases_directory / "pair_train.mat")
    assert "Metrics on 40 rows" in run_cli(*create_arguments(model, cases_directory / "pair_test.mat")).out


@pytest.mark.parametrize("offset", [50, 0, -3], ids=["positive", "half_zeros", "mostly_zeros"])
def test_rejects_target_in_other_unit(run_failing_cli, create_arguments, offset):
    frame = make_toy_frame().assign(y=lambda rows: (rows.y + offset).clip(lower=0))
    arguments = create_arguments(fit_linear_model(frame), frame.assign(y=1000 * frame.y))
    assert "training set's unit" in run_failing_cli(*arguments)


def test_reports_target_outlier(run_cli, create_arguments):
    frame = make_daily_frame().drop(columns="day").assign(y=lambda rows: (10 + 5 * rows.x).clip(lower=0))
    arguments = create_arguments(fit_linear_model(frame), frame.assign(y=frame.y.mask(frame.index == 7, 9999)))
    assert "row 8 has 9999" in run_cli(*arguments).out


@pytest.mark.slow
def test_converts_dollars_for_pipeline_model(run_cli, full_run, originals_directory):
    model_directory = full_run.directory / "housing_scaling/models/housing_mixed"
    output = run_cli("evaluate", model_directory, originals_directory / "california_housing_test.csv").out
    assert "in dollars" in output and 65 < float(output.split("RMSE")[1].split()[0]) < 73
