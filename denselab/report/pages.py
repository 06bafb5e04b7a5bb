"""Results as self-contained HTML pages."""

import base64
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
import tomli_w

from denselab.evaluation.claims import Claim
from denselab.model.directory import RESULTS_FILE
from denselab.recipes.recipe import Recipe
from denselab.report import wording
from denselab.report.charts import Figure, HeatMap, ImageGrids, LossCurves, Maps
from denselab.report.figures.process import RenderJob
from denselab.report.glossary import find_first_uses, find_terms
from denselab.report.results import ExperimentRecord, Results, Table
from denselab.utils.schema import create_damage_error
from denselab.utils.text import format_number

_MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml"}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def get_image_name(figure: Figure, narrow: bool) -> str:
    return f"for_phones/{figure.name}.png" if narrow else f"{figure.name}.png"


def render_chapter_page(output_directory: Path, all_results: Sequence[Results]) -> bytes:
    """Render the report of several pipelines, reusing the PNG files that they saved in `output_directory`."""
    context = {
        "all_results": all_results,
        "terms": find_first_uses(all_results),
        "comparison": wording.build_comparison_table(all_results),
    }
    return _render_template("chapter.html", "png", output_directory, **context).encode()


def render_model_page(results: Results) -> bytes:
    """Render the report of one model. Its figures are SVG, so the browser supplies the glyphs of any script."""
    metric_names = [str(row[0]) for table in results.tables[:1] for row in table.rows]
    headings = [heading for table in results.tables for heading in (table.title, *table.columns)]
    terms = find_terms(" ".join([*metric_names, *headings, *(figure.caption for figure in results.figures)]))
    return _render_template("model.html", "svg", results=results, terms=terms).encode()


def render_notebook_output(results: Results) -> str:
    return _render_template("notebook.html", "png", results=results)


def render_comparison(table: Table, claims: Sequence[Claim], note: str) -> str:
    return _render_template("comparison.html", "png", table=table, claims=claims, note=note)


def _render_template(name: str, image_format: str, output_directory: Path | None = None, **context: object) -> str:
    def build_data_url(results: Results, figure: Figure, narrow: bool) -> str:
        path = output_directory and output_directory / results.pipeline / get_image_name(figure, narrow)
        job = RenderJob(figure, results.runs, image_format, narrow)
        try:
            content = path.read_bytes() if path and path.is_file() else job.render_image()
        except (ValueError, LookupError, TypeError, ArithmeticError) as error:
            if output_directory is None:  # the results were not loaded from a file
                raise
            raise create_damage_error(output_directory / results.pipeline / RESULTS_FILE, figure.name) from error
        return f"data:{_MEDIA_TYPES[image_format]};base64,{base64.b64encode(content).decode()}"

    return _TEMPLATES.get_template(name).render(
        build_data_url=build_data_url,
        compute_strip_layout=_compute_strip_layout,
        format_recipe=_format_recipe,
        is_wide=_is_wide,
        wording=wording,
        **context,
    )


def _is_wide(figure: Figure) -> bool:
    """Whether the figure needs the full width of the page."""
    chart = figure.chart
    if isinstance(chart, LossCurves):
        return len(chart.runs) > 1
    if isinstance(chart, HeatMap):
        return len(chart.rows) > 10
    return isinstance(chart, Maps) or (isinstance(chart, ImageGrids) and len(chart.grids) > 1)


def _format_recipe(record: ExperimentRecord) -> str:
    """Format the settings that differ from the defaults as TOML."""
    defaults = {name: field.default for name, field in Recipe.model_fields.items()}
    settings = {key: value for key, value in record.settings.items() if value != defaults.get(key)}
    return tomli_w.dumps({key: value for key, value in settings.items() if key != "description"}).strip()


class _StripLayout(NamedTuple):
    """The x coordinates of a claim's strip plot, which is 240 SVG units wide."""

    points: list[float]
    thresholds: list[float]
    interval: list[float]
    labels: list[tuple[float, str]]


def _compute_strip_layout(claim: Claim) -> _StripLayout:
    thresholds = [threshold for threshold in (claim.above, claim.below) if threshold is not None]
    values = claim.values[np.isfinite(claim.values)]
    limits = min(*thresholds, *values, math.inf), max(*thresholds, *values, -math.inf)

    def compute_x(value: float) -> float:
        return round(float(np.interp(value, limits, (20, 220))), 1)

    interval = [] if claim.low is None or claim.high is None else [compute_x(claim.low), compute_x(claim.high)]
    labels = [(compute_x(threshold), f"{threshold:g}") for threshold in thresholds]
    labels += [
        (compute_x(limit), format_number(limit, 3))
        for limit in limits
        if all(abs(compute_x(limit) - x) > 36 for x, _ in labels)  # or the labels would overlap
    ]
    return _StripLayout(list(map(compute_x, values)), list(map(compute_x, thresholds)), interval, labels)
