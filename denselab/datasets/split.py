"""Labelled rows, divided into training, validation and test sets."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from denselab.parsing.columns import ColumnType


@dataclass(frozen=True, eq=False)
class Split:
    target: str
    sets: dict[str, pd.DataFrame]  # always has "train", and may have "validation" and "test"
    unit: str = ""  # of the target, if it is known
    column_types: Mapping[str, ColumnType] = field(default_factory=dict)  # those not given are inferred
    groups: np.ndarray | None = None  # the group index of each training row; a group is never divided between folds
    sample_weight: np.ndarray | None = None  # of each training row
    validation_fraction: float = 0.0  # of the training set, which each network holds out for early stopping
    seed: int = 0  # of those folds
    times: np.ndarray | None = None  # of each training row, if the table has a time axis

    def with_test_set(self, frame: pd.DataFrame) -> Split:
        return replace(self, sets={**self.sets, "test": frame})

    def without_test_set(self) -> Split:
        return replace(self, sets={name: frame for name, frame in self.sets.items() if name != "test"})

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 of every set's rows, in order."""
        digest = hashlib.sha256()
        for name, frame in self.sets.items():
            digest.update(name.encode())
            numbers = frame.select_dtypes("number")
            digest.update(numbers.to_numpy().tobytes())
            for _, column in frame.drop(columns=numbers.columns).items():
                digest.update(pd.util.hash_pandas_object(column, index=False).to_numpy().tobytes())
        return digest.hexdigest()


def split_randomly(frame: pd.DataFrame, target: str, seed: int, unit: str = "", **set_sizes: int) -> Split:
    """Hold out the given number of rows for each named set, and train on the rest. An empty set is omitted."""
    train, sets = np.random.RandomState(np.random.PCG64(seed)).permutation(len(frame)), {}
    for name, size in reversed(set_sizes.items()):
        if size := min(size, len(train) - 1):
            train, sets[name] = train[:-size], train[-size:]
    return Split(target, {name: frame.take(rows) for name, rows in reversed((sets | {"train": train}).items())}, unit)
