"""Values and forecasts against time."""

from typing import Any

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from denselab.report.charts import TimeSeries
from denselab.report.figures.style import is_narrow, resize_figure
from denselab.utils.arrays import convert_days_to_dates

_LINE_STYLES: list[dict[str, Any]] = [{"color": "#555555", "lw": 1}, {"lw": 2}, {"ls": "--"}, {"ls": ":"}]


def draw_time_series(figure: Figure, chart: TimeSeries) -> None:
    resize_figure(figure, 8, 4.4)
    axes, positions = figure.subplots(), np.append(chart.times, chart.cutoff)
    *times, cutoff = convert_days_to_dates(positions) if chart.is_calendar else positions
    marker = "." if np.sum(chart.times >= chart.cutoff) < 10 else ""
    for (label, values), style in zip(chart.series.items(), _LINE_STYLES, strict=False):
        axes.plot(times, values, label=label, marker=marker, **style)
    axes.axvspan(cutoff, max(times), color="#EEEEEE", zorder=0)
    if chart.is_calendar:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=6 if is_narrow(figure) else 9))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(True, axis="y")
    figure.legend(loc="outside lower center", ncols=2 if is_narrow(figure) else 4)
