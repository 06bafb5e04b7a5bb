"""The checks of lessons 4 to 7: logistic regression, forward propagation, the softmax and first-layer weights."""

import numpy as np
from scipy import special

from denselab.checks.messages import _
from denselab.checks.runner import Answer, draw_sizes, run_trials, verify_result


def one_hot(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(labels, class_count)` returns a row for each label, with a 1 at the label and 0 elsewhere.

    Example:
        >>> checks.one_hot(lambda labels, class_count: np.eye(class_count)[labels])
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        row_count, class_count = draw_sizes(rng, 2)
        labels = rng.integers(class_count, size=row_count)
        for each in (labels % (class_count - 1), labels):  # first without the last class
            expected = np.eye(class_count)[each]
            mistakes = {
                _("returns a row for each class. Return a row for each label."): expected.T,
                _("omits the classes that are not in `labels`. Return a column for every class."): expected[
                    :, np.unique(each)
                ],
                _("infers the number of classes from `labels`. Use its second argument."): expected[
                    :, : each.max() + 1
                ],
                _("indexes the classes from 1. Index them from 0."): np.eye(class_count)[each - 1],
                _("uses every label for every row. Index each row by its own label."): expected.max(0) + 0 * expected,
            }
            verify_result(
                answer, {"labels": each, "class_count": class_count}, expected, mistakes, allows_array_like=True
            )


def cost_and_gradient(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(theta, X, y, lam)` returns logistic regression's regularised cost, and its gradient.

    `theta` has shape (n,), with the bias first. `X` has shape (m, n), and its first column is ones. `y` has shape (m,),
    and holds 0 or 1. `lam` is the regularisation strength. The gradient has the shape of `theta`.

    Example:
        >>> def cost_and_gradient(theta, X, y, lam):
        ...     m, h, weights = len(y), 1 / (1 + np.exp(-X @ theta)), np.append(0, theta[1:])
        ...     cross_entropy = -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h))
        ...     return cross_entropy + lam / (2 * m) * weights @ weights, (X.T @ (h - y) + lam * weights) / m
        >>> checks.cost_and_gradient(cost_and_gradient)
        cost_and_gradient is correct.
    """
    for rng in run_trials(answer, seed):
        m, n = draw_sizes(rng, 2)
        theta, X = rng.choice([-1, 1], n) * rng.uniform(0.2, 1, n), add_bias_column(rng.uniform(-1, 1, (m, n - 1)))
        y, lam = rng.permutation(m) % 2.0, rng.uniform(0.5, 5)
        h, weights = special.expit(X @ theta), np.append(0, theta[1:])
        data_cost, data_gradient = compute_cross_entropy(h, y), X.T @ (h - y) / m
        penalty = lam / (2 * m) * weights @ weights
        cost, gradient = data_cost + penalty, data_gradient + lam / m * weights
        bias_cost, bias_gradient = data_cost + lam / (2 * m) * theta @ theta, data_gradient + lam / m * theta
        mistakes = {
            _("regularises the bias. Exclude it from the terms in lambda."): (bias_cost, bias_gradient),
            _("regularises the bias in the cost. Exclude theta[0]."): (bias_cost, gradient),
            _("regularises the bias in the gradient. Exclude theta[0]."): (cost, bias_gradient),
            _("has no regularisation. Add the terms in lambda."): (data_cost, data_gradient),
            _("has no regularisation in the gradient. Add lambda / m times the weights."): (cost, data_gradient),
            _("divides the regularisation term by m. Divide it by 2m."): (cost + penalty, gradient),
            _("multiplies the regularisation term by m. Write `lam / (2 * m)`."): (
                data_cost + penalty * m**2,
                gradient,
            ),
            _("has a negative cross-entropy. Put a minus sign before the sum."): (penalty - data_cost, gradient),
            _("sums over the rows. Take the mean."): (m * data_cost + penalty, gradient),
        }
        verify_result(answer, {"theta": theta, "X": X, "y": y, "lam": lam}, (cost, gradient), mistakes)


def forward(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(Theta1, Theta2, X)` returns the outputs of two sigmoid layers, of shape (m, classes).

    `X` has shape (m, features). The weights have shapes (hidden, features + 1) and (classes, hidden + 1), with the
    biases in the first column.

    Example:
        >>> def forward(Theta1, Theta2, X):
        ...     for Theta in (Theta1, Theta2):
        ...         X = 1 / (1 + np.exp(-(Theta[:, 0] + X @ Theta[:, 1:].T)))
        ...     return X
        >>> checks.forward(forward)
        forward is correct.
    """
    for rng in run_trials(answer, seed):
        network = theta1, theta2, X = draw_ex3_network(rng)
        expected = compute_ex3_outputs(*network)
        bias_last = compute_ex3_outputs(np.roll(theta1, 1, axis=1), np.roll(theta2, 1, axis=1), X)
        mistakes = {
            _("sets the bias units to 0, which removes the biases. Set them to 1."): compute_ex3_outputs(
                *network, (0, 0)
            ),
            _("has no bias unit in the input layer. Prepend a column of ones."): compute_ex3_outputs(*network, (0, 1)),
            _("has no bias unit in the hidden layer. Prepend a column of ones."): compute_ex3_outputs(*network, (1, 0)),
            _("has a linear hidden layer. Apply its activation function."): compute_ex3_outputs(
                *network, (1, 1), np.positive
            ),
            _("has a linear output layer. Apply its activation function."): special.logit(expected),
            _("puts the bias unit last. Put it first."): bias_last,
            _("returns a column for each image. Return a row for each."): expected.T,
            _("returns the predicted classes. Return the output layer's activations."): expected.argmax(axis=1) + 1,
        }
        verify_result(answer, {"Theta1": theta1, "Theta2": theta2, "X": X}, expected, mistakes)


def softmax(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(logits)` returns the softmax of each row, even of logits near 1,000 or -1,000.

    Example:
        >>> def softmax(logits):
        ...     exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
        ...     return exponentials / exponentials.sum(axis=1, keepdims=True)
        >>> checks.softmax(softmax)
        softmax is correct.
    """
    for rng in run_trials(answer, seed):
        logits = rng.normal(0, 2, size=draw_sizes(rng, 2))
        expected, exponentials = special.softmax(logits, axis=1), np.exp(logits - logits.max(axis=1, keepdims=True))
        mistakes = {
            _("normalises over axis 0, the images. Use axis 1, the classes."): special.softmax(logits, axis=0),
            _("sums over axis 0, the images. Sum over axis 1, the classes."): exponentials / exponentials.sum(axis=0),
            _("takes the maximum over axis 0, the images. Use axis 1, the classes."): special.softmax(
                logits - logits.max(axis=0), axis=1
            ),
            _("normalises the whole array. Use axis 1, so that each row sums to 1."): special.softmax(logits),
            _("sums the whole array. Sum over axis 1, the classes."): exponentials / exponentials.sum(),
            _("returns sigmoids. Each row must sum to 1."): special.expit(logits),
        }
        verify_result(answer, {"logits": logits}, expected, mistakes)
        offsets = 1000 * (-1) ** np.arange(len(logits))[:, None]
        overflows = _("overflows or underflows on large logits. Subtract each row's own maximum first.")
        verify_result(answer, {"logits": logits + offsets}, expected, {}, default_diagnosis=overflows)


def log_loss(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(probabilities, labels)` returns the mean of -ln(probability of the true class).

    `probabilities` has shape (n, classes), and `labels` holds n class indices.

    Example:
        >>> checks.log_loss(lambda probabilities, labels: -np.log(probabilities[range(len(labels)), labels]).mean())
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        row_count, class_count = draw_sizes(rng, 2)
        probabilities = special.softmax(rng.uniform(-1, 1, (row_count, class_count)), axis=1)
        labels = rng.permutation(row_count) % class_count
        loss = -np.log(probabilities[np.arange(row_count), labels]).mean()
        mistakes = {
            _("has a negative cross-entropy. Put a minus sign before the sum."): -loss,
            _("sums over the rows. Take the mean."): loss * row_count,
            _("averages over the classes too. Average over the rows only."): loss / class_count,
            _("uses base 10. Use the natural logarithm."): loss / np.log(10),
            _("uses the predicted class. Use the true class, from `labels`."): -np.log(
                probabilities.max(axis=1)
            ).mean(),
            _("uses every label for every row. Index each row by its own label."): -np.log(
                probabilities[:, labels]
            ).mean(),
        }
        verify_result(answer, {"probabilities": probabilities, "labels": labels}, loss, mistakes)


def as_tiles(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(kernel)` converts a kernel of shape (784, units) to images, of shape (units, 28, 28).

    Example:
        >>> checks.as_tiles(lambda kernel: kernel.T.reshape(-1, 28, 28))
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        kernel = rng.normal(size=(784, *draw_sizes(rng, 1)))
        expected = np.stack([column.reshape(28, 28) for column in kernel.T])
        mistakes = {
            _("interleaves the units' weights. Transpose the kernel before you reshape it."): kernel.reshape(
                -1, 28, 28
            ),
            _("transposes each image. Reshape in row-major order, as MNIST stores its pixels."): expected.swapaxes(
                1, 2
            ),
        }
        verify_result(answer, {"kernel": kernel}, expected, mistakes, allows_array_like=True)


def add_bias_column(X: np.ndarray, bias_unit: float = 1) -> np.ndarray:
    return np.column_stack([np.full(len(X), bias_unit), X])


def compute_cross_entropy(h: np.ndarray, y: np.ndarray) -> float:
    """Return the binary cross-entropy, summed over any columns and averaged over the rows."""
    return -np.sum(y * np.log(h) + (1 - y) * np.log(1 - h)) / len(y)


def draw_ex3_network(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `Theta1`, `Theta2` and `X`."""
    row_count, feature_count, hidden_count, class_count = draw_sizes(rng, 4)
    theta1 = rng.uniform(-1, 1, (hidden_count, feature_count + 1))
    return theta1, rng.uniform(-1, 1, (class_count, hidden_count + 1)), rng.normal(size=(row_count, feature_count))


def compute_ex3_outputs(
    theta1: np.ndarray,
    theta2: np.ndarray,
    X: np.ndarray,
    bias_units: tuple[int, int] = (1, 1),
    activation: Answer = special.expit,
) -> np.ndarray:
    hidden = activation(add_bias_column(X, bias_units[0]) @ theta1.T)
    return special.expit(add_bias_column(hidden, bias_units[1]) @ theta2.T)
