"""The sentences and diagnostics that describe a user's model."""

import re
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
from helpers import make_toy_frame
from table_helpers import cross_validate_table, encode_table, fit_linear_model, load_table, make_daily_frame

from denselab.report.columns import build_columns_table
from denselab.report.diagnostics import build_confusion_figure, build_diagnostics
from denselab.report.findings import describe_validation


def test_compares_with_linear_baseline_on_latest_rows():
    table, _ = load_table(make_daily_frame())
    sentences = describe_validation(cross_validate_table(table))
    assert "a linear model does better" in sentences[0] and "split by time" in sentences[-1]


def test_one_scored_row_has_no_margin():
    frame = make_daily_frame(10).assign(day=lambda rows: rows.day.where(rows.index == 9, rows.day[0]))
    assert "±" not in describe_validation(cross_validate_table(load_table(frame)[0]))[-1]


def test_score_with_dropped_outlier_is_shown_too():
    frame = make_daily_frame()
    frame.loc[290, "y"] = 1e6
    sentence = describe_validation(cross_validate_table(load_table(frame)[0]))[-1]
    rmse = float(re.search(r"outliers.*RMSE is ([\d,]+)", sentence)[1].replace(",", ""))
    assert rmse == pytest.approx(1e6 / 60**0.5, rel=0.01)


def test_confusion_matrix_of_many_classes_shows_most_confused_pair():
    y_true = np.repeat(np.arange(26), np.arange(60, 34, -1))
    chart = build_confusion_figure(y_true, np.where(y_true == 25, 24, y_true), list(ascii_lowercase), "rows").chart
    assert chart.counts[chart.rows.index("z"), chart.columns.index("y")] == 35


def test_columns_table_lists_every_column():
    frame = pd.DataFrame(np.random.default_rng(0).random((40, 58))).add_prefix("c").rename(columns={"c57": "y"})
    table, _ = load_table(frame)
    assert "c56" in str(build_columns_table(encode_table(table).create_model(table.recipe, [])).rows)


def test_class_weighted_model_is_compared_by_auc():
    x = np.random.default_rng(0).normal(size=1000)
    frame = pd.DataFrame({"x": x, "y": x + np.random.default_rng(1).normal(size=1000) > 2.5})
    validation = cross_validate_table(load_table(frame, "y", {"class_weight": "balanced"})[0])
    scores = validation.scores
    assert scores["model"]["auc"] > 0.8 and scores["model"]["log_loss"] > scores["constant"]["log_loss"]
    assert "no better than the constant" not in " ".join(describe_validation(validation))


def test_columns_table_describes_each_step():
    frame = make_toy_frame(600).assign(town=[f"town {index % 150}" for index in range(600)])
    table, _ = load_table(frame, "y", {"bins": 4})
    rows = build_columns_table(encode_table(table).create_model(table.recipe, [])).rows
    assert re.search("by its median.*piecewise-linear.*150 categories.*target encoding", str(rows))


def test_calibration_bins_sum_to_correct_predictions():
    model, frame = fit_linear_model(make_toy_frame(300, class_count=3)), make_toy_frame(500, class_count=3, seed=1)
    (_, figure), _ = build_diagnostics(model, model.predict_raw(frame), frame.y.to_numpy(), {}, "rows")
    assert figure.chart.observed @ figure.chart.counts == pytest.approx(np.sum(model.predict(frame) == frame.y))


def test_truncated_confusion_matrix_pools_other_classes():
    y_true = np.repeat(np.arange(30), np.arange(40, 10, -1))
    chart = build_confusion_figure(y_true, (y_true + 1) % 30, list(map(str, range(30))), "rows").chart
    assert (chart.rows[-1], chart.columns[-1], chart.counts.shape) == ("19", "(any other)", (20, 21))
    assert (chart.counts[0, 1], chart.counts[19, 20]) == (40, 21)
