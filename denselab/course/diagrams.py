"""Network diagrams for the lessons."""

from collections.abc import Mapping
from itertools import pairwise, product
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle


def draw_network(
    axes: Axes,
    layers: Mapping[str, int],
    *,
    has_bias_units: bool = False,
    output_function: Literal["sigmoid", "softmax"] | None = None,
) -> None:
    """Draw dense layers as columns of circles, with a grey line for each weight.

    Args:
        axes: The axes to draw on.
        layers: Each layer's caption, and the number of units to draw, from the input layer to the output layer.
        has_bias_units: Whether to draw a unit of value 1 above every layer but the last. Defaults to False.
        output_function: A function without weights that follows the last layer: a box for each unit's "sigmoid", or
            one box for the "softmax" of all of them. Defaults to None.

    Example:
        >>> from matplotlib.figure import Figure
        >>> from denselab.course.diagrams import draw_network
        >>> draw_network(Figure().subplots(), {"inputs": 3, "logits": 4}, output_function="softmax")
    """
    heights = [np.arange(count) - (count - 1) / 2 for count in layers.values()]
    for index, (sources, destinations) in enumerate(pairwise(heights)):
        if has_bias_units:
            sources = np.append(sources, sources[-1] + 1)
            circle = {"boxstyle": "circle", "facecolor": "white"}
            axes.text(index, sources[-1], "+1", ha="center", va="center", bbox=circle)
        for ends in product(sources, destinations):
            axes.plot([index, index + 1], ends, color="lightgrey", linewidth=0.8, zorder=0)
    for index, positions in enumerate(heights):
        axes.scatter(np.full(len(positions), index), positions, s=300, color="#0072B2")
    captions = list(layers)
    if output_function:
        _draw_output_function(axes, output_function, len(layers) - 1, heights[-1])
        captions.append("probabilities")
    axes.set(yticks=[], frame_on=False, xmargin=0.1, ymargin=0.1)
    axes.set_xticks(range(len(captions)), captions)
    axes.tick_params(length=0)


def _draw_output_function(axes: Axes, name: str, left: int, heights: np.ndarray) -> None:
    for height in heights:
        axes.annotate("", (left + 1, height), (left, height), arrowprops={"arrowstyle": "->"}, zorder=0)
    axes.update_datalim([(left + 1, 0)])
    for centre, size in [(0, len(heights) - 0.4)] if name == "softmax" else [(height, 0.6) for height in heights]:
        axes.add_patch(Rectangle((left + 0.22, centre - size / 2), 0.56, size, facecolor="white", edgecolor="black"))
        axes.text(left + 0.5, centre, name, ha="center", va="center")
