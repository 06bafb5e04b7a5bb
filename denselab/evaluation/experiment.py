"""A recipe trained over several seeds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from denselab.model.metrics import get_metric
from denselab.model.model import Model
from denselab.recipes.recipe import Recipe
from denselab.training.data import EncodedSplit
from denselab.training.ensemble import TrainingResult, train_models
from denselab.training.trainer import Progress, divide_into_stacks, ignore_progress
from denselab.utils.threads import parallel_map


@dataclass
class Experiment:
    name: str
    recipe: Recipe
    runs: dict[int, TrainingResult]  # by seed

    @cached_property
    def median_seed(self) -> int:
        """The seed of median validation loss, among those that did not diverge. The test set plays no part."""
        loss = self.recipe.task.loss_metric
        losses = {
            seed: run.metrics.get(f"validation_{loss}", run.metrics[f"train_{loss}"])
            for seed, run in self.runs.items()
            if run.model
        }
        return sorted(losses, key=losses.__getitem__)[(len(losses) - 1) // 2]

    @property
    def model(self) -> Model:
        """The model of the median seed."""
        return self.runs[self.median_seed].require_model(self.name)

    def get_values(self, metric: str) -> np.ndarray:
        """Return the metric of each seed, with NaN where it diverged."""
        return np.array([run.metrics.get(metric, np.nan) for run in self.runs.values()])

    def get_scores(self, metric: str) -> np.ndarray:
        """Like `get_values`, but a diverged run has the worst possible value, so that it cannot support a claim."""
        return np.nan_to_num(self.get_values(metric), nan=get_metric(metric).worst_value)


def run_experiment(
    name: str,
    recipe: Recipe,
    data: EncodedSplit | Callable[[int], EncodedSplit],
    seeds: Sequence[int],
    progress: Progress = ignore_progress,
    checkpoint_steps: Sequence[int] = (),
) -> Experiment:
    """Train each seed on `data`, or on what it returns for that seed. Raise if every seed diverges."""

    def train_stack(stack: Sequence[int]) -> list[TrainingResult]:
        return train_models(recipe, data(stack[0]) if callable(data) else data, stack, progress, checkpoint_steps)

    stacks = [(seed,) for seed in seeds] if callable(data) else divide_into_stacks(recipe, data, seeds)
    runs = [run for results in parallel_map(train_stack, stacks) for run in results]
    if not any(run.model for run in runs):
        runs[0].require_model(name)
    return Experiment(name, recipe, dict(zip(seeds, runs, strict=True)))
