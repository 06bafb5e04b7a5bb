"""The figure of a dated model's predictions over time."""

import numpy as np
import pandas as pd

from denselab.evaluation.cross_validation import CrossValidation
from denselab.evaluation.naive_forecasts import predict_naive_forecasts
from denselab.preprocessing.targets import MulticlassTarget, RegressionTarget
from denselab.report.charts import Figure, TimeSeries
from denselab.report.tables import PREDICTOR_NAMES

MAX_POINTS, MIN_CLASS_ROWS = 400, 20  # of the whole axis; and in one point of a class's frequency


def build_forecast_figures(validation: CrossValidation) -> list[Figure]:
    table, model = validation.scheme.table, validation.final_model
    axis, target, fold = table.structure.time_axis, model.target, validation.folds[0]
    if axis is None or not isinstance(target, RegressionTarget | MulticlassTarget):
        return []
    values, predictions = target.parse_column(table.frame[table.target]), validation.get_raw_predictions()
    label, point_count = target.name, MAX_POINTS
    if isinstance(target, MulticlassTarget):
        index = target.positive_index if target.output_dim == 2 else int(target.class_priors.argmax())
        values, predictions = 100.0 * (values == index), 100 * model.compute_probabilities(predictions)[:, index]
        label = f"Rows of class {target.class_names[index]!r} (%)"
        point_count = min(max(len(values) // MIN_CLASS_ROWS, 5), MAX_POINTS // 4)

    is_latest = validation.scheme.folds[0]
    frame = pd.DataFrame({"time": table.times, "True value": values}, table.frame.index)
    frame["Model"] = pd.Series(predictions, fold.rows.index)
    for name, forecast in predict_naive_forecasts(table, values, is_latest).items():
        frame.loc[is_latest, PREDICTOR_NAMES[name]] = forecast
    ranks = frame.time.rank(method="dense")
    points = frame.groupby([is_latest, ranks // np.ceil(ranks.max() / point_count)]).mean()
    caption = (
        "The model was trained on the rows before the shaded period. One baseline repeats the last known value, and "
        "the other, where the data covers a cycle, repeats the last year, week or day."
    ) + " Each point is a mean of several rows." * (len(points) < len(frame))
    chart = TimeSeries(
        times=points.pop("time"),
        series=dict(points.items()),
        cutoff=table.times[is_latest].min(),
        is_calendar=axis.is_calendar,
        x_label=axis.name,
        y_label=label,
    )
    return [Figure(name="forecast", title="Predictions over time", caption=caption, chart=chart)]
