"""When training ends before its last step: early stopping, and divergence."""

import math

DIVERGENCE_FACTOR = 10  # gradient clipping keeps a diverging loss finite, so growth by this factor counts too


class EarlyStopping:
    """Tracks the best validation loss. With a `patience` of 0, every period is the best so far."""

    def __init__(self, patience: int) -> None:
        self._patience, self._best_loss, self._periods_since_best = patience, math.inf, 0

    def record_loss(self, loss: float) -> bool:
        """Return whether this period's weights should be kept."""
        is_best = loss < self._best_loss or not self._patience
        self._best_loss, self._periods_since_best = (
            (loss, 0) if is_best else (self._best_loss, self._periods_since_best + 1)
        )
        return is_best

    @property
    def should_stop(self) -> bool:
        return self._periods_since_best == self._patience > 0


def has_diverged(loss: float, initial_loss: float, factor: float = DIVERGENCE_FACTOR) -> bool:
    """Return whether the loss is NaN, or has grown by more than `factor`."""
    return not loss <= factor * initial_loss + 1e-6
