"""`housing_best` and `mnist_best` against gradient-boosted trees, an MLP and an SVM, on the same splits."""

import denselab.training.backend  # noqa: F401

# isort: split
import time
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import accuracy_score, root_mean_squared_error
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from benchmarks.measuring import print_markdown_table
from denselab.datasets.data_directory import DataDirectory
from denselab.datasets.registry import DatasetRegistry
from denselab.datasets.split import Split
from denselab.preprocessing.preprocessor import Preprocessor
from denselab.recipes.recipe import Recipe, load_recipe
from denselab.recipes.task import Task
from denselab.training.data import encode_split
from denselab.training.ensemble import train_model

MAX_TREES, EARLY_STOPPING_ROUNDS = 5000, 200
LONG_RUN_SETTINGS = {"copies": 39, "epochs": 40, "ensemble": 4}

Sets = dict[str, tuple[np.ndarray, np.ndarray]]  # X and y, by set name
FitFunction = Callable[[Sets], Any]  # returns a fitted estimator


def fit_catboost_regressor(sets: Sets) -> Any:
    # Without feature subsampling, 500 Fourier features would take minutes.
    subsampling = {"rsm": 0.1, "border_count": 32} if sets["train"][0].shape[1] > 100 else {}
    model = CatBoostRegressor(
        MAX_TREES, early_stopping_rounds=EARLY_STOPPING_ROUNDS, verbose=0, allow_writing_files=False, **subsampling
    )
    return model.fit(*sets["train"], eval_set=sets["validation"])


def fit_lightgbm_regressor(sets: Sets) -> Any:
    model = lightgbm.LGBMRegressor(n_estimators=MAX_TREES, learning_rate=0.03, colsample_bytree=0.7, verbose=-1)
    early_stopping = lightgbm.early_stopping(EARLY_STOPPING_ROUNDS, verbose=False)
    return model.fit(*sets["train"], eval_set=[sets["validation"]], callbacks=[early_stopping])


def fit_mlp_regressor(sets: Sets) -> Any:
    model = MLPRegressor(hidden_layer_sizes=[128, 128], early_stopping=True, random_state=0)
    return TransformedTargetRegressor(model, transformer=StandardScaler()).fit(*sets["train"])


def fit_svm_regressor(sets: Sets) -> Any:
    return TransformedTargetRegressor(SVR(C=3), transformer=StandardScaler()).fit(*sets["train"])


def fit_mlp_classifier(sets: Sets) -> Any:
    return MLPClassifier(hidden_layer_sizes=[512, 256], random_state=0).fit(*sets["train"])


def fit_svm_classifier(sets: Sets) -> Any:
    return SVC(C=10).fit(*sets["train"])


def fit_lightgbm_classifier(sets: Sets) -> Any:
    return lightgbm.LGBMClassifier(n_estimators=200, colsample_bytree=0.2, verbose=-1).fit(*sets["train"])


def evaluate_recipe(recipe: Recipe, split: Split) -> dict[str, float]:
    """The time includes encoding, any compilation, and evaluation."""
    start_time = time.perf_counter()
    metrics = train_model(recipe, encode_split(recipe, split), seed=0).metrics
    score = metrics["test_rmse"] if recipe.task is Task.REGRESSION else 100 * metrics["test_accuracy"]
    return {"score": score, "seconds": time.perf_counter() - start_time}


def evaluate_baseline(fit_baseline: FitFunction, recipe: Recipe, split: Split) -> dict[str, float]:
    """Train on the features of `recipe`. The time is for training alone."""
    features = Preprocessor.fit(recipe, split.sets["train"].drop(columns=split.target))
    sets = {name: (features.transform(frame), frame[split.target].to_numpy()) for name, frame in split.sets.items()}
    start_time = time.perf_counter()
    model = fit_baseline(sets)
    seconds = time.perf_counter() - start_time
    y_pred, y_true = model.predict(sets["test"][0]), sets["test"][1]
    is_regression = recipe.task is Task.REGRESSION
    score = root_mean_squared_error(y_true, y_pred) if is_regression else 100 * accuracy_score(y_true, y_pred)
    return {"score": score, "seconds": seconds}


def compare_models(
    recipes: dict[str, Recipe],
    split: Split,
    baselines: Mapping[str, FitFunction],
    feature_sets: dict[str, Recipe],
    metric: str,
) -> pd.DataFrame:
    rows = {name: evaluate_recipe(recipe, split) for name, recipe in recipes.items()}
    for name, fit_baseline in baselines.items():
        for feature_set, recipe in feature_sets.items():
            rows[f"{name}, {feature_set}"] = evaluate_baseline(fit_baseline, recipe, split)
    table = pd.DataFrame(rows).T
    return table.assign(score=table.score.map("{:.2f}".format)).rename(columns={"score": metric})


def benchmark_housing(registry: DatasetRegistry) -> pd.DataFrame:
    best = load_recipe("housing_best")
    feature_sets = {
        "original columns": Recipe(steps=1, output="linear"),
        "with ratios and logs": best.with_settings({"fourier": None, "bins": 0}),
        "with ratios, logs and Fourier features": best.with_settings({"bins": 0}),
    }
    baselines = {
        "CatBoost": fit_catboost_regressor,
        "LightGBM": fit_lightgbm_regressor,
        "MLP": fit_mlp_regressor,
        "RBF SVM": fit_svm_regressor,
    }
    return compare_models({"`housing_best`": best}, registry.get_split("housing"), baselines, feature_sets, "test RMSE")


def benchmark_mnist(registry: DatasetRegistry) -> pd.DataFrame:
    best = load_recipe("mnist_best")
    feature_sets = {"pixels": best.with_settings({"deslant": False, "directions": False}), "direction features": best}
    baselines = {"LightGBM": fit_lightgbm_classifier, "MLP": fit_mlp_classifier, "RBF SVM": fit_svm_classifier}
    recipes = {"`mnist_best`": best, "`mnist_best`, longer": best.with_settings(LONG_RUN_SETTINGS)}
    return compare_models(recipes, registry.get_split("mnist_whole"), baselines, feature_sets, "test accuracy (%)")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # about feature names, and the MLP's convergence
    bundled_registry = DatasetRegistry(DataDirectory())
    print_markdown_table("Housing", benchmark_housing(bundled_registry))
    print_markdown_table("Digits", benchmark_mnist(bundled_registry))
