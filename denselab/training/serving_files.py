"""The files of an exported model, which are loaded again and compared with `Model.predict` before they are returned."""

import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from denselab.model.model import Model
from denselab.preprocessing.preprocessor import Preprocessor
from denselab.preprocessing.targets import RegressionTarget
from denselab.recipes.task import Task
from denselab.training.backend import convert_memory_errors, keras, tf
from denselab.training.builders import use_float32_on_cpu
from denselab.training.serving import assign_unique_names, build_serving_model, get_input_names, list_raw_columns
from denselab.utils.errors import InputError

ExportFormat = Literal["keras", "saved_model"]
Serve = Callable[[Mapping[str, Any]], Mapping[str, Any]]

PARITY_ROWS = 500
PARITY_TOLERANCE = 1e-3  # of a probability, or of the normalised target; float32 rounding gives about 1e-6
MISSING_FRACTION = 0.1


def get_signature_names(features: Preprocessor) -> dict[str, str]:
    """Return each column's name in the `serving_default` signature, which allows only lower-case ASCII identifiers."""
    names = assign_unique_names(
        list_raw_columns(features), lambda name: re.sub(r"[^a-z0-9_]|(?<=^self)$", "_", name.lower())
    )
    prefix = "input_" if any(not name[:1].isalpha() for name in names.values()) else ""
    return {name: prefix + each for name, each in names.items()}


@convert_memory_errors()
@use_float32_on_cpu()
def create_serving_files(model: Model, export_format: ExportFormat, file_name: str) -> tuple[dict[str, bytes], float]:
    """Return the content of each file, and the largest difference from `predict`. Only "keras" uses `file_name`."""
    serving_model, input_names = build_serving_model(model), get_input_names(model.features)
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        if export_format == "keras":
            serving_model.save(directory / file_name)
            difference = measure_parity(model, keras.saving.load_model(directory / file_name))
        else:
            signature = {
                input_names[column]: tf.TensorSpec([None], serving_model.input[input_names[column]].dtype, name)
                for column, name in get_signature_names(model.features).items()
            }
            serving_model.export(directory, input_signature=[signature], verbose=False)
            difference = measure_parity(model, (loaded := tf.saved_model.load(directory_name)).serve)
            del loaded  # which owns the variables
        if not difference <= PARITY_TOLERANCE:
            raise InputError(
                f"nothing was exported, because the Keras model differs from predict by {difference:.2g}, over the "
                f"limit of {PARITY_TOLERANCE:g}; serve the model with denselab predict"
            )
        paths = (path for path in directory.rglob("*") if path.is_file())
        return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}, difference


def measure_parity(model: Model, serve: Serve) -> float:
    """Return the largest difference on synthetic rows, relative to the prediction where that is larger than 1."""
    rows, names = generate_rows(model.features, np.random.default_rng(0)), get_input_names(model.features)
    outputs = serve({names[name]: tf.constant(column.to_numpy()) for name, column in rows.items()})
    logits, prediction = model.predict_logits(rows, dtype=np.float64), outputs["prediction"].numpy()
    if isinstance(target := model.target, RegressionTarget):
        expected, actual = (target.encode_values(each) for each in (model.decode_logits(logits), prediction))
    else:
        expected, actual = model.compute_probabilities(logits), outputs["probabilities"].numpy()
        labels = [each.decode() if isinstance(each, bytes) else each for each in outputs["classes"].numpy()[0]]
        if labels != (target.class_names if model.task is Task.MULTILABEL else getattr(target, "classes", None)):
            return np.inf
    return float(np.max(np.abs(actual - expected) / np.maximum(np.abs(expected), 1)))


def generate_rows(features: Preprocessor, rng: np.random.Generator) -> pd.DataFrame:
    """Draw raw rows from the training ranges, with missing values, missing-value codes and unknown categories."""
    numeric, columns = features.numeric, {}
    if (layout := features.pixel_layout) is None:
        low, high = (features.medians, features.medians + 1) if features.ranges is None else features.ranges
        values = rng.uniform(low, high, (PARITY_ROWS, len(features.medians)))
    else:  # mostly background, or `predict` would invert the images
        shape = (PARITY_ROWS, len(features.medians))
        values = np.where(rng.random(shape) < 0.1, rng.uniform(0, layout.max_value, shape), features.medians)
    numbers = dict(zip(numeric.source_columns, values.T, strict=True))
    missing: list[Any]
    for name, kind in list_raw_columns(features).items():
        if kind == "number":
            column, missing = numbers.get(name, rng.uniform(0.5, 1, PARITY_ROWS)), [np.nan, *numeric.missing_codes]
            if numeric.get_format(name).is_percentage:  # `predict` refuses a larger number without a % sign
                column, missing = column.clip(-1, 1), [np.nan]
        elif kind == "date":
            times = (86_400 * numbers[f"{name} (day)"]).astype("datetime64[s]")
            column, missing = np.datetime_as_string(times).astype(object), ["", "9999-12-31"]
        else:
            column, missing = rng.choice(np.array(features.vocabularies[name], object), PARITY_ROWS), ["", "(unknown)"]
        columns[name] = np.where(rng.random(PARITY_ROWS) < MISSING_FRACTION, rng.choice(missing, PARITY_ROWS), column)
    return pd.DataFrame(columns)
