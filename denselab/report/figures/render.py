"""Rendering a `Figure` to the content of a PNG, SVG or PDF file."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import matplotlib.figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from denselab.report import charts
from denselab.report.figures import curves, distributions, images, time_series
from denselab.report.figures.style import NARROW_WIDTH, PROJECTOR_STYLE, STYLE, wrap_text
from denselab.report.results import ExperimentRecord
from denselab.utils.schema import Schema
from denselab.utils.text import escape_control_characters

_DRAW_FUNCTIONS: dict[type, Callable[..., None]] = {
    charts.LossCurves: curves.draw_loss_curves,
    charts.StripPlot: curves.draw_strip_plot,
    charts.Ablation: curves.draw_strip_plot,
    charts.Lines: curves.draw_lines,
    charts.ImageGrids: images.draw_image_grids,
    charts.HeatMap: images.draw_heat_map,
    charts.Histograms: distributions.draw_histograms,
    charts.Bars: distributions.draw_bars,
    charts.Residuals: distributions.draw_residuals,
    charts.Ranking: distributions.draw_ranking,
    charts.Calibration: distributions.draw_calibration,
    charts.TimeSeries: time_series.draw_time_series,
    charts.Maps: distributions.draw_maps,
}


def render_figure(
    figure: charts.Figure, runs: dict[str, ExperimentRecord], file_format: str = "png", narrow: bool = False
) -> bytes:
    """Render `figure`, for a phone screen if `narrow`. `runs` has the records that its chart names, if any."""
    figure, content = _escape_strings(figure), io.BytesIO()
    chart, draw_chart = figure.chart, _DRAW_FUNCTIONS[type(figure.chart)]
    with mpl.rc_context(PROJECTOR_STYLE if figure.is_main and not narrow else STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        width, dpi = (NARROW_WIDTH, 150) if narrow else (7, 130)
        canvas = matplotlib.figure.Figure((width, 4), dpi=dpi, layout="constrained")
        if isinstance(chart, charts.RunChart):
            draw_chart(canvas, chart, [_escape_strings(runs[name]) for name in chart.runs])
        else:
            draw_chart(canvas, chart)
        canvas.suptitle(wrap_text(canvas, figure.title, 8.5))
        # With a layout engine, savefig would draw twice: once for the layout, and once for the file.
        ConstrainedLayoutEngine().execute(canvas)
        canvas.set_layout_engine(None)
        canvas.savefig(content, format=file_format)
    return content.getvalue()


def _escape_strings(value: Any) -> Any:
    """Return a copy of `value` with the control characters of every nested string escaped."""
    if isinstance(value, Schema):
        return value.model_copy(update={name: _escape_strings(field) for name, field in value})
    if isinstance(value, dict):
        return {_escape_strings(key): _escape_strings(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return list(map(_escape_strings, value))
    return escape_control_characters(value) if isinstance(value, str) else value
