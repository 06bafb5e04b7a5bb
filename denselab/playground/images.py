"""Images as data URLs: predictions over two features, activations, and a drawn digit."""

import base64
import io
import math
from functools import cache

import numpy as np
import pandas as pd
from matplotlib import colormaps
from PIL import Image, ImageColor, ImageDraw

from denselab.images.handwriting import convert_ink_to_mnist
from denselab.playground.live_run import LiveRun
from denselab.recipes.task import Task
from denselab.report.colours import OPTIMISER_COLOURS, RUN_COLOURS
from denselab.report.figures.images import tile_images

GRID_SIZE, PAD_SIZE = 72, 112  # the side of each square image, in pixels
MAX_SCATTER_POINTS, MAX_SQUARES = 1500, 256
CLASS_COLORMAP, CLASS_COLOURS = "classes", [*OPTIMISER_COLOURS.values(), *RUN_COLOURS][:7]


class FeatureGrid:
    """A regular grid over the range of a run's two features, encoded as the network's inputs."""

    def __init__(self, run: LiveRun) -> None:
        sample = run.dataset.numeric_sample
        margin = 0.04 * (sample.max() - sample.min()).replace(0, 1)
        self.minima, self.maxima = sample.min() - margin, sample.max() + margin
        x, y = np.linspace(self.minima, self.maxima, GRID_SIZE).T
        grid = pd.DataFrame(np.stack(np.meshgrid(x, y[::-1]), axis=-1).reshape(-1, 2), columns=sample.columns)
        # Clip to the data's range, since a log may be undefined in the margin.
        self.inputs = run.model.features.transform(grid.clip(sample.min(), sample.max(), axis=1))
        self._y_true = run.data.sets["train"].y_true[: min(len(sample), MAX_SCATTER_POINTS)]
        self._positions = ((sample - self.minima) / (self.maxima - self.minima)).to_numpy()
        if run.model.task is Task.REGRESSION:
            self.colormap, self.limits = "viridis", (self._y_true.min(), self._y_true.max())
        elif run.model.target.output_dim == 2:
            self.colormap, self.limits = "PuOr_r", (0, 1)
        else:  # with these limits, a value is its own palette index
            self.colormap, self.limits = CLASS_COLORMAP, (0, 254)

    def render_training_points(self) -> str:
        """Draw the training rows in the colours of their targets, as an SVG whose points stay round at any aspect."""
        values = self._y_true % len(CLASS_COLOURS) if self.colormap == CLASS_COLORMAP else self._y_true
        indices, diameter = _quantise_values(values, *self.limits), 4 if len(values) > 500 else 5.5
        points = [f"M{1000 * x:.0f} {1000 * (1 - y):.0f}h.01" for x, y in self._positions[: len(values)].tolist()]
        colours = np.reshape(_get_palette(self.colormap), (-1, 3))[indices].tolist()
        outlines = f'<path d="{"".join(points)}" stroke="white" stroke-width="{diameter + 1.4}"/>'
        fills = (f'<path d="{point}" stroke="rgb{tuple(rgb)}"/>' for point, rgb in zip(points, colours, strict=True))
        svg = (
            '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 1000" preserveAspectRatio="none">'
            f"<style>path {{ stroke-linecap: round; vector-effect: non-scaling-stroke }}</style>"
            f'{outlines}<g stroke-width="{diameter}">{"".join(fills)}</g></svg>'
        )
        return _encode_data_url("image/svg+xml", svg.encode())

    def render_predictions(self, run: LiveRun, logits: np.ndarray) -> str:
        """Classes are drawn in lighter colours than the training points, so that those stay visible."""
        with np.errstate(all="ignore"):
            if run.model.task is Task.REGRESSION:
                values = run.model.decode_logits(logits)
            elif logits.shape[1] == 2:
                values = 0.15 + 0.7 * run.model.compute_probabilities(logits)[:, 1]
            else:
                values = logits.argmax(axis=1) % len(CLASS_COLOURS) + len(CLASS_COLOURS)
        return render_image(values.reshape(GRID_SIZE, GRID_SIZE), self.colormap, *self.limits)


def render_activations(activations: np.ndarray) -> str:
    """Draw a square for each unit's activation on one input."""
    squares = np.ones((1, 6, 6)) * activations[:MAX_SQUARES, None, None]
    limit = float(np.abs(np.nan_to_num(squares)).max()) or 1
    return render_image(tile_images(squares, math.ceil(math.sqrt(len(squares))), 1, 1), "RdBu_r", -limit, limit)


def rasterise_strokes(strokes: list[list[tuple[float, float]]]) -> np.ndarray | None:
    """Convert strokes with coordinates from 0 to 1 to a digit in MNIST's format. Return None if they draw nothing."""
    image = Image.new("1", (PAD_SIZE, PAD_SIZE))
    canvas = ImageDraw.Draw(image)
    for stroke in filter(None, strokes):
        coordinates = (PAD_SIZE * np.clip(stroke, 0, 1)).round().ravel().tolist()
        canvas.line(coordinates, fill=1, width=8, joint="curve")
        for endpoint in (coordinates[:2], coordinates[-2:]):
            canvas.circle(endpoint, 4, fill=1)
    return convert_ink_to_mnist(np.asarray(image)) if image.getbbox() else None


def render_image(values: np.ndarray, colormap: str, minimum: float, maximum: float) -> str:
    image = Image.fromarray(_quantise_values(values, minimum, maximum))
    image.putpalette(_get_palette(colormap))
    image.save(buffer := io.BytesIO(), "png", compress_level=1)
    return _encode_data_url("image/png", buffer.getvalue())


def format_css_gradient(colormap: str) -> str:
    stops = np.reshape(_get_palette(colormap), (-1, 3))[:255:18].tolist()
    return f"linear-gradient(to right, {', '.join(f'rgb{tuple(stop)}' for stop in stops)})"


def _quantise_values(values: np.ndarray, minimum: float, maximum: float) -> np.ndarray:
    """Return palette indices from 0 to 254, and 255 for NaN."""
    with np.errstate(all="ignore"):
        fractions = np.clip((values - minimum) / ((maximum - minimum) or 1), 0, 1)
    return np.nan_to_num(254 * fractions, nan=255).round().astype(np.uint8)


@cache
def _get_palette(colormap: str) -> list[int]:
    if colormap == CLASS_COLORMAP:  # the training points' colours, followed by lighter ones for the predictions
        colours = np.array([ImageColor.getrgb(colour) for colour in CLASS_COLOURS])
        return np.concatenate([colours, (colours + 2 * 255) // 3]).ravel().tolist()
    return [*colormaps[colormap](np.linspace(0, 1, 255), bytes=True)[:, :3].ravel().tolist(), 215, 219, 224]


def _encode_data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
