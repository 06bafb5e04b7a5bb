"""A training run that advances by a few steps in each frame."""

import math
import statistics
from functools import cached_property
from typing import NamedTuple

import numpy as np

from denselab.model.forward import compute_layer_outputs
from denselab.model.metrics import get_metric
from denselab.model.model import Model
from denselab.model.scoring import average_row_scores, compute_loss, compute_row_scores, predict_constant
from denselab.playground.data import MAX_EVALUATION_ROWS, Dataset
from denselab.playground.gradients import compute_gradient_norms
from denselab.playground.settings import Settings
from denselab.training.data import EncodedSplit, encode_split
from denselab.training.early_stopping import has_diverged
from denselab.training.trainer import Trainer

MAX_GRADIENT_ROWS = 400
MAX_CURVE_POINTS = 240  # above this, the curve is downsampled by 2
SMOOTHING_WINDOW = 9  # curve points in a moving median, which removes the noise of single batches
STOPPING_FACTOR = 10_000  # times the initial loss; a run can recover from less, so it continues with a warning
UNSTABLE_FACTOR, RECOVERY_FACTOR = 1.2, 0.95  # times the loss of a constant prediction
MAX_TRAINING_SECONDS = 0.025  # in each frame, which bounds the latency of the controls

# XLA keeps about 7 MB for each program until the process exits. Above this count, new programs run without XLA.
MAX_XLA_PROGRAMS = 60
_xla_program_keys: set[tuple[str, tuple[int, int, int], int]] = set()


class CurvePoint(NamedTuple):
    step: int
    train_loss: float
    validation_loss: float
    gradient_norms: list[float]  # of each layer


class Snapshot(NamedTuple):
    """A run at one step, which can be pinned or exported."""

    dataset: Dataset
    settings: Settings
    step: int
    model: Model
    curve: list[CurvePoint]
    score: str
    is_stopped: bool


class LiveRun:
    model: Model

    def __init__(self, dataset: Dataset, settings: Settings, previous_run: LiveRun | None = None) -> None:
        """Every run has seed 0. The encoded data of `previous_run` is reused if its preprocessing is the same."""
        self.dataset, self.settings = dataset, settings
        recipe = dataset.build_recipe(settings, step_count=1)
        if previous_run and previous_run._has_same_encoding(dataset, recipe.encoding_key):
            self.data: EncodedSplit = previous_run.data
        else:
            self.data = encode_split(recipe, dataset.split)
        self.evaluation_sets = {name: rows.sample_rows(MAX_EVALUATION_ROWS) for name, rows in self.data.sets.items()}

        program_key = (recipe.program_key, self.data.sizes, settings.batch)
        if len(_xla_program_keys) < MAX_XLA_PROGRAMS:
            _xla_program_keys.add(program_key)
        self.trainer = Trainer(recipe, self.data, seeds=[0], use_xla=program_key in _xla_program_keys)
        self.step, self.curve = 0, list[CurvePoint]()
        self.divergence: CurvePoint | None = None  # where the loss was highest, until the run has recovered
        self._seconds_per_step, self._curve_interval = 0.01, 1
        self.train_steps(0)

    @property
    def rate(self) -> float:
        """The learning rate of the next step."""
        return self.settings.get_rate(self.step)

    @property
    def is_stopped(self) -> bool:
        """Whether the loss has diverged too far to continue."""
        return has_diverged(self.latest.train_loss, self.initial.train_loss, STOPPING_FACTOR)

    @property
    def max_steps_per_frame(self) -> int:
        """After the learning rate is set, the frames start at one step and double, so that a divergence is seen."""
        starts = [start for start, _ in self.settings.schedule]
        elapsed = self.step - max((start for start in starts if start <= self.step), default=0)
        remaining = (start - self.step for start in starts if start > self.step)
        return max(min(int(MAX_TRAINING_SECONDS / self._seconds_per_step), elapsed, *remaining), 1)

    @property
    def score(self) -> str:
        metric = get_metric(f"validation_{self.model.task.headline_metric}")
        value = metric.format_value(self.metrics["validation"][self.model.task.headline_metric])
        return "diverged" if self.is_stopped else f"{metric.name} {value}".replace(" %", "\N{NO-BREAK SPACE}%")

    @cached_property
    def constant_loss(self) -> float:
        """The training loss of a constant prediction."""
        recipe, y_true = self.model.recipe, self.evaluation_sets["train"].y_true
        return compute_loss(recipe, predict_constant(self.data.target, recipe.output, len(y_true)), y_true)

    @cached_property
    def max_abs_feature(self) -> float:
        return float(np.abs(self.evaluation_sets["train"].inputs).max())

    def take_snapshot(self) -> Snapshot:
        settings = self.settings.truncate_schedule(self.step)
        return Snapshot(self.dataset, settings, self.step, self.model, list(self.curve), self.score, self.is_stopped)

    def train_steps(self, step_count: int) -> None:
        """Train for at most `max_steps_per_frame` steps, then evaluate the network and extend the curve."""
        previous_seconds, self.trainer.learning_rate = self.trainer.seconds, self.rate
        self.step += step_count
        self.trainer.train_to_step(self.step)
        if step_count:
            self._seconds_per_step = (self.trainer.seconds - previous_seconds) / step_count
        self._evaluate_network()
        if not self.curve:
            self.initial = self.latest
        is_point_due = not self.curve or self.step >= self.curve[-1].step + self._curve_interval
        if is_point_due and math.isfinite(self.latest.train_loss):
            self.curve.append(self.latest)
        if len(self.curve) > MAX_CURVE_POINTS:
            self.curve, self._curve_interval = self.curve[::2], 2 * self.step // MAX_CURVE_POINTS
        self._track_divergence()

    def compute_activations(self, inputs: np.ndarray) -> list[np.ndarray]:
        """Return the activations of each hidden layer, followed by the logits."""
        with np.errstate(all="ignore"):  # a diverged run is drawn too
            return compute_layer_outputs(self.model.networks[0], self.settings.activation, inputs)

    @np.errstate(all="ignore")
    def _evaluate_network(self) -> None:
        """Make one forward pass over each set, from which the metrics, the charts and the diagnosis are computed."""
        model = self.model = self.trainer.model
        self.activations = {name: self.compute_activations(rows.inputs) for name, rows in self.evaluation_sets.items()}
        self.metrics: dict[str, dict[str, float]] = {}
        for name, rows in self.evaluation_sets.items():
            row_scores = compute_row_scores(model.recipe, model.convert_to_raw(self.activations[name][-1]), rows.y_true)
            self.metrics[name] = average_row_scores(model.task, row_scores)
        train, outputs, is_relu = (
            self.evaluation_sets["train"],
            self.activations["train"],
            model.recipe.activation == "relu",
        )
        self.dead_masks = [~each.any(axis=0) if is_relu else np.zeros(each.shape[1], bool) for each in outputs[:-1]]
        sample = slice(None, None, math.ceil(len(train) / MAX_GRADIENT_ROWS))
        norms = compute_gradient_norms(
            model, train.inputs[sample], [each[sample] for each in outputs], train.y_true[sample]
        )
        train_loss, validation_loss = (self.metrics[name][model.task.loss_metric] for name in ("train", "validation"))
        self.latest = CurvePoint(self.step, train_loss, validation_loss, norms)

    def _track_divergence(self) -> None:
        """After a spike the loss often falls again, but stays above that of a constant. That is no recovery."""
        loss, initial_loss = self.latest.train_loss, self.initial.train_loss
        smoothed_loss = statistics.median(point.train_loss for point in self.curve[-SMOOTHING_WINDOW:] or [self.latest])
        max_stable_loss = UNSTABLE_FACTOR * max(initial_loss, self.constant_loss)
        is_unstable = len(self.curve) > 2 * SMOOTHING_WINDOW and min(loss, smoothed_loss) > max_stable_loss
        if has_diverged(loss, initial_loss) or is_unstable:
            if not (self.divergence and loss <= self.divergence.train_loss):
                self.divergence = self.latest
        elif self.divergence and sum(point.step > self.divergence.step for point in self.curve) >= SMOOTHING_WINDOW:
            self.divergence = None if smoothed_loss < RECOVERY_FACTOR * self.constant_loss else self.divergence

    def _has_same_encoding(self, dataset: Dataset, encoding_key: str) -> bool:
        return self.dataset is dataset and self.model.recipe.encoding_key == encoding_key
