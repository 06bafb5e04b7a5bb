"""Results as text, written once so that the terminal, the figures and the report agree."""

from collections.abc import Sequence

import numpy as np

from denselab.evaluation.claims import Claim
from denselab.model.metrics import get_metric
from denselab.report.charts import Figure, Lines, RunChart
from denselab.report.results import ExperimentRecord, Published, Results, Table
from denselab.utils.text import format_number

SOURCE_NAMES = {
    "book": "the book",
    "blog": "the blog post",
    "notebooks": "the notebooks",
    "denselab": "our hypothesis",
    None: "",
}
OPTIMISER_NAMES = {
    "sgd": "SGD",
    "adagrad": "AdaGrad",
    "rmsprop": "RMSprop",
    "adam": "Adam",
    "adamw": "AdamW",
    "muon": "Muon",
    "lbfgs": "L-BFGS",
}
_CHART_TYPES = {"tiles": "image grid", "bars": "bar chart", "ranking": "bar chart", "calibration": "calibration curve"}


def format_finding(claim: Claim) -> str:
    """State the effect size, with its unit and, unless it is exact, its confidence interval."""
    measure = claim.measure[0].upper() + claim.measure[1:]
    has_interval = claim.low is not None or claim.high is not None
    if claim.effect is None and not has_interval:
        return f"{measure} {'is undefined' if claim.is_exact else 'has no finite value, because runs diverged'}."
    effect, low, high = (_format_estimate(value, claim) for value in (claim.effect, claim.low, claim.high))
    interval = f"confidence interval {low} to {high}" if has_interval else "no confidence interval"
    size = f"{effect} {claim.unit}".strip()
    return f"{measure} is {size}." if claim.is_exact else f"{measure} is {size} ({interval}; n = {claim.n})."


def _format_estimate(value: float | None, claim: Claim) -> str:
    """Use enough digits that `value` is not rounded to or past a threshold of `claim`, as 94.98 would be to 95.0."""
    if value is None or value.is_integer():
        return "unbounded" if value is None else f"{value:g}"
    thresholds = np.array([each for each in (claim.above, claim.below) if each is not None])
    for digits in range(3, 18):
        text = format_number(value, digits)
        if np.array_equal(np.sign(float(text.replace(",", "")) - thresholds), np.sign(value - thresholds)):
            break
    return text


def format_criterion(claim: Claim) -> str:
    thresholds = {"above": claim.above, "below": claim.below}
    conditions = " and ".join(f"{side} {value:g}" for side, value in thresholds.items() if value is not None)
    origin = " The source gives no threshold, so we chose this one." * claim.threshold_is_ours
    hedge = " The source says only that the claim may hold, so one experiment cannot contradict it." * claim.is_hedged
    rounding = "" if claim.printed_value is None else f", which rounds to the source's {claim.printed_value:g} or more"
    scope = "The value depends on no seed." if claim.is_exact else f"The interval accounts for {claim.covers}."
    return f"The claim requires a value {conditions}{rounding}.{origin}{hedge} {scope}"


def format_alt_text(figure: Figure, runs: dict[str, ExperimentRecord]) -> str:
    """Describe a figure for a screen reader, with the final metrics of its runs if it has any."""
    chart = figure.chart
    if isinstance(chart, RunChart):
        records = [runs[name] for name in chart.runs]
        key = next(
            key for prefix in ("", "validation_", "train_") if (key := prefix + chart.metric) in records[0].metrics
        )
        metric = get_metric(key)
        medians = ", ".join(f"{record.title} {metric.format_value(record.median(key))}" for record in records)
        references = "".join(f" {label}: {metric.format_value(value)}." for label, value in chart.references.items())
        return f"{figure.title}. Median final {metric.name}: {medians}.{references}"
    if isinstance(chart, Lines):
        return f"{figure.title}. {chart.y_label} against {chart.x_label.lower()}, for {', '.join(chart.series)}."
    return f"{figure.title} ({_CHART_TYPES.get(chart.kind, chart.kind.replace('_', ' '))}). {figure.caption}"


def format_cell(cell: str | float) -> str:
    return format_number(cell) if isinstance(cell, float) else f"{cell:,}" if isinstance(cell, int) else cell


def build_comparison_table(all_results: Sequence[Results]) -> Table:
    """Compare each unchanged run with its published result."""
    return Table(
        name="published",
        title="Comparison with the published results",
        columns=["Recipe", "Metric", "Ours: median (range)", "Published"],
        rows=[
            [entry.run, get_metric(entry.metric).name, format_summary(record, entry.metric), _format_published(entry)]
            for results in all_results
            for entry in results.published
            if not (record := results.runs[entry.run]).changed
        ],
    )


def format_summary(record: ExperimentRecord, key: str) -> str:
    """Format the median and the range of the metric `key` over the seeds."""
    values, metric = record.metrics[key], get_metric(key)
    if len(record.diverged) == len(values):
        return "every run diverged"
    text = metric.format_value(record.median(key))
    if len(values) > 1:
        low, high = (metric.format_value(value).removesuffix(" %") for value in (np.nanmin(values), np.nanmax(values)))
        text += f" ({low}-{high})"
    return text + (f"; {len(record.diverged)} of {len(values)} diverged" if record.diverged else "")


def _format_published(entry: Published) -> str:
    metric = get_metric(entry.metric)
    scale, unit = metric.scale, " %" if metric.scale > 1 else ""
    span = "" if entry.low is None or entry.high is None else f"{scale * entry.low:.1f}-{scale * entry.high:.1f}"
    if entry.value is None:
        return span + unit if span else "-"
    value = f"{entry.value:.6f}" if metric.digits == 6 else f"{scale * entry.value:g}{unit}"
    return value + (f" ({span})" if span else "")
