"""The parts of a blend other than its networks. Each is ridge or logistic regression on some of the features."""

from dataclasses import dataclass

import numpy as np

from denselab.model.forward import Layer, Network
from denselab.preprocessing.targets import RegressionTarget
from denselab.recipes.recipe import PartName
from denselab.training.convex import fit_linear_path
from denselab.training.data import EncodedSplit
from denselab.utils.errors import InputError

RIDGE_PENALTIES, LOGISTIC_PENALTIES = np.logspace(4, -4, 17), np.logspace(3, -1.5, 5)
MAX_LOGITS = 2_000_000  # rows times outputs
RANDOM_UNITS = 256
INPUTS_PER_UNIT = (1, 2, 3, 100)  # most effects involve few columns
RANDOM_FEATURE_SCALE = 0.5  # brings the best penalty into the range that suits the other parts
_FEATURE_GROUPS = {
    "linear": ("zscores", "missing", "one_hot"),
    "additive": ("normalised", "missing", "one_hot", "target_encodings", "bins"),
    "smooth": ("normalised", "missing", "one_hot", "target_encodings"),
}


@dataclass(frozen=True)
class PenaltyPath:
    """A part's solutions for each penalty, without each fold in turn, and lastly with all rows."""

    input_dim: int
    feature_indices: np.ndarray
    hidden_layers: list[Layer]  # fixed and random
    output_layers: Layer
    fold_logits: list[np.ndarray]  # out of fold; each is (penalties, rows, outputs)

    def get_network(self, set_index: int, penalty_index: int) -> Network:
        """Return a network that takes all the features, with zero weights for those that the part does not use."""
        first, *others = *self.hidden_layers, Layer(*(each[set_index, penalty_index] for each in self.output_layers))
        kernel = np.zeros((self.input_dim, len(first.bias)))
        kernel[self.feature_indices] = first.kernel
        return [Layer(*(each.astype(np.float32) for each in layer)) for layer in (Layer(kernel, first.bias), *others)]


def fit_part(name: PartName, data: EncodedSplit, masks: list[np.ndarray], seed: int) -> PenaltyPath:
    train, target = data.sets["train"], data.target
    if len(train) * target.output_dim > MAX_LOGITS:
        raise InputError(f"blend is limited to {MAX_LOGITS:,} rows times outputs; set blend=none")
    indices = data.features.get_feature_indices(*_FEATURE_GROUPS[name])
    x, hidden_layers = train.inputs[:, indices].astype(float), []
    if name == "smooth":
        layer = _draw_random_layer(x, np.random.default_rng(seed))
        x, hidden_layers = np.maximum(x @ layer.kernel + layer.bias, 0), [layer]
    row_weights = np.array([*(~mask for mask in masks), np.ones(len(x))], float)
    row_weights *= 1 if train.sample_weight is None else train.sample_weight
    if isinstance(target, RegressionTarget):
        layers = fit_linear_path(x, target.encode_values(train.y_true)[:, 0], row_weights, RIDGE_PENALTIES, None)
    else:
        layers = fit_linear_path(x, train.y_true, row_weights, LOGISTIC_PENALTIES, target.output_dim)
    logits = [x[mask] @ layers.kernel[index] + layers.bias[index, :, None] for index, mask in enumerate(masks)]
    return PenaltyPath(data.sizes[0], indices, hidden_layers, layers, logits)


def _draw_random_layer(x: np.ndarray, rng: np.random.Generator) -> Layer:
    """Random ReLU features approximate a kernel method, but store no training row."""
    shape = (x.shape[1], RANDOM_UNITS)
    ranks = rng.random(shape).argsort(axis=0)
    kernel = rng.normal(size=shape) * (ranks < rng.choice(INPUTS_PER_UNIT, RANDOM_UNITS))
    # The floor keeps a unit of rare categories from being amplified.
    kernel /= np.maximum((x @ kernel).std(axis=0), 0.1 * np.abs(kernel).max(axis=0))
    bias = rng.normal(size=RANDOM_UNITS) - x.mean(axis=0) @ kernel
    return Layer(RANDOM_FEATURE_SCALE * kernel, RANDOM_FEATURE_SCALE * bias)
