"""The checks of lesson 0: activation functions and a dense layer."""

import numpy as np
from scipy.special import expit

from denselab.checks.messages import _
from denselab.checks.runner import Answer, draw_sizes, run_trials, verify_result


def sigmoid(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(z)` returns 1 / (1 + exp(-z)) for each element of the array `z`.

    Example:
        >>> checks.sigmoid(lambda z: 1 / (1 + np.exp(-z)))
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        z = draw_weighted_sums(rng)
        mistakes = {
            _("has exp(z) in the denominator. Use exp(-z)."): expit(-z),
            _("divides by 1 alone. Put the whole denominator in parentheses."): 1 + np.exp(-z),
        }
        verify_result(answer, {"z": z}, expit(z), mistakes)


def tanh(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(z)` returns the hyperbolic tangent of each element of the array `z`.

    Example:
        >>> checks.tanh(np.tanh)
        tanh is correct.
    """
    for rng in run_trials(answer, seed):
        z = draw_weighted_sums(rng)
        mistakes = {
            _("computes tanh(z / 2). The sigmoid's argument is 2z."): np.tanh(z / 2),
            _("computes the tangent. Use the hyperbolic tangent."): np.tan(z),
        }
        verify_result(answer, {"z": z}, np.tanh(z), mistakes)


def relu(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(z)` returns max(0, z) for each element of the array `z`.

    Example:
        >>> checks.relu(lambda z: np.maximum(0, z))
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        z = draw_weighted_sums(rng)
        mistakes = {
            _("reduces the array with `np.max`. Use `np.maximum`, which works element by element."): z.max(axis=0),
            _("returns 1 for a positive input. Return the input itself."): z > 0,
            _("returns the absolute value. Return 0 for a negative input."): np.abs(z),
        }
        verify_result(answer, {"z": z}, np.maximum(0, z), mistakes)


def silu(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(z)` returns z times its sigmoid, for each element of the array `z`.

    Example:
        >>> checks.silu(lambda z: z / (1 + np.exp(-z)))
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        z = draw_weighted_sums(rng)
        mistakes = {
            _("returns the sigmoid. Multiply it by `z`."): expit(z),
            _("has exp(z) in the denominator. Use exp(-z)."): z * expit(-z),
        }
        verify_result(answer, {"z": z}, z * expit(z), mistakes)


def dense(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(x, kernel, bias, activation)` returns a dense layer's outputs, of shape (rows, units).

    `x` has shape (rows, features), `kernel` (features, units) and `bias` (units,). `activation` is a function.

    Example:
        >>> checks.dense(lambda x, kernel, bias, activation: activation(x @ kernel + bias))
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        row_count, feature_count, unit_count = draw_sizes(rng, 3)
        x, kernel = rng.normal(size=(row_count, feature_count)), rng.normal(size=(feature_count, unit_count))
        bias = rng.normal(size=unit_count)
        z = x @ kernel + bias
        for activation in (np.tanh, expit):
            mistakes = {
                _("omits the bias. Add it to the weighted sum."): activation(x @ kernel),
                _("adds the bias after the activation function. Add it before."): activation(x @ kernel) + bias,
                _("omits the activation function. Apply `activation` to the weighted sum."): z,
            }
            fixed_activation = _("uses a fixed activation function. Call its argument `activation`.")
            mistakes[fixed_activation] = np.maximum(0, z) if activation is np.tanh else np.tanh(z)
            arguments = {"x": x, "kernel": kernel, "bias": bias, "activation": activation}
            verify_result(answer, arguments, activation(z), mistakes)


def draw_weighted_sums(rng: np.random.Generator) -> np.ndarray:
    """Return a vector or a matrix, which has both signs and an exact 0."""
    z = rng.normal(0, 3, size=draw_sizes(rng, int(rng.integers(1, 3))))
    z.flat[:3] = rng.uniform(1, 9), rng.uniform(-9, -1), 0
    return z
