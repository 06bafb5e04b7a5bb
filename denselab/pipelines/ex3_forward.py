"""Forward propagation through ex3's 400-25-10 network, whose weights are read from a MATLAB file."""

import hashlib
import tempfile
from pathlib import Path

import numpy as np

from denselab.datasets import ex3
from denselab.evaluation.claims import compare_scores, evaluate_claim
from denselab.evaluation.experiment import Experiment
from denselab.model.forward import Layer
from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.pipelines.digit_figures import DIGITS, get_weight_images
from denselab.recipes.recipe import load_recipe
from denselab.report.charts import Figure, ImageGrids, StripPlot
from denselab.report.diagnostics import build_class_report, build_class_report_figure
from denselab.report.results import Published
from denselab.training.data import score_sets
from denselab.training.ensemble import TrainingResult
from denselab.utils.errors import InputError

NAME, BASELINE = "ex3_forward", "ex3_one_vs_all_converged"
WEIGHTS_FILE = "ex3weights.mat"
COURSE_WEIGHTS_SHA256 = "7eb93f42e50219a15de2378c7f8e4ecdd71005fc19e0e519cd52d5ce4d74e1f5"
PUBLISHED_METRICS = {"train_accuracy": 0.9752, "test_accuracy": None, "cost": 0.287629, "regularised_cost": 0.383770}


def run_pipeline(context: PipelineContext) -> PipelineOutput:
    files, published = {}, dict.fromkeys(["train_accuracy", "test_accuracy"])
    if path := context.data_directory.find_file(WEIGHTS_FILE):
        experiment = _load_experiment(path, context)
        model, origin, hint = experiment.model, f"the weights in your {WEIGHTS_FILE}", ""
        (test_accuracy,) = experiment.get_values("test_accuracy")  # a scalar, since it depends on no seed
        if hashlib.sha256(path.read_bytes()).hexdigest() == COURSE_WEIGHTS_SHA256:
            origin, published = "Andrew Ng's weights", PUBLISHED_METRICS
    else:
        recipe = context.get_recipe(NAME)
        if len(recipe.hidden) != 1 or recipe.ensemble != 1:
            raise InputError(
                f"hidden={recipe.hidden} with ensemble={recipe.ensemble} does not fit {WEIGHTS_FILE}, which holds one "
                "network with one hidden layer; set hidden to one number and ensemble to 1"
            )
        experiment = context.train_recipe(NAME)
        files[WEIGHTS_FILE] = ex3.build_weights_file(experiment.model.networks[0])
        with tempfile.TemporaryDirectory() as directory:
            (path := Path(directory, WEIGHTS_FILE)).write_bytes(files[WEIGHTS_FILE])
            model = _load_experiment(path, context).model
        origin, test_accuracy = "weights that denselab trained", experiment.get_values("test_accuracy")
        hint = f" The blog post's 97.52 % is for Ng's own weights; to use them, put his {WEIGHTS_FILE} in --data-dir."

    # The bundled recipe starts from zero and uses all rows in each step, so every seed would give the same model.
    settings = load_recipe(BASELINE).model_dump() | {"dataset": "ex3_whole"}
    one_vs_all = context.train_recipe(BASELINE, "one_vs_all_on_all_5000", context.seeds[:1], **settings)
    train = context.get_split(experiment.recipe).sets["train"]
    for run in experiment.runs.values():
        _add_cost_metrics(run, len(train))
    y_true, y_pred = train[ex3.TARGET].to_numpy(), model.predict(train)
    report = build_class_report(y_true, y_pred, DIGITS, "training set")
    weight_images = get_weight_images(model, ex3.SIDE, column_major=True)
    report_figure = build_class_report_figure(report)
    blog_claim = evaluate_claim(
        "blog",
        "Ng's weights classify 97.52 % of the training set correctly.",
        "training accuracy",
        100 * np.mean(y_true == y_pred),
        "%",
        above=97.52,
        printed_precision=0.01,
        figure=report_figure.name,
    )
    return PipelineOutput(
        title="ex3: forward propagation",
        question="The course supplies a trained network as two weight matrices, Theta1 and Theta2. "
        "What accuracy does forward propagation through them give, on the training set and on a test set?",
        experiments=[experiment],
        controls=[one_vs_all],
        claims=[
            *[blog_claim] * (published is PUBLISHED_METRICS),
            compare_scores(
                "denselab",
                "On the test set, ex3's network is more accurate than one-vs-all logistic regression.",
                {"the network": test_accuracy, "one-vs-all": one_vs_all.get_values("test_accuracy")[0]},
                "test_accuracy",
                figure="test_accuracy",
            ),
        ],
        notes=[
            f"With {origin}, {(y_true == y_pred).sum():,} of {len(y_true):,} training images are classified "
            f"correctly.{hint}"
        ],
        published=[Published(run=NAME, metric=metric, value=value) for metric, value in published.items()],
        tables=[report],
        files=files,
        figures=[
            report_figure,
            Figure(
                name="hidden_units",
                title=f"The hidden units, with {origin}",
                caption="Each image is one row of Theta1. Many units detect a stroke at a particular angle.",
                chart=ImageGrids(grids={"": weight_images}, column_count=5, signed=True),
            ),
            Figure(
                name="test_accuracy",
                title="Test accuracy with and without a hidden layer",
                caption="Both models are trained on ex3's images, and evaluated on MNIST's resized test set.",
                is_main=True,
                chart=StripPlot(runs=[one_vs_all.name, NAME], metric="test_accuracy"),
            ),
        ],
    )


def _load_experiment(path: Path, context: PipelineContext) -> Experiment:
    """Evaluate the weights file `path`, as an experiment with one seed."""
    network = [Layer(kernel.astype(np.float32), bias.astype(np.float32)) for kernel, bias in ex3.load_weights(path)]
    recipe = context.get_recipe(NAME).with_settings({"hidden": [len(network[0].bias)], "ensemble": 1})
    data = context.get_encoded_split(recipe)
    model = data.create_model(recipe, [network])
    return Experiment(NAME, recipe, {0: TrainingResult(recipe, data.sizes, model, score_sets(model, data.sets))})


def _add_cost_metrics(run: TrainingResult, row_count: int) -> None:
    """Ng's cost is log loss summed over classes. The L2 penalty is lambda / 2m times the sum of squared weights."""
    if run.model:
        squared_norm = sum(np.square(layer.kernel, dtype=float).sum() for layer in run.model.networks[0])
        run.metrics["cost"] = run.metrics["train_log_loss"]
        run.metrics["regularised_cost"] = run.metrics["cost"] + run.recipe.l2 / (2 * row_count) * squared_norm
