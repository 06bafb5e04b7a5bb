"""The computation of metrics. Raw predictions are values in the user's units for regression, and otherwise logits."""

import numpy as np

from denselab.model.forward import compute_log_softmax, compute_probabilities
from denselab.preprocessing.targets import MulticlassTarget, RegressionTarget, Target
from denselab.recipes.recipe import Recipe
from denselab.recipes.task import Task

MAX_AUC_CLASSES = 200


@np.errstate(all="ignore")  # divergence is reported by the caller
def compute_row_scores(recipe: Recipe, raw_predictions: np.ndarray, y_true: np.ndarray) -> np.ndarray:
    """Return an array of shape (2, rows): the squared and absolute errors, or the cross-entropy and correctness.

    For sigmoids, the cross-entropy is summed over the classes, as in Ng's cost function.
    """
    if recipe.task is Task.REGRESSION:
        return np.stack([np.square(raw_predictions - y_true), np.abs(raw_predictions - y_true)])
    is_softmax = recipe.output == "softmax"
    scores = compute_log_softmax(raw_predictions) if is_softmax else raw_predictions
    if recipe.task is Task.MULTICLASS:
        true_scores, is_correct = scores[np.arange(len(scores)), y_true], raw_predictions.argmax(axis=1) == y_true
    else:  # subset accuracy: exactly the true labels have a probability over one half
        true_scores = (scores * y_true).sum(axis=1) / (np.maximum(y_true.sum(axis=1), 1) if is_softmax else 1)
        is_correct = ((compute_probabilities(recipe.output, raw_predictions) > 0.5) == y_true).all(axis=1)
    losses = -true_scores if is_softmax else np.logaddexp(0, scores).sum(axis=1) - true_scores
    return np.stack([losses, is_correct], dtype=float)


@np.errstate(all="ignore")
def average_row_scores(task: Task, row_scores: np.ndarray, sample_weight: np.ndarray | None = None) -> dict[str, float]:
    first, second = np.average(row_scores, axis=1, weights=sample_weight).tolist()
    return {"rmse": first**0.5, "mae": second} if task is Task.REGRESSION else {"log_loss": first, "accuracy": second}


def compute_loss(recipe: Recipe, raw_predictions: np.ndarray, y_true: np.ndarray) -> float:
    """Return the RMSE or the log loss."""
    return average_row_scores(recipe.task, compute_row_scores(recipe, raw_predictions, y_true))[recipe.task.loss_metric]


def compute_metrics(
    recipe: Recipe, target: Target, raw_predictions: np.ndarray, y_true: np.ndarray
) -> dict[str, float]:
    """Return every metric that is defined on these rows, including R² or the macro-averaged one-vs-rest AUC."""
    metrics = average_row_scores(recipe.task, compute_row_scores(recipe, raw_predictions, y_true))
    if recipe.task is Task.REGRESSION and np.ptp(y_true):
        metrics["r2"] = float(1 - metrics["rmse"] ** 2 / y_true.var())
    elif recipe.task is Task.MULTICLASS and 1 < len(classes := np.unique(y_true)) <= MAX_AUC_CLASSES:
        from sklearn.metrics import (  # slow to import, and not needed for prediction
            average_precision_score,
            roc_auc_score,
        )

        probabilities = compute_probabilities(recipe.output, raw_predictions)
        metrics["auc"] = float(np.mean([roc_auc_score(y_true == each, probabilities[:, each]) for each in classes]))
        if isinstance(target, MulticlassTarget) and target.output_dim == 2:
            is_positive, is_predicted = (
                each == target.positive_index for each in (y_true, probabilities.argmax(axis=1))
            )
            metrics["average_precision"] = average_precision_score(is_positive, probabilities[:, target.positive_index])
            metrics["precision"] = float(is_positive[is_predicted].mean()) if is_predicted.any() else np.nan
            metrics["recall"] = float(is_predicted[is_positive].mean())
    return metrics


def compute_confusion_matrix(y_true: np.ndarray, y_pred: np.ndarray, class_count: int) -> np.ndarray:
    """Return counts of shape (true class, predicted class), from class indices."""
    cells = np.asarray(y_true, int) * class_count + y_pred
    return np.bincount(cells, minlength=class_count**2).reshape(class_count, class_count)


def predict_constant(target: Target, output: str, row_count: int) -> np.ndarray:
    """Return the raw predictions of the constant baseline: the training mean, or the logits of the class priors."""
    constant = (
        np.array(target.mean)
        if isinstance(target, RegressionTarget)
        else convert_to_logits(output, target.class_priors)
    )
    return np.broadcast_to(constant, (row_count, *constant.shape))


def convert_to_logits(output: str, probabilities: np.ndarray) -> np.ndarray:
    probabilities = probabilities.clip(1e-9, 1 - 1e-9)
    return np.log(probabilities if output == "softmax" else probabilities / (1 - probabilities))
