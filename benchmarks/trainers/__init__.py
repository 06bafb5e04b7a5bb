"""The same training job in each library, written as an expert user would.

Each module's `build_trainer(job)` returns a function that trains a new network with Adam, evaluates it on the
training and validation sets, and returns the validation loss: the mean squared error, or the log loss.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

LEARNING_RATE = 0.001

TrainFunction = Callable[[], float]


@dataclass
class Job:
    X: np.ndarray
    y: np.ndarray  # integer class indices, or float32 regression targets
    X_validation: np.ndarray
    y_validation: np.ndarray
    hidden: list[int]
    batch_size: int  # divides the row count, so that every library takes the same number of steps
    epochs: int
    seed_count: int = 1

    @property
    def is_classification(self) -> bool:
        return self.y.dtype.kind == "i"

    @property
    def layer_sizes(self) -> list[int]:
        return [self.X.shape[1], *self.hidden, int(self.y.max()) + 1 if self.is_classification else 1]

    @property
    def step_count(self) -> int:
        return self.epochs * len(self.X) // self.batch_size

    def sample_batches(self, seed: int) -> np.ndarray:
        """Return row indices of shape (step_count, batch_size), reshuffled in each epoch."""
        rng = np.random.default_rng(seed)
        return np.concatenate([rng.permutation(len(self.X)) for _ in range(self.epochs)]).reshape(self.step_count, -1)
