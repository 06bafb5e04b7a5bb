import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from denselab.datasets.split import split_randomly
from denselab.recipes.recipe import Recipe
from denselab.training.data import encode_split

PROJECT_ROOT = Path(__file__).parent.parent
TEST_DATA = PROJECT_ROOT / "tests/data"


def make_toy_frame(row_count=200, class_count=0, seed=0):
    """Return five features, and a noisy target `y`: a number, or one of `class_count` classes."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 5)), columns=list("abcde"))
    signal = 3 * frame.a - 2 * frame.b + frame.c**2 + rng.normal(scale=0.1, size=row_count)
    return frame.assign(y=pd.qcut(signal, class_count, labels=False) if class_count else signal)


def make_toy_data(class_count=0, **settings):
    defaults = {"output": "softmax" if class_count else "linear", "hidden": [8], "steps": 40, "batch_size": 20}
    recipe = Recipe(**defaults | settings)
    return recipe, encode_split(recipe, split_randomly(make_toy_frame(250, class_count), "y", seed=0, validation=50))


def flatten_network(network):
    return np.concatenate([array.ravel() for layer in network for array in layer])


def flatten_model(model):
    return np.concatenate(list(map(flatten_network, model.networks)))


def run_script(script, directory):
    """Run a Keras listing in a fresh process. Return the metrics that it prints, such as {"test RMSE": 71.3}."""
    (directory / "script.py").write_text(script, encoding="utf-8")
    process = subprocess.run([sys.executable, "script.py"], cwd=directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return parse_metrics(process.stdout)


def parse_metrics(text):
    matches = re.findall(r"([\w-]+ (?:RMSE|accuracy)) ([\d,.]+)", text)
    return {name: float(value.replace(",", "")) for name, value in matches}
