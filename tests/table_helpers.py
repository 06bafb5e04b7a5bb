"""Tables, and models that need no gradient steps, for the tests of parsing, preprocessing and the commands."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from denselab.evaluation.cross_validation import cross_validate
from denselab.model.forward import Layer
from denselab.model.inputs import load_input_table
from denselab.model_selection.schemes import choose_scheme, create_split
from denselab.preprocessing.loading import ReadOptions, load_training_table
from denselab.recipes.recipe import Recipe, load_recipe
from denselab.recipes.task import Task
from denselab.training.data import encode_split
from denselab.utils.notes import Notes

FAST_SETTINGS = {"hidden": 16, "optimiser": "adam", "steps": 300, "ensemble": 1, "periods": 3, "bins": 0}
FAST_OPTIONS = [argument for key, value in FAST_SETTINGS.items() for argument in ("--set", f"{key}={value}")]
OVERFITTING_SETTINGS = {"hidden": 64, "l1": 0, "dropout": 0, "patience": 0, "steps": 1000}
LINEAR_SETTINGS = {"hidden": [], "loss": "squared", "inputs.*": "zscore"}


def make_house_frame(row_count=300, seed=0):
    """Return `area`, `age`, `view`, and a `price` that is exactly linear in them."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "area": rng.uniform(50, 150, row_count).round(1),
            "age": rng.integers(0, 50, row_count),
            "view": rng.choice(["None", "NA", "sea"], row_count),
        }
    )
    return frame.assign(price=1500 * frame.area - 500 * frame.age + frame.view.map({"None": 0, "NA": 4e4, "sea": 9e4}))


def make_price_class_frame(labels):
    """Return houses whose `price` is one of three labels, in ascending order of the numeric price."""
    return make_house_frame().sort_values("price", ignore_index=True).assign(price=np.repeat(labels, 100))


def make_daily_frame(row_count=300):
    """Return `day`, an uninformative `x`, and a target `y` that rises by 1 a day."""
    rng, days = np.random.default_rng(0), pd.date_range("2021-01-01", periods=row_count)
    x = rng.normal(size=row_count).round(2)
    return pd.DataFrame({"day": days, "x": x, "y": np.arange(row_count) + rng.random(row_count)})


def make_patient_frame(patient_count=20, visit_count=30):
    """Return rows in which `x` identifies the patient, but does not predict the label of a new one."""
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(patient_count), visit_count)
    x = rng.normal(size=patient_count)[patients] + rng.normal(0, 0.001, len(patients))
    return pd.DataFrame({"patient": [f"patient {index}" for index in patients], "x": x, "y": patients % 2})


def write_table(directory, source, name="table.csv"):
    """Return the path of a file that holds `source`, which is a DataFrame, bytes, or already a path."""
    if isinstance(source, Path):
        return source
    (path := Path(directory, name)).write_bytes(
        source if isinstance(source, bytes) else source.to_csv(index=False).encode()
    )
    return path


def load_table(source, target="y", settings=None, *, name="table.csv", encoding=None, split_by=None):
    """Load `source` as `denselab train` does with `FAST_OPTIONS`. Return the table, and its notes as one string."""
    recipe, notes = load_recipe("default").with_settings(FAST_SETTINGS | (settings or {})), Notes()
    with tempfile.TemporaryDirectory() as directory:
        table = load_training_table(
            write_table(directory, source, name), target, recipe, notes, ReadOptions(encoding), split_by
        )
    return table, "\n".join(notes)


def encode_table(table):
    return encode_split(table.recipe, create_split(table, seed=0))


def fit_linear_model(source, target="y", settings=None):
    """Return a model without hidden layers, with least-squares or logistic-regression weights."""
    table, _ = load_table(source, target, LINEAR_SETTINGS | (settings or {}))
    data = encode_table(table)
    inputs, y_true = data.sets["train"].inputs.astype(float), data.sets["train"].y_true
    if table.recipe.task is Task.REGRESSION:
        design = np.column_stack([inputs, np.ones(len(inputs))])
        weights = np.linalg.lstsq(design, data.target.encode_values(y_true), rcond=1e-6)[0]
    else:
        classifier = LogisticRegression(max_iter=1000).fit(inputs, y_true)
        weights = np.vstack([classifier.coef_.T, classifier.intercept_])
        if weights.shape[1] == 1:  # a binary classifier has only the second class's logit
            weights = weights * [0, 1]
    weights = weights.astype(np.float32)
    return data.create_model(table.recipe, [[Layer(weights[:-1], weights[-1])]])


def load_new_rows(model, source, name="new.csv"):
    """Load `source` as `denselab predict` does. Return the table and its notes."""
    with tempfile.TemporaryDirectory() as directory:
        return load_input_table(write_table(directory, source, name), model, notes := Notes(), ReadOptions()), notes


def parse_new_rows(model, source, name="new.csv"):
    """Return the numeric features of `source`, before imputation and normalisation."""
    return model.features.parse_table(*load_new_rows(model, source, name)).numbers


def predict_new_rows(model, source):
    """Return the predictions for `source`, and the notes as one string."""
    table, notes = load_new_rows(model, source)
    return model.decode_logits(model.predict_logits(table, notes)), "\n".join(notes)


def cross_validate_table(table):
    """Cross-validate as `denselab train` does, but without training the final model."""
    final_model = encode_table(table).create_model(table.recipe, [])
    return cross_validate(final_model, choose_scheme(table, seed=0), 0, 0.1 if table.recipe.patience else 0)


def make_identity_recipe():
    """Return a recipe that leaves numbers unnormalised."""
    return Recipe(steps=1, inputs={"*": []})
