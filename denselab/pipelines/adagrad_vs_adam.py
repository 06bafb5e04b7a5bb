"""AdaGrad and Adam: two optimisers that adapt the learning rate of each weight."""

import numpy as np

from denselab.datasets import housing
from denselab.evaluation.claims import compare_experiments
from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.pipelines.housing_baseline import LinearBaseline
from denselab.report.charts import Figure, Lines, LossCurves
from denselab.report.results import Published, Table
from denselab.report.wording import OPTIMISER_NAMES

OPTIMISERS = {name: OPTIMISER_NAMES[name] for name in ("sgd", "adagrad", "adam")}
LEARNING_RATES = [0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0]


def run_pipeline(context: PipelineContext) -> PipelineOutput:
    adagrad, adam = context.train_recipe("housing_adagrad"), context.train_recipe("housing_adam")
    names = [adagrad.name, adam.name]
    sweep = context.sweep_recipe(adagrad.name, {"optimiser": list(OPTIMISERS), "learning_rate": LEARNING_RATES})
    best_rates = {each["optimiser"]: each["learning_rate"] for each, _, _ in reversed(sweep.rank_settings())}
    tuned = {
        name: context.train_recipe(adagrad.name, f"{name}_at_its_best_rate", optimiser=name, learning_rate=rate)
        for name, rate in best_rates.items()
    }
    baseline = LinearBaseline(context, adagrad)
    return PipelineOutput(
        title="AdaGrad and Adam",
        question="AdaGrad and Adam both adapt the learning rate of each weight. With the same network and the same "
        "batches, which reaches the lower validation error? The book trains with both, but does not rank them.",
        experiments=[adagrad, adam],
        controls=list(tuned.values()),
        claims=[
            compare_experiments(
                "denselab",
                "At the book's learning rates, AdaGrad reaches a lower error than Adam.",
                {"AdaGrad": adagrad, "Adam": adam},
                "validation_rmse",
                figure="comparison",
            ),
            # The learning rates were tuned on the validation set, so this claim needs the test set.
            compare_experiments(
                "denselab",
                "With both learning rates tuned, AdaGrad reaches a lower error than Adam.",
                {"AdaGrad": tuned["adagrad"], "Adam": tuned["adam"]},
                "test_rmse",
                figure="error_against_rate",
            ),
            baseline.evaluate_claim("The book's network with AdaGrad", adagrad, "comparison"),
        ],
        notes=[baseline.describe_differences(adagrad, adam)],
        tables=[
            Table(
                name="best_rates",
                title="Each optimiser with its learning rate tuned on the validation set",
                columns=["optimiser", "learning rate", "median validation RMSE", "median test RMSE"],
                rows=[
                    [
                        label,
                        f"{best_rates[name]:g}",
                        *(np.median(tuned[name].get_scores(key)) for key in ("validation_rmse", "test_rmse")),
                    ]
                    for name, label in OPTIMISERS.items()
                ],
            )
        ],
        published=[
            Published(run=adagrad.name, metric="validation_rmse", value=69.1, low=66.0, high=73.8),
            Published(run=adam.name, metric="validation_rmse", value=70.2, low=69.5, high=73.1),
        ],
        figures=[
            Figure(
                name="rmse_curves",
                title="Learning curves of each optimiser",
                caption="The training and validation errors stay close together when a network is not overfitting.",
                book_figures="figures 10-27 to 10-30",
                chart=LossCurves(runs=names, metric="rmse"),
            ),
            Figure(
                name="comparison",
                title="AdaGrad and Adam",
                caption=f"The learning rates are {adagrad.recipe.learning_rate:g} and {adam.recipe.learning_rate:g}. "
                "Compare which error falls faster, and whether the difference remains at the last step.",
                is_main=True,
                book_figures="figure 10-31",
                chart=LossCurves(runs=names, metric="rmse", together=True, plain=True, references=baseline.references),
            ),
            Figure(
                name="error_against_rate",
                title="Error against learning rate",
                caption="Compare each optimiser's minimum error, and the range of learning rates that approach it.",
                chart=Lines(
                    x=LEARNING_RATES,
                    series={label: scores.T for label, scores in zip(OPTIMISERS.values(), sweep.scores, strict=True)},
                    x_label="Learning rate",
                    y_label=f"Validation RMSE ({housing.UNIT})",
                    log_x=True,
                    y_limit=2 * np.nanmin(sweep.scores),
                ),
            ),
        ],
    )
