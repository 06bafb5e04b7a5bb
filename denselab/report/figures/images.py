"""Image grids and heat maps: digits, weights and matrices."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from denselab.report.charts import HeatMap, ImageGrids
from denselab.report.figures.style import create_panels, is_narrow, resize_figure


def draw_image_grids(figure: Figure, chart: ImageGrids) -> None:
    pixels = np.concatenate([images.ravel() for images in chart.grids.values()])
    # The quantile keeps a few outlying weights from compressing the colour scale.
    limit = np.quantile(np.abs(pixels), 0.998) if chart.signed else pixels.max()
    # The negative vmin draws the background light grey, so that each image's border is visible.
    colours = {"cmap": "RdBu_r", "vmin": -limit} if chart.signed else {"cmap": "gray_r", "vmin": -0.07 * limit}
    label_line_count = max((label.count("\n") + 1 for label in chart.labels), default=0)
    font_size, location = ("x-small", "bottom") if is_narrow(figure) else ("small", "right")

    panels = create_panels(figure, len(chart.grids), 4.2, 4.2)
    for axes, (title, images) in zip(panels, chart.grids.items(), strict=True):
        _, height, width = images.shape
        top_padding, right_padding = 2 + label_line_count * chart.column_count * width // 28, 2
        grid = tile_images(images, chart.column_count, top_padding, right_padding)
        image = axes.imshow(grid, vmax=limit, interpolation="nearest", **colours)
        for index, label in enumerate(chart.labels):
            row, column = divmod(index, chart.column_count)
            x, y = column * (width + right_padding) + width / 2, row * (height + top_padding) + top_padding - 1
            axes.text(x, y, label, ha="center", va="bottom", fontsize=font_size)
        axes.set_title(title)
        axes.set_axis_off()
    panel_width = 5.5 if len(panels) == 1 and not is_narrow(figure) else 4.2
    height = panel_width * grid.shape[0] / grid.shape[1] * (len(panels) if is_narrow(figure) else 1)
    resize_figure(figure, panel_width * len(panels) + 1.1, height + 0.8)
    if chart.signed:
        figure.colorbar(image, ax=panels, label="Weight", shrink=0.8, location=location, extend="both")


def tile_images(images: np.ndarray, column_count: int, top_padding: int, right_padding: int) -> np.ndarray:
    """Join (count, height, width) images into one, padded with NaN. That draws far faster than one axes for each."""
    row_count = math.ceil(len(images) / column_count)
    padding = [(0, row_count * column_count - len(images)), (top_padding, 0), (0, right_padding)]
    cells = np.pad(images, padding, constant_values=np.nan)
    _, height, width = cells.shape
    return cells.reshape(row_count, column_count, height, width).swapaxes(1, 2).reshape(row_count * height, -1)


def draw_heat_map(figure: Figure, chart: HeatMap) -> None:
    row_count, column_count = chart.values.shape
    font_size, location, wrap_width = ("x-small", "bottom", 16) if is_narrow(figure) else ("small", "right", 24)
    # Long labels often differ only at the end, so they are wrapped rather than truncated.
    x_labels, y_labels = (
        [textwrap.fill(name, wrap_width, max_lines=8) for name in names] for names in (chart.columns, chart.rows)
    )
    break_count, label_length = max(label.count("\n") for label in y_labels), min(max(map(len, y_labels)), 24)
    width = 2.6 + 0.08 * label_length + (0.4 + 0.1 * chart.decimals + 0.2 * break_count) * column_count
    height = 1.8 + 0.06 * label_length + (0.4 + 0.17 * break_count) * row_count
    resize_figure(figure, np.clip(width, 6.4, 16), np.clip(height, 3.6, 16))
    axes = figure.subplots()
    low, high = chart.limits or (None, None)
    image = axes.imshow(chart.values, cmap="Blues", vmin=low, vmax=high, aspect="auto")
    for (row, column), value in np.ndenumerate(chart.values):
        number = value if chart.counts is None else chart.counts[row, column]
        text = f"{number:.{chart.decimals}f}" if np.isfinite(number) else "-"
        if text != "0" and max(row_count, column_count) <= 30:  # zeros would clutter a confusion matrix
            colour = "white" if value > np.dot(image.get_clim(), [0.4, 0.6]) else "black"
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=font_size)
    rotation: dict[str, Any] = {}
    if break_count:  # slanted multi-line labels would overlap
        rotation = {"rotation": 90}
    elif max(map(len, chart.columns)) > 5:
        rotation = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(column_count), x_labels, **rotation)
    axes.tick_params("x", labelsize="small" if break_count else "medium")
    axes.set_yticks(range(row_count), y_labels)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    figure.colorbar(image, label=chart.colour_label, location=location)
