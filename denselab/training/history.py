"""The record of one network's training: its loss curves, its checkpoints and its best weights."""

import math
from collections import defaultdict

from denselab.model.forward import Network
from denselab.model.model import Model
from denselab.recipes.recipe import Recipe
from denselab.training.data import EncodedSet, EncodedSplit, score_sets
from denselab.training.early_stopping import EarlyStopping, has_diverged


class History:
    def __init__(
        self, recipe: Recipe, data: EncodedSplit, evaluation_sets: dict[str, EncodedSet], initial_network: Network
    ) -> None:
        self.recipe, self.data, self.evaluation_sets = recipe, data, evaluation_sets
        self.curve_steps, self.curves = list[int](), defaultdict[str, list[float]](list)
        self.checkpoints: dict[int, Network] = {}
        self.best_step, self.best_metrics = 0, dict[str, float]()
        self.best_model: Model | None = None  # None if training diverged
        self.last_loss = math.nan  # on the validation set, if there is one
        self.is_finished = False  # by early stopping or divergence
        self.seconds = 0.0  # in the gradient steps alone
        self._early_stopping = EarlyStopping(recipe.patience if "validation" in evaluation_sets else 0)
        self._initial_loss = self._compute_sample_loss(data.create_model(recipe, [initial_network]))

    def record_period(self, step: int, network: Network) -> None:
        model, loss_metric = self.data.create_model(self.recipe, [network]), self.recipe.task.loss_metric
        metrics = score_sets(model, self.evaluation_sets)
        self.curve_steps.append(step)
        for name, value in metrics.items():
            self.curves[name].append(value)
        if not math.isfinite(training_loss := metrics[f"train_{loss_metric}"]):
            self.best_model, self.is_finished = None, True
            return
        self.last_loss = metrics.get(f"validation_{loss_metric}", training_loss)
        if self._early_stopping.record_loss(self.last_loss):
            self.best_model, self.best_step, self.best_metrics = model, step, metrics
        self.is_finished = self._early_stopping.should_stop

    def discard_diverged_model(self) -> None:
        if self.best_model and has_diverged(self._compute_sample_loss(self.best_model), self._initial_loss):
            self.best_model = None

    def _compute_sample_loss(self, model: Model) -> float:
        sample = self.data.divergence_sample
        return model.score(sample.inputs, sample.y_true, sample.sample_weight)[self.recipe.task.loss_metric]
