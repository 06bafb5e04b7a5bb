"""A network with two hidden layers on MNIST, compared with the linear classifier."""

from denselab.evaluation.claims import compare_experiments, evaluate_claim
from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.pipelines.digit_figures import build_mnist_figures
from denselab.report.charts import Figure, LossCurves, StripPlot
from denselab.report.results import Published


def run_pipeline(context: PipelineContext) -> PipelineOutput:
    network, linear = context.train_recipe("mnist_dnn"), context.train_recipe("mnist_linear")
    names = [linear.name, network.name]
    return PipelineOutput(
        title="A neural network on MNIST",
        question="Hidden layers let a model learn nonlinear combinations of pixels, such as strokes. "
        "How much test accuracy do they add to the linear classifier's?",
        experiments=[network],
        controls=[linear],
        claims=[
            compare_experiments(
                "denselab",
                "The network is more accurate than the linear classifier.",
                {"the network": network, "the linear classifier": linear},
                "test_accuracy",
                figure="test_accuracy",
            ),
            evaluate_claim(
                "notebooks",
                "The network should reach 95 % accuracy.",
                "test accuracy",
                100 * network.get_scores("test_accuracy"),
                "%",
                above=95,
                printed_precision=1,
                figure="test_accuracy",
            ),
        ],
        notes=["The notebooks round accuracy to two decimals, so their 0.95 may be as low as 94.5 %."],
        published=[
            Published(run=network.name, metric="validation_accuracy", value=0.943, low=0.931, high=0.951),
            Published(run=network.name, metric="test_accuracy", low=0.94, high=0.95),
        ],
        figures=[
            *build_mnist_figures(context, network),
            Figure(
                name="log_loss_comparison",
                title="Learning curves of the linear classifier and the network",
                caption="Compare where the curves plateau. A high plateau on the training set indicates underfitting.",
                chart=LossCurves(runs=names, metric="log_loss", together=True),
            ),
            Figure(
                name="test_accuracy",
                title="Test accuracy of both models",
                caption="Compare the difference between the models with the variation between seeds.",
                chart=StripPlot(
                    runs=names, metric="test_accuracy", references={"Least value that rounds to 0.95": 0.945}
                ),
                is_main=True,
            ),
        ],
    )
