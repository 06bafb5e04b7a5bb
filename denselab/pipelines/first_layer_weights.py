"""The weights of the first layer, plotted as images at several checkpoints."""

import numpy as np

from denselab.evaluation.claims import evaluate_claim
from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.pipelines.digit_figures import DIGITS, get_weight_images
from denselab.report.charts import Figure, ImageGrids
from denselab.report.results import Table

MAX_PLOTTED_UNITS, ENLARGED_UNIT_COUNT = 100, 9


def run_pipeline(context: PipelineContext) -> PipelineOutput:
    network, linear = context.train_recipe("mnist_dnn"), context.train_recipe("mnist_linear")
    median_run = network.runs[network.median_seed]
    steps = sorted({*median_run.checkpoints, max(median_run.best_steps)})
    correlations, grids = {}, {}
    for step in steps:
        models = [run.checkpoints.get(step, run.model) for run in network.runs.values()]
        correlations[step] = np.array(
            [compute_neighbour_correlation(get_weight_images(model)) if model else np.nan for model in models]
        )
        images = get_weight_images(median_run.checkpoints.get(step, network.model))
        grids[f"After {step:,} steps"] = images[:MAX_PLOTTED_UNITS]
    return PipelineOutput(
        title="First-layer weights",
        question="Each unit of the first layer has one weight for each pixel, so its weights form an image. "
        "How do those images change during training?",
        experiments=[network],
        controls=[linear],
        claims=[
            evaluate_claim(
                "notebooks",
                "Training turns the weights from random noise into spatial patterns.",
                f"from step {steps[0]} to the end, the increase in the correlation between adjacent pixels' weights",
                correlations[steps[-1]] - correlations[steps[0]],
                "",
                above=0,
                figure="first_layer_weights",
            ),
        ],
        tables=[
            Table(
                name="structure",
                title="Correlation between the weights of adjacent pixels",
                columns=["steps", "median over seeds"],
                rows=[[step, np.nanmedian(values)] for step, values in correlations.items()],
            )
        ],
        figures=[
            Figure(
                name="first_layer_weights",
                title="The network's first-layer weights, one image for each unit",
                caption="Stroke detectors emerge from the random initial weights. The border pixels are almost always "
                "zero, so their weights receive no gradient and stay random.",
                chart=ImageGrids(grids=grids, column_count=10, signed=True),
            ),
            Figure(
                name="first_units",
                title="The weights of the first units, enlarged",
                caption="Each image is one unit. Follow one position from each panel to the next.",
                is_main=True,
                chart=ImageGrids(
                    grids={title: images[:ENLARGED_UNIT_COUNT] for title, images in grids.items()},
                    column_count=3,
                    signed=True,
                ),
            ),
            Figure(
                name="linear_templates",
                title="The linear classifier's weights for each digit",
                caption="A stroke on a red pixel raises that digit's logit, and a stroke on a blue pixel lowers it.",
                chart=ImageGrids(
                    grids={"": get_weight_images(linear.model)}, labels=DIGITS, column_count=5, signed=True
                ),
            ),
        ],
    )


def compute_neighbour_correlation(images: np.ndarray) -> float:
    """Return the lag-1 spatial autocorrelation of (count, height, width) images: 0 for noise, and near 1 if smooth."""
    images = images - images.mean(axis=(1, 2), keepdims=True)
    horizontal, vertical = np.mean(images[:, :, 1:] * images[:, :, :-1]), np.mean(images[:, 1:] * images[:, :-1])
    return float((horizontal + vertical) / 2 / np.mean(images**2))
