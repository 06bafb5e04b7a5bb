"""The order of the batches, and the learning-rate schedule."""

import numpy as np


class BatchSampler:
    """Endless shuffled epochs. The order depends on the generator, and not on how many batches each call takes."""

    def __init__(self, row_count: int, batch_size: int, rng: np.random.Generator) -> None:
        self._row_count, self._batch_size, self._rng = row_count, batch_size, rng
        self._pending = np.empty(0, np.int32)

    def take_batches(self, step_count: int) -> np.ndarray:
        """Return the row indices of the next batches, of shape (step_count, batch size)."""
        size = step_count * self._batch_size
        if epochs := [self._rng.permutation(self._row_count) for _ in range(len(self._pending), size, self._row_count)]:
            self._pending = np.concatenate([self._pending, *epochs], dtype=np.int32)
        indices, self._pending = self._pending[:size], self._pending[size:]
        return indices.reshape(step_count, self._batch_size)


def get_warmup_steps(step_count: int) -> int:
    return step_count // 10


def compute_rate_factors(schedule: str, steps: np.ndarray, step_count: int) -> np.ndarray:
    """Return the fraction of the peak learning rate at each of `steps`. One cycle is Keras's `CosineDecay`."""
    if schedule == "constant":
        return np.ones(len(steps))
    warmup = get_warmup_steps(step_count)
    decay = (1 + np.cos(np.pi * np.minimum((steps - warmup) / (step_count - warmup), 1))) / 2
    return np.where(steps < warmup, steps / max(warmup, 1), decay)
