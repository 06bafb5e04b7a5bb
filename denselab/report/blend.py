"""The tables and sentences that describe the parts of a blend."""

import numpy as np

from denselab.evaluation.cross_validation import CrossValidation
from denselab.model.metrics import get_metric
from denselab.model.model import NETWORKS, Model
from denselab.preprocessing.normalisers import NormaliserChain
from denselab.preprocessing.targets import MulticlassTarget, RegressionTarget
from denselab.report.results import Table
from denselab.utils.text import format_number

MAX_LISTED_COEFFICIENTS = 100
_DESCRIPTIONS = {
    NETWORKS: "The mean of the dense networks",
    "linear": "Ridge or logistic regression on the columns",
    "additive": "A piecewise-linear curve for each column, without interactions",
    "smooth": "Ridge or logistic regression on a fixed, random hidden layer",
}


def describe_blend(model: Model) -> str:
    weights = ", ".join(f"{name} {100 * weight:.0f} %" for name, weight in _get_weights(model).items() if weight)
    return f"It is a blend, with weights chosen by out-of-fold loss: {weights}."


def build_blend_tables(model: Model, validation: CrossValidation | None) -> list[Table]:
    """Return the table of parts and, if the linear part has the largest weight, that of its coefficients."""
    weights, losses = _get_weights(model), validation.compute_part_losses() if validation else {}
    metric = get_metric(model.task.loss_metric)
    parts = Table(
        name="blend",
        title="Parts of the blend",
        columns=["Part", "Weight", *([f"Held-out {metric.name} alone"] if losses else []), "Model"],
        rows=[
            [
                name,
                f"{100 * weight:.0f} %",
                *([metric.format_value(losses[name])] if losses else []),
                _DESCRIPTIONS[name],
            ]
            for name, weight in weights.items()
        ],
    )
    return [parts, _build_coefficients_table(model)] if max(weights, key=weights.__getitem__) == "linear" else [parts]


def compute_coefficients(model: Model) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """Return the linear part's feature names, kernel and bias in the user's units, and each feature's spread."""
    features, target = model.features, model.target
    ((kernel, bias),) = next(part.network for part in model.parts if part.name == "linear")
    indicators, zscores = features.get_feature_indices("missing", "one_hot"), features.get_feature_indices("zscores")
    names = [*features.numeric.source_columns, *(features.feature_names[index] for index in indicators)]
    centres, scales = np.zeros(len(names)), np.ones(len(names))
    if features.linear_chain:
        (scaler,) = features.linear_chain.steps
        centres[: len(zscores)], scales[: len(zscores)] = scaler.centre, scaler.scale
    kernel = kernel[[*zscores, *indicators]] / np.where(scales > 0, scales, np.inf)[:, None]
    bias = bias - centres @ kernel
    if isinstance(target, RegressionTarget) and _is_affine(target.chain):
        offset, one = target.chain.inverse_transform(np.array([[0.0], [1.0]]))
        kernel, bias = kernel * (one - offset), bias * (one - offset) + offset
    elif isinstance(target, MulticlassTarget) and target.output_dim == 2:
        contrast = np.where(np.arange(2) == target.positive_index, 1, -1)[:, None]
        kernel, bias = kernel @ contrast, bias @ contrast
    return names, kernel, bias, scales


def _build_coefficients_table(model: Model) -> Table:
    target, (names, kernel, bias, scales) = model.target, compute_coefficients(model)
    if isinstance(target, RegressionTarget):
        outputs = [target.name if _is_affine(target.chain) else f"normalised {target.name}"]
    elif isinstance(target, MulticlassTarget) and target.output_dim == 2:
        outputs = [f"log-odds of {target.class_names[target.positive_index]!r}"]
    else:
        outputs = [f"logit of {name!r}" for name in target.class_names]
    order = np.argsort(-np.abs(kernel).max(axis=1) * scales, kind="stable")[:MAX_LISTED_COEFFICIENTS]
    rows = [*((names[index], kernel[index]) for index in order), ("(intercept)", bias)]
    subset = f", the {len(order)} largest of {len(names):,}" * (len(order) < len(names))
    return Table(
        name="coefficients",
        title=f"Coefficients of the linear part, in order of effect{subset}",
        columns=["Feature", *(f"Change in {name} per unit" for name in outputs)],
        rows=[[name, *(format_number(value, 4) for value in values)] for name, values in rows],
    )


def _get_weights(model: Model) -> dict[str, float]:
    weights = {NETWORKS: max(round(model.networks_weight, 6), 0)} | dict.fromkeys(model.recipe.blend_parts, 0.0)
    return weights | {part.name: part.weight for part in model.parts}


def _is_affine(chain: NormaliserChain) -> bool:
    return all(step.scale is not None for step in chain.steps)
