"""The checks of lessons 2 and 9: optimisers, and the training of a ReLU network with a softmax output."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from denselab.checks.messages import _
from denselab.checks.runner import Answer, draw_sizes, run_trials, verify_result

type Arrays = list[np.ndarray]
type Denominator = Callable[[np.ndarray, float], np.ndarray]  # of Adam's `v` and its bias correction term

# `adam_step` accepts any usual epsilon in any usual position, and over several steps they give different weights.
ADAM_DENOMINATORS: list[Denominator] = [
    partial(formula, epsilon)
    for epsilon in (1e-12, 1e-8, 1e-7)
    for formula in (
        lambda epsilon, v, correction: np.sqrt(v / correction) + epsilon,
        lambda epsilon, v, correction: np.sqrt(v / correction + epsilon),
        lambda epsilon, v, correction: (np.sqrt(v) + epsilon) / np.sqrt(correction),
    )
]


def adagrad_step(answer: Answer, seed: int = 0, *, require_epsilon: bool = False) -> None:
    """Check that `answer(w, g, s, rate)` returns AdaGrad's updated weights and updated sums of squared gradients.

    With `require_epsilon`, a weight whose gradient `g` and sum `s` are both 0 must stay unchanged.

    Example:
        >>> def adagrad_step(w, g, s, rate):
        ...     return w - rate * g / np.sqrt(s + g**2 + 1e-7), s + g**2
        >>> checks.adagrad_step(adagrad_step, require_epsilon=True)
        adagrad_step is correct.
    """
    for rng in run_trials(answer, seed):
        w, g = rng.normal(size=(2, *draw_sizes(rng, 1)))
        s, rate = rng.uniform(0.5, 5, len(w)), rng.uniform(0.1, 1)
        new_s = s + g**2
        mistakes = {
            _("divides by the old `s`. Add the squared gradient to `s` first."): (w - rate * g / np.sqrt(s), new_s),
            _("omits the square root in the denominator."): (w - rate * g / new_s, new_s),
            _("adds the update, which increases the loss. Subtract it."): (w + rate * g / np.sqrt(new_s), new_s),
            _("discards the earlier gradients. Add the squared gradient to `s`."): (w - rate * np.sign(g), g**2),
            _("returns the old `s`. Return the updated one."): (w - rate * g / np.sqrt(new_s), s),
        }
        verify_result(answer, {"w": w, "g": g, "s": s, "rate": rate}, (w - rate * g / np.sqrt(new_s), new_s), mistakes)
        if require_epsilon:
            divides_by_zero = _("divides 0 by 0 where the gradient has always been 0. Add epsilon to the denominator.")
            arguments = {"w": w, "g": 0 * g, "s": 0 * s, "rate": rate}
            verify_result(answer, arguments, (w, 0 * s), {}, default_diagnosis=divides_by_zero)


def adam_step(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(w, g, m, v, t, rate)` returns Adam's updated `w`, `m` and `v`, at step `t` counted from 1.

    Example:
        >>> def adam_step(w, g, m, v, t, rate):
        ...     m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        ...     return w - rate * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-12), m, v
        >>> checks.adam_step(adam_step)
        adam_step is correct.
    """
    for rng in run_trials(answer, seed):
        w, g, m = rng.normal(size=(3, *draw_sizes(rng, 2)))
        v, t, rate = rng.uniform(0.01, 0.1, w.shape), int(rng.integers(2, 12)), rng.uniform(0.1, 1)
        expected = new_w, new_m, new_v = _compute_adam_step(w, g, m, v, t, rate)
        corrected_m, corrected_v = new_m / (1 - 0.9**t), new_v / (1 - 0.999**t)
        mistakes = {
            _("has no bias correction. Divide `m` and `v` by their correction terms."): (
                w - rate * new_m / np.sqrt(new_v),
                new_m,
                new_v,
            ),
            _("returns the bias-corrected averages. Return the uncorrected ones."): (new_w, corrected_m, corrected_v),
            _("omits the square root in the denominator."): (w - rate * corrected_m / corrected_v, new_m, new_v),
            _("adds the update, which increases the loss. Subtract it."): (2 * w - new_w, new_m, new_v),
            _("corrects the bias as at step 1. Raise both decay rates to the power `t`."): _compute_adam_step(
                w, g, m, v, 1, rate
            ),
        }
        arguments = {"w": w, "g": g, "m": m, "v": v, "t": t, "rate": rate}
        verify_result(answer, arguments, expected, mistakes)
        zeros = np.zeros_like(w)
        divides_by_zero = _("divides 0 by 0 where the gradient has always been 0. Add epsilon to the denominator.")
        verify_result(
            answer, arguments | dict.fromkeys("gmv", zeros), (w, zeros, zeros), {}, default_diagnosis=divides_by_zero
        )


def compute_activations(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(weights, x)` returns a list of `x`, each ReLU layer's outputs, and the softmax probabilities.

    `weights` is a list of each layer's kernel and bias, as `model.get_weights()` returns it, for any number of layers.

    Example:
        >>> checks.compute_activations(lambda weights, x: [x])  # doctest: +IGNORE_EXCEPTION_DETAIL
        Traceback (most recent call last):
        WrongAnswer: <lambda> must return 3 values in `result`, as a tuple or a list.
    """
    for index, rng in enumerate(run_trials(answer, seed)):
        weights, x, _labels = _draw_network(rng, hidden_layer_count=1 + index % 3)
        expected = _compute_activations(weights, x)
        logits = expected[-2] @ weights[-2] + weights[-1]
        without_biases = [weight * (weight.ndim - 1) for weight in weights]
        mistakes = {
            _("omits the input. Start the list with `x`."): expected[1:],
            _("returns only the probabilities. Return a list of every layer's activations."): expected[-1],
            _("has a linear output layer. Apply its activation function."): [*expected[:-1], logits],
            _("applies ReLU to the logits. The output layer has only the softmax."): [
                *expected[:-1],
                softmax(np.maximum(0, logits), axis=1),
            ],
            _("has a linear hidden layer. Apply its activation function."): _compute_activations(
                weights, x, np.positive
            ),
            _("omits the bias. Add it to the weighted sum."): _compute_activations(without_biases, x),
        }
        verify_result(answer, {"weights": weights, "x": x}, expected, mistakes)


def compute_gradients(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(weights, x, labels)` returns the mean log loss, and a list of its gradients for `weights`.

    Example:
        >>> checks.compute_gradients(lambda weights, x, labels: 0.5)  # doctest: +IGNORE_EXCEPTION_DETAIL
        Traceback (most recent call last):
        WrongAnswer: <lambda> must return 2 values in `result`, as a tuple or a list.
    """
    for index, rng in enumerate(run_trials(answer, seed)):
        weights, x, labels = _draw_network(rng, hidden_layer_count=1 + index % 3)
        loss, gradients = _compute_gradients(weights, x, labels)
        mean_biases = [each / len(x) if each.ndim == 1 else each for each in gradients]
        reversed_layers = [
            each for pair in reversed(list(zip(gradients[::2], gradients[1::2], strict=True))) for each in pair
        ]
        mistakes = {
            _("sums over the rows. Take the mean."): (loss, [each * len(x) for each in gradients]),
            _("divides the biases' gradients by the batch size twice. Sum the errors over the rows."): (
                loss,
                mean_biases,
            ),
            _("omits ReLU's gradient. Set the error of each inactive unit to 0."): _compute_gradients(
                weights, x, labels, -np.inf
            ),
            _("lists the last layer's gradients first. Use the order of `weights`."): (loss, reversed_layers),
        }
        verify_result(answer, {"weights": weights, "x": x, "labels": labels}, (loss, gradients), mistakes)


def train_network(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(weights, x, labels, batches, rate)` takes one step of Adam for each array of row indices.

    It returns the trained weights, and a list of each batch's loss before its step.

    Example:
        >>> checks.train_network(lambda weights, x, labels, batches, rate: None)  # doctest: +IGNORE_EXCEPTION_DETAIL
        Traceback (most recent call last):
        WrongAnswer: <lambda> returns None. Write its body, and end it with `return`.
    """
    for index, rng in enumerate(run_trials(answer, seed)):
        weights, x, labels = _draw_network(rng, hidden_layer_count=1 + index % 3)
        batches = [rng.choice(len(x), 3, replace=False) for _step in range(draw_sizes(rng, 1)[0])]
        rate = rng.uniform(0.01, 0.05)
        solve = partial(_train_network, weights, x, labels, rate)
        mistakes = {
            _("returns after the first batch. Move `return` out of the loop."): solve(batches[:1]),
            _("trains on every row in each step. Select the batch's rows."): solve([np.arange(len(x))] * len(batches)),
            _("does not keep Adam's `m` and `v` from one step to the next."): solve(batches, keeps_averages=False),
            _("passes the same `t` in every step. Count the steps from 1."): solve(batches, counts_steps=False),
        }
        expected, *alternatives = (solve(batches, denominator=each) for each in ADAM_DENOMINATORS)
        arguments = {"weights": weights, "x": x, "labels": labels, "batches": batches, "rate": rate}
        verify_result(answer, arguments, expected, mistakes, alternatives=alternatives)


def _draw_network(rng: np.random.Generator, hidden_layer_count: int) -> tuple[Arrays, np.ndarray, np.ndarray]:
    """Return weights, features and labels. The weights are small, so that the softmax does not saturate."""
    row_count, *sizes = draw_sizes(rng, hidden_layer_count + 3)
    weights = [rng.uniform(-0.7, 0.7, shape) for pair in pairwise(sizes) for shape in (pair, pair[1])]
    return weights, rng.normal(size=(row_count, sizes[0])), rng.integers(sizes[-1], size=row_count)


def _compute_activations(weights: Arrays, x: np.ndarray, activation: Answer = lambda z: np.maximum(0, z)) -> Arrays:
    activations = [x]
    for kernel, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        activations.append(activation(activations[-1] @ kernel + bias))
    return [*activations, softmax(activations[-1] @ weights[-2] + weights[-1], axis=1)]


def _compute_gradients(
    weights: Arrays, x: np.ndarray, labels: np.ndarray, active_above: float = 0
) -> tuple[float, Arrays]:
    *inputs, probabilities = _compute_activations(weights, x)
    error = (probabilities - np.eye(probabilities.shape[1])[labels]) / len(x)
    gradients: Arrays = []
    for layer_input, kernel in zip(inputs[::-1], weights[-2::-2], strict=True):
        gradients[:0] = layer_input.T @ error, error.sum(axis=0)
        error = error @ kernel.T * (layer_input > active_above)
    return -np.log(probabilities[np.arange(len(x)), labels]).mean(), gradients


def _compute_adam_step(
    w: np.ndarray,
    g: np.ndarray,
    m: np.ndarray,
    v: np.ndarray,
    t: int,
    rate: float,
    denominator: Denominator = ADAM_DENOMINATORS[0],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
    return w - rate * m / (1 - 0.9**t) / denominator(v, 1 - 0.999**t), m, v


def _train_network(
    weights: Arrays,
    x: np.ndarray,
    labels: np.ndarray,
    rate: float,
    batches: Sequence[np.ndarray],
    *,
    denominator: Denominator = ADAM_DENOMINATORS[0],
    keeps_averages: bool = True,
    counts_steps: bool = True,
) -> tuple[Arrays, list[float]]:
    states, losses = [(weight, 0 * weight, 0 * weight) for weight in weights], []
    for t, batch in enumerate(batches, start=1):
        loss, gradients = _compute_gradients([state[0] for state in states], x[batch], labels[batch])
        losses.append(loss)
        states = [
            _compute_adam_step(
                w, g, m * keeps_averages, v * keeps_averages, t if counts_steps else 1, rate, denominator
            )
            for (w, m, v), g in zip(states, gradients, strict=True)
        ]
    return [state[0] for state in states], losses
