"""The random inputs of a step other than its batch, such as dropout masks. NumPy draws them outside the loop."""

from collections.abc import Callable

import numpy as np

from denselab.recipes.recipe import Recipe
from denselab.training.backend import tf
from denselab.training.data import EncodedSplit
from denselab.training.sampled_softmax import compute_log_inclusion, compute_sampling_probabilities
from denselab.utils.threads import cached

MAX_MASKS, MAX_MASK_CELLS = 2048, 2**24


class RandomInputs:
    def __init__(self, recipe: Recipe, data: EncodedSplit, batch_size: int) -> None:
        self.tables: dict[str, tf.Tensor] = {}
        # For each input: how many values a step needs, and the function that maps uniform numbers to them.
        self._samplers: dict[str, tuple[int, Callable[[np.ndarray], np.ndarray]]] = {}
        if recipe.candidates:
            probabilities = compute_sampling_probabilities(data.sets["train"].y_true, data.target.output_dim)
            self.tables["log_inclusion"] = tf.constant(compute_log_inclusion(probabilities, recipe.candidates))
            self._samplers["candidates"] = recipe.candidates, np.cumsum(probabilities)[:-1].searchsorted
        if (fourier := recipe.fourier) and fourier.dropout:  # the Fourier features are the last inputs
            masks = _create_dropout_masks(fourier.count, fourier.dropout)
            padding = [(0, 0), (data.sizes[0] - fourier.count, 0)]
            self._add_masks("input_masks", np.pad(masks, padding, constant_values=1), batch_size)
        for index, units in enumerate(recipe.hidden if recipe.dropout else []):
            self._add_masks(f"dropout_{index + 1}", _create_dropout_masks(units, recipe.dropout), batch_size)

    def _add_masks(self, name: str, masks: np.ndarray, batch_size: int) -> None:
        """Each row of a batch looks up a precomputed mask. Generating one would take a third of a step's time."""
        self.tables[name] = tf.constant(masks)
        self._samplers[name] = batch_size, lambda uniform: uniform * len(masks)

    def draw_inputs(self, step_count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Draw one row of uniform numbers for each step, so the result does not depend on how steps are grouped."""
        counts = [count for count, _ in self._samplers.values()]
        uniforms = np.split(rng.random((step_count, sum(counts))), np.cumsum(counts, dtype=int), axis=1)
        return {name: sample(each) for (name, (_, sample)), each in zip(self._samplers.items(), uniforms, strict=False)}


@cached(max_size=4)
def _create_dropout_masks(units: int, rate: float) -> np.ndarray:
    """Every unit is dropped by the same number of masks, and has a mean of 1 over all of them."""
    count = np.clip(MAX_MASK_CELLS // units, 16, MAX_MASKS)
    is_kept = np.arange(count) >= min(round(rate * count), count - 1)
    column = (is_kept / is_kept.mean()).astype(np.float32)
    return np.random.default_rng(0).permuted(np.tile(column[:, None], units), axis=0)
