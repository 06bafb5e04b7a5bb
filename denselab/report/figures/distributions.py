"""Histograms, bar charts, residual plots, calibration curves and maps."""

import math
import textwrap

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from denselab.report.charts import Bars, Calibration, Histograms, Maps, Ranking, Residuals
from denselab.report.figures.style import create_panels, is_narrow, resize_figure


def draw_histograms(figure: Figure, chart: Histograms) -> None:
    column_count = 2 if is_narrow(figure) else 3
    row_count = math.ceil(len(chart.panels) / column_count)
    resize_figure(figure, 7.5, 1.75 * row_count + 0.5)
    for index, (title, histogram) in enumerate(chart.panels.items()):
        axes = figure.add_subplot(row_count, column_count, index + 1)
        axes.stairs(histogram.counts, histogram.edges, fill=True)
        axes.set(title=title, xlabel=histogram.x_label, ylabel="" if index % column_count else chart.y_label)
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))


def draw_bars(figure: Figure, chart: Bars) -> None:
    resize_figure(figure, 8, 4)
    axes = figure.subplots()
    width = 0.8 / len(chart.series)
    for index, (label, values) in enumerate(chart.series.items()):
        axes.bar(np.arange(len(values)) - 0.4 + (index + 0.5) * width, values, width, label=label)
    axes.set_xticks(range(len(chart.groups)), chart.groups)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(True, axis="y")
    figure.legend(loc="outside lower center", ncols=len(chart.series))


def draw_residuals(figure: Figure, chart: Residuals) -> None:
    resize_figure(figure, 7, 4.6)
    axes = figure.subplots()
    axes.plot(chart.y_pred, chart.y_true - chart.y_pred, ".", alpha=0.5, markeredgewidth=0, rasterized=True)
    axes.axhline(0, color="black", linewidth=1)
    axes.set(xlabel=f"Predicted {chart.target}", ylabel=f"True minus predicted {chart.target}")
    axes.grid(True)


def draw_ranking(figure: Figure, chart: Ranking) -> None:
    names = [textwrap.fill(name, 18 if is_narrow(figure) else 30, max_lines=3) for name in chart.names]
    resize_figure(figure, 7, 1.6 + len(names) * (0.12 + 0.18 * max(name.count("\n") + 1 for name in names)))
    axes = figure.subplots()
    axes.barh(range(len(names)), chart.values)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=textwrap.fill(chart.x_label, 28 if is_narrow(figure) else 50), ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.grid(True, axis="x")


def draw_calibration(figure: Figure, chart: Calibration) -> None:
    resize_figure(figure, 7, 4.6)
    axes = figure.subplots()
    axes.plot([0, 100], [0, 100], "--", color="#777777", linewidth=1)
    axes.plot(100 * chart.predicted, 100 * chart.observed, "o-")
    for x, y, count in zip(100 * chart.predicted, 100 * chart.observed, chart.counts, strict=True):
        axes.annotate(f"{count:,.0f}", (x, y), (0, 7), textcoords="offset points", ha="center", fontsize="x-small")
    x_label = textwrap.fill(f"Predicted probability of {chart.event} (%)", 44)
    axes.set(xlabel=x_label, ylabel="Observed frequency (%)", ylim=(-4, 109))
    axes.grid(True)


def draw_maps(figure: Figure, chart: Maps) -> None:
    panels = create_panels(figure, len(chart.panels), 3.2, 4.2 if is_narrow(figure) else 5, sharex=True, sharey=True)
    reference = next(iter(chart.panels.values()))  # sets the colour scale of every panel
    low, high = reference.min(), reference.max()
    aspect = 1 / math.cos(math.radians(chart.latitude.mean()))  # a degree of longitude is shorter than one of latitude
    for axes, (title, values) in zip(panels, chart.panels.items(), strict=True):
        points = axes.scatter(chart.longitude, chart.latitude, c=values, s=7, linewidths=0, vmin=low, vmax=high)
        axes.set(title=title, xlabel="Longitude (degrees east)", ylabel="Latitude (degrees north)", aspect=aspect)
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
        axes.label_outer()
    figure.colorbar(points, ax=panels, label=chart.colour_label, shrink=0.6, location="bottom")
