"""Forward propagation in NumPy, which is all that prediction needs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Layer(NamedTuple):
    """The weights of a dense layer, shaped as in Keras."""

    kernel: np.ndarray  # (input_dim, units)
    bias: np.ndarray  # (units,)


Network = list[Layer]


def compute_sigmoid(z: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):  # exp(-z) may overflow to infinity, which correctly gives 0
        return 1 / (1 + np.exp(-z))


def compute_log_softmax(z: np.ndarray) -> np.ndarray:
    z = z - z.max(axis=1, keepdims=True)  # softmax is shift-invariant, and this keeps exp(z) finite
    return z - np.log(np.exp(z).sum(axis=1, keepdims=True))


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda z: z.clip(0, np.inf, out=z),  # faster than `np.maximum` with a scalar
    "sigmoid": compute_sigmoid,
    "tanh": np.tanh,
    "silu": lambda z: z * compute_sigmoid(z),
    "linear": lambda z: z,
}


def compute_layer_outputs(network: Network, activation: str, inputs: np.ndarray) -> list[np.ndarray]:
    """Return the activations of each hidden layer, followed by the logits."""
    outputs, values = [], inputs
    for layer in network:
        values = values @ layer.kernel
        values += layer.bias
        if layer is not network[-1]:
            values = ACTIVATIONS[activation](values)
        outputs.append(values)
    return outputs


def compute_probabilities(output: str, logits: np.ndarray) -> np.ndarray:
    """Return an array of shape (rows, classes). A softmax's rows sum to 1; those of independent sigmoids need not."""
    logits = logits.astype(float)
    return np.exp(compute_log_softmax(logits)) if output == "softmax" else compute_sigmoid(logits)
