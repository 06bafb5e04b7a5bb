"""Feature scaling: raw features, linear scaling, and a normaliser chosen for each feature."""

import numpy as np
import pandas as pd
from scipy.stats import kstest, zscore

from denselab.evaluation.claims import Claim, compare_experiments, evaluate_claim
from denselab.evaluation.experiment import Experiment
from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.pipelines.housing_baseline import LinearBaseline
from denselab.preprocessing.normalisers import NormaliserChain
from denselab.report.charts import Figure, Histogram, Histograms, LossCurves, StripPlot
from denselab.report.results import Published, Table

RAW_UNITS = {
    "longitude": "degrees east",
    "latitude": "degrees north",
    "housing_median_age": "years",
    "total_rooms": "rooms",
    "total_bedrooms": "bedrooms",
    "population": "people",
    "households": "households",
    "median_income": "ten thousand dollars",
    "rooms_per_person": "rooms per person",
}
HISTOGRAM_TEXTS = {  # the title and the caption, by scaling
    "raw": ("The raw features", "Several distributions are right-skewed: they have a long tail of large values."),
    "linear": (
        "The features after linear scaling",
        "Linear scaling keeps the shape of a distribution, so a few outliers compress all other values to near -1.",
    ),
    "mixed": (
        "The features after mixed normalisation",
        "A logarithm shortens the tail. Clipping maps all the values in the tail to 1.",
    ),
}


def run_pipeline(context: PipelineContext) -> PipelineOutput:
    experiments = {scaling: context.train_recipe(f"housing_{scaling}") for scaling in ("raw", "linear", "mixed")}
    raw, linear, mixed = experiments.values()
    budget = {key: getattr(linear.recipe, key) for key in ("steps", "epochs", "batch_size")}
    raw_control = context.train_recipe(raw.name, "housing_raw_equal_steps", **budget)
    linear_control = context.train_recipe(mixed.name, "housing_linear_equal_settings", inputs=linear.recipe.inputs)
    scaled_target = context.train_recipe(mixed.name, "housing_mixed_zscore_target", target=["zscore"])
    features = {scaling: _transform_training_set(context, experiment) for scaling, experiment in experiments.items()}
    baseline = LinearBaseline(context, mixed)
    return PipelineOutput(
        title="Feature scaling",
        question="The housing features range from about 1 to about 30,000. Does a network predict the target better "
        "when they share one scale, and better still with a normaliser chosen for each feature?",
        experiments=[raw, linear, mixed],
        controls=[raw_control, linear_control, scaled_target],
        claims=[
            compare_experiments(
                "notebooks",
                "Scaled features give a lower error than raw features.",
                {"linear scaling": linear, "raw features": raw},
                "validation_rmse",
                figure="validation_curves",
            ),
            compare_experiments(
                "denselab",
                "They still do with equal step counts and batch sizes.",
                {"linear scaling": linear, "raw features": raw_control},
                "validation_rmse",
                figure="final_rmse",
            ),
            *_evaluate_distribution_claims(features["raw"]),
            compare_experiments(
                "book",
                "Other normalisers may give a lower error than linear scaling.",
                {"mixed normalisers, with equal hyperparameters,": mixed, "linear scaling": linear_control},
                "validation_rmse",
                figure="final_rmse",
                is_hedged=True,
            ),
            baseline.evaluate_claim("The book's network with mixed normalisers", mixed, "final_rmse"),
        ],
        notes=[
            baseline.describe_differences(raw, linear, mixed),
            "If the target is normalised too, the predictions are converted back to dollars before evaluation.",
        ],
        published=[
            Published(run=raw.name, metric="validation_rmse", value=104.7, low=97.6, high=136.9),
            Published(run=linear.name, metric="validation_rmse", value=71.3, low=69.1, high=73.1),
            Published(run=mixed.name, metric="validation_rmse", value=68.5, low=66.0, high=71.5),
        ],
        tables=[_build_statistics_table(features)],
        figures=[
            Figure(
                name="rmse_curves",
                title="Learning curves with raw, linearly scaled and mixed features",
                caption="Compare the final errors, and the number of steps that each recipe needs.",
                book_figures="figures 10-33 and 10-34",
                chart=LossCurves(
                    runs=[raw.name, linear.name, mixed.name], metric="rmse", references=baseline.references
                ),
            ),
            Figure(
                name="final_rmse",
                title="Final validation RMSE of each seed",
                caption="A difference between recipes is meaningful only if it exceeds the variation between seeds.",
                chart=StripPlot(
                    runs=[each.name for each in (raw, raw_control, linear, linear_control, mixed, scaled_target)],
                    metric="validation_rmse",
                    references=baseline.references,
                ),
            ),
            Figure(
                name="validation_curves",
                title="Raw and scaled features",
                caption="Each recipe has its own step count and learning rate. Compare where each curve ends.",
                is_main=True,
                chart=LossCurves(
                    runs=[raw.name, linear.name, mixed.name],
                    metric="rmse",
                    together=True,
                    plain=True,
                    references=baseline.references,
                ),
            ),
            *(_build_histogram_figure(scaling, frame) for scaling, frame in features.items()),
        ],
    )


def _transform_training_set(context: PipelineContext, experiment: Experiment) -> pd.DataFrame:
    preprocessor, train = experiment.model.features, context.get_split(experiment.recipe).sets["train"]
    return pd.DataFrame(preprocessor.transform(train), columns=preprocessor.feature_names)


def _evaluate_distribution_claims(features: pd.DataFrame) -> list[Claim]:
    """These are facts about the training set, which depend on no seed."""
    skewed = features.filter(["households", "median_income", "total_bedrooms"]).to_numpy()
    values = features.to_numpy()
    scaled_medians = np.median(NormaliserChain.fit(["linear"], list(features), values).transform(values), axis=0)
    reductions = (_compute_ks_distance(each) - _compute_ks_distance(np.log1p(each)) for each in skewed.T)
    return [
        evaluate_claim(
            "book",
            "Linear scaling compresses most values of several features to near -1.",
            "the number of features whose scaled median is below -0.75",
            float(np.sum(scaled_medians < -0.75)),
            "",
            above=2,
            figure="histograms_linear",
            threshold_is_ours=True,
        ),
        evaluate_claim(
            "book",
            "Households, income and bedrooms are log-normal. We test only that a logarithm makes each more normal.",
            "the smallest of the three reductions in Kolmogorov-Smirnov distance from a normal distribution",
            100 * min(reductions, default=np.nan),
            "percentage points",
            above=0,
            figure="histograms_mixed",
        ),
    ]


def _compute_ks_distance(values: np.ndarray) -> float:
    """Return the Kolmogorov-Smirnov distance from the normal distribution with the same mean and variance."""
    return kstest(zscore(values), "norm", method="asymp").statistic


def _build_statistics_table(features: dict[str, pd.DataFrame]) -> Table:
    statistics = ["min", "median", "max", "mean", "std"]
    rows = [
        [name, scaling, *column.astype(float).agg(statistics).round(4)]
        for scaling, frame in features.items()
        for name, column in frame.items()
    ]
    return Table(
        name="summary_statistics",
        title="The training set's features before and after normalisation",
        columns=["feature", "scaling", *statistics],
        rows=sorted(rows, key=lambda row: row[0]),
    )


def _build_histogram_figure(scaling: str, features: pd.DataFrame) -> Figure:
    panels = {}
    for name, column in features.items():
        counts, edges = np.histogram(column, bins=26)  # the 52 integer ages divide evenly into 26 bins
        unit = RAW_UNITS.get(name, "") if scaling == "raw" else "normalised value"
        panels[name] = Histogram(edges=edges, counts=counts, x_label=unit)
    title, caption = HISTOGRAM_TEXTS[scaling]
    chart = Histograms(y_label="Districts", panels=panels)
    return Figure(name=f"histograms_{scaling}", title=title, caption=caption, chart=chart)
