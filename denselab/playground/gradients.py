"""Backpropagation in NumPy, for the gradient norms that the page plots. Training does not use it."""

from collections.abc import Sequence

import numpy as np

from denselab.model.forward import Layer, compute_sigmoid
from denselab.model.model import Model
from denselab.recipes.task import Task


@np.errstate(all="ignore")  # a diverged run is drawn too
def compute_gradient_norms(
    model: Model, inputs: np.ndarray, layer_outputs: Sequence[np.ndarray], y_true: np.ndarray
) -> list[float]:
    """Return the L2 norm of the mean loss's gradient for each layer's kernel, without dropout or penalties."""
    (network,), (*activations, logits) = model.networks, layer_outputs
    if model.task is Task.REGRESSION:
        errors = 2 * (logits - model.target.encode_values(y_true))
    else:
        errors = model.compute_probabilities(logits).astype(np.float32)
        errors[np.arange(len(errors)), y_true] -= 1
    errors, layer_inputs, norms = errors / len(errors), [inputs, *activations], list[float]()
    for index in reversed(range(len(network))):
        norms.insert(0, float(np.linalg.norm((layer_inputs[index].T @ errors).astype(float))))
        if index:
            slopes = _compute_slopes(model.recipe.activation, network[index - 1], *layer_inputs[index - 1 : index + 1])
            errors = errors @ network[index].kernel.T * slopes
    return norms


def _compute_slopes(activation: str, layer: Layer, inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray | int:
    match activation:
        case "relu":
            return outputs > 0
        case "tanh":
            return 1 - outputs**2
        case "sigmoid":
            return outputs * (1 - outputs)
        case "silu":
            return outputs + compute_sigmoid(inputs @ layer.kernel + layer.bias) * (1 - outputs)
    return 1
