"""One-vs-all logistic regression on ex3's digits."""

import numpy as np

from denselab.datasets import ex3
from denselab.evaluation.claims import compare_experiments, evaluate_claim
from denselab.images.layout import rows_to_images
from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.pipelines.digit_figures import DIGITS, build_sample_figure
from denselab.report.charts import Bars, Figure, LossCurves, StripPlot
from denselab.report.diagnostics import build_class_report, build_class_report_figure
from denselab.report.results import Published
from denselab.report.wording import OPTIMISER_NAMES

DATA_FILE = "ex3data1.mat"
SPLIT_VARIATION = "the random split of the 5,000 images"


def run_pipeline(context: PipelineContext) -> PipelineOutput:
    blog, converged = context.train_recipe("ex3_one_vs_all"), context.train_recipe("ex3_one_vs_all_converged")
    sets = context.get_split(blog.recipe, blog.median_seed).sets
    train, validation = sets["train"], sets["validation"]
    y_true, y_pred = validation[ex3.TARGET].to_numpy(), blog.model.predict(validation)
    report = build_class_report(y_true, y_pred, DIGITS, "validation set")
    images = rows_to_images(train.drop(columns=ex3.TARGET).to_numpy(), ex3.SIDE, column_major=True)
    class_counts = {
        name: np.bincount(frame[ex3.TARGET], minlength=len(DIGITS))
        for name, frame in {"Training set": train, "Validation set": validation}.items()
    }
    blog_optimiser, converged_optimiser = (OPTIMISER_NAMES[each.recipe.optimiser] for each in (blog, converged))
    return PipelineOutput(
        title="ex3: one-vs-all logistic regression",
        question="Each of ten binary logistic classifiers detects one digit, and the most probable digit "
        "is predicted. How accurate is that after the blog post's 200 steps, and at the minimum of the loss function?",
        experiments=[blog, converged],
        claims=[
            evaluate_claim(
                "blog",
                "On a random split, one-vs-all reaches 86.9 % accuracy.",
                "validation accuracy",
                100 * blog.get_scores("validation_accuracy"),
                "%",
                above=86.9,
                printed_precision=0.1,
                covers=SPLIT_VARIATION,
                figure="validation_accuracy",
            ),
            compare_experiments(
                "denselab",
                "The blog post's 200 steps are too few: training the same model to convergence is more accurate.",
                {"the converged model": converged, "the blog post's model": blog},
                "validation_accuracy",
                covers=SPLIT_VARIATION,
                figure="validation_accuracy",
            ),
        ],
        published=[
            Published(run=blog.name, metric="validation_accuracy", value=0.869),
            Published(run=converged.name, metric="validation_accuracy"),
        ],
        tables=[report],
        files={} if context.data_directory.find_file(DATA_FILE) else {DATA_FILE: context.datasets.get_ex3_file()},
        figures=[
            build_sample_figure(images, train[ex3.TARGET]),
            Figure(
                name="class_counts",
                title="Class counts in one split",
                caption="The split is not stratified, so the class counts differ. Each seed has its own split.",
                chart=Bars(groups=DIGITS, series=class_counts, x_label="Digit", y_label="Images"),
            ),
            Figure(
                name="log_loss_curves",
                title="Log loss, summed over the ten classifiers",
                caption="If the training loss is still falling at the last step, training has not converged. "
                f"The optimisers are {blog_optimiser} and {converged_optimiser}.",
                chart=LossCurves(runs=[blog.name, converged.name], metric="log_loss"),
            ),
            build_class_report_figure(report),
            Figure(
                name="validation_accuracy",
                title="Accuracy before and after convergence",
                caption="Each seed has its own random split. The blog post reports one split.",
                is_main=True,
                chart=StripPlot(
                    runs=[blog.name, converged.name], metric="validation_accuracy", references={"The blog post": 0.869}
                ),
            ),
        ],
    )
