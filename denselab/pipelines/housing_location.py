"""House values from latitude and longitude only."""

import numpy as np
from sklearn.linear_model import LinearRegression

from denselab.datasets import housing
from denselab.evaluation.claims import compare_experiments, evaluate_claim
from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.pipelines.housing_baseline import LinearBaseline
from denselab.report.charts import Figure, LossCurves, Maps
from denselab.report.results import Published


def run_pipeline(context: PipelineContext) -> PipelineOutput:
    deep = context.train_recipe("housing_location")
    shallow = context.train_recipe(deep.name, "housing_location_two_layers", hidden=deep.recipe.hidden[:2])
    sets = context.get_split(deep.recipe).sets
    validation, y_true = sets["validation"], sets["validation"][housing.TARGET]
    mean_rmse = np.sqrt(np.mean((y_true - sets["train"][housing.TARGET].mean()) ** 2))
    baseline, y_pred = LinearBaseline(context, deep), deep.model.predict(validation)
    coordinates = validation[["longitude", "latitude"]]
    plane_r2 = LinearRegression().fit(coordinates, y_pred).score(coordinates, y_pred)
    return PipelineOutput(
        title="House value from location only",
        question="Location is often said to determine the price of a house. "
        "How well can a network predict a district's median house value from only its latitude and longitude?",
        experiments=[deep],
        controls=[shallow],
        claims=[
            evaluate_claim(
                "book",
                "A model with only these two features performs reasonably well.",
                f"the reduction in validation RMSE from the baseline of predicting the mean ({mean_rmse:.1f})",
                mean_rmse - deep.get_scores("validation_rmse"),
                housing.UNIT,
                above=0,
                threshold_is_ours=True,
                figure="rmse_curves",
            ),
            compare_experiments(
                "book",
                "Predicting from location may need more hidden layers.",
                {"five": deep, "two hidden layers": shallow},
                "validation_rmse",
                is_hedged=True,
                figure="rmse_curves",
            ),
            baseline.evaluate_claim("The book's network", deep, "rmse_curves"),
        ],
        notes=[
            baseline.describe_differences(deep),
            f"A plane explains {100 * plane_r2:.1f} % of the variance of the median seed's predictions.",
        ],
        published=[Published(run=deep.name, metric="validation_rmse", value=100.3, low=98.0, high=102.6)],
        figures=[
            Figure(
                name="rmse_curves",
                title="Learning curves of the deep and the two-layer network",
                caption="If a seed's RMSE stays near 233, all the ReLU units of one narrow layer are dead.",
                book_figures="figures 10-35 and 10-36",
                chart=LossCurves(
                    runs=[deep.name, shallow.name],
                    metric="rmse",
                    references=baseline.references | {"Predicting the mean": mean_rmse},
                ),
            ),
            Figure(
                name="price_map",
                title="True and predicted values on the validation set",
                caption="Linear regression fits a plane. A network that adds little to that plane is underfitting.",
                is_main=True,
                chart=Maps(
                    longitude=validation["longitude"],
                    latitude=validation["latitude"],
                    panels={
                        "True": y_true,
                        "Network": y_pred.round(1),
                        "Linear regression": baseline.predictions.round(1),
                    },
                    colour_label=f"Median house value ({housing.UNIT})",
                ),
            ),
        ],
    )
