"""The ranked table, the CSV file and the figure of a sweep."""

import json

import numpy as np

from denselab.evaluation.sweep import SweepResult
from denselab.model.metrics import get_metric
from denselab.report.charts import Figure, HeatMap, Lines
from denselab.report.figures.render import render_figure
from denselab.report.results import Table
from denselab.utils.csv_output import serialize_csv
from denselab.utils.text import format_count


def build_sweep_table(sweep: SweepResult) -> Table:
    metric, rows = get_metric(sweep.metric), []
    for rank, (settings, median, scores) in enumerate(sweep.rank_settings(), start=1):
        summary = median, np.nanmin(scores, initial=np.inf), np.nanmax(scores, initial=-np.inf)
        texts = [metric.format_value(value) if np.isfinite(value) else "-" for value in summary]
        rows.append([str(rank), *map(_format_setting, settings.values()), *texts, str(np.isnan(scores).sum() or "")])
    title = f"Ranked by median {metric.name} over {format_count(sweep.scores.shape[-1], 'seed')}"
    return Table(
        name="sweep", title=title, columns=["Rank", *sweep.grid, "Median", "Lowest", "Highest", "Diverged"], rows=rows
    )


def create_sweep_files(sweep: SweepResult, unit: str) -> dict[str, bytes]:
    seed_columns = (f"seed_{seed}" for seed in range(sweep.scores.shape[-1]))
    rows = []
    for rank, (settings, median, scores) in enumerate(sweep.rank_settings(), start=1):
        values = ("" if np.isnan(each) else each for each in (median, int(np.isnan(scores).sum()), *scores))
        rows.append([rank, *map(_format_setting, settings.values()), *values])
    csv = serialize_csv(["rank", *sweep.grid, f"median_{sweep.metric}", "diverged", *seed_columns], rows)
    return {"sweep.csv": csv, "sweep.png": render_figure(_build_figure(sweep, unit), {})}


def _format_setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _build_figure(sweep: SweepResult, unit: str) -> Figure:
    """Return a curve for one hyperparameter, or a heat map of the first two at the best of any others."""
    (name, values), *others = sweep.grid.items()
    metric = get_metric(sweep.metric)
    if others:
        (second_name, second_values), *rest = others
        best = np.fmax if metric.higher_is_better else np.fmin
        medians = metric.scale * best.reduce(sweep.medians.reshape(len(values), len(second_values), -1), axis=2)
        heat_map = HeatMap(
            values=medians,
            rows=list(map(_format_setting, values)),
            columns=list(map(_format_setting, second_values)),
            x_label=second_name,
            y_label=name,
            colour_label=metric.format_axis_label(unit),
            decimals=max(2 - int(np.log10(np.nanmax(medians) + 1e-9) // 1), 0),
        )
        title = "Median over seeds" + (f", at the best {', '.join(each for each, _ in rest)}" if rest else "")
        return Figure(name="sweep", title=title, caption="", chart=heat_map)
    is_numeric = all(type(value) in (int, float) for value in values)
    order, label = np.argsort(values) if is_numeric else np.arange(len(values)), metric.format_axis_label(unit)
    lines = Lines(
        x=np.array(values)[order] if is_numeric else order,
        x_ticks=[] if is_numeric else list(map(_format_setting, values)),
        series={label: metric.scale * sweep.scores[order].T},
        x_label=name,
        y_label=label,
        log_x=is_numeric and 0 < 20 * min(values) < max(values),
    )
    return Figure(name="sweep", title=f"The effect of {name}", caption="", chart=lines)
