"""The matplotlib style and the layout helpers that all figures share."""

import textwrap
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from denselab.report.colours import RUN_COLOURS

NARROW_WIDTH = 4.4  # inches; on a phone screen, text is then about 12 pixels high

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={RUN_COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": "medium",
    "axes.formatter.useoffset": False,
    "figure.titlesize": "large",
    "figure.titleweight": "bold",
    "font.size": 11,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "legend.fontsize": "small",
    "pdf.fonttype": 42,  # journals reject the default, Type 3
    "svg.fonttype": "none",  # text stays editable, and the viewer supplies glyphs that the bundled font lacks
    "svg.hashsalt": "denselab",
    "text.parse_math": False,  # a user's label such as "$x^$" is not mathtext
}
PROJECTOR_STYLE: dict[Any, Any] = STYLE | {"font.size": 15, "legend.fontsize": "medium", "lines.markersize": 9}


def is_narrow(figure: Figure) -> bool:
    return figure.get_figwidth() == NARROW_WIDTH


def get_font_scale() -> float:
    return mpl.rcParams["font.size"] / STYLE["font.size"]


def resize_figure(figure: Figure, width: float, height: float) -> None:
    """Set the size in inches. A narrow figure keeps its width, and one with larger type is a little wider."""
    width *= get_font_scale() ** 0.6
    figure.set_size_inches(NARROW_WIDTH if is_narrow(figure) else width, height)


def create_panels(figure: Figure, count: int, width: float, height: float, **options: Any) -> list[Axes]:
    """Create `count` axes of the given size: in a row, or in a column if the figure is narrow."""
    row_count = count if is_narrow(figure) else 1
    resize_figure(figure, max(width * count + 0.8, 7), (height - 0.8) * row_count + 0.8)
    return list(figure.subplots(row_count, count // row_count, squeeze=False, **options).flat)


def wrap_text(figure: Figure, text: str, characters_per_inch: float) -> str:
    return textwrap.fill(text, int(characters_per_inch * figure.get_figwidth() / get_font_scale()))


def add_footnote(figure: Figure, text: str) -> None:
    figure.supxlabel(wrap_text(figure, text, 14), fontsize="small", color="#555555")
