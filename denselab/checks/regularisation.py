"""The checks of lesson 10's NumPy tasks: the L2 penalty, dropout and early stopping."""

import numpy as np

from denselab.checks.messages import _
from denselab.checks.runner import Answer, call_array_answer, draw_sizes, reject_answer, run_trials, verify_result
from denselab.checks.values import is_close


def compute_l2_penalty(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(kernel, strength)` returns `strength` times the sum of the squared weights, and its gradient.

    Example:
        >>> checks.compute_l2_penalty(lambda kernel, strength: (strength * np.sum(kernel**2), 2 * strength * kernel))
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        kernel, strength = rng.normal(size=draw_sizes(rng, 2)), rng.uniform(0.1, 0.9)
        penalty, gradient = strength * np.sum(kernel**2), 2 * strength * kernel
        mistakes = {
            _("omits the factor 2 from the gradient of a square."): (penalty, gradient / 2),
            _("halves the penalty, as Ng does. This task follows Keras, which does not."): (penalty / 2, gradient / 2),
            _("averages the squared weights. Sum them."): (penalty / kernel.size, gradient),
            _("uses the norm. Use its square."): (strength * np.linalg.norm(kernel), gradient),
        }
        verify_result(answer, {"kernel": kernel, "strength": strength}, (penalty, gradient), mistakes)


def apply_dropout(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(activations, rate, rng)` zeroes each value with probability `rate`, and rescales the others.

    Example:
        >>> checks.apply_dropout(lambda values, rate, rng: values * (rng.random(values.shape) >= rate) / (1 - rate))
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        activations, rate = rng.uniform(1, 2, [30 * size for size in draw_sizes(rng, 2)]), rng.uniform(0.15, 0.35)
        arguments = {"activations": activations, "rate": rate, "rng": rng}
        result, repeated = (call_array_answer(answer, arguments, activations.shape) for _call in range(2))
        is_kept = result != 0
        if is_kept.any() and not is_kept.all() and any(not np.ptp(1 * is_kept, axis=axis).any() for axis in (0, 1)):
            reject_answer(answer, _("drops whole rows or columns. Draw a random number for every element."))
        if abs(1 - is_kept.mean() - rate) > 0.03:  # over six standard errors
            message = _(
                "drops {actual:.0%} of the values at a `rate` of {rate:.2f}. "
                "`rate` is the probability of dropping one.",
                actual=1 - is_kept.mean(),
                rate=rate,
            )
            reject_answer(answer, message)
        if not is_close(result, activations * is_kept / (1 - rate)):
            reject_answer(answer, _("changes the expected value. Divide the values that it keeps by 1 - rate."))
        if not np.array_equal(result, repeated):
            reject_answer(answer, _("does not draw from `rng`, so its results cannot be reproduced."))
        verify_result(answer, arguments | {"rate": 0.0}, activations, {})


def find_best_epoch(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(losses, patience)` returns the index of the epoch whose weights early stopping restores.

    Training stops after `patience` consecutive epochs without a new lowest loss, or at the end of the array `losses`.

    Example:
        >>> def find_best_epoch(losses, patience):
        ...     best = 0
        ...     for epoch, loss in enumerate(losses):
        ...         if epoch - best <= patience and loss < losses[best]:
        ...             best = epoch
        ...     return best
        >>> checks.find_best_epoch(find_best_epoch)
        find_best_epoch is correct.
    """
    for rng in run_trials(answer, seed):
        first_best, patience = draw_sizes(rng, 2)
        # The plateaus between the minima are one epoch shorter than `patience`, equal to it, and longer.
        descent, plateau = np.linspace(9, 5, first_best + 1), np.linspace(7, 6, patience)
        losses = np.concatenate([descent, plateau[1:], [4], plateau, [3], plateau, [8, 2, 1, 8]]) * rng.uniform(0.1, 1)
        best, late_best = first_best + patience, first_best + 2 * patience + 1
        mistakes = {
            _("returns the lowest loss of all. Training stops before it, after `patience` epochs."): losses.argmin(),
            _("stops one epoch too early. Stop after `patience` epochs without improvement."): first_best,
            _("stops one epoch too late. Stop after `patience` epochs without improvement."): late_best,
            _("returns the epoch at which training stops. Return the best epoch."): best + patience,
            _("counts the epochs from 1. Return an index from 0."): best + 1,
            _("returns the best loss. Return its index."): losses[best],
        }
        verify_result(answer, {"losses": losses, "patience": patience}, best, mistakes)
        never_stops = _("fails when training never stops early. Return the best epoch after the loop too.")
        verify_result(answer, {"losses": descent, "patience": patience}, first_best, {}, default_diagnosis=never_stops)
