import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, root_mean_squared_error
from table_helpers import load_table

from denselab.evaluation.baselines import predict_linear
from denselab.evaluation.naive_forecasts import predict_naive_forecasts


def test_cross_validated_penalty_beats_the_default_on_collinear_columns():
    rng = np.random.default_rng(0)
    factor = rng.normal(size=1120)
    x, y = factor[:, None] + rng.normal(size=(1120, 100)), factor + rng.normal(0, 0.6, 1120)
    arguments = x[:120], y[:120], x[120:]
    default_rmse = root_mean_squared_error(y[120:], Ridge().fit(*arguments[:2]).predict(x[120:]))
    assert root_mean_squared_error(y[120:], predict_linear(*arguments)) < 0.7 < 1.1 < default_rmse
    labels = (y > 0).astype(int)
    default_loss = log_loss(labels[120:], LogisticRegression().fit(x[:120], labels[:120]).predict_proba(x[120:]))
    assert log_loss(labels[120:], predict_linear(x[:120], labels[:120], x[120:], 2)) < 0.8 * default_loss


@pytest.mark.parametrize(("frequency", "season"), [("MS", 12), ("QS", 4), ("D", 7), ("W", 52)])
def test_naive_forecasts_repeat_each_series(frequency, season):
    dates = pd.date_range("1990-01-01", periods=100, freq=frequency)
    frame = pd.DataFrame({"date": dates.repeat(2), "city": ["a", "b"] * 100, "y": np.arange(200) + 0.5})
    table, _ = load_table(frame)
    forecasts = predict_naive_forecasts(table, frame.y.to_numpy(), frame.index >= 160)
    history = frame.y[:160].to_numpy()
    assert forecasts["last_value"].tolist() == np.resize(history[-2:], 40).tolist()
    assert forecasts["same_season"].tolist() == np.resize(history[-2 * season :], 40).tolist()
