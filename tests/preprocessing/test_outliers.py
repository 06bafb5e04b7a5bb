import numpy as np
import pandas as pd
import pytest
from table_helpers import encode_table, load_table

from denselab.preprocessing.outliers import find_target_outliers
from denselab.training.early_stopping import DIVERGENCE_FACTOR
from denselab.training.ensemble import train_model


@pytest.mark.parametrize("seed", range(20))
def test_heavy_tails_and_explained_targets_are_not_outliers(seed):
    rng = np.random.default_rng(seed)
    features, normal = pd.DataFrame({"a": rng.normal(size=1000), "plan": "basic"}), rng.normal(100, 10, 1000)
    zero_inflated = rng.exponential(5000, 1000) * (rng.random(1000) < 0.005)
    for values in (normal, rng.lognormal(0, 2, 1000), rng.standard_t(4, 1000), zero_inflated):
        assert not find_target_outliers(values, features).any()
    normal[[3, 500, 900]] = 9999, 5000, -9999
    assert np.flatnonzero(find_target_outliers(normal, features)).tolist() == [3, 500, 900]
    features.loc[[3, 500], "plan"] = "enterprise"
    assert np.flatnonzero(find_target_outliers(normal, features)).tolist() == [900]


def test_drops_and_reports_outlier(cases_directory):
    table, notes = load_table(cases_directory / "div4.csv")
    assert len(table.frame) == 4999 and 6 not in table.frame.index
    assert "row 7 has 999999" in notes


def test_retained_outlier_is_not_divergence(cases_directory):
    # With zero weights, the initial prediction is the training mean.
    settings = {"drop_wild_targets": False, "hidden": [], "initialiser": "zeros", "loss": "huber"}
    table, _ = load_table(cases_directory / "div4.csv", "y", settings)
    data = encode_table(table)
    sample = data.divergence_sample.y_true
    assert sample.max() < 999_999 == data.get_evaluation_sets()["train"].y_true.max()

    result = train_model(table.recipe, data, seed=0)
    initial_rmse = np.sqrt(np.mean((sample - data.target.mean) ** 2))
    assert result.curves["train_rmse"][-1] > DIVERGENCE_FACTOR * initial_rmse  # so the two sets are not comparable
    assert result.model is not None
