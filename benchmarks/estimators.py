"""The estimators and sweeps against scikit-learn's MLP and stock Keras, with equal hyperparameters."""

import denselab.training.backend  # noqa: F401

# isort: split
import gc
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import psutil
from sklearn.model_selection import GridSearchCV

from benchmarks.jobs import create_job, generate_arrays, load_housing_arrays, load_mnist_arrays
from benchmarks.measuring import REPEAT_COUNT, measure_seconds, print_markdown_table
from benchmarks.trainers import LEARNING_RATE, stock_fit
from benchmarks.trainers.scikit_learn import create_mlp
from denselab import DenseClassifier, DenselabWarning, DenseRegressor
from denselab.datasets.housing_splits import split_housing
from denselab.evaluation.sweep import run_sweep
from denselab.recipes.recipe import Recipe, load_recipe
from denselab.training.trainer import ignore_progress

MAX_SCORE_DIFFERENCE = 0.03  # between the two grid searches' best R²

Timing = tuple[str, float, float]  # the workload, denselab's seconds, and the baseline's seconds


def create_dense(is_classification: bool, hidden: list[int], batch_size: int, epochs: int) -> Any:
    recipe = Recipe(inputs={"*": []}, learning_rate=LEARNING_RATE, batch_size=batch_size, epochs=epochs, periods=1)
    return (DenseClassifier if is_classification else DenseRegressor)(hidden, recipe=recipe, validation_fraction=0)


def time_fits(extra_units: int) -> Iterator[Timing]:
    housing = tuple(array[:10_000] for array in load_housing_arrays())
    for (X, y), hidden, batch_size in [
        (housing, [10, 10], 50),
        (housing, [32, 32], 200),
        (generate_arrays(100_000, 20), [32, 32], 200),
        (load_mnist_arrays(), [256, 256], 200),
    ]:
        settings = y.dtype.kind == "i", [hidden[0] + extra_units, hidden[1]], batch_size, 50
        models = create_dense(*settings), create_mlp(*settings)
        workload = f"`fit`, compiling: {len(X):,} x {X.shape[1]}, hidden {hidden}, batch {batch_size}, 50 epochs"
        seconds, baseline_seconds = (measure_seconds(partial(model.fit, X, y)) for model in models)
        yield workload, seconds, baseline_seconds


def time_grid_search(extra_units: int) -> Timing:
    X, y = load_housing_arrays()
    rates, shapes = np.geomspace(0.001, 0.03, 4).tolist(), [[12 + extra_units, 12], [24 + extra_units, 24]]
    search = GridSearchCV(create_dense(False, [], 50, 10), {"learning_rate": rates, "hidden": shapes})
    baseline = GridSearchCV(create_mlp(False, [], 50, 10), {"learning_rate_init": rates, "hidden_layer_sizes": shapes})
    durations = measure_seconds(lambda: search.fit(X, y)), measure_seconds(lambda: baseline.fit(X, y))
    if abs(search.best_score_ - baseline.best_score_) > MAX_SCORE_DIFFERENCE:
        raise SystemExit(f"The grid searches' best scores differ: {search.best_score_} and {baseline.best_score_}")
    return "`GridSearchCV`, compiling: housing, 5 folds, 8 settings, batch 50, 10 epochs", *durations


def time_predictions() -> Iterator[Timing]:
    X, y = generate_arrays(10**6, 20)
    models = [create(False, [64, 64], 100, 1).fit(X[:1000], y[:1000]) for create in (create_dense, create_mlp)]
    for workload, rows, repeat_count in (("one row", X[:1], 1000), ("a million rows x 20", X, 2 * REPEAT_COUNT + 1)):
        seconds, baseline_seconds = (measure_seconds(partial(model.predict, rows), repeat_count) for model in models)
        yield f"`predict`, hidden [64, 64]: {workload}", seconds, baseline_seconds


def time_sweep(extra_units: int) -> Timing:
    recipe, split = load_recipe("housing_adam").with_settings({"hidden": [10 + extra_units, 10]}), split_housing()
    grid = {"learning_rate": np.geomspace(0.001, 0.1, 20).tolist()}
    seconds = measure_seconds(lambda: run_sweep(recipe, grid, lambda seed: split, range(10), ignore_progress))
    job = create_job(load_housing_arrays(), 12_500, [10, 10], batch_size=100, epochs=4)
    baseline_seconds = measure_seconds(lambda: [stock_fit.build_trainer(job)() for _ in range(5)])
    workload = "a sweep of 200 housing runs of 500 steps, compiling; the baseline is 5 runs of stock `fit`"
    return workload, seconds, baseline_seconds


def measure_memory_growth() -> float:
    """Return the growth of resident memory from the 20th fit to the 220th, in megabytes."""
    X, y = load_housing_arrays()
    resident_bytes = []
    for fit_count in (20, 200):
        for _ in range(fit_count):
            create_dense(False, [10, 10], 50, 1).fit(X, y)
        gc.collect()
        resident_bytes.append(psutil.Process().memory_info().rss)
    return (resident_bytes[1] - resident_bytes[0]) / 1e6


if __name__ == "__main__":
    warnings.simplefilter("ignore", DenselabWarning)  # some of a million new rows are outside the training range
    timings = list(time_predictions())
    for extra_units in range(REPEAT_COUNT):  # a new shape for each repeat, so that denselab always compiles
        timings += [*time_fits(extra_units), time_grid_search(extra_units), time_sweep(extra_units)]
    table = pd.DataFrame(timings, columns=["workload", "denselab (s)", "baseline (s)"]).set_index("workload")
    table["baseline / denselab"] = table["baseline (s)"] / table["denselab (s)"]
    print_markdown_table("Estimators and sweeps", table.groupby(level=0, sort=False).median())
    print(f"\n200 more fits in the same process add {measure_memory_growth():.0f} MB.")
