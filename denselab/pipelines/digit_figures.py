"""Figures that several digit pipelines share."""

import numpy as np
import pandas as pd

from denselab.datasets import mnist
from denselab.evaluation.experiment import Experiment
from denselab.images.layout import rows_to_images
from denselab.model.model import Model
from denselab.pipelines.context import PipelineContext
from denselab.report.charts import Figure, ImageGrids, LossCurves
from denselab.report.diagnostics import build_confusion_figure
from denselab.utils.errors import InputError

DIGITS = [str(digit) for digit in range(10)]


def get_images(digits: pd.DataFrame, height: int = mnist.SIDE) -> np.ndarray:
    """Return the images of a table in MNIST's layout, as (rows, height, width)."""
    return rows_to_images(digits.drop(columns=mnist.TARGET).to_numpy(), height)


def get_weight_images(model: Model, side: int = mnist.SIDE, column_major: bool = False) -> np.ndarray:
    """Return the weights of each first-layer unit, as (units, side, side)."""
    kernel = model.networks[0][0].kernel
    if len(kernel) != side * side:
        raise InputError(
            f"plotting the weights needs one feature for each of the {side * side} pixels, and the model has "
            f"{len(kernel):,}; do not add or remove features with --set"
        )
    return rows_to_images(kernel.T.astype(float).round(3), side, column_major)


def build_sample_figure(images: np.ndarray, labels: pd.Series) -> Figure:
    grids = {"": images[:25].astype(float).round(2)}
    return Figure(
        name="sample_digits",
        title="Sample digits",
        caption="Each image has its label above it. The network's input is the image flattened to a vector of pixels.",
        chart=ImageGrids(grids=grids, labels=list(map(str, labels[:25])), column_count=5),
    )


def build_mnist_figures(context: PipelineContext, experiment: Experiment) -> list[Figure]:
    sets = context.get_split(experiment.recipe).sets
    train, validation = sets["train"], sets["validation"]
    y_true, y_pred = validation[mnist.TARGET].to_numpy(), experiment.model.predict(validation)
    return [
        build_sample_figure(get_images(train), train[mnist.TARGET]),
        Figure(
            name="log_loss_curves",
            title="Log loss during training",
            caption="A growing difference between the training and validation losses indicates overfitting.",
            chart=LossCurves(runs=[experiment.name], metric="log_loss"),
        ),
        build_confusion_figure(y_true, y_pred, DIGITS, "validation set"),
        build_misclassification_figure(experiment.model, sets["test"]),
    ]


def build_misclassification_figure(model: Model, test: pd.DataFrame) -> Figure:
    logits = model.predict_logits(test)
    y_true, y_pred = test[mnist.TARGET].to_numpy(), model.decode_logits(logits)
    confidences = model.compute_probabilities(logits).max(axis=1)
    indices = np.argsort(-confidences * (y_pred != y_true), kind="stable")[:15]
    return Figure(
        name="confident_mistakes",
        title="The most confident errors on the test set",
        caption="Each label gives the true digit, the predicted digit and its probability. Some images are ambiguous; "
        "the others show what the model has not learned.",
        chart=ImageGrids(
            grids={"": get_images(test)[indices]},
            labels=[f"{y_true[index]} → {y_pred[index]}\n{confidences[index]:.2%}" for index in indices],
            column_count=5,
        ),
    )
