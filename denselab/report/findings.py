"""Sentences that describe how a user's model was validated, and what its scores mean."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from denselab.model.metrics import get_metric
from denselab.model.model import Model
from denselab.model_selection.schemes import FOLD_COUNT, ValidationScheme
from denselab.preprocessing.structure import RANDOM_SPLIT, Structure
from denselab.preprocessing.targets import MulticlassTarget
from denselab.recipes.recipe import Recipe
from denselab.utils.text import format_count, format_list

if TYPE_CHECKING:  # `evaluate` must not import TensorFlow
    from denselab.evaluation.cross_validation import CrossValidation
    from denselab.training.ensemble import TrainingResult

Scores = Mapping[str, Mapping[str, float]]  # by predictor, and then by metric
TIE_TOLERANCE = 0.01  # the relative difference within which two losses are equal


def compare_with_baselines(scores: Scores, recipe: Recipe) -> list[str]:
    # Class weights deliberately shift the probabilities, which log loss penalises and AUC does not.
    key = "auc" if recipe.class_weight and "auc" in scores["model"] else recipe.task.loss_metric
    losses = {name: 1 - metrics[key] if key == "auc" else metrics[key] for name, metrics in scores.items()}
    loss, prefix = losses["model"], f"By {get_metric(key).name},"
    if loss >= (1 - TIE_TOLERANCE) * losses["constant"]:
        return [
            f"{prefix} the model is no better than the constant baseline. The features may be uninformative, "
            "or the learning rate unsuitable."
        ]
    baselines = {
        "linear": "a linear model does {}, and is easier to interpret",
        "last_value": "repeating the last value does {}",
        "same_season": "repeating the last season does {}",
    }
    return [
        f"{prefix} {text.format('as well' if loss <= (1 + TIE_TOLERANCE) * losses[name] else 'better')}."
        for name, text in baselines.items()
        if name in losses and loss >= (1 - TIE_TOLERANCE) * losses[name]
    ]


def describe_classes(model: Model, logits: np.ndarray, y_true: np.ndarray) -> list[str]:
    if not isinstance(model.target, MulticlassTarget):
        return []
    names = np.array(model.target.class_names)
    is_present, is_predicted = (np.bincount(each, minlength=len(names)) > 0 for each in (y_true, logits.argmax(axis=1)))
    sentences = [f"The positive class is {str(names[model.target.positive_index])!r}."] if len(names) == 2 else []
    if missed := format_list(map(repr, names[is_present & ~is_predicted].tolist())):
        sentences.append(
            f"The model never predicts {missed}, so the recall there is 0, whatever the accuracy. Use its "
            "probabilities, or predict --threshold with two classes, or set class_weight=balanced."
        )
    if absent := format_list(map(repr, names[~is_present].tolist())):
        sentences.append(f"The model was never evaluated on {absent}: no scored row has that label.")
    return sentences


def describe_scored_rows(scheme: ValidationScheme) -> str:
    axis, group_column = scheme.table.structure.time_axis, scheme.table.structure.group_column
    if axis:
        return f"latest rows by {axis.name}"
    return f"rows of held-out {group_column} groups" if group_column else "held-out rows"


def describe_scheme(scheme: ValidationScheme) -> str:
    table = scheme.table
    if axis := table.structure.time_axis:
        cutoff, rows = axis.format_time(table.times[scheme.folds[0]].min()), format_count(int(scheme.folds[0].sum()))
        return f"split by time: trained on the rows before {axis.name} {cutoff}, and scored on the {rows} from then on"
    text = f"{FOLD_COUNT}-fold cross-validation"
    duplicate_count = len(table.groups) - int(table.groups.max()) - 1
    if table.structure.group_column:
        text += f", grouped by {table.structure.group_column}"
    elif duplicate_count:
        text += f", with {format_count(duplicate_count, 'duplicate row')} in the same fold as the original"
    return text + (
        f", of which {format_count(len(scheme.folds), 'fold')} scored" if len(scheme.folds) < FOLD_COUNT else ""
    )


def describe_structure(structure: Structure) -> list[str]:
    """Explain a scheme that was inferred."""
    if axis := structure.time_axis:
        reason = f"The rows are ordered by {axis.name}, so the score is for later rows"
    elif structure.group_column:
        reason = f"{structure.group_column} repeats, so the score is for rows with a new {structure.group_column}"
    else:
        return []
    return [f"{reason}. --split-by names another column, and --split-by {RANDOM_SPLIT} ignores the structure."]


def describe_validation(validation: CrossValidation) -> list[str]:
    model, scheme = validation.final_model, describe_scheme(validation.scheme)
    metric = get_metric(model.task.headline_metric)
    name = metric.format_axis_label("").removesuffix(" (%)")
    score = metric.format_value(validation.scores["model"][model.task.headline_metric])
    if (margin := validation.compute_margin_of_error()) is not None:
        score, scheme = f"{score} ± {metric.format_difference(margin)}", f"two standard errors; {scheme}"
    sentences = [
        *compare_with_baselines(validation.scores, model.recipe),
        *describe_classes(model, validation.get_raw_predictions(), validation.y_true),
        f"{name} {score} ({scheme}).",
    ]
    if (rmse := validation.compute_rmse_with_outliers()) is not None:
        sentences.append(f"With the dropped outliers among the scored rows, the RMSE is {metric.format_value(rmse)}.")
    return sentences


def describe_training(result: TrainingResult) -> str:
    text = f"The saved model was trained on all {format_count(result.sizes[2])}"
    if not any(name.startswith("validation") for name in result.curves):
        return f"{text}, for {result.curve_steps[-1]:,} steps."
    steps = ", ".join(f"{step:,}" for step in result.best_steps)
    return f"{text}. Each network held out a different fold of them for early stopping (best steps: {steps})."
