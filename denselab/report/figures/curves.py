"""Learning curves, line charts and strip plots, each with the spread over seeds."""

import textwrap
from itertools import cycle, islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from denselab.model.metrics import SET_NAMES, get_metric
from denselab.report.charts import Ablation, Lines, LossCurves, StripPlot
from denselab.report.colours import OPTIMISER_COLOURS, RUN_COLOURS
from denselab.report.figures.style import add_footnote, create_panels, get_font_scale, is_narrow, resize_figure
from denselab.report.results import ExperimentRecord

Limits = tuple[float, float]
REFERENCE_STYLES = (":", "-.")


def draw_loss_curves(
    figure: Figure, chart: LossCurves, records: list[ExperimentRecord], x_label: str = "Training steps"
) -> None:
    metric = get_metric(chart.metric)
    keys = {name: f"{name}_{chart.metric}" for name in ("train", "validation")}
    keys = {name: key for name, key in keys.items() if all(key in record.curves for record in records)}
    *_, main_set = keys
    keys = {main_set: keys[main_set]} if chart.plain else keys
    curves = [
        {name: metric.scale * record.curves[key][~np.isin(record.seeds, record.diverged)] for name, key in keys.items()}
        for record in records
    ]
    can_zoom = chart.together and not chart.plain
    zoom_limits = _compute_zoom_limits(records, [each[main_set] for each in curves]) if can_zoom else None
    panel_count = 1 + bool(zoom_limits) if chart.together else len(records)
    panels = create_panels(figure, panel_count, 4.6 if panel_count < 3 else 3.7, 4.6, sharey=not chart.together)
    colours = _choose_colours(records, distinct=chart.together)
    for index, record in enumerate(records):
        label = _wrap_label(record.title + (f" ({len(record.diverged)} diverged)" if record.diverged else ""))
        for axes in panels if chart.together else [panels[index]]:
            for set_name, values in curves[index].items():
                is_main = set_name == main_set
                legend = (label if is_main else "") if chart.together else f"{SET_NAMES[set_name].capitalize()} set"
                _draw_spread(axes, np.array(record.steps), values, colours[index], legend, not is_main, chart.plain)
            axes.set_title("" if chart.together or (len(records) == 1 and not record.diverged) else label)
    for axes in panels:
        for (label, value), style in zip(chart.references.items(), cycle(REFERENCE_STYLES)):
            axes.axhline(metric.scale * value, color="black", linestyle=style, label=label, zorder=5)
        axes.set_xlabel(x_label)
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        axes.grid(True)
    for axes in panels if is_narrow(figure) else panels[:1]:
        y_label = get_metric(keys[main_set] if chart.plain else chart.metric).format_axis_label(records[0].unit)
        axes.set_ylabel(y_label.replace(" (", "\n(") if chart.plain and len(y_label) > 28 else y_label)
    panels[0].legend()
    if zoom_limits:
        panels[1].set(title="The end of training, enlarged", xlim=zoom_limits[0], ylim=zoom_limits[1])
    line_styles = "Dashed: training set. Solid: validation set. " if chart.together and len(keys) > 1 else ""
    if chart.plain and len(records[0].seeds) > 1:
        add_footnote(figure, f"Line: median of {len(records[0].seeds)} seeds. Band: interquartile range.")
    else:
        _add_spread_footnote(figure, len(records[0].seeds), prefix=line_styles)


def _wrap_label(text: str) -> str:
    """Wrap a legend's entry. matplotlib omits one that starts with an underscore, so that gets a leading space."""
    return " " * text.startswith("_") + textwrap.fill(text, 36)


def _compute_zoom_limits(records: list[ExperimentRecord], curves: list[np.ndarray]) -> tuple[Limits, Limits] | None:
    """Return the x and y limits of an enlarged panel, if the curves end too close together to distinguish."""
    steps = records[0].steps
    is_comparable = all(record.steps[-1:] == steps[-1:] for record in records)
    if not (is_comparable and all(len(curve) and curve.shape[1] >= 6 and np.isfinite(curve).all() for curve in curves)):
        return None
    if np.ptp([np.median(curve[:, -1]) for curve in curves]) > 0.12 * np.ptp(np.concatenate(curves, axis=None)):
        return None
    deciles = np.concatenate([np.quantile(curve[:, -4:], [0.1, 0.9], axis=0) for curve in curves], axis=None)
    margin, first, last = 0.3 * np.ptp(deciles) or 1, steps[-4], steps[-1]
    return (first, last + (last - first) / 20), (deciles.min() - margin, deciles.max() + margin)


def _choose_colours(records: list[ExperimentRecord], distinct: bool) -> list[str]:
    """Use each run's optimiser colour, unless the colours must be `distinct` and two runs share an optimiser."""
    colours = [OPTIMISER_COLOURS.get(record.settings.get("optimiser", ""), RUN_COLOURS[-1]) for record in records]
    return list(islice(cycle(RUN_COLOURS), len(colours))) if distinct and len(set(colours)) < len(colours) else colours


def draw_lines(figure: Figure, chart: Lines) -> None:
    resize_figure(figure, 7.5, 4.6)
    axes = figure.subplots()
    axes.set(xscale="log" if chart.log_x else "linear", yscale="log" if chart.log_y else "linear")
    for (label, values), default_colour in zip(chart.series.items(), cycle(RUN_COLOURS)):
        is_mostly_diverged = np.isnan(values).mean(axis=0) >= 0.5
        colour = OPTIMISER_COLOURS.get(label.lower(), default_colour)
        _draw_spread(axes, chart.x, np.where(is_mostly_diverged, np.nan, values), colour, label)
    for axis, is_log in ((axes.xaxis, chart.log_x), (axes.yaxis, chart.log_y)):
        if is_log:  # the default labels are mathtext, which the style disables
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
            axis.set_minor_formatter(NullFormatter())
    if len(chart.x) <= 10 or chart.x_ticks:
        axes.set_xticks(chart.x, chart.x_ticks or [f"{value:,g}" for value in chart.x])
    if chart.y_limit and chart.y_limit < axes.get_ylim()[1]:
        axes.set_ylim(0.95 * min(np.nanmin(values) for values in chart.series.values()), chart.y_limit)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(True)
    if len(chart.series) > 1:
        axes.legend()
    _add_spread_footnote(figure, len(values), chart.spread_over)


def _draw_spread(
    axes: Axes, x: np.ndarray, values: np.ndarray, colour: str, label: str, dashed: bool = False, plain: bool = False
) -> None:
    """Draw the median of `values` (seeds, x) and, unless `dashed`, the quartiles and (unless `plain`) each row."""
    has_value = np.isfinite(values).any(axis=0)
    x, values = x[has_value], values[:, has_value]
    lower, median, upper = np.nanquantile(values, [0.25, 0.5, 0.75], axis=0).reshape(3, -1)
    style = "--" if dashed else "o-" if len(x) <= 20 else "-"
    axes.plot(x, median, style, color=colour, markersize=4, linewidth=2 + plain, label=label, zorder=3 + dashed)
    if len(values) > 1 and not dashed:
        axes.fill_between(x, lower, upper, color=colour, alpha=0.25, linewidth=0)
        if not plain:
            axes.plot(x, values.T, color=colour, alpha=0.4, linewidth=0.6)


def _add_spread_footnote(figure: Figure, count: int, noun: str = "seeds", prefix: str = "") -> None:
    legend = f"Thick lines: median of {count} {noun}. Band: interquartile range. Thin lines: individual {noun}."
    if text := prefix + legend * (count > 1):
        add_footnote(figure, text)


def draw_strip_plot(figure: Figure, chart: StripPlot | Ablation, records: list[ExperimentRecord]) -> None:
    row_height = 0.85 if is_narrow(figure) else 0.6
    resize_figure(figure, 7.5, get_font_scale() * (1.6 + 0.3 * len(chart.references) + row_height * len(records)))
    axes, metric = figure.subplots(), get_metric(chart.metric)
    medians = np.array([record.median(chart.metric) for record in records])
    for row, record in enumerate(records):
        values = record.metrics[chart.metric]
        jitter = np.linspace(-0.15, 0.15, len(values) + 2)[1:-1]
        axes.plot(metric.scale * values, row + jitter, "o", color=RUN_COLOURS[0], alpha=0.6, markeredgewidth=0)
        axes.vlines(metric.scale * medians[row], row - 0.3, row + 0.3, color="black", linewidth=2)
    texts = list(map(metric.format_value, medians))
    if isinstance(chart, Ablation):
        names = chart.step_labels
        texts[1:] = map("{} ({:+.2f})".format, texts[1:], metric.scale * np.diff(medians), strict=True)
        axes.step(metric.scale * medians, np.arange(len(names)) - 0.3, color="#999999", linewidth=1, zorder=1)
    else:
        names = [record.title for record in records]
    for (label, value), style in zip(chart.references.items(), cycle(REFERENCE_STYLES)):
        axes.axvline(metric.scale * value, color="black", linestyle=style, label=label)
    if chart.references:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    width = 22 if is_narrow(figure) else 40
    labels = [f"{textwrap.fill(name, width)}\n{text}" for name, text in zip(names, texts, strict=True)]
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=textwrap.fill(metric.format_axis_label(records[0].unit), width), ylim=(len(labels) - 0.5, -0.5))
    axes.grid(True, axis="x")
    add_footnote(figure, "Each point is one seed. The bar and the number give the median.")
