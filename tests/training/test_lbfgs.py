"""L-BFGS against scikit-learn's solvers."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import flatten_model, make_toy_data, make_toy_frame
from sklearn.linear_model import LogisticRegression, Ridge

from denselab import DenseRegressor
from denselab.datasets.split import Split
from denselab.recipes.recipe import Recipe, load_recipe
from denselab.training import lbfgs
from denselab.training.data import encode_split
from denselab.training.ensemble import train_model, train_models
from denselab.utils.errors import InputError


@pytest.mark.parametrize("seed", range(3))
def test_matches_ridge_on_unscaled_collinear_features(seed):
    rng, frame = np.random.default_rng(seed), make_toy_frame(200)
    y = frame.pop("y")
    frame = (frame * 10 ** rng.uniform(-1, 3, frame.shape[1])).assign(copy=lambda each: each.iloc[:, 0], zero=0.0)
    recipe = Recipe(inputs={"*": []}, output="linear", initialiser="zeros", optimiser="lbfgs", steps=50, l2=6.0)
    model = train_model(recipe, encode_split(recipe, Split("y", {"train": frame.assign(y=y)})), seed).model
    expected = Ridge(alpha=3).fit(frame, y).predict(frame)  # the squared error has no factor of one half
    np.testing.assert_allclose(model.predict(frame), expected, atol=0.005 * y.std())


def test_each_member_matches_weighted_logistic_regression_on_its_own_rows():
    recipe = Recipe(output="softmax", optimiser="lbfgs", steps=50, l2=2.0, ensemble=2)
    weights = np.random.default_rng(0).uniform(0.2, 3, 200)
    split = Split("y", {"train": make_toy_frame(200, 3)}, sample_weight=weights)
    data = encode_split(recipe, replace(split, validation_fraction=0.25))
    train = data.sets["train"]
    for index, (layer,) in enumerate(train_model(recipe, data, 0).model.networks):
        rows = data.get_training_rows(index)
        reference = LogisticRegression(alpha=2 * len(rows) / 200, tol=1e-8, max_iter=1000)
        reference.fit(train.inputs[rows].astype(float), train.y_true[rows], train.sample_weight[rows])
        np.testing.assert_allclose(layer.kernel, reference.coef_.T, atol=0.01)


def test_hidden_layer_loss_falls_monotonically_for_any_period_count():
    recipe, data = make_toy_data(optimiser="lbfgs", activation="tanh")
    (result,) = train_models(recipe, data, [0], checkpoint_steps=[3])
    curve = result.curves["train_rmse"]
    assert (np.diff(curve) < 0).all()
    assert curve[-1] < train_model(recipe.with_settings({"hidden": []}), data, 0).metrics["train_rmse"]
    for steps, model in ((3, result.checkpoints[3]), (recipe.steps, result.model)):
        expected = train_model(recipe.with_settings({"steps": steps, "periods": 1}), data, 0).model
        np.testing.assert_array_equal(flatten_model(model), flatten_model(expected))


@pytest.mark.parametrize("scale", [1e-6, 1e9])
def test_fit_is_independent_of_the_target_scale(scale):
    frame = make_toy_frame(200)
    recipe = Recipe(output="linear", initialiser="zeros", optimiser="lbfgs", steps=30)
    data = encode_split(recipe, Split("y", {"train": frame.assign(y=scale * frame.y)}))
    y = frame.pop("y")
    expected = Ridge(alpha=1e-9).fit(frame, y).predict(frame)
    np.testing.assert_allclose(train_model(recipe, data, 0).model.predict(frame) / scale, expected, atol=0.01)


def test_infinite_initial_loss_is_divergence():
    recipe = Recipe(inputs={"*": []}, output="linear", loss="poisson", optimiser="lbfgs", steps=30)
    data = encode_split(recipe, Split("y", {"train": 1000 * make_toy_frame(200).abs()}))
    with pytest.raises(InputError, match="diverged with optimiser='lbfgs'"):
        train_model(recipe, data, 0).require_model()


def test_replaces_the_optimiser_of_the_default_recipe():
    X = make_toy_frame(400)
    y = X.pop("y")
    regressor = DenseRegressor(hidden=[8], optimiser="lbfgs", ensemble=1, epochs=60, settings={"bins": 0})
    assert regressor.fit(X[:300], y[:300]).score(X[:300], y[:300]) > Ridge().fit(X, y).score(X, y)


def test_rejects_dropout_and_a_sweep_without_effect(run_failing_cli, tmp_path):
    with pytest.raises(InputError, match="set dropout=0"):
        load_recipe("default").with_settings({"optimiser": "lbfgs", "dropout": 0.1})
    error = run_failing_cli("sweep", "ex3_one_vs_all_converged", "--grid", "learning_rate=0.1,1", "--out", tmp_path)
    assert "learning_rate, which optimiser='lbfgs' does not use" in error


def test_rejects_too_many_features(monkeypatch):
    monkeypatch.setattr(lbfgs, "MAX_FEATURES", 4)
    with pytest.raises(InputError, match="at most 4 features, not 5"):
        train_model(*make_toy_data(optimiser="lbfgs"), 0)
