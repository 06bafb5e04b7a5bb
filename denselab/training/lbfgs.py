"""Full-batch training with SciPy's L-BFGS, which replaces `fmincg` of Ng's exercises."""

from collections.abc import Callable, Collection

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from denselab.utils.errors import InputError

MAX_FEATURES = 4096  # the preconditioner is a square matrix of this size
MAX_SAMPLE_ROWS = 20_000  # for the preconditioner
TYPICAL_CURVATURE = 0.02  # of the log loss in a logit, once most rows are classified with confidence
DAMPING = 1e-3  # relative to a feature's mean square; it keeps collinear features from amplifying rounding errors

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]  # maps flat weights to the loss and its gradient


class LbfgsSolver:
    """Minimises an objective. The flat weights start with the first layer's row-major kernel, and its bias."""

    def __init__(self, initial_weights: np.ndarray, inputs: np.ndarray, unit_count: int, l2: float) -> None:
        self._initial_weights, self._cholesky_factor, self._unit_count = (
            initial_weights,
            _factorise_curvature(inputs, l2),
            unit_count,
        )
        self._iterates = {0: initial_weights}

    def solve_to_step(self, objective: Objective, step: int, later_steps: Collection[int]) -> np.ndarray:
        """Return the weights after `step` iterations. SciPy cannot resume, so those of `later_steps` are cached too."""
        if step not in self._iterates:
            self._iterates = self._solve(objective, {step, *later_steps})
        return self._iterates[step]

    def _solve(self, objective: Objective, steps: set[int]) -> dict[int, np.ndarray]:
        iterates, step_count = {}, 0
        loss, gradient = objective(self._initial_weights)
        if not (np.isfinite(loss) and np.isfinite(gradient).all()):  # so that the run is reported as diverged
            return dict.fromkeys(steps, np.full_like(self._initial_weights, np.nan))
        # SciPy's first step has length 1. In these units, that is the step at which the loss's tangent reaches zero.
        scale = abs(loss) / norm if loss and (norm := np.linalg.norm(self._precondition(gradient, "N"))) else 1

        def convert_to_weights(offset: np.ndarray) -> np.ndarray:
            return self._initial_weights + self._precondition(scale * offset, "T").astype(np.float32)

        def compute_loss_and_gradient(offset: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = objective(convert_to_weights(offset))
            return loss, scale * self._precondition(gradient, "N")

        def record_iterate(offset: np.ndarray) -> None:
            nonlocal step_count
            if (step_count := step_count + 1) in steps:
                iterates[step_count] = convert_to_weights(offset)

        # Without tolerances, which depend on the loss's scale, it stops when the decrease is below float32 precision.
        options = {"maxiter": max(steps), "maxfun": 20 * max(steps), "ftol": 0, "gtol": 0}
        start = np.zeros(len(self._initial_weights))
        result = minimize(
            compute_loss_and_gradient, start, jac=True, method="L-BFGS-B", callback=record_iterate, options=options
        )
        return dict.fromkeys(steps, convert_to_weights(result.x)) | iterates

    def _precondition(self, vector: np.ndarray, transpose_mode: str) -> np.ndarray:
        """Whitening the first layer's inputs changes the iterates, but not the minimum."""
        first_layer, others = np.split(vector, [len(self._cholesky_factor) * self._unit_count])
        whitened = solve_triangular(
            self._cholesky_factor,
            first_layer.reshape(-1, self._unit_count),
            transpose_mode,
            lower=True,
            check_finite=False,
        )
        return np.concatenate([whitened.ravel(), others])


def _factorise_curvature(inputs: np.ndarray, l2: float) -> np.ndarray:
    """Return the Cholesky factor of an estimate of the Hessian in one unit's kernel and bias, up to a constant."""
    row_count, input_dim = inputs.shape
    if input_dim > MAX_FEATURES:
        raise InputError(f"optimiser='lbfgs' takes at most {MAX_FEATURES:,} features, not {input_dim:,}; use 'adam'")
    sample = inputs[:: row_count // MAX_SAMPLE_ROWS + 1]
    design = np.column_stack([sample, np.ones(len(sample))])
    moments = design.T @ design / len(sample)
    mean_squares = np.where(moments.diagonal() > 0, moments.diagonal(), 1)
    return cholesky(moments + np.diag(DAMPING * mean_squares + l2 / row_count / TYPICAL_CURVATURE), lower=True)
