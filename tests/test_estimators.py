import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import make_toy_frame
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from denselab import DenseClassifier, DenseRegressor
from denselab.utils.errors import InputError

SMALL = {
    "hidden": (16,),
    "ensemble": 1,
    "learning_rate": 0.03,
    "epochs": 40,
    "settings": {"bins": 0, "periods": 4},
}


def make_xy(class_count=0):
    frame = make_toy_frame(400, class_count)
    return frame.drop(columns="y"), frame.y


@pytest.mark.slow
@pytest.mark.parametrize("estimator_class", [DenseRegressor, DenseClassifier])
def test_scikit_learn_estimator_checks(estimator_class, monkeypatch):
    # The checks use dozens of shapes of tiny data. Compiling for each would take most of the test run.
    monkeypatch.setattr("denselab.training.loop.has_xla", lambda: False)
    reason = "a weight of 2 and a repeated row give different batches"
    estimator = estimator_class(**SMALL | {"hidden": (12,), "epochs": 25})
    check_estimator(
        estimator, expected_failed_checks={"check_sample_weight_equivalence_on_dense_data": reason}, on_skip=None
    )


def test_frame_with_text_and_missing_values_matches_the_command_line(run_cli, tmp_path):
    X, y = make_xy()
    X = X.assign(
        colour=np.where(X.a > 0, "red", None), a=X.a.mask(X.b > 1.5), flag=X.c > 0, n=pd.array([1, None] * 200)
    )
    model = DenseRegressor(**SMALL).fit(X, y)
    assert model.score(X, y) > 0.85
    np.testing.assert_array_equal(model.predict(X.iloc[:, ::-1]), model.predict(X))

    model.save(tmp_path / "m")
    X.to_csv(tmp_path / "new.csv", index=False)
    printed = run_cli("predict", tmp_path / "m", tmp_path / "new.csv").out.split()[1:]
    np.testing.assert_allclose(np.array(printed, float), model.predict(X), atol=1e-4)
    np.testing.assert_array_equal(DenseRegressor.load(tmp_path / "m").predict(X), model.predict(X))
    with pytest.raises(InputError, match="DenseClassifier cannot"):
        DenseClassifier.load(tmp_path / "m")


def test_keras_model_of_an_ensemble_gives_its_probabilities(tmp_path):
    X, y = make_xy(class_count=3)
    labels = y.map({0: "low", 1: "middle", 2: "high"})
    model = DenseClassifier(**SMALL | {"ensemble": 2, "dropout": 0.1}).fit(X, labels)
    stock = model.keras_model_(model.model_.features.transform(X))
    np.testing.assert_allclose(stock, model.predict_proba(X), atol=1e-5)
    assert len(model.validation_loss_curve_) == len(model.loss_curve_) == len(model.curve_steps_) == 4

    model.save(tmp_path)
    for copy in (DenseClassifier.load(tmp_path), pickle.loads(pickle.dumps(model))):
        assert copy.classes_.tolist() == ["high", "low", "middle"]
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("labels", [["b", " a", "10", "9"], [10, 9, -1, 3], [2.0, 1.0, 4.0, 3.0]])
def test_probabilities_follow_classes(labels):
    X, y = make_xy(class_count=4)
    y = np.array(labels)[y]
    assert DenseClassifier(**SMALL).fit(X, y).score(X, y) > 0.8


def test_weights_shift_predictions_to_the_weighted_mean():
    X, y = np.zeros((400, 5)), np.repeat([0, 1], [300, 100])
    exact = SMALL | {"validation_fraction": 0, "epochs": 100}
    assert DenseRegressor(**exact).fit(X, y, sample_weight=1 + 8 * y).predict(X[:1]) == pytest.approx(0.75, abs=0.02)
    balanced = DenseClassifier(**exact, class_weight="balanced").fit(X, y)
    assert balanced.predict_proba(X[:1])[0] == pytest.approx([0.5, 0.5], abs=0.02)


def test_consecutive_integers_in_an_array_are_a_feature():
    X = np.column_stack([np.arange(400), np.zeros((400, 4))])
    assert DenseRegressor(**SMALL).fit(X, 2 * X[:, 0]).score(X, 2 * X[:, 0]) > 0.98


def test_grid_search_over_a_pipeline():
    X, y = make_xy()
    grid = {"denseregressor__learning_rate": np.array([1e-6, 0.03])}
    search = GridSearchCV(make_pipeline(StandardScaler(), DenseRegressor(**SMALL)), grid, cv=2).fit(X, y)
    assert search.best_params_ == {"denseregressor__learning_rate": 0.03}
    assert search.best_score_ > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["loky", "dask"])
def test_other_processes_give_the_same_scores(backend):
    X, y = make_xy()
    model = DenseRegressor(**SMALL)
    expected = cross_val_score(clone(model), X, y, cv=2)
    if backend == "loky":
        scores = cross_val_score(model, X, y, cv=2, n_jobs=2)
    else:
        from distributed import Client, LocalCluster

        cluster = LocalCluster(host="127.0.0.1", n_workers=1, threads_per_worker=2, dashboard_address=None)
        with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
            scores = cross_val_score(model, X, y, cv=2, n_jobs=2)
    np.testing.assert_allclose(scores, expected, rtol=1e-5)


@pytest.mark.slow
def test_importing_and_fitting_do_not_change_global_state():
    program = """
import logging, os, random, matplotlib, numpy as np

def get_state():
    root = logging.getLogger()
    plotting = {key: dict.__getitem__(matplotlib.rcParams, key) for key in matplotlib.rcParams}
    variables = {name: os.environ.get(name) for name in ("KERAS_BACKEND", "TF_CPP_MIN_LOG_LEVEL", "XLA_FLAGS")}
    _, numpy_key, numpy_position, *_ = np.random.get_state()
    return [random.getstate(), numpy_key.tolist(), numpy_position, root.level, root.handlers[:], plotting, variables]

before = get_state()
from denselab import DenseClassifier
DenseClassifier(hidden=[4], epochs=2, dropout=0.1, random_state=None).fit(np.eye(20), [0, 1] * 10).keras_model_
print([index for index, (old, new) in enumerate(zip(before, get_state())) if old != new])
"""
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (process.stdout, process.stderr) == ("[]\n", "")


def test_durations_are_seconds_and_ignored_columns_are_noted():
    X, y = make_xy()
    as_durations = X.assign(a=pd.to_timedelta(X.a, unit="s"), remark=[f"row {row}" for row in range(len(X))])
    model = DenseRegressor(**SMALL).fit(as_durations, y)
    np.testing.assert_allclose(model.predict(as_durations), DenseRegressor(**SMALL).fit(X, y).predict(X), atol=1e-3)
    assert model.notes_[0].startswith("remark is ignored")


def test_labels_keep_their_whitespace_after_loading(tmp_path):
    X, y = make_xy()
    DenseClassifier(**SMALL).fit(X, np.where(y > 0, " >50K", " <=50K")).save(tmp_path)
    assert DenseClassifier.load(tmp_path).classes_.tolist() == [" <=50K", " >50K"]


@pytest.mark.parametrize("ensemble", [1, 2])
def test_predict_save_and_pickle_use_weights_trained_through_keras_model(ensemble, tmp_path):
    X, y = make_xy(class_count=3)
    estimator = DenseClassifier(**SMALL | {"ensemble": ensemble, "epochs": 1}).fit(X, y)
    inputs, before = estimator.model_.features.transform(X), estimator.predict_proba(X)
    estimator.keras_model_.compile("adam", "sparse_categorical_crossentropy")
    estimator.keras_model_.fit(inputs, (y + 1) % 3, epochs=5, verbose=0)

    expected = estimator.keras_model_(inputs).numpy()
    assert np.abs(expected - before).max() > 0.01
    unpickled = pickle.loads(pickle.dumps(estimator))
    estimator.save(tmp_path)
    for each in (estimator, unpickled, DenseClassifier.load(tmp_path)):
        np.testing.assert_allclose(each.predict_proba(X), expected, atol=1e-5)
    np.testing.assert_array_equal(estimator.fit(X, y).predict_proba(X), before)


def test_changing_keras_model_invalidates_intervals_and_other_layers_raise():
    X, y = make_xy()
    estimator = DenseRegressor(**SMALL).fit(X, y)
    network = estimator.keras_model_
    assert estimator.predict_interval(X, 0.8).shape == (400, 2)
    network.set_weights([2 * array for array in network.get_weights()])
    with pytest.raises(InputError, match="interval"):
        estimator.predict_interval(X, 0.8)
    network.pop()
    with pytest.raises(InputError, match="layers of keras_model_ were changed"):
        estimator.predict(X)


@pytest.mark.parametrize(("estimator_class", "class_count"), [(DenseRegressor, 0), (DenseClassifier, 3)])
def test_failed_refit_keeps_the_previous_state(estimator_class, class_count):
    X, y = make_xy(class_count=class_count)
    estimator = estimator_class(**SMALL).fit(X, y)
    expected = estimator.predict(X)
    with pytest.raises(InputError, match="validation_fraction"):
        estimator.set_params(validation_fraction=2).fit(X.to_numpy()[:, :3], y)
    assert (estimator.n_features_in_, list(estimator.feature_names_in_)) == (5, list("abcde"))
    np.testing.assert_array_equal(estimator.predict(X.iloc[:, ::-1]), expected)


def test_predictions_do_not_depend_on_row_position():
    X, y = make_xy()
    estimator = DenseRegressor(**SMALL).fit(X, y)
    one_at_a_time = [estimator.predict(X.iloc[[index]])[0] for index in range(37)]
    np.testing.assert_allclose(estimator.predict(X[:37]), one_at_a_time, rtol=0, atol=1e-12)
