"""Evaluation of a saved model on new labelled rows."""

from dataclasses import dataclass

import numpy as np

from denselab.datasets import housing
from denselab.model.model import Model
from denselab.model.scoring import compute_metrics, predict_constant
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.outliers import describe_rows, find_target_outliers
from denselab.preprocessing.targets import MulticlassTarget, RegressionTarget
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes
from denselab.utils.text import format_list


@dataclass(frozen=True)
class Evaluation:
    raw_predictions: np.ndarray
    y_true: np.ndarray  # without the rows of unknown labels
    scores: dict[str, dict[str, float]]  # of "model" and "constant"


def evaluate_model(model: Model, table: ParsedTable, notes: Notes) -> Evaluation:
    target, column = model.target, table.frame[model.target.name]
    raw_predictions, y_true = (
        model.convert_to_raw(model.predict_logits(table, notes)),
        target.parse_column(column, notes),
    )
    if isinstance(target, RegressionTarget):
        y_true = _convert_to_model_unit(y_true, raw_predictions, target, notes)
        if (is_outlier := find_target_outliers(y_true, table.frame.drop(columns=target.name))).any():
            notes.add(
                f"{target.name} has outliers, which may dominate the RMSE: {describe_rows(column[is_outlier])}. "
                "To drop a row, leave that cell blank."
            )
    elif isinstance(target, MulticlassTarget) and (is_unknown := y_true < 0).any():
        labels = format_list(column[is_unknown].unique(), max_count=5)
        if is_unknown.all():
            raise InputError(
                f"no row has a known label: the model's classes are {format_list(target.classes)}, not {labels}"
            )
        notes.add(
            f"Rows with a label that is not in the training set ({labels}): {is_unknown.sum():,}. "
            "They count as errors in the accuracy, and are excluded from the log loss."
        )
        raw_predictions, y_true = raw_predictions[~is_unknown], y_true[~is_unknown]
    predictions = {"model": raw_predictions, "constant": predict_constant(target, model.recipe.output, len(y_true))}
    scores = {name: compute_metrics(model.recipe, target, each, y_true) for name, each in predictions.items()}
    for metrics in scores.values():
        if "accuracy" in metrics:
            metrics["accuracy"] *= len(y_true) / len(column)
    return Evaluation(raw_predictions, y_true, scores)


def _convert_to_model_unit(
    y_true: np.ndarray, y_pred: np.ndarray, target: RegressionTarget, notes: Notes
) -> np.ndarray:
    """A target that is hundreds of times too large or too small is in another unit, so its error is meaningless."""
    average = np.median if np.median(y_true) > 0 else np.mean  # the median of a zero-inflated target is 0
    if y_true.min() < 0 or min(average(y_true), average(y_pred)) <= 0:
        return y_true
    ratio = float(average(y_true) / average(y_pred))
    if target.unit == housing.UNIT and 200 < ratio < 5000:
        notes.add(f"The file gives {target.name} in dollars. The model and its errors are in units of a {target.unit}.")
        return y_true / 1000
    if min(abs(np.log10(ratio)), abs(np.log10(y_true.mean() / (abs(target.mean) or 1)))) > 2.5:
        raise InputError(
            f"{target.name} has a mean of {y_true.mean():.4g} here and {target.mean:.4g} in training; "
            "convert it to the training set's unit"
        )
    return y_true
