"""The bundled recipes on tables where a plain network does badly."""

import numpy as np
import pandas as pd
import pytest
from helpers import make_toy_frame
from sklearn.metrics import root_mean_squared_error
from table_helpers import write_table

from denselab import DenseClassifier, DenselabWarning, DenseRegressor
from denselab.datasets.split import Split
from denselab.model_selection.schemes import choose_scheme, create_split
from denselab.preprocessing.loading import load_training_table
from denselab.recipes.recipe import load_recipe
from denselab.training.data import encode_split
from denselab.training.ensemble import train_model
from denselab.utils.notes import Notes

pytestmark = pytest.mark.filterwarnings("ignore::denselab.DenselabWarning")


def fit_default_network(X, y):
    """Fit one member of the default ensemble, in a fraction of the time."""
    return DenseRegressor(ensemble=1).fit(X, y)


@pytest.mark.parametrize("offset", [0, -50], ids=["positive", "either_sign"])
def test_fits_tail_of_log_normal_feature(offset):
    X = np.random.default_rng(0).lognormal(0, 2.2, (5000, 1))
    regressor = fit_default_network(X, 3 * X[:, 0] + offset)
    np.testing.assert_allclose(regressor.predict([[100], [300], [1000]]) - offset, [300, 900, 3000], rtol=0.15)
    with pytest.warns(DenselabWarning, match=r"outside the training range.*x0 \(1 row"):
        regressor.predict([[1], [2 * X.max()]])


def test_target_outlier_does_not_affect_fit():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"w": rng.uniform(0, 100, 1500), "z": rng.normal(size=1500)})
    y = 3 * X.w + X.z
    regressor = fit_default_network(X[:1000], y[:1000].mask(X.index[:1000] == 41, 9999))
    assert root_mean_squared_error(y[1000:], regressor.predict(X[1000:])) < 1
    assert "row 42 has 9999" in regressor.notes_[0]


def test_predicts_positive_mean_of_log_normal_target(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3))
    y = np.exp(1.5 * X[:, 0] + rng.normal(0, 0.8, 5000))
    regressor = DenseRegressor(ensemble=2).fit(X[:3000], y[:3000])  # an ensemble's Keras model averages before exp
    y_pred, conditional_means = regressor.predict(X[3000:]), np.exp(1.5 * X[3000:, 0] + 0.8**2 / 2)
    assert y_pred.min() > 0 and np.median(y_pred / conditional_means) == pytest.approx(1, abs=0.15)
    inputs = regressor.model_.features.transform(pd.DataFrame(X[3000:]).add_prefix("x"))
    np.testing.assert_allclose(regressor.keras_model_(inputs)[:, 0] * y[:3000].mean(), y_pred, rtol=1e-3)
    regressor.save(tmp_path)
    np.testing.assert_array_equal(DenseRegressor.load(tmp_path).predict_interval(X), regressor.predict_interval(X))


def test_high_cardinality_column_matches_group_means():
    rng = np.random.default_rng(0)
    shops = rng.integers(1000, size=14_000)
    X = pd.DataFrame({"shop": [f"s{shop}" for shop in shops]})
    y = rng.normal(0, 10, 1000)[shops] + rng.normal(size=14_000)
    group_means = pd.Series(y[:10_000]).groupby(shops[:10_000]).mean().reindex(shops[10_000:]).fillna(0)
    y_pred = fit_default_network(X[:10_000], y[:10_000]).predict(X[10_000:])
    assert root_mean_squared_error(y[10_000:], y_pred) < 1.08 * root_mean_squared_error(y[10_000:], group_means)


def test_members_have_disjoint_validation_folds():
    recipe = load_recipe("default").with_settings({"output": "linear", "loss": "squared"})
    data = encode_split(recipe, Split("y", {"train": make_toy_frame(300)}, validation_fraction=0.1))
    masks = np.array([data.get_validation_mask(index) for index in range(recipe.ensemble)])
    assert masks.sum(axis=1).tolist() == [30] * recipe.ensemble and masks.sum(axis=0).max() == 1


def test_member_does_not_train_on_its_validation_fold():
    classifier = DenseClassifier([64], ensemble=1, dropout=0, settings={"l1": 0, "patience": 0}, epochs=300)
    classifier.fit(make_toy_frame(300), np.random.default_rng(0).integers(2, size=300))
    assert classifier.loss_curve_[-1] < 0.1 and classifier.validation_loss_curve_[-1] > 0.69


def test_user_settings_override_task_defaults():
    default = load_recipe("default")
    assert [default.with_settings({"output": output}).dropout for output in ("linear", "softmax")] == [0, 0.1]
    assert default.with_settings({"dropout": 0.4}).with_settings({"output": "softmax"}).dropout == 0.4
    assert default.with_settings({"epochs": 2}).get_step_count(100) == 8 < default.get_step_count(100)


@pytest.mark.parametrize("dollars_per_unit", [1, 100_000])
def test_housing_recipe_predicts_in_unit_of_file(originals_directory, tmp_path, dollars_per_unit):
    frame = pd.read_csv(originals_directory / "housing.csv")
    frame["median_house_value"] /= dollars_per_unit
    path = write_table(tmp_path, frame)
    table = load_training_table(path, "median_house_value", load_recipe("housing_mixed"), Notes())
    split = create_split(table, seed=0, test=choose_scheme(table, seed=0).folds[0])
    result = train_model(table.recipe, encode_split(table.recipe, split), seed=0)
    assert 60_000 < result.metrics["test_rmse"] * dollars_per_unit < 75_000
