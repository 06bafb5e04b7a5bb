"""Ten binary networks, one network with ten sigmoid outputs, and one with a softmax."""

from dataclasses import replace
from functools import partial

import numpy as np

from denselab.datasets import mnist
from denselab.evaluation.claims import TIMING_VARIATION, evaluate_claim
from denselab.evaluation.experiment import Experiment
from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.pipelines.digit_figures import DIGITS
from denselab.preprocessing.targets import MulticlassTarget
from denselab.recipes.recipe import Recipe
from denselab.report.charts import Figure, LossCurves, Ranking
from denselab.report.results import Table
from denselab.training.data import EncodedSplit
from denselab.training.trainer import Trainer
from denselab.utils.terminal import show_progress
from denselab.utils.threads import parallel_map


def add_experiments(output: PipelineOutput, context: PipelineContext) -> None:
    softmax, sigmoids = context.train_recipe("digits_softmax"), context.train_recipe("digits_sigmoids")
    binary_accuracies, binary_seconds = _train_binary_networks(context, sigmoids.recipe)
    single_seconds = np.array([run.seconds for run in sigmoids.runs.values()])
    output.experiments += [softmax, sigmoids]
    output.claims += [
        evaluate_claim(
            "book",
            "One network with an output for each class is markedly more efficient than ten binary networks.",
            "the training time of the ten binary networks",
            binary_seconds / single_seconds,
            "times the single network's",
            above=1,
            covers=TIMING_VARIATION,
            threshold_is_ours=True,
            figure="training_time",
        ),
        evaluate_claim(
            "book",
            "A softmax converges faster than one-vs-all sigmoids.",
            "paired by seed and averaged over the first half of training at equal learning rates, the increase in "
            "validation accuracy from the sigmoids to the softmax",
            100 * (_compute_early_accuracy(softmax) - _compute_early_accuracy(sigmoids)),
            "percentage points",
            above=0,
            figure="softmax_against_sigmoids",
        ),
    ]
    output.notes.append(
        f"The median validation accuracy is {100 * np.median(binary_accuracies):.1f} % for ten binary networks, and "
        f"{100 * np.median(sigmoids.get_scores('validation_accuracy')):.1f} % for one network with ten sigmoid outputs."
    )
    output.tables.append(_build_worked_example(context, softmax, sigmoids))
    output.figures += [
        Figure(
            name="softmax_against_sigmoids",
            title="Softmax and one-vs-all sigmoids",
            caption="Their loss functions are not comparable, so this plots accuracy. Compare the early steps.",
            book_figures="the networks of figures 10-37 and 10-38",
            chart=LossCurves(runs=[softmax.name, sigmoids.name], metric="accuracy", together=True, plain=True),
            is_main=True,
        ),
        Figure(
            name="training_time",
            title="Training time of ten binary networks and of one network",
            caption="Every network has the same hidden layers and the same step count.",
            chart=Ranking(
                names=["Ten binary networks", "One network with ten sigmoids"],
                values=np.median([binary_seconds, single_seconds], axis=1),
                x_label="Median training time (seconds)",
            ),
        ),
    ]


def _train_binary_networks(context: PipelineContext, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
    """Train one binary classifier for each digit. Return each seed's validation accuracy and total training time."""
    data = context.get_encoded_split(recipe)
    train, validation = data.sets["train"], data.sets["validation"]
    binary_target = MulticlassTarget(name="is_digit", classes=[False, True])
    log_odds = np.empty((len(context.seeds), len(validation), len(DIGITS)))
    seconds = np.zeros(len(context.seeds))

    def train_network(binary_data: EncodedSplit, digit: int, seed_index: int) -> None:
        trainer = Trainer(recipe, binary_data, [context.seeds[seed_index]], member_index=digit)
        trainer.train_to_step(trainer.step_count)
        negative, positive = trainer.model.compute_logits(validation.inputs).T
        log_odds[seed_index, :, digit] = positive - negative
        seconds[seed_index] += trainer.seconds

    with show_progress("ten binary networks", total=len(DIGITS)) as progress:
        for digit in range(len(DIGITS)):
            binary_train = replace(train, y_true=(train.y_true == digit).astype(np.int32))
            binary_data = replace(data, target=binary_target, sets={"train": binary_train})
            parallel_map(partial(train_network, binary_data, digit), range(len(context.seeds)))
            progress(1)
    return (log_odds.argmax(axis=2) == validation.y_true).mean(axis=1), seconds


def _compute_early_accuracy(experiment: Experiment) -> np.ndarray:
    """Return each seed's mean validation accuracy over the first half of the periods."""
    period_count = max(experiment.recipe.periods // 2, 1)
    return np.array([np.mean(run.curves["validation_accuracy"][:period_count]) for run in experiment.runs.values()])


def _build_worked_example(context: PipelineContext, softmax: Experiment, sigmoids: Experiment) -> Table:
    """Show the softmax of the first validation image with a confidence below 0.7, as in the book's table 10-1."""
    validation = context.get_split(softmax.recipe).sets["validation"]
    logits = softmax.model.predict_logits(validation)
    probabilities = softmax.model.compute_probabilities(logits)
    index = int(np.argmax(probabilities.max(axis=1) < 0.7))
    (sigmoid_outputs,) = sigmoids.model.compute_probabilities(sigmoids.model.predict_logits(validation.iloc[[index]]))
    columns = np.column_stack([np.exp(logits[index], dtype=float), probabilities[index], sigmoid_outputs])
    rows = [
        [digit, f"{logit:.2f}", *(f"{value:.3f}" for value in values)]
        for digit, logit, values in zip(DIGITS, logits[index], columns, strict=True)
    ]
    return Table(
        name="worked_example",
        title=f"Softmax for one image of a {validation[mnist.TARGET].iloc[index]}: each exp(z) divided by their sum",
        columns=["digit", "logit z", "exp(z)", "softmax", "output of the sigmoid network"],
        rows=[*rows, ["sum", "", *(f"{total:.3f}" for total in columns.sum(axis=0))]],
    )
