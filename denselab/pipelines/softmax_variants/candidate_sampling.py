"""The full softmax and the sampled softmax, on images of numbers with up to five digits."""

import numpy as np

from denselab.datasets import mnist
from denselab.datasets.multi_digit import build_digit_strings
from denselab.datasets.split import Split
from denselab.evaluation.claims import TIMING_VARIATION, evaluate_claim
from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.recipes.recipe import Recipe
from denselab.report.charts import Figure, Lines, LossCurves
from denselab.training.data import encode_split
from denselab.training.trainer import Trainer
from denselab.utils.terminal import show_progress
from denselab.utils.threads import parallel_map

DIGIT_COUNTS = (1, 3, 5)
TIMING_ROW_COUNT = 1000
STEPS_PER_TIMING = 4  # few enough to be one compiled call, for both kinds of softmax


def add_experiments(output: PipelineOutput, context: PipelineContext) -> None:
    sampled = context.train_recipe("pairs_sampled_softmax")
    full = context.train_recipe(sampled.name, "pairs_full_softmax", candidates=0)
    full_times, sampled_times = _measure_step_times(context, [full.recipe, sampled.recipe])
    output.experiments.append(sampled)
    output.controls.append(full)
    output.claims.append(
        evaluate_claim(
            "book",
            "With many classes, candidate sampling is more efficient than the full softmax.",
            f"with {10 ** DIGIT_COUNTS[-1]:,} classes, the full softmax's time per step",
            full_times[:, -1] / sampled_times[:, -1],
            "times the sampled softmax's",
            above=1,
            covers=TIMING_VARIATION,
            figure="step_cost",
        )
    )
    output.figures += [
        Figure(
            name="step_cost",
            title="Time per training step",
            caption="Both axes are logarithmic. A full softmax computes a logit for every class; a sampled softmax "
            f"computes one only for the true class and {sampled.recipe.candidates} candidates.",
            chart=Lines(
                x=[10**digit_count for digit_count in DIGIT_COUNTS],
                series={"Full softmax": full_times, "Sampled softmax": sampled_times},
                x_label="Classes",
                y_label="Time per step (microseconds)",
                log_x=True,
                log_y=True,
                spread_over="timings",
            ),
        ),
        Figure(
            name="sampled_accuracy",
            title="Accuracy on two-digit numbers",
            caption="Both models are evaluated with the full softmax. They differ only in how they were trained.",
            chart=LossCurves(runs=[full.name, sampled.name], metric="accuracy", together=True),
        ),
    ]


def _measure_step_times(context: PipelineContext, recipes: list[Recipe]) -> np.ndarray:
    """Return microseconds per step, as (recipes, timings, digit counts)."""
    digits = context.datasets.get_split("mnist").sets["train"].head(TIMING_ROW_COUNT)
    recipes = [recipe.with_settings({"schedule": "constant"}) for recipe in recipes]

    def create_trainers(digit_count: int) -> list[Trainer]:
        train = build_digit_strings(digits, digit_count, TIMING_ROW_COUNT, np.random.default_rng(0))
        data = encode_split(recipes[0], Split(mnist.TARGET, {"train": train}))
        return [Trainer(recipe, data, seeds=[0]) for recipe in recipes]

    times = np.empty((len(recipes), len(context.seeds), len(DIGIT_COUNTS)))
    with show_progress("timing steps", total=len(DIGIT_COUNTS)) as progress:
        # Only the compilation is parallel, to avoid CPU contention during the timings.
        for column, trainers in enumerate(parallel_map(create_trainers, DIGIT_COUNTS)):
            times[..., column] = [_time_steps(trainer, len(context.seeds)) for trainer in trainers]
            progress(1)
    return times


def _time_steps(trainer: Trainer, timing_count: int) -> np.ndarray:
    cumulative_seconds = []
    for _ in range(1 + timing_count):  # the first call is a warm-up
        trainer.train_to_step(trainer.step + STEPS_PER_TIMING)
        cumulative_seconds.append(trainer.seconds)
    return 1e6 * np.diff(cumulative_seconds) / STEPS_PER_TIMING
