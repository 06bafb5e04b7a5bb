"""Validation of a loaded model beyond its schema, since `model.json` may have been edited by hand."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from denselab.model.model import Model
from denselab.preprocessing.normalisers import NormaliserChain
from denselab.preprocessing.targets import RegressionTarget
from denselab.utils.errors import InputError
from denselab.utils.schema import create_damage_error

MAX_TRIAL_ROWS = 16


def check_model(model: Model, path: Path) -> None:
    """Raise `InputError` unless the model's parts agree, and it gives finite predictions for typical rows."""
    if key := next(_find_invalid_keys(model), None):
        raise create_damage_error(path, key)
    try:
        with np.errstate(all="ignore"):
            _run_trial_prediction(model)
    except Exception as error:  # inconsistent shapes, indices and names raise many exception types
        has_custom_normaliser = any(chain.custom_names for chain in model.features.chains)
        if not (isinstance(error, InputError) and has_custom_normaliser):  # it may be undefined at a median
            raise InputError(f"{path} is damaged: a trial prediction fails; restore it, or train again") from error


def _find_invalid_keys(model: Model) -> Iterator[str]:
    for name in ("target", "features", "calibrator"):
        yield from _find_non_finite_arrays(getattr(model, name), name)
    target, features = model.target, model.features
    if target.task != model.task:
        yield "target.task"
    if target.name not in model.columns or len(set(model.columns)) < len(model.columns):
        yield "columns"
    if not isinstance(target, RegressionTarget) and len(set(target.class_names)) < target.output_dim:
        yield "target.classes"
    if not isinstance(target, RegressionTarget) and target.class_priors.shape not in ((0,), (target.output_dim,)):
        yield "target.class_priors"
    numeric_names = sorted(features.numeric.source_columns)
    if features.medians.shape != (len(numeric_names),):
        yield "features.medians"
    if features.ranges is not None and features.ranges.shape != (2, len(numeric_names)):
        yield "features.ranges"
    if sorted(name for chain in features.chains for name in chain.columns) != numeric_names:
        yield "features.chains"
    if features.piecewise_linear and (features.piecewise_linear.widths <= 0).any():
        yield "features.piecewise_linear.widths"
    chains_by_key: dict[str, list[Any]] = {
        "features.chains": features.chains,
        "features.linear_chain": [features.linear_chain],
        "target.chain": [getattr(target, "chain", None)],
    }
    for key, chains in chains_by_key.items():
        if not all(map(_has_valid_scalers, filter(None, chains))):
            yield key
    if model.networks_weight < -1e-6:
        yield "parts"
    if calibrator := model.calibrator:
        arrays = (calibrator.bin_centres, calibrator.bin_scales, calibrator.residuals)
        if any(each.ndim != 1 or not each.size for each in arrays) or arrays[0].size != arrays[1].size:
            yield "calibrator"


def _has_valid_scalers(chain: NormaliserChain) -> bool:
    """NumPy would broadcast an array of the wrong shape, and a negative scale would be taken for a constant column."""
    return all(
        step.centre.shape == step.scale.shape == (len(chain.columns),) and (step.scale >= 0).all()
        for step in chain.steps
        if step.centre is not None and step.scale is not None
    )


def _find_non_finite_arrays(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, np.ndarray):
        # A custom normaliser's statistics are undefined for a constant column.
        if not key.endswith(".statistics") and not np.isfinite(value).all():
            yield key
    elif isinstance(value, BaseModel):
        for name in type(value).model_fields:
            yield from _find_non_finite_arrays(getattr(value, name), f"{key}.{name}")
    elif isinstance(value, list) and value and isinstance(value[0], BaseModel):
        for index, each in enumerate(value):
            yield from _find_non_finite_arrays(each, f"{key}.{index}")


def _run_trial_prediction(model: Model) -> None:
    """Predict for the training medians, with missing dates, and a sample of the categories."""
    numeric, vocabularies = model.features.numeric, model.features.vocabularies
    row_count = min(max(map(len, vocabularies.values()), default=1), MAX_TRIAL_ROWS)
    columns: dict[str, Any] = {name: np.full(row_count, np.nan) for pair in numeric.ratios.values() for name in pair}
    for name, median in zip(numeric.numbers, model.features.medians, strict=False):
        columns[name] = np.full(row_count, median)
    columns |= {name: np.full(row_count, "NaT", "datetime64[s]") for name in numeric.dates}
    columns |= {name: np.resize(np.array(each or [""], object), row_count) for name, each in vocabularies.items()}
    logits = model.predict_logits(pd.DataFrame(columns))
    outputs = model.decode_logits(logits)
    if not isinstance(model.target, RegressionTarget):
        outputs = model.compute_probabilities(logits)
    if len(outputs) != row_count or not np.isfinite(outputs).all():
        raise ValueError("the predictions are not finite")
