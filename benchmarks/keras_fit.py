"""`denselab.fit` and `denselab.compare` against `model.fit`, with tracing and compiling included.

Each result is the median of BENCHMARK_REPEATS runs. A run is a new process, so its program cache starts empty. It
times both contenders in turn, so each ratio compares times from the same run.
"""

import denselab.training.backend

# isort: split
import json
import sys
from functools import partial
from typing import Any

import keras
import pandas as pd
from scipy.stats import gmean

import denselab
from benchmarks.jobs import load_housing_arrays
from benchmarks.keras_scripts import SCRIPTS
from benchmarks.measuring import REPEAT_COUNT, measure_seconds, print_markdown_table, run_python

COMPARISON = "`denselab.compare`: two small models over ten seeds"


def time_script(name: str) -> list[float]:
    seconds = []
    for fit in (denselab.fit, keras.Model.fit):
        model, arguments = SCRIPTS[name]()
        seconds.append(measure_seconds(partial(fit, model, verbose=0, **arguments)))
    return seconds


def time_comparison() -> list[float]:
    """This is the example of docs/keras.md. The loop of `model.fit` computes no baseline and no verdicts."""
    X, y = (array[:4000] for array in load_housing_arrays())
    arguments: dict[str, Any] = {"validation_split": 0.2, "epochs": 20, "verbose": 0}

    def build_model(units: int) -> keras.Model:
        model = keras.Sequential([keras.Input(X.shape[1:]), keras.layers.Dense(units, "relu"), keras.layers.Dense(1)])
        model.compile(keras.optimizers.Adam(0.01), "mse")
        return model

    models, compare = {f"{units} units": partial(build_model, units) for units in (2, 32)}, denselab.compare
    return [
        measure_seconds(lambda: compare(models, X, y, **arguments)),
        measure_seconds(lambda: [build().fit(X, y, **arguments) for build in models.values() for _ in range(10)]),
    ]


def measure_in_subprocess(name: str) -> pd.Series:
    seconds, stock_seconds = json.loads(run_python("-m", "benchmarks.keras_fit", name).stdout)
    return pd.Series(
        {"denselab (s)": seconds, "`model.fit` (s)": stock_seconds, "ratio": stock_seconds / seconds}, name=name
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(time_comparison() if sys.argv[1] == COMPARISON else time_script(sys.argv[1])))
    else:
        runs = pd.DataFrame(
            [measure_in_subprocess(name) for _ in range(REPEAT_COUNT) for name in (*SCRIPTS, COMPARISON)]
        )
        print_markdown_table(f"Median of {REPEAT_COUNT}", medians := runs.groupby(level=0, sort=False).median())
        print(f"\nGeometric mean of the ten scripts: {gmean(medians.ratio[list(SCRIPTS)]):.1f}.")
