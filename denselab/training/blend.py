"""Blending an ensemble with convex models, by their out-of-fold predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from denselab.model.forward import compute_log_softmax
from denselab.model.model import NETWORKS, Model, Part
from denselab.recipes.recipe import PartName
from denselab.recipes.task import Task
from denselab.training.convex_parts import PenaltyPath
from denselab.training.data import EncodedSplit
from denselab.training.history import History

WEIGHT_PRIOR = 5.0  # in nats; the pull towards equal weights, which matters only if the rows are few
MIN_WEIGHT = 0.01


@dataclass(frozen=True)
class BlendFold:
    """A blend that has not seen the targets of these rows, in training or in any choice of hyperparameters."""

    mask: np.ndarray
    model: Model
    part_logits: dict[str, np.ndarray]


def fit_blend(
    model: Model, data: EncodedSplit, histories: Sequence[History], paths: Mapping[PartName, PenaltyPath]
) -> tuple[Model, list[BlendFold]]:
    """Add the parts to `model`, whose networks are those of `histories`. Also return a blend for each fold."""
    train, masks = data.sets["train"], data.get_validation_masks(len(histories))
    targets = [data.target.encode_values(train.y_true[mask]) for mask in masks]
    row_weights = [np.ones(mask.sum()) if train.sample_weight is None else train.sample_weight[mask] for mask in masks]
    path_losses = {
        name: np.array(
            [
                [_compute_losses(model.task, each, y)[0] @ weights for each in logits]
                for logits, y, weights in zip(path.fold_logits, targets, row_weights, strict=True)
            ]
        )
        for name, path in paths.items()
    }

    def select_penalties(fold_indices: list[int]) -> dict[PartName, int]:
        return {name: int(losses[fold_indices].sum(axis=0).argmin()) for name, losses in path_losses.items()}

    # A fold's own early stopping would flatter its score, so it takes the step that suits the other folds.
    all_indices, fold_models, fold_logits = list(range(len(masks))), [], []
    other_indices = [[other for other in all_indices if other != index] for index in all_indices]
    for index, (history, others) in enumerate(zip(histories, other_indices, strict=True)):
        step = np.median([histories[other].best_step for other in others])
        network = history.checkpoints[min(history.checkpoints, key=lambda each: abs(each - step))]
        fold_models.append(replace(model, networks=[network]))
        fold_logits.append(
            {NETWORKS: fold_models[-1].compute_logits(train.inputs[masks[index]])}
            | {name: paths[name].fold_logits[index][each] for name, each in select_penalties(others).items()}
        )

    def add_parts(model: Model, set_index: int, fold_indices: list[int]) -> Model:
        logits = np.concatenate([list(fold_logits[index].values()) for index in fold_indices], axis=1)
        y, weights = (np.concatenate([each[index] for index in fold_indices]) for each in (targets, row_weights))
        _, *part_weights = fit_weights(model.task, logits, y, weights).tolist()
        parts = [
            Part(name, weight, paths[name].get_network(set_index, penalty_index))
            for (name, penalty_index), weight in zip(select_penalties(fold_indices).items(), part_weights, strict=True)
        ]
        return replace(model, parts=[part for part in parts if part.weight])

    folds = [
        BlendFold(masks[index], add_parts(fold_models[index], index, others), fold_logits[index])
        for index, others in enumerate(other_indices)
    ]
    return add_parts(model, -1, all_indices), folds


def fit_weights(task: Task, logits: np.ndarray, y: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """Return the most probable convex combination of `logits`, which has the shape (parts, rows, outputs)."""
    part_count, total = len(logits), row_weights.sum()

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        losses, errors = _compute_losses(task, np.tensordot(weights, logits, 1), y)
        loss, gradient = losses @ row_weights / total, np.tensordot(logits, errors * row_weights[:, None], 2) / total
        if task is Task.REGRESSION:  # the Gaussian likelihood, at the best variance
            loss, gradient = np.log(loss + 1e-30) / 2, gradient / (loss + 1e-30) / 2
        offsets = weights - 1 / part_count
        return loss + WEIGHT_PRIOR * offsets @ offsets / total, gradient + 2 * WEIGHT_PRIOR * offsets / total

    def compute_loss(weights: np.ndarray) -> float:
        return compute_loss_and_gradient(weights)[0]

    best_part = min(np.eye(part_count), key=compute_loss)
    constraint = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    options = {"method": "SLSQP", "bounds": [(0, 1)] * part_count, "constraints": constraint, "tol": 1e-8}
    weights = minimize(compute_loss_and_gradient, best_part, jac=True, **options).x
    weights[weights < MIN_WEIGHT] = 0
    return min(best_part, weights / weights.sum(), key=compute_loss)  # SLSQP can fail beside an exact fit


def _compute_losses(task: Task, logits: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's loss, and its gradient in the logits."""
    if task is Task.REGRESSION:
        return np.square(logits - y)[:, 0] / 2, logits - y
    log_probabilities, one_hot = compute_log_softmax(logits), y[:, None] == np.arange(logits.shape[1])
    return -log_probabilities[one_hot], np.exp(log_probabilities) - one_hot
