"""The best dense networks for the book's data sets, with a cumulative ablation of their components."""

from itertools import accumulate

import numpy as np

from denselab.datasets import housing
from denselab.datasets.housing_splits import REGION_DEGREES
from denselab.evaluation.claims import Claim, evaluate_claim
from denselab.evaluation.experiment import Experiment
from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.pipelines.digit_figures import build_misclassification_figure
from denselab.pipelines.housing_baseline import LinearBaseline
from denselab.recipes.task import Task
from denselab.report.charts import Ablation, Figure
from denselab.report.results import Published, Table

ABLATION_SEED_COUNT = 5
TEST_FOLD_COUNT = 10

# Each ablation step copies more settings from the best recipe. The last step is the best recipe itself.
_OPTIMISATION = ("optimiser", "learning_rate", "schedule", "weight_decay", "clip_norm", "reduction", "batch_size")
_DURATION = ("steps", "epochs", "periods")
HOUSING_STEPS = {
    "AdamW, one-cycle schedule, standardised target": (*_OPTIMISATION, *_DURATION, "target"),
    "Wider SiLU layers": ("hidden", "activation"),
    "Ratio features, logs and z-scores": ("ratios", "inputs"),
    "Huber loss, clipped predictions": ("loss", "bounded"),
    "Fourier features of the coordinates": ("fourier",),
    "Piecewise-linear encoding": ("bins", "tree_bins"),
    "Ensemble": (),
}
MNIST_STEPS = {
    "All 10,000 images": ("dataset",),
    "Muon, one-cycle schedule, more epochs": (*_OPTIMISATION, *_DURATION),
    "Wider layers": ("hidden", "activation"),
    "Label smoothing": ("label_smoothing",),
    "Data augmentation": ("distortion", "copies"),
    "Deslanting": ("deslant",),
    "Gradient-direction features": ("directions",),
    "Ensemble": (),
}


def run_pipeline(context: PipelineContext) -> PipelineOutput:
    seeds = context.seeds[: ABLATION_SEED_COUNT if context.ablation else 1]
    mnist_runs = _run_ablation(context, "mnist_dnn", "mnist_best", MNIST_STEPS, seeds)
    *mnist_controls, mnist_best = mnist_runs.values()
    housing_runs = _run_ablation(context, "housing_mixed", "housing_best", HOUSING_STEPS, seeds)
    *housing_controls, housing_best = housing_runs.values()
    random_split_runs = [housing_controls[0], housing_best]
    region_split_runs = [
        context.train_recipe(each.name, f"{each.name}_by_region", seeds=list(each.runs), dataset="housing_regions")
        for each in random_split_runs
    ]
    baseline = LinearBaseline(context, housing_controls[0], "test")
    return PipelineOutput(
        title="Beating the book",
        question="The book reaches an RMSE of about 68 and an accuracy of about 95 %, and invites readers to improve "
        "on them. How much better can a network of dense layers be on the same data sets?",
        experiments=[housing_best, mnist_best],
        controls=[*housing_controls, *region_split_runs, *mnist_controls],
        claims=[
            _evaluate_error_reduction(
                context,
                "With the same training set, dense layers can reach a lower error than the book's housing recipe.",
                housing_best,
                housing_controls[0],
                "housing_ladder",
            ),
            _evaluate_error_reduction(
                context,
                "With all 10,000 images, where the book trains on 7,500, they misclassify fewer digits.",
                mnist_best,
                mnist_controls[0],
                "mnist_ladder",
            ),
        ],
        notes=[
            baseline.describe_differences(*random_split_runs),
            "In a random split, most test districts are adjacent to training districts. Holding out whole regions "
            "measures how well a model generalises to new locations. The error varies widely between regions, so "
            "compare the two splits by their relative reductions in RMSE, and not by the RMSE itself.",
            *["Add --ladder to train every step of the ablation, with five seeds."] * (not context.ablation),
        ],
        published=[
            Published(run=housing_best.name, metric="validation_rmse", value=68.5),
            Published(run=housing_best.name, metric="test_rmse"),
            Published(run=mnist_best.name, metric="test_accuracy"),
        ],
        tables=[_build_region_table(random_split_runs, region_split_runs)],
        figures=[
            _build_ablation_figure("housing_ladder", "housing", housing_runs, "test_rmse", baseline),
            _build_ablation_figure("mnist_ladder", "digit", mnist_runs, "test_accuracy"),
            build_misclassification_figure(mnist_best.model, context.get_split(mnist_best.recipe).sets["test"]),
        ],
    )


def _run_ablation(
    context: PipelineContext, book_name: str, best_name: str, steps: dict[str, tuple[str, ...]], seeds: list[int]
) -> dict[str, Experiment]:
    """Return the experiments by label: every step with --ladder, and otherwise only the first and the last."""
    experiments = {"The book's recipe": context.train_recipe(book_name)}
    if not context.ablation:
        return experiments | {"Our best recipe": context.train_recipe(best_name, seeds=seeds)}
    *labels, last_label = steps
    best_settings = context.get_recipe(best_name).model_dump()
    for number, (label, keys) in enumerate(zip(labels, accumulate(steps.values()), strict=False), start=1):
        settings = {key: best_settings[key] for key in keys}
        # The run's name is a key of results.json, so it keeps the word "rung".
        experiments[label] = context.train_recipe(book_name, f"{best_name}_rung_{number}", seeds=seeds, **settings)
    return experiments | {f"{last_label}: our best recipe": context.train_recipe(best_name, seeds=seeds)}


def _build_ablation_figure(
    name: str, subject: str, experiments: dict[str, Experiment], metric: str, baseline: LinearBaseline | None = None
) -> Figure:
    return Figure(
        name=name,
        title=f"Ablation: from the book's {subject} recipe to our best",
        caption="Each row includes all the changes above it, so the effect of a change depends on the order.",
        chart=Ablation(
            runs=[each.name for each in experiments.values()],
            step_labels=list(experiments),
            metric=metric,
            references=baseline.references if baseline else {},
        ),
        is_main=baseline is not None,
    )


def _evaluate_error_reduction(
    context: PipelineContext, text: str, best: Experiment, book: Experiment, figure: str
) -> Claim:
    """Compare two models on disjoint folds of the test set, because one seed gives no confidence interval."""
    split = context.get_split(best.recipe)
    test = split.sets["test"]
    y_true, is_regression = test[split.target].to_numpy(), best.recipe.task is Task.REGRESSION

    def compute_fold_errors(experiment: Experiment) -> np.ndarray:
        y_pred = experiment.model.predict(test)
        errors = np.square(y_pred - y_true) if is_regression else y_pred != y_true
        means = np.array([errors[fold::TEST_FOLD_COUNT].mean() for fold in range(TEST_FOLD_COUNT)])
        return np.sqrt(means) if is_regression else means

    return evaluate_claim(
        "denselab",
        text,
        f"the relative reduction in {'test RMSE' if is_regression else 'test error rate'}",
        100 * (1 - compute_fold_errors(best) / compute_fold_errors(book)),
        "%",
        above=0,
        figure=figure,
        covers=f"the sampling of the test set ({TEST_FOLD_COUNT} disjoint folds), for one model of each recipe",
    )


def _build_region_table(random_split_runs: list[Experiment], region_split_runs: list[Experiment]) -> Table:
    """Each argument is the book's experiment, then the best one."""
    book, best = (
        np.array([np.median(experiment.get_scores("test_rmse")) for experiment in pair])
        for pair in zip(random_split_runs, region_split_runs, strict=True)
    )
    book_name, best_name = (experiment.name for experiment in random_split_runs)
    return Table(
        name="held_out_regions",
        title=f"Median test RMSE ({housing.UNIT})",
        columns=["recipe", "random split", f"split by grid cells of {REGION_DEGREES} degrees"],
        rows=[[book_name, *book], [best_name, *best], ["relative reduction (%)", *100 * (1 - best / book)]],
    )
