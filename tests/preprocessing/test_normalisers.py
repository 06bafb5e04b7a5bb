import numpy as np
import pytest
from helpers import make_toy_data
from sklearn import preprocessing

from denselab import InputError, register_normaliser
from denselab.preprocessing.normalisers import NormaliserChain
from denselab.recipes.normalisers import TRANSFORMS
from denselab.recipes.recipe import load_recipe
from denselab.training.data import encode_split
from denselab.training.ensemble import train_model


def normalise_values(expressions, training_values, values=None):
    chain = NormaliserChain.fit(expressions, ["x"], np.array(training_values, float)[:, None])
    return chain.transform(np.array(training_values if values is None else values, float)[:, None])[:, 0]


@pytest.mark.parametrize(
    ("expressions", "expected"),
    [
        (["linear"], [-1, -0.8, 1]),
        (["log"], [0, np.log(2), np.log(11)]),
        (["clip(0.5, 4)"], [0.5, 1, 4]),
        (["clip(0, 4)", "linear"], [-1, -0.5, 1]),
        (["threshold(1)"], [0, 0, 1]),
        (["divide(4)"], [0, 0.25, 2.5]),
        (["soft_clip(1)"], [0, 1 / np.sqrt(2), 10 / np.sqrt(101)]),
        (["hundreds"], [0, 100, 1000]),
    ],
)
def test_values_worked_by_hand(expressions, expected):
    np.testing.assert_allclose(normalise_values(expressions, [0, 1, 10]), expected)


@pytest.mark.parametrize(
    ("name", "scaler"),
    [
        ("linear", preprocessing.MinMaxScaler((-1, 1))),
        ("zscore", preprocessing.StandardScaler()),
        ("robust", preprocessing.RobustScaler()),
    ],
)
def test_scalers_match_scikit_learn_on_new_rows(name, scaler):
    train, test = np.random.default_rng(0).lognormal(size=(2, 50, 3))
    np.testing.assert_allclose(
        NormaliserChain.fit([name], list("abc"), train).transform(test), scaler.fit(train).transform(test)
    )


@pytest.mark.parametrize("seed", range(10))
def test_invertible_chain_round_trips(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(rng.normal(scale=3), size=(30, 1))
    chain = NormaliserChain.fit(
        ["log", *rng.choice(["linear", "zscore", "robust", "hundreds", "divide(7)"], size=3)], ["x"], values
    )
    np.testing.assert_allclose(chain.inverse_transform(chain.transform(values)), values, rtol=1e-8)


@pytest.mark.parametrize("name", ["linear", "zscore", "robust"])
def test_constant_training_column_always_maps_to_zero(name):
    assert normalise_values([name], [0.1] * 7, [0.1, 0.2, 1e6]).tolist() == [0, 0, 0]


def test_value_outside_the_domain_is_named():
    with pytest.raises(InputError, match="'log' is undefined for -120 in column 'x'"):
        normalise_values(["log"], [3, -120])


def test_statistics_come_from_the_training_set_only(dataset_registry):
    sets = encode_split(load_recipe("housing_linear"), dataset_registry.get_split("housing")).sets
    np.testing.assert_allclose(np.abs(sets["train"].inputs).max(axis=0), 1)
    assert max(np.abs(sets[name].inputs).max() for name in ("validation", "test")) > 1.01


def test_custom_normaliser_applies_to_features_and_target(monkeypatch):
    monkeypatch.setitem(TRANSFORMS, "asinh", None)  # so that it is removed afterwards
    register_normaliser("asinh", np.arcsinh, inverse=np.sinh)
    recipe, data = make_toy_data(inputs={"*": ["asinh"]}, target=["asinh", "zscore"], steps=2000, learning_rate=0.01)
    assert train_model(recipe, data, seed=0).metrics["validation_rmse"] < data.sets["validation"].y_true.std() / 3
