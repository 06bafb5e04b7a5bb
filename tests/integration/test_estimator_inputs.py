"""The estimators on DataFrames, with the same parsing and notes as the command line."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import make_toy_frame

from denselab import DenseClassifier, DenselabWarning, DenseRegressor, InputError, register_normaliser
from denselab.preprocessing.identifiers import find_identifier_columns
from denselab.recipes.normalisers import TRANSFORMS

SETTINGS = {"bins": 0, "periods": 4}
PARAMETERS = {"hidden": (16,), "ensemble": 1, "learning_rate": 0.03, "epochs": 40, "settings": SETTINGS}


def test_boolean_columns_equal_floats_and_polars_columns_match_by_name():
    polars = pytest.importorskip("polars")
    frame = make_toy_frame(400)
    X, y = pd.get_dummies(frame[["a"]].assign(side=np.where(frame.b > 0, "l", "r"))), frame.a + 5 * (frame.b > 0)
    regressor = DenseRegressor(**PARAMETERS).fit(X, y)
    assert regressor.score(X.astype(float), y) > 0.98
    polars_frame = polars.DataFrame({name: X[name].to_numpy() for name in X})
    y_pred = DenseRegressor(**PARAMETERS).fit(polars_frame, y).predict(polars_frame.select(X.columns[::-1]))
    np.testing.assert_allclose(y_pred, regressor.predict(X))


@pytest.mark.filterwarnings("ignore:Possible target leakage")
def test_numeric_identifier_is_reported_but_not_dropped():
    X = pd.DataFrame({"day": range(300), "id": range(300), "noise": np.random.default_rng(0).random(300)})
    assert find_identifier_columns(X) == ["id"]
    with pytest.warns(DenselabWarning, match="id looks like an identifier"):
        regressor = DenseRegressor(**PARAMETERS).fit(X, 2 * X.day)
    assert regressor.score(X, 2 * X.day) > 0.97 and len(regressor.model_.features.feature_names) == 3


def test_notes_are_warnings():
    frame = make_toy_frame().assign(town=["Hull", "York"] * 100)
    X = frame.drop(columns="y").assign(a=frame.a.mask(frame.index % 20 == 0))
    with pytest.warns(DenselabWarning) as records:
        regressor = DenseRegressor(**PARAMETERS).fit(X, frame.y)
        regressor.predict(frame.assign(town="Leeds"))
    assert [str(record.message) for record in records if record.category is DenselabWarning] == [
        "Missing values were imputed with the training median: a (10 rows).",
        "Categories that are not in the vocabulary: town (200 rows, such as 'Leeds').",
    ]
    with warnings.catch_warnings(action="error"):
        regressor.predict(frame)


def test_balanced_class_weight_accounts_for_sample_weight():
    labels, weights = np.repeat([0, 1, 2], [30, 10, 5]), np.random.default_rng(0).random(45)
    classifier = DenseClassifier(**PARAMETERS, class_weight="balanced", validation_fraction=0)
    classifier.fit(np.zeros((45, 5)), labels, weights)
    np.testing.assert_allclose(classifier.predict_proba(np.zeros((1, 5))), 1 / 3, atol=0.06)


@pytest.mark.filterwarnings("ignore::denselab.DenselabWarning")
def test_interval_coverage():
    X = make_toy_frame(4500)
    y = X.pop("y") + np.random.default_rng(9).normal(size=4500)
    regressor = DenseRegressor(**PARAMETERS | {"ensemble": 6, "epochs": 10}).fit(X[:1500], y[:1500])
    assert 0.86 < y[1500:].between(*regressor.predict_interval(X[1500:]).T).mean() < 0.95


def test_custom_normaliser_is_fitted_and_saved(request, tmp_path):
    request.addfinalizer(lambda: TRANSFORMS.pop("minmax", None))
    with pytest.raises(InputError, match="fit=lambda"):
        register_normaliser("minmax", lambda v: (v - v.min()) / (v.max() - v.min()))
    with pytest.raises(InputError, match="does not restore its input"):
        register_normaliser("root", np.sqrt, inverse=np.exp)
    register_normaliser(
        "minmax",
        lambda v, low, high: (v - low) / (high - low),
        inverse=lambda v, low, high: v * (high - low) + low,
        fit=lambda v: (v.min(), v.max()),
    )
    X = make_toy_frame(400).assign(e=1.0)
    y, settings = X.pop("y"), SETTINGS | {"inputs.*": "minmax", "target": "minmax"}
    DenseRegressor(**PARAMETERS | {"settings": settings}, validation_fraction=0).fit(X, y).save(tmp_path)
    regressor = DenseRegressor.load(tmp_path)
    expected = ((X - X.min()) / (X.max() - X.min())).fillna(0)
    np.testing.assert_allclose(regressor.model_.features.transform(X), expected, atol=1e-6)
    assert regressor.predict(X.head(1)) == pytest.approx(regressor.predict(X)[0], abs=1e-4)
    assert regressor.score(X, y) > 0.8


def test_interval_needs_validation_set():
    X = make_toy_frame()
    y = X.pop("y")
    with pytest.raises(InputError, match="no held-out residuals"):
        DenseRegressor(**PARAMETERS, validation_fraction=0).fit(X, y).predict_interval(X)


@pytest.mark.filterwarnings("ignore::denselab.DenselabWarning")
def test_classifier_merges_label_spellings():
    x = np.random.default_rng(0).normal(size=(400, 2))
    labels = np.where(
        x[:, 0] > 0, np.resize(["True", "True", "TRUE"], 400), np.resize(["False", "False", "FALSE"], 400)
    )
    classifier = DenseClassifier(**PARAMETERS).fit(x, labels)
    assert classifier.classes_.tolist() == ["False", "True"] and classifier.predict_proba(x).shape == (400, 2)
    assert classifier.score(x, labels) == np.mean((classifier.predict(x) == "True") == (x[:, 0] > 0)) > 0.95


@pytest.mark.filterwarnings("ignore::denselab.DenselabWarning")
def test_regressor_intervals_cover_later_rows(cases_directory):
    past, future = (pd.read_csv(cases_directory / f"monthly_year_month{each}.csv") for each in ("", "_future"))
    regressor = DenseRegressor(**PARAMETERS | {"settings": {"periods": 4}}).fit(past.drop(columns="y"), past.y)
    assert future.y.between(*regressor.predict_interval(future.drop(columns="y")).T).mean() >= 0.8
