"""Multilabel classification of images with up to three digits: independent sigmoids and a softmax."""

import numpy as np

from denselab.datasets import mnist, multi_digit
from denselab.evaluation.claims import evaluate_claim
from denselab.model.model import Model
from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.pipelines.digit_figures import get_images
from denselab.report.charts import Figure, ImageGrids, Ranking
from denselab.training.data import EncodedSet, EncodedSplit

THRESHOLDS = np.arange(0.02, 0.9, 0.02)


def add_experiments(output: PipelineOutput, context: PipelineContext) -> None:
    sigmoids = context.train_recipe("sets_sigmoids")
    softmax = context.train_recipe(sigmoids.name, "sets_softmax", output="softmax")
    data = context.get_encoded_split(sigmoids.recipe)
    # At most one softmax output can exceed 0.5, so that fixed threshold would support the claim by construction.
    sigmoid_accuracies, softmax_accuracies = (
        np.array([_compute_tuned_accuracy(run.model, data) if run.model else 0.0 for run in experiment.runs.values()])
        for experiment in (sigmoids, softmax)
    )
    output.experiments.append(sigmoids)
    output.controls.append(softmax)
    output.claims.append(
        evaluate_claim(
            "book",
            "Multilabel classification needs sigmoids, not a softmax.",
            "paired by seed and with tuned decision thresholds, the increase in test subset accuracy (all labels "
            "correct) from the softmax to the sigmoids",
            100 * (sigmoid_accuracies - softmax_accuracies),
            "percentage points",
            above=0,
            figure="subset_accuracy",
        )
    )
    examples = context.get_split(sigmoids.recipe).sets["test"].head(12)
    labels = [
        f"True: {true_labels}\nSigmoids: {sigmoid_labels or 'none'}\nSoftmax: {softmax_labels or 'none'}"
        for true_labels, sigmoid_labels, softmax_labels in zip(
            examples[mnist.TARGET], sigmoids.model.predict(examples), softmax.model.predict(examples), strict=True
        )
    ]
    output.figures += [
        Figure(
            name="subset_accuracy",
            title="Multilabel accuracy of sigmoids and of a softmax",
            caption="Each model has the decision threshold that is best on the validation set.",
            chart=Ranking(
                names=["Sigmoids", "Softmax"],
                values=100 * np.median([sigmoid_accuracies, softmax_accuracies], axis=1),
                x_label="Median test subset accuracy (%)",
            ),
        ),
        Figure(
            name="several_digits",
            title="Labels predicted with a probability above 0.5",
            caption="Softmax outputs sum to 1, so at most one can exceed 0.5. Sigmoid outputs are independent.",
            chart=ImageGrids(grids={"": get_images(examples, multi_digit.SIDE)}, labels=labels, column_count=3),
        ),
    ]


def _compute_tuned_accuracy(model: Model, data: EncodedSplit) -> float:
    """Return the test subset accuracy at the decision threshold that maximises it on the validation set."""

    def compute_accuracies(examples: EncodedSet) -> np.ndarray:
        probabilities = model.compute_probabilities(model.compute_logits(examples.inputs))
        return ((probabilities > THRESHOLDS[:, None, None]) == examples.y_true).all(axis=2).mean(axis=1)

    return compute_accuracies(data.sets["test"])[compute_accuracies(data.sets["validation"]).argmax()]
