"""ECharts options for each chart. None has a tooltip, which would render a user's text as HTML."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from denselab.model.metrics import get_metric
from denselab.model.scoring import compute_confusion_matrix
from denselab.playground.live_run import LiveRun, Snapshot
from denselab.preprocessing.targets import RegressionTarget
from denselab.report.colours import OPTIMISER_COLOURS, RUN_COLOURS
from denselab.training.early_stopping import DIVERGENCE_FACTOR

Options = dict[str, Any]

MAX_CLASSES, MAX_SCATTER_POINTS, MAX_GRADIENT_POINTS = 12, 400, 80
MAX_LINEAR_RANGE = 3  # times the loss of a constant prediction; above it, the loss has a log scale
PIN_COLOURS, BASELINE_COLOUR = ["#9aa3ad", "#E69F00", "#56B4E9", "#7a5230"], "#000000"
_COUNT_COLOURS = ["#f7fbff", "#6baed6", "#08306b"]


def get_run_colours(runs: Sequence[LiveRun]) -> list[str]:
    """As in the report, a run has its optimiser's colour, unless the other run has the same."""
    colours = [OPTIMISER_COLOURS.get(run.settings.optimiser, RUN_COLOURS[0]) for run in runs]
    return [colours[0], RUN_COLOURS[1]] if len(set(colours)) < len(colours) else colours


def get_layer_colours(layer_count: int) -> list[str]:
    return [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 0.88, layer_count))]


def build_loss_chart(runs: Sequence[LiveRun], pins: Mapping[int, Snapshot], linear_loss: float | None) -> Options:
    """A pin is drawn only if its loss is comparable, which needs the same task and validation targets."""
    dataset, series = runs[0].dataset, []
    for number, pin in pins.items():
        if pin.dataset.validation_key == dataset.validation_key:
            series.append(
                _build_line([(each.step, each.validation_loss) for each in pin.curve], PIN_COLOURS[number - 1])
            )
    for run, colour in zip(runs, get_run_colours(runs), strict=True):
        series.append(_build_line([(each.step, each.validation_loss) for each in run.curve], colour, run))
        series.append(_build_line([(each.step, each.train_loss) for each in run.curve], colour, line_type="dashed"))
    points = [point for line in series for point in line["data"]]
    if linear_loss is not None:
        last_step = max((step for step, _ in points), default=0)
        series.append(
            _build_line([(0, linear_loss), (last_step or 1, linear_loss)], BASELINE_COLOUR, line_type="dotted")
        )

    # A log scale keeps every curve visible when one is far above the others. Only an exploding loss leaves the chart.
    losses = [loss for line in series for _, loss in line["data"] if loss] or [1]
    ceilings = (max(run.initial.validation_loss, 0 if run.is_stopped else run.latest.validation_loss) for run in runs)
    y_max = min(max(losses), max(DIVERGENCE_FACTOR * each for each in (*ceilings, runs[0].constant_loss)))
    label = get_metric(runs[0].model.task.loss_metric).format_axis_label(dataset.target_unit)
    if y_max > MAX_LINEAR_RANGE * runs[0].constant_loss:
        y_axis = _build_axis(label, 42, type="log", min=_round_outwards(min(losses), -1), max=_round_outwards(y_max, 1))
    else:
        y_axis = _build_axis(label, 36, scale=True, min=None, max=None)
    y_axis["axisLabel"]["showMinLabel"] = y_axis["type"] != "log"  # it could overlap the first power of 10
    return _build_chart(_build_step_axis(), y_axis, series)


def build_gradient_chart(run: LiveRun) -> Options:
    """A norm of exactly 0 is omitted, since its logarithm is undefined."""
    curve, colours = (
        run.curve[:: len(run.curve) // MAX_GRADIENT_POINTS + 1],
        get_layer_colours(len(run.latest.gradient_norms)),
    )
    series = [
        _build_line([(each.step, each.gradient_norms[index] or math.nan) for each in curve], colour)
        for index, colour in enumerate(colours)
    ]
    label_style = {":formatter": "value => value.toExponential(0).replace('+', '')"}
    return _build_chart(_build_step_axis(), _build_axis("L2 norm", 38, type="log", axisLabel=label_style), series)


def build_unit_chart(run: LiveRun, outputs: np.ndarray) -> Options:
    """Plot one unit's `outputs` on the validation set against the target."""
    y_true, target = run.evaluation_sets["validation"].y_true, run.model.target
    if isinstance(target, RegressionTarget):
        points = _round_values(np.column_stack([y_true, outputs])[:MAX_SCATTER_POINTS])
        x_axis, y_axis = _build_axis(f"True ({run.dataset.target_unit})", 26, scale=True), _build_axis("Output", 40)
        return _build_chart(x_axis, y_axis, [_build_series("scatter", points, symbolSize=5)])
    classes = _select_frequent_classes(target.class_priors)
    means = [outputs[y_true == index].sum() / max(np.sum(y_true == index), 1) for index in classes]
    x_axis = _build_axis("True class", 24, type="category", data=[target.class_names[index][:14] for index in classes])
    return _build_chart(x_axis, _build_axis("Mean output", 40), [_build_series("bar", _round_values(means))])


def build_prediction_chart(run: LiveRun) -> Options:
    """Compare predictions with the validation targets: a scatter plot for regression, or else a confusion matrix."""
    validation, target = run.evaluation_sets["validation"], run.model.target
    y_true, logits = validation.y_true, np.nan_to_num(run.activations["validation"][-1])
    if isinstance(target, RegressionTarget):
        (low, high), unit = _round_values([y_true.min(), y_true.max()]), run.dataset.target_unit
        points = np.column_stack([y_true, run.model.decode_logits(logits)])[
            : 0 if run.is_stopped else MAX_SCATTER_POINTS
        ]
        series = [
            _build_series("scatter", _round_values(points), symbolSize=5),
            _build_series("line", [[low, low], [high, high]], color="#555", showSymbol=False),
        ]
        x_axis, y_axis = (
            _build_axis(f"True ({unit})", 26, scale=True),
            _build_axis(f"Predicted ({unit})", 48, scale=True),
        )
        return _build_chart(x_axis, y_axis, series)
    # The less frequent classes, and the unknown label -1, share one more index, which is dropped.
    classes = _select_frequent_classes(target.class_priors)
    indices = np.full(target.output_dim + 1, len(classes))
    indices[classes] = np.arange(len(classes))
    counts = compute_confusion_matrix(indices[y_true], indices[logits.argmax(axis=1)], len(classes) + 1)[:-1, :-1]
    counts, names = counts * (not run.is_stopped), [target.class_names[index][:14] for index in classes]
    cells = [[column, row, count.item()] for (row, column), count in np.ndenumerate(counts) if count]
    series = [_build_series("heatmap", cells, label={"show": True, "fontSize": 10})]
    x_axis = _build_axis("Predicted class", 24, type="category", data=names)
    y_axis = _build_axis("True class", 24, type="category", data=names, inverse=True, axisLabel={"interval": 0})
    colour_map = {"show": False, "min": 0, "max": int(counts.max()) or 1, "inRange": {"color": _COUNT_COLOURS}}
    return _build_chart(x_axis, y_axis, series, top_margin=4) | {"visualMap": colour_map}


def build_probability_chart(class_names: Sequence[str], probabilities: np.ndarray) -> Options:
    x_axis = _build_axis("Digit", 24, type="category", data=list(class_names), axisLabel={"interval": 0})
    y_axis = _build_axis("%", 28, min=0, max=100, splitNumber=2)
    return _build_chart(x_axis, y_axis, [_build_series("bar", _round_values(100 * probabilities))])


def build_histogram(title: str, values: np.ndarray) -> Options:
    counts, edges = np.histogram(values, bins=24)
    labels = [f"{edge:,.3g}" if abs(edge) < 1000 else f"{edge:,.0f}" for edge in np.linspace(edges[0], edges[-1], 24)]
    label_style = {"interval": 22, "fontSize": 11, "alignMinLabel": "left", "alignMaxLabel": "right"}
    x_axis = _build_axis(title, 20, type="category", data=labels, axisLabel=label_style)
    return _build_chart(
        x_axis, {"show": False}, [_build_series("bar", counts.tolist(), barCategoryGap=0)], top_margin=2
    )


def _build_chart(x_axis: Options, y_axis: Options, series: list[Options], top_margin: int = 12) -> Options:
    grid = {"left": 4, "right": 12, "top": top_margin, "bottom": 2, "outerBoundsMode": "same"}
    return {"animation": False, "grid": grid, "xAxis": x_axis, "yAxis": y_axis, "series": series}


def _build_axis(name: str, name_offset: int, **options: Any) -> Options:
    name_style = {"nameLocation": "middle", "nameGap": name_offset, "nameTextStyle": {"fontSize": 13}}
    return {"type": "value", "name": name, "axisLabel": {"hideOverlap": True}} | name_style | options


def _build_series(series_type: str, data: list[Any], **options: Any) -> Options:
    return {"type": series_type, "data": data, "color": RUN_COLOURS[0], "silent": True} | options


def _build_step_axis() -> Options:
    return _build_axis("Training steps", 24, min=0, minInterval=1, splitNumber=3)


def _build_line(
    points: list[tuple[int, float]], colour: str, marked_run: LiveRun | None = None, line_type: str = "solid"
) -> Options:
    """A vertical line marks each change of learning rate that `marked_run` has reached."""
    data = [[step, None if math.isnan(value) else float(f"{min(value, 1e30):.4g}")] for step, value in points]
    changes = [each for each in marked_run.settings.schedule if each[0] <= marked_run.step] if marked_run else []
    labels = ({"formatter": f"rate {rate:g}", "position": "insideEndTop"} for _, rate in changes)
    marks = [{"xAxis": step, "label": label} for (step, _), label in zip(changes, labels, strict=True)]
    style = {"type": line_type, "width": 1.5 if line_type == "dashed" else 2}
    mark_line = {"markLine": {"symbol": "none", "silent": True, "data": marks}} if marked_run else {}
    return _build_series("line", data, color=colour, lineStyle=style, showSymbol=len(data) == 1, **mark_line)


def _select_frequent_classes(class_priors: np.ndarray) -> np.ndarray:
    return np.sort(np.argsort(-class_priors, kind="stable")[:MAX_CLASSES])


def _round_outwards(value: float, direction: int) -> float:
    """Round to one significant digit: up if `direction` is 1, and down if it is -1."""
    unit = 10 ** math.floor(math.log10(value))
    return float(f"{direction * math.ceil(direction * value / unit) * unit:g}")


def _round_values(values: Any) -> Any:
    """Round to four significant digits, which shortens the JSON that each frame sends."""
    return np.vectorize(lambda value: float(f"{value:.4g}"), [float])(np.nan_to_num(values)).tolist()
