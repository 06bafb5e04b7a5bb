"""A linear classifier on MNIST."""

from denselab.evaluation.claims import evaluate_claim
from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.pipelines.digit_figures import build_mnist_figures
from denselab.report.charts import Figure, LossCurves, StripPlot
from denselab.report.results import Published


def run_pipeline(context: PipelineContext) -> PipelineOutput:
    linear = context.train_recipe("mnist_linear")
    return PipelineOutput(
        title="A linear classifier on MNIST",
        question="A linear classifier computes each digit's logit as a weighted sum of the pixels. "
        "How accurate is it with a training set of 7,500 images, and which digits does it confuse?",
        experiments=[linear],
        claims=[
            evaluate_claim(
                "notebooks",
                "The linear classifier should reach 90 % accuracy.",
                "test accuracy",
                100 * linear.get_scores("test_accuracy"),
                "%",
                above=90,
                printed_precision=1,
                figure="test_accuracy",
            ),
        ],
        published=[
            Published(run=linear.name, metric="validation_accuracy", value=0.903, low=0.894, high=0.914),
            Published(run=linear.name, metric="test_accuracy"),
        ],
        figures=[
            *build_mnist_figures(context, linear),
            Figure(
                name="accuracy_curve",
                title="Accuracy of the linear classifier",
                caption="Compare the accuracy that the first steps gain with what the remaining steps add.",
                is_main=True,
                chart=LossCurves(runs=[linear.name], metric="accuracy", together=True, plain=True),
            ),
            Figure(
                name="test_accuracy",
                title="Test accuracy of each seed",
                caption="The notebooks print accuracy with two decimals.",
                chart=StripPlot(
                    runs=[linear.name], metric="test_accuracy", references={"Least value that rounds to 0.90": 0.895}
                ),
            ),
        ],
    )
