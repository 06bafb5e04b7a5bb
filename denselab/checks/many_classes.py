"""The checks of lesson 11: a multi-label loss and a sampled softmax."""

import numpy as np
from scipy.special import expit, softmax

from denselab.checks.classifiers import compute_cross_entropy
from denselab.checks.messages import _
from denselab.checks.runner import Answer, draw_sizes, run_trials, verify_result


def compute_multilabel_loss(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(logits, targets)` returns the binary cross-entropy, and its gradient for `logits`.

    Both arguments have shape (rows, classes). The loss is summed over the classes and averaged over the rows, and must
    not overflow on logits near 1,000.

    Example:
        >>> def compute_multilabel_loss(logits, targets):
        ...     loss = np.sum(np.logaddexp(0, logits) - targets * logits) / len(logits)
        ...     return loss, (1 / (1 + np.exp(-logits)) - targets) / len(logits)
        >>> checks.compute_multilabel_loss(compute_multilabel_loss)
        compute_multilabel_loss is correct.
    """
    for rng in run_trials(answer, seed):
        row_count, class_count = shape = draw_sizes(rng, 2)
        logits, targets = rng.normal(size=shape), rng.permutation(row_count * class_count).reshape(shape) % 2.0
        loss, gradient = compute_cross_entropy(expit(logits), targets), (expit(logits) - targets) / row_count
        mistakes = {
            _("averages over the classes too. Average over the rows only."): (loss / class_count, gradient),
            _("sums the gradient over the rows. Divide it by their number, like the loss."): (
                loss,
                gradient * row_count,
            ),
            _("uses a softmax. Give each class its own sigmoid."): (
                loss,
                (softmax(logits, axis=1) - targets) / row_count,
            ),
            _("ignores the absent classes. They contribute -ln(1 - p)."): (
                -np.sum(targets * np.log(expit(logits))) / row_count,
                gradient,
            ),
        }
        verify_result(answer, {"logits": logits, "targets": targets}, (loss, gradient), mistakes)
        signs = 1 - 2 * targets  # every prediction is confidently wrong
        overflows = _("overflows on large logits. Compute ln(1 + exp(z)) with `np.logaddexp(0, z)`.")
        arguments = {"logits": 1000 * signs, "targets": targets}
        verify_result(answer, arguments, (1000 * class_count, signs / row_count), {}, default_diagnosis=overflows)


def compute_sampled_loss(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(weights, x, labels, candidates)` returns the log loss of a softmax over `candidates` only.

    `weights` has shape (classes, features). `candidates` is a sorted array of classes that includes every label. The
    second result is the loss's gradient for `weights[candidates]`.

    Example:
        >>> from scipy.special import softmax
        >>> def compute_sampled_loss(weights, x, labels, candidates):
        ...     p, targets = softmax(x @ weights[candidates].T, axis=1), labels[:, None] == candidates
        ...     return -np.log(p[targets]).mean(), (p - targets).T @ x / len(x)
        >>> checks.compute_sampled_loss(compute_sampled_loss)
        compute_sampled_loss is correct.
    """
    for rng in run_trials(answer, seed):
        row_count, feature_count, candidate_count = draw_sizes(rng, 3)
        weights, x = rng.uniform(-0.5, 0.5, (40, feature_count)), rng.normal(size=(row_count, feature_count))
        candidates = np.sort(rng.choice(len(weights), candidate_count, replace=False))
        labels = rng.choice(candidates, row_count)
        targets, logits = labels[:, None] == candidates, x @ weights.T
        expected, full_softmax = (
            (-np.log(probabilities[targets]).mean(), (probabilities - targets).T @ x / row_count)
            for probabilities in (softmax(logits[:, candidates], axis=1), softmax(logits, axis=1)[:, candidates])
        )
        loss, gradient = expected
        mistakes = {
            _("normalises over every class, which saves nothing. Select the candidates first."): full_softmax,
            _("sums the gradient over the rows. Divide it by their number, like the loss."): (
                loss,
                gradient * row_count,
            ),
            _("returns a transposed gradient. Return a row for each candidate."): (loss, gradient.T),
        }
        verify_result(
            answer, {"weights": weights, "x": x, "labels": labels, "candidates": candidates}, expected, mistakes
        )
