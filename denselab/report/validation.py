"""Validation of loaded results beyond their schema, since `results.json` may have been edited by hand."""

import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
import tomli_w

from denselab.recipes.recipe import Recipe
from denselab.report.charts import Ablation, LossCurves, RunChart

if TYPE_CHECKING:  # results.py imports this module
    from denselab.report.results import ExperimentRecord, Results

_DEFAULTS = {name: field.default for name, field in Recipe.model_fields.items()}
_OPTIMISERS = get_args(Recipe.model_fields["optimiser"].annotation)
_FILE_STEM = re.compile(r"[^/\\\x00-\x1f\ud800-\udfff]{1,200}")


def find_invalid_keys(results: Results) -> Iterator[str]:
    """Yield each key whose value contradicts another, or cannot be rendered."""
    if not _FILE_STEM.fullmatch(results.pipeline):
        yield "pipeline"
    for name, record in results.runs.items():
        yield from (f"runs.{name}.{key}" for key in _find_invalid_record_keys(record))
    for index, claim in enumerate(results.claims):
        numbers = (claim.above, claim.below, claim.effect, claim.low, claim.high)
        if not (claim.measure and claim.values.ndim == 1 and all(math.isfinite(each or 0) for each in numbers)):
            yield f"claims.{index}"
    for index, entry in enumerate(results.published):
        run = results.runs.get(entry.run)
        if run is None or not (run.changed or entry.metric in run.metrics):
            yield f"published.{index}"
    for index, figure in enumerate(results.figures):
        if not _FILE_STEM.fullmatch(figure.name):
            yield f"figures.{index}.name"
        if isinstance(figure.chart, RunChart) and not _has_chart_data(figure.chart, results.runs):
            yield f"figures.{index}.chart"


def _find_invalid_record_keys(record: ExperimentRecord) -> Iterator[str]:
    if not record.seeds or max(map(abs, [*record.seeds, *record.diverged, *record.steps])) >= 2**63:
        yield "seeds"
    shapes = {"metrics": (len(record.seeds),), "curves": (len(record.seeds), len(record.steps))}
    for field, shape in shapes.items():
        yield from (f"{field}.{key}" for key, values in getattr(record, field).items() if np.shape(values) != shape)
    if not _is_valid_settings(record.settings):
        yield "settings"


def _is_valid_settings(settings: dict[str, Any]) -> bool:
    """Check only what a report needs. As a `Recipe`, they would need their custom normalisers to be registered."""
    try:
        tomli_w.dumps({key: value for key, value in settings.items() if value != _DEFAULTS.get(key)})
        has_rate = isinstance(rate := settings["learning_rate"], int | float) and math.isfinite(rate)
        return has_rate and "description" in settings and settings["optimiser"] in _OPTIMISERS
    except TypeError, KeyError, OverflowError:
        return False


def _has_chart_data(chart: RunChart, runs: dict[str, ExperimentRecord]) -> bool:
    if not chart.runs or not runs.keys() >= set(chart.runs):
        return False
    records = [runs[name] for name in chart.runs]
    if isinstance(chart, LossCurves):
        keys = [key for name in ("validation", "train") if (key := f"{name}_{chart.metric}") in records[0].metrics]
        return bool(keys) and all(keys[0] in each.metrics and keys[0] in each.curves for each in records)
    has_labels = not isinstance(chart, Ablation) or len(chart.step_labels) == len(records)
    return has_labels and all(chart.metric in record.metrics for record in records)
