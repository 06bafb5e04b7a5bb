"""The last-value and same-season baselines of a table with a time axis."""

import numpy as np
import pandas as pd

from denselab.preprocessing.groups import factorize_groups
from denselab.preprocessing.table import LabelledTable
from denselab.preprocessing.time_columns import find_series

YEAR = 365.25  # days


def predict_naive_forecasts(table: LabelledTable, values: np.ndarray, is_latest: np.ndarray) -> dict[str, np.ndarray]:
    """Forecast `values` in the latest rows from the earlier rows of the same series, or else of all series."""
    times, group_column = table.times, table.structure.group_column
    series = find_series(table.frame.drop(columns=table.target), times)
    if series is None:
        series = factorize_groups(table.frame[group_column]) if group_column else np.zeros(len(times), int)
    history = pd.DataFrame({"time": times, "series": series, "value": values})[~is_latest & np.isfinite(times)]
    by_series, pooled = (history.groupby(keys, as_index=False).value.mean() for keys in (["time", "series"], "time"))

    def look_up(source_times: np.ndarray) -> np.ndarray:
        rows = pd.DataFrame({"time": source_times, "series": series[is_latest]}).sort_values("time")
        own = pd.merge_asof(rows, by_series, on="time", by="series", direction="nearest").value
        result = own.fillna(pd.merge_asof(rows, pooled, on="time", direction="nearest").value)
        return result.set_axis(rows.index).sort_index().to_numpy()

    last_time, interval = pooled.time.iloc[-1], np.median(np.diff(np.unique(times[np.isfinite(times)])))
    forecasts = {"last_value": look_up(np.full(is_latest.sum(), last_time))}
    axis = table.structure.time_axis
    if axis and axis.is_calendar and (season := _choose_season(interval, last_time - pooled.time.iloc[0])):
        season_counts = np.ceil((times[is_latest] - last_time - interval / 2) / season).clip(min=1)
        forecasts["same_season"] = look_up(times[is_latest] - season * season_counts)
    return forecasts


def _choose_season(interval: float, span: float) -> float | None:
    """Return the longest cycle, in days, that the history covers. With daily rows, a year keeps the weekday."""
    seasons = (364, 7, 1) if interval < 25 else (YEAR,)
    return next((season for season in seasons if 1.5 * interval < season <= span + 1.1 * interval), None)
