"""The checks of lesson 8, which follows exercise 4 of Andrew Ng's course."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from denselab.checks.classifiers import add_bias_column, compute_cross_entropy, compute_ex3_outputs, draw_ex3_network
from denselab.checks.messages import _
from denselab.checks.neurons import draw_weighted_sums
from denselab.checks.runner import Answer, call_array_answer, draw_sizes, reject_answer, run_trials, verify_result


def sigmoid_gradient(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(z)` returns the derivative of the sigmoid at each element of the array `z`.

    Example:
        >>> checks.sigmoid_gradient(lambda z: np.exp(-z) / (1 + np.exp(-z)) ** 2)
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        z = draw_weighted_sums(rng)
        mistakes = {
            _("treats `z` as an activation. Apply the sigmoid to it first."): z * (1 - z),
            _("computes the sigmoid of 1 - z. Subtract the sigmoid of z from 1."): expit(z) * expit(1 - z),
        }
        verify_result(answer, {"z": z}, expit(z) * expit(-z), mistakes)


def compute_cost(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(Theta1, Theta2, X, Y, lam)` returns the regularised cost of two sigmoid layers.

    The first three arguments are those of `forward`. `Y` holds one-hot labels, and `lam` is lambda.

    Example:
        >>> checks.compute_cost(lambda Theta1, Theta2, X, Y, lam: 0.287629)  # doctest: +IGNORE_EXCEPTION_DETAIL
        Traceback (most recent call last):
        WrongAnswer: <lambda> ignores its argument `Theta1`. Use it in place of any constant or global variable.
    """
    for rng in run_trials(answer, seed):
        arguments = _draw_arguments(rng)
        theta1, theta2, X, Y, lam = arguments.values()
        data_cost, scale = compute_cross_entropy(compute_ex3_outputs(theta1, theta2, X), Y), lam / (2 * len(X))
        penalty, bias_penalty, row_penalty = (
            scale * (np.sum(theta1[index] ** 2) + np.sum(theta2[index] ** 2))
            for index in (np.s_[:, 1:], np.s_[:], np.s_[1:])
        )
        mistakes = {
            _("regularises the bias. Exclude it from the terms in lambda."): data_cost + bias_penalty,
            _("excludes the first row from the penalty. The biases are the first column."): data_cost + row_penalty,
            _("has no regularisation. Add the terms in lambda."): data_cost,
            _("divides the regularisation term by m. Divide it by 2m."): data_cost + 2 * penalty,
            _("averages over the classes too. Average over the rows only."): data_cost / Y.shape[1] + penalty,
            _("has a negative cross-entropy. Put a minus sign before the sum."): penalty - data_cost,
        }
        verify_result(answer, arguments, data_cost + penalty, mistakes)


def backpropagate(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(Theta1, Theta2, X, Y, lam)` returns the gradients of `compute_cost` for both matrices.

    Example:
        >>> checks.backpropagate(lambda Theta1, Theta2, X, Y, lam: Theta1)  # doctest: +IGNORE_EXCEPTION_DETAIL
        Traceback (most recent call last):
        WrongAnswer: <lambda> must return 2 values in `result`, as a tuple or a list.
    """
    for rng in run_trials(answer, seed):
        arguments = _draw_arguments(rng)
        solve = partial(_compute_gradients, **arguments)
        mistakes = {
            _("regularises the bias. Exclude it from the terms in lambda."): solve(bias_penalty=1),
            _("has no regularisation. Add the terms in lambda."): solve(lam=0),
            _("omits the sigmoid's gradient from the hidden layer's error."): solve(derivative=np.ones_like),
            _("passes the activations to `sigmoid_gradient`. Pass the weighted sums."): solve(
                derivative=lambda a: expit(a) * expit(-a)
            ),
            _("drops the last column of `Theta2`. The biases are the first column."): solve(columns=np.s_[:-1]),
            _("sums over the rows. Take the mean."): solve(is_summed=True),
        }
        verify_result(answer, arguments, solve(), mistakes)


def estimate_gradient(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(function, theta, epsilon)` returns the central differences of `function` at `theta`.

    Example:
        >>> def estimate_gradient(function, theta, epsilon):
        ...     steps = epsilon * np.eye(len(theta))
        ...     return np.array([function(theta + step) - function(theta - step) for step in steps]) / (2 * epsilon)
        >>> checks.estimate_gradient(estimate_gradient)
        estimate_gradient is correct.
    """

    def function(theta: np.ndarray) -> float:
        return float(np.sum(theta**3) + np.sum(theta) ** 2)

    for rng in run_trials(answer, seed):
        theta, epsilon = rng.normal(size=draw_sizes(rng, 1)), rng.uniform(0.05, 0.2)
        upper, lower = (
            np.array([function(theta + step) for step in sign * epsilon * np.eye(len(theta))]) for sign in (1, -1)
        )
        mistakes = {
            _("divides by epsilon. The two points are 2 * epsilon apart."): (upper - lower) / epsilon,
            _("multiplies by epsilon. Put `2 * epsilon` in parentheses."): (upper - lower) / 2 * epsilon,
            _("uses a one-sided difference. Step in both directions."): (upper - function(theta)) / epsilon,
        }
        arguments = {"function": function, "theta": theta, "epsilon": epsilon}
        verify_result(answer, arguments, (upper - lower) / (2 * epsilon), mistakes)


def initialise_weights(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(input_count, unit_count, rng)` draws a matrix of shape (unit_count, input_count + 1).

    Its values are uniform within plus or minus sqrt(6 / (input_count + unit_count)), and come from the generator `rng`.

    Example:
        >>> def initialise_weights(input_count, unit_count, rng):
        ...     return rng.uniform(-1, 1, (unit_count, input_count + 1)) * np.sqrt(6 / (input_count + unit_count))
        >>> checks.initialise_weights(initialise_weights)
        initialise_weights is correct.
    """
    for rng in run_trials(answer, seed):
        input_count, unit_count = (20 * size for size in draw_sizes(rng, 2))
        arguments = {"input_count": input_count, "unit_count": unit_count, "rng": rng}
        weights, repeated = (call_array_answer(answer, arguments, (unit_count, input_count + 1)) for _call in range(2))
        limit = np.sqrt(6 / (input_count + unit_count))
        if len(np.unique(weights, axis=0)) < unit_count:
            reject_answer(answer, _("gives several units the same weights. Draw every weight at random."))
        if not np.array_equal(weights, repeated):
            reject_answer(answer, _("does not draw from `rng`, so its results cannot be reproduced."))
        # With over 4,000 weights, a correct answer has a negligible chance of failing these bounds.
        quantiles = np.quantile(weights / limit, [0, 0.25, 0.75, 1])
        if (np.abs(quantiles - [-1, -0.5, 0.5, 1]) > [0.02, 0.1, 0.1, 0.02]).any():
            message = _(
                "draws from {minimum:.3f} to {maximum:.3f}. "
                "Draw uniformly from -{limit:.3f} to {limit:.3f} for this shape.",
                minimum=weights.min(),
                maximum=weights.max(),
                limit=limit,
            )
            reject_answer(answer, message)


def _draw_arguments(rng: np.random.Generator) -> dict[str, Any]:
    theta1, theta2, X = draw_ex3_network(rng)
    Y = np.eye(len(theta2))[rng.integers(len(theta2), size=len(X))]
    return {"Theta1": theta1, "Theta2": theta2, "X": X, "Y": Y, "lam": rng.uniform(0.5, 5)}


def _compute_gradients(
    Theta1: np.ndarray,
    Theta2: np.ndarray,
    X: np.ndarray,
    Y: np.ndarray,
    lam: float,
    *,
    bias_penalty: int = 0,
    derivative: Answer = lambda activations: activations * (1 - activations),
    columns: slice = np.s_[1:],
    is_summed: bool = False,
) -> tuple[np.ndarray, ...]:
    """Return the correct gradients. Each keyword argument introduces one mistake."""
    hidden = expit(add_bias_column(X) @ Theta1.T)
    output_error = compute_ex3_outputs(Theta1, Theta2, X) - Y
    hidden_error = output_error @ Theta2[:, columns] * derivative(hidden)
    return tuple(
        error.T @ add_bias_column(inputs) / (1 if is_summed else len(X))
        + lam / len(X) * np.column_stack([bias_penalty * theta[:, 0], theta[:, 1:]])
        for error, inputs, theta in [(hidden_error, X, Theta1), (output_error, hidden, Theta2)]
    )
