"""The output of one `python run_all.py`, compared with the published results and with other libraries."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from denselab.model.serialization import load_model
from denselab.pipelines.registry import PIPELINES, load_saved_results
from denselab.report.results import load_results
from denselab.training.backend import keras

pytestmark = pytest.mark.slow


def read_metric(full_run, pipeline, recipe, metric):
    return json.loads((full_run.directory / pipeline / "results.json").read_bytes())["runs"][recipe]["metrics"][metric]


@pytest.mark.parametrize(
    ("pipeline", "recipe", "metric", "low", "high"),
    [
        ("housing_scaling", "housing_raw", "validation_rmse", 97.6, 136.9),
        ("housing_scaling", "housing_linear", "validation_rmse", 69.1, 73.1),
        ("housing_scaling", "housing_mixed", "validation_rmse", 66.0, 71.5),
        ("adagrad_vs_adam", "housing_adagrad", "validation_rmse", 66.0, 73.8),
        ("adagrad_vs_adam", "housing_adam", "validation_rmse", 69.5, 73.1),
        ("housing_location", "housing_location", "validation_rmse", 98.0, 102.6),
        ("ex3_one_vs_all", "ex3_one_vs_all", "validation_accuracy", 0.84, 0.885),
        ("mnist_linear", "mnist_linear", "validation_accuracy", 0.894, 0.914),
        ("mnist_dnn", "mnist_dnn", "validation_accuracy", 0.931, 0.951),
        ("mnist_dnn", "mnist_dnn", "test_accuracy", 0.94, 0.95),
    ],
)
def test_median_is_within_published_range(full_run, pipeline, recipe, metric, low, high):
    values = read_metric(full_run, pipeline, recipe, metric)
    assert len(set(values)) > 5 and len(values) == 10
    assert low <= np.median(values) <= high


def test_best_recipes_outperform_book_by_less_in_held_out_regions(full_run):
    (accuracy,) = read_metric(full_run, "beat_the_book", "mnist_best", "test_accuracy")
    book, best, book_by_region, best_by_region = (
        np.median(read_metric(full_run, "beat_the_book", name + suffix, "test_rmse"))
        for suffix in ("", "_by_region")
        for name in ("housing_mixed", "housing_best")
    )
    assert accuracy > 0.988 and best < 43
    # The two splits have different test sets, so only their ratios are comparable.
    assert best / book < best_by_region / book_by_region < 1
    table = pd.read_csv(full_run.directory / "beat_the_book/held_out_regions.csv", index_col=0)
    expected = [100 - 100 * best / book, 100 - 100 * best_by_region / book_by_region]
    assert table.iloc[-1].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("pipeline", ["housing_scaling", "adagrad_vs_adam", "housing_location"])
def test_linear_baseline_matches_least_squares(full_run, dataset_registry, pipeline):
    sets = dataset_registry.get_split("housing").sets
    train, validation = (sets[name].eval("ratio = total_rooms / population") for name in ("train", "validation"))
    y_train, y_true = train.pop("median_house_value"), validation.pop("median_house_value")
    columns = ["longitude", "latitude"] if pipeline == "housing_location" else train.columns
    y_pred = LinearRegression().fit(train[columns], y_train).predict(validation[columns])
    results = load_results(full_run.directory / pipeline)
    (claim,) = (claim for claim in results.claims if "linear regression" in claim.text)
    (figure,) = (figure for figure in results.figures if figure.name == claim.figure)
    rmse = figure.chart.references["Linear regression"]
    assert rmse == pytest.approx(np.sqrt(np.mean((y_true - y_pred) ** 2)), rel=1e-3)
    assert any(np.allclose(claim.values, rmse - run.metrics["validation_rmse"]) for run in results.runs.values())


def test_prints_comparison_and_directory_without_stderr(full_run):
    assert full_run.err == ""
    assert "104.7 (97.6-136.9)" in full_run.out
    assert str(full_run.directory) in full_run.out.splitlines()[-1]


def test_every_pipeline_has_script_figures_and_model(full_run, project_root):
    assert {path.stem for path in (project_root / "pipelines").glob("*.py")} == set(PIPELINES)
    all_results = load_saved_results(full_run.directory)
    assert len(all_results) == len(PIPELINES) - 1
    for results in all_results:
        directory = full_run.directory / results.pipeline
        assert list(directory.glob("models/*/network.keras"))
        for figure in results.figures:
            assert np.asarray(Image.open(directory / f"{figure.name}.png")).std() > 10
    assert (full_run.directory / "loss_curves/adagrad_vs_adam_comparison.png").exists()


@pytest.mark.parametrize(
    ("pipeline", "kind", "key"), [("beat_the_book", "ladder", "rungs"), ("mnist_dnn", "tiles", "columns")]
)
def test_saves_chart_fields_under_their_aliases(full_run, pipeline, kind, key):
    figures = json.loads((full_run.directory / pipeline / "results.json").read_bytes())["figures"]
    assert figures[0]["chart"]["kind"] == kind and key in figures[0]["chart"]


def test_saved_model_has_recorded_accuracy_in_plain_keras(full_run, dataset_registry):
    network = keras.saving.load_model(full_run.directory / "mnist_dnn/models/mnist_dnn/network.keras")
    test = dataset_registry.get_split("mnist").sets["test"]
    probabilities = network(test.drop(columns="label").to_numpy() / 255).numpy()
    accuracy = (probabilities.argmax(axis=1) == test.label).mean()
    assert isinstance(network, keras.Sequential)
    assert np.isclose(read_metric(full_run, "mnist_dnn", "mnist_dnn", "test_accuracy"), accuracy).any()


def test_converged_one_vs_all_matches_scikit_learn(full_run, dataset_registry):
    model = load_model(full_run.directory / "ex3_one_vs_all/models/ex3_one_vs_all_converged")
    losses = read_metric(full_run, "ex3_one_vs_all", "ex3_one_vs_all_converged", "validation_log_loss")
    sets = dataset_registry.get_split("ex3", seed=int(np.argsort(losses)[4])).sets
    x_train, x_validation = (sets[name].drop(columns="y") for name in ("train", "validation"))
    reference = OneVsRestClassifier(LogisticRegression(alpha=2, solver="newton-cholesky", tol=1e-6)).fit(
        x_train.to_numpy(), sets["train"].y
    )
    assert (model.predict(x_validation) == reference.predict(x_validation.to_numpy())).mean() > 0.99
    coefficients = np.vstack([estimator.coef_ for estimator in reference.estimators_]).T
    assert np.linalg.norm(model.networks[0][0].kernel - coefficients) < 0.02 * np.linalg.norm(coefficients)
