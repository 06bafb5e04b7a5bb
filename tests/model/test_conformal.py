import numpy as np
import pandas as pd
import pytest

from denselab.model.conformal import ConformalCalibrator
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.time_axis import TimeAxis


@pytest.mark.parametrize(("row_count", "level"), [(19, 0.9), (300, 0.5), (5000, 0.9)])
def test_coverage_under_heteroscedasticity(row_count, level):
    rng, trials = np.random.default_rng(0), []
    for _ in range(200):
        y_pred = rng.uniform(1, 10, row_count + 500)
        y_true = y_pred * rng.lognormal(-0.125, 0.5, row_count + 500)
        calibrator = ConformalCalibrator.fit(y_pred[:row_count], y_true[:row_count])
        low, high = calibrator.compute_intervals(y_pred[row_count:], level, None).T
        trials.append([(low <= y_true[row_count:]) & (y_true[row_count:] <= high), y_pred[row_count:] > 8])
    is_covered, is_large = np.hstack(trials)
    assert is_covered.mean() == pytest.approx(level, abs=0.015)
    if row_count == 5000:  # enough for conditional coverage
        assert is_covered[is_large].mean() == pytest.approx(level, abs=0.015)


def test_forward_intervals_cover_a_random_walk_and_widen():
    rng, axis, is_covered = np.random.default_rng(0), TimeAxis(columns={"counter": "t"}), []
    distances, rows = np.arange(1.0, 41), ParsedTable(pd.DataFrame({"t": np.arange(101, 141)}))
    for _ in range(300):
        *past, future = rng.normal(size=(4, 40)).cumsum(axis=1)
        calibrator = ConformalCalibrator.fit_forward(np.zeros(120), np.hstack(past), np.tile(distances, 3), axis, 100)
        low, high = calibrator.compute_intervals(np.zeros(40), 0.9, rows).T
        assert (np.diff(high - low) > 0).all()
        is_covered.append((low <= future) & (future <= high))
    assert 0.8 < np.mean(is_covered) < 0.95
