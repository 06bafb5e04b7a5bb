"""Ridge and logistic regression, solved for several training sets and penalties at once."""

import numpy as np
from scipy.optimize import minimize

from denselab.model.forward import Layer, compute_log_softmax
from denselab.utils.threads import raise_if_cancelled

MAX_ITERATIONS = 60  # the smallest penalties have not converged by then, but their predictions are stable
TYPICAL_CURVATURE = 0.1  # of the log loss in a logit; the maximum is 0.25
BIAS_PENALTY = 1e-4  # relative to the kernel's; it keeps the bias of an absent class finite


def fit_linear_path(
    x: np.ndarray, y: np.ndarray, row_weights: np.ndarray, penalties: np.ndarray, class_count: int | None
) -> Layer:
    """Minimise the weighted sum of half the squared errors, or of the log losses, plus penalty / 2 * |kernel|².

    `row_weights` has the shape (sets, rows), with zeros for the rows that a set omits. The result's kernel has the
    shape (sets, penalties, features, outputs), and its bias (sets, penalties, outputs).
    """
    mean = x.mean(axis=0, dtype=float)
    left, singular_values, axes = np.linalg.svd(x - mean, full_matrices=False)
    components = left * singular_values  # uncorrelated, and no more numerous than the rows
    if class_count is None:
        kernel, bias = map(
            np.array, zip(*(_solve_ridge(components, y, w, penalties) for w in row_weights), strict=True)
        )
    else:
        kernel, bias = _solve_logistic(components, y, row_weights, penalties, class_count)
    kernel = axes.T @ kernel
    return Layer(kernel, bias - mean @ kernel)


def _solve_ridge(x: np.ndarray, y: np.ndarray, weights: np.ndarray, penalties: np.ndarray) -> Layer:
    """One eigendecomposition gives the exact solution for every penalty."""
    raise_if_cancelled()
    x_mean, y_mean = np.average(x, axis=0, weights=weights), np.average(y, weights=weights)
    scaled = (x - x_mean) * np.sqrt(weights)[:, None]
    eigenvalues, vectors = np.linalg.eigh(scaled.T @ scaled)
    projections = (np.sqrt(weights) * (y - y_mean)) @ scaled @ vectors
    kernels = projections / (eigenvalues.clip(min=0) + penalties[:, None]) @ vectors.T
    return Layer(kernels[..., None], (y_mean - kernels @ x_mean)[:, None])


def _solve_logistic(
    x: np.ndarray, y: np.ndarray, row_weights: np.ndarray, penalties: np.ndarray, class_count: int
) -> Layer:
    """The problems are independent, so L-BFGS minimises their sum, with two matrix products in each iteration."""
    design = np.column_stack([x, np.ones(len(x))]).astype(np.float32)
    shape = (len(row_weights) * len(penalties), class_count, design.shape[1])
    weights = np.repeat(row_weights, len(penalties), axis=0)[:, None].astype(np.float32)  # (problems, 1, rows)
    factors = np.tile(penalties, len(row_weights))[:, None, None] * np.append(np.ones(x.shape[1]), BIAS_PENALTY)
    # The columns are orthogonal, so this diagonal is close to the Hessian's inverse square root.
    preconditioner = (TYPICAL_CURVATURE * np.square(design).sum(axis=0) + factors) ** -0.5
    one_hot = (np.arange(class_count)[:, None] == y).astype(np.float32)

    def compute_loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        raise_if_cancelled()
        coefficients = flat.reshape(shape) * preconditioner
        logits = coefficients.reshape(-1, shape[2]).astype(np.float32) @ design.T
        log_probabilities = compute_log_softmax(logits.reshape(*shape[:2], -1))
        loss = (factors * np.square(coefficients)).sum() / 2 - (log_probabilities * one_hot * weights).sum(dtype=float)
        errors = ((np.exp(log_probabilities) - one_hot) * weights).reshape(-1, len(design))
        return loss, (((errors @ design).reshape(shape) + factors * coefficients) * preconditioner).ravel()

    options = {"maxiter": MAX_ITERATIONS, "maxcor": 5, "ftol": 1e-6}
    flat = minimize(compute_loss_and_gradient, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=options).x
    coefficients = (flat.reshape(shape) * preconditioner).reshape(len(row_weights), len(penalties), class_count, -1)
    return Layer(coefficients[..., :-1].mT, coefficients[..., -1])
