"""`train_model`: all the networks of a recipe, for one seed. `train_models` does that for a stack of seeds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from denselab.model.conformal import ConformalCalibrator
from denselab.model.model import Model
from denselab.recipes.recipe import PartName, Recipe
from denselab.recipes.task import Task
from denselab.training.backend import convert_memory_errors
from denselab.training.blend import BlendFold, fit_blend
from denselab.training.convex_parts import PenaltyPath, fit_part
from denselab.training.data import EncodedSplit, score_sets
from denselab.training.history import History
from denselab.training.trainer import Progress, Trainer, ignore_progress
from denselab.utils.errors import InputError
from denselab.utils.threads import limit_blas_threads, parallel_map


@dataclass
class TrainingResult:
    """Metrics and curves have names such as `validation_rmse`. A run that diverged has no model and no metrics."""

    recipe: Recipe
    sizes: tuple[int, int, int]  # the input dimension, the output dimension, and the training set's row count
    model: Model | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    curve_steps: list[int] = field(default_factory=list)
    curves: dict[str, list[float]] = field(default_factory=dict)  # the mean over the ensemble's members
    checkpoints: dict[int, Model] = field(default_factory=dict)  # by step
    best_steps: list[int] = field(default_factory=list)  # of each member
    blend_folds: list[BlendFold] = field(default_factory=list)
    seconds: float = 0.0  # in the gradient steps alone

    def require_model(self, name: str = "training") -> Model:
        if self.model is None and self.recipe.optimiser == "lbfgs":
            raise InputError(f"{name} diverged with optimiser='lbfgs'; normalise the features and the target")
        if self.model is None:
            raise InputError(f"{name} diverged at learning_rate={self.recipe.learning_rate:g}; set learning_rate lower")
        return self.model


def train_model(recipe: Recipe, data: EncodedSplit, seed: int, progress: Progress = ignore_progress) -> TrainingResult:
    return train_models(recipe, data, [seed], progress)[0]


@limit_blas_threads()
@convert_memory_errors()
def train_models(
    recipe: Recipe,
    data: EncodedSplit,
    seeds: Sequence[int],
    progress: Progress = ignore_progress,
    checkpoint_steps: Collection[int] = (),
) -> list[TrainingResult]:
    """Train the recipe's ensemble on threads. Each seed's model is also kept at each of `checkpoint_steps`."""

    def train_member(member_index: int) -> list[History]:
        trainer = Trainer(recipe, data, seeds, member_index)
        return trainer.fit(lambda fraction: progress(fraction / recipe.ensemble), checkpoint_steps)

    masks = data.get_validation_masks(recipe.ensemble)
    part_names = recipe.blend_parts if masks else []
    # The parts come second, so that one core solves them while the other compiles the first network.
    first, *others = (partial(train_member, index) for index in range(recipe.ensemble))
    part_jobs = [partial(fit_part, name, data, masks, seed) for seed in seeds for name in part_names]
    jobs: list[Any] = [first, *part_jobs, *others]
    outputs = parallel_map(call, jobs)
    paths = [{name: outputs.pop(1) for name in part_names} for _ in seeds]
    return [
        _build_result(histories, seed_paths, checkpoint_steps)
        for histories, seed_paths in zip(zip(*outputs, strict=True), paths, strict=True)
    ]


def _build_result(
    histories: Sequence[History], paths: dict[PartName, PenaltyPath], checkpoint_steps: Collection[int]
) -> TrainingResult:
    """Combine the members of one seed's ensemble, and the parts of its blend."""
    recipe, data = histories[0].recipe, histories[0].data
    result = TrainingResult(
        recipe,
        data.sizes,
        curve_steps=max((each.curve_steps for each in histories), key=len),
        curves={name: _average_curves([each.curves[name] for each in histories]) for name in histories[0].curves},
        checkpoints={
            step: data.create_model(recipe, [each.checkpoints[step] for each in histories])
            for step in sorted(checkpoint_steps)
            if all(step in each.checkpoints for each in histories)
        },
        best_steps=[each.best_step for each in histories],
        seconds=sum(each.seconds for each in histories),
    )
    if len(members := [each.best_model for each in histories if each.best_model]) == len(histories):
        model = data.create_model(recipe, [each.networks[0] for each in members])
        if paths:
            model, result.blend_folds = fit_blend(model, data, histories, paths)
            members = [fold.model for fold in result.blend_folds]
        is_calibrated = data.fold_keys is not None and recipe.task is Task.REGRESSION
        result.model = replace(model, calibrator=_fit_calibrator(members, histories) if is_calibrated else None)
        result.metrics = _compute_final_metrics(model, histories)
    return result


def _average_curves(curves: list[list[float]]) -> list[float]:
    """A member that has stopped keeps its last value."""
    length = max(map(len, curves))
    return np.mean([curve + curve[-1:] * (length - len(curve)) for curve in curves], axis=0).tolist()


def _compute_final_metrics(model: Model, histories: Sequence[History]) -> dict[str, float]:
    """Score the ensemble. If each member has its own validation fold, average the members' scores on those instead."""
    first, sets = histories[0], histories[0].data.sets
    metrics = {name: float(np.mean([each.best_metrics[name] for each in histories])) for name in first.best_metrics}
    if first.data.fold_keys is not None:  # scoring the whole training set would take as long as an epoch
        sets = {name: each for name, each in sets.items() if name != "train"}
    elif len(histories) == 1:
        sets = {name: each for name, each in sets.items() if each is not first.evaluation_sets.get(name)}
    return metrics | score_sets(model, sets)


def _fit_calibrator(members: list[Model], histories: Sequence[History]) -> ConformalCalibrator:
    """One member has slightly larger errors than the ensemble, so these intervals are slightly conservative."""
    folds = [history.evaluation_sets["validation"] for history in histories]
    y_pred = [
        member.decode_logits(member.compute_logits(fold.inputs)) for member, fold in zip(members, folds, strict=True)
    ]
    return ConformalCalibrator.fit(np.concatenate(y_pred), np.concatenate([fold.y_true for fold in folds]))
