"""The network diagram: a tile for what each unit responds to, and a line for each weight. `network.js` draws it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from nicegui import ui

from denselab.playground import images
from denselab.playground.live_run import LiveRun
from denselab.preprocessing.targets import RegressionTarget

MAX_HIDDEN_UNITS, MAX_NAMED_UNITS = 16, 12  # drawn in one layer; a named unit needs room for its label
WEIGHT_THRESHOLDS = (0.02, 0.2, 0.5, 1, 2)  # the magnitudes at which a line becomes thicker
MAX_RESPONSE_ROWS, TILE_SIZE = 300, 24


class Unit(NamedTuple):
    layer: int  # 0 is the input
    position: int


class NetworkDiagram(ui.element, component="network.js"):
    def __init__(self, on_select: Callable[[Unit | None], None]) -> None:
        super().__init__()
        self.on("select", lambda event: on_select(Unit(**event.args) if event.args else None))


def describe_tiles(run: LiveRun) -> str:
    if run.dataset.is_two_dimensional:
        return "A tile is a unit's output over the map."
    if run.model.features.pixel_layout:
        return "A tile in layer 1 is a unit's weights; later tiles show which pixels its output rises with."
    return "A tile's bars are the unit's correlations with the inputs, in their order."


def describe_unit(run: LiveRun, unit: Unit) -> str:
    names = _get_unit_names(run, unit.layer)
    if not names:
        return f"Layer {unit.layer}, unit {unit.position + 1}"
    return f"{'Output' if unit.layer else 'Input'}, {names[unit.position]}"


def compute_unit_outputs(run: LiveRun, inputs: np.ndarray, activations: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return the outputs of every layer, from the input to the class probabilities or the scaled prediction."""
    with np.errstate(all="ignore"):
        logits, is_regression = activations[-1], isinstance(run.model.target, RegressionTarget)
        return [inputs, *activations[:-1], logits if is_regression else run.model.compute_probabilities(logits)]


def build_diagram_props(run: LiveRun, grid_outputs: Sequence[np.ndarray] | None) -> dict[str, Any]:
    """`grid_outputs` are each layer's outputs over the map, if the dataset has one."""
    network, has_pixels = run.model.networks[0], run.model.features.pixel_layout is not None
    sizes = [len(network[0].kernel), *(len(layer.bias) for layer in network)]
    counts = [
        min(size, MAX_HIDDEN_UNITS if 0 < index < len(network) else MAX_NAMED_UNITS) for index, size in enumerate(sizes)
    ]
    counts[0] = 1 if has_pixels else counts[0]
    layers = []
    for index, (size, count) in enumerate(zip(sizes, counts, strict=True)):
        is_hidden = 0 < index < len(network)
        is_dead = run.dead_masks[index - 1] if is_hidden else np.zeros(size, bool)
        is_image = has_pixels and index == 0  # drawn as one unit
        extent = f"{size} pixels" if is_image else f"{count} of {size}" if count < size else ""
        weights = network[index - 1].kernel[: counts[index - 1], :count] if index > has_pixels else None
        layers.append(
            {
                "title": f"Layer {index}" if is_hidden else "Output" if index else "Input",
                "summary": [text for text in (extent, f"{is_dead.sum()} dead" * bool(is_dead.any())) if text],
                "names": [] if is_image else _get_unit_names(run, index)[:count],
                "isDead": is_dead[:count].tolist(),
                "isSelectable": not is_image,
                "weights": None if weights is None else _quantise_weights(weights),
            }
        )
    with np.errstate(all="ignore"):
        tiles = _compute_map_tiles(run, grid_outputs, counts) if grid_outputs else _compute_response_tiles(run, counts)
    return {"layers": layers, "tiles": images.render_image(tiles.reshape(-1, tiles.shape[-1]), "RdBu_r", -1.2, 1.2)}


def _get_unit_names(run: LiveRun, layer_index: int) -> list[str]:
    if layer_index == 0:
        return run.model.features.feature_names
    if layer_index < len(run.model.networks[0]):
        return []
    target = run.model.target
    return [target.name] if isinstance(target, RegressionTarget) else target.class_names


def _quantise_weights(weights: np.ndarray) -> list[int]:
    """Return each weight's sign times its thickness level, row by row."""
    weights = np.nan_to_num(weights).ravel()
    return (np.sign(weights).astype(int) * np.searchsorted(WEIGHT_THRESHOLDS, np.abs(weights))).tolist()


def _compute_map_tiles(run: LiveRun, grid_outputs: Sequence[np.ndarray], counts: list[int]) -> np.ndarray:
    stride, tiles = images.GRID_SIZE // TILE_SIZE, []
    for index, (outputs, count) in enumerate(zip(grid_outputs, counts, strict=True)):
        maps = outputs.reshape(images.GRID_SIZE, images.GRID_SIZE, -1)[::stride, ::stride, :count].transpose(2, 0, 1)
        is_bounded = 0 < index < len(counts) - 1 and run.settings.activation in ("sigmoid", "tanh")
        is_probability = index == len(counts) - 1 and outputs.shape[1] > 1
        tiles.append(maps if is_bounded or is_probability else _normalise_tiles(maps))
    return np.concatenate(tiles)


def _compute_response_tiles(run: LiveRun, counts: list[int]) -> np.ndarray:
    """Without a map, a unit is described by how its output varies with each input, on the training set."""
    rows, layout = (
        slice(None, None, len(run.evaluation_sets["train"]) // MAX_RESPONSE_ROWS + 1),
        run.model.features.pixel_layout,
    )
    inputs = run.evaluation_sets["train"].inputs[rows]
    layers = compute_unit_outputs(run, inputs, [each[rows] for each in run.activations["train"]])
    outputs = np.hstack([each[:, :count] for each, count in zip(layers, counts, strict=True)], dtype=np.float32)
    outputs -= outputs.mean(axis=0)
    if layout:
        responses = outputs.T @ inputs[:, : layout.side**2]
        responses[0] = inputs[0, : layout.side**2]  # an example
        responses[1 : 1 + counts[1]] = run.model.networks[0][0].kernel[: layout.side**2, : counts[1]].T
        return _normalise_tiles(layout.to_images(responses))
    scores = outputs / np.maximum(outputs.std(axis=0), 1e-6)
    correlations = (scores.T @ scores[:, : counts[0]] / len(scores))[
        :, np.arange(TILE_SIZE) * counts[0] // TILE_SIZE, None
    ]
    positions = np.linspace(-1, 1, TILE_SIZE)  # each bar starts at the tile's centre line
    return np.sign(positions) * (np.abs(positions) <= np.sign(positions) * correlations + 1e-3)


def _normalise_tiles(tiles: np.ndarray) -> np.ndarray:
    return tiles / np.maximum(np.abs(tiles).max(axis=(1, 2), keepdims=True), 1e-9)
