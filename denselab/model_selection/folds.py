"""The assignment of rows to folds."""

import numpy as np
import pandas as pd


def assign_fold_keys(groups: np.ndarray, classes: np.ndarray | None, seed: int) -> np.ndarray:
    """Assign each row a fold key in [0, 1), such that any interval of keys is a stratified sample.

    The rows of a group share a key. A class with only one group gets NaN, so that it is always in the training set.
    """
    rng = np.random.default_rng(seed)
    group_sizes = np.bincount(groups)
    strata = np.zeros(len(group_sizes), int)
    if classes is not None:
        strata[groups] = classes
        strata *= np.array_equal(strata[groups], classes)  # groups that mix classes cannot be stratified
    order = rng.permutation(len(group_sizes))
    order = order[np.argsort(strata[order], kind="stable")]
    stratum_sizes, sizes, ordered_strata = np.bincount(strata, group_sizes), group_sizes[order], strata[order]
    preceding_rows = np.cumsum(sizes) - sizes - (np.cumsum(stratum_sizes) - stratum_sizes)[ordered_strata]
    # Each class has a random offset, or the first fold would hold a row of every rare class.
    offsets = rng.random(len(stratum_sizes))[ordered_strata]
    keys = np.empty(len(group_sizes))
    keys[order] = ((preceding_rows + sizes / 2) / stratum_sizes[ordered_strata] + offsets) % 1
    keys[np.bincount(strata)[strata] == 1] = np.nan
    return keys[groups]


def assign_time_keys(times: np.ndarray) -> np.ndarray:
    """Assign fold keys such that an interval of keys is a period. A row without a time gets NaN."""
    return (pd.Series(times).rank().to_numpy() - 0.5) / np.isfinite(times).sum()


def select_fold(keys: np.ndarray, fold_index: int, fraction: float) -> np.ndarray:
    """Return a mask of the rows in that interval of keys. Intervals wrap around at 1."""
    return (keys - fold_index * fraction) % 1 < fraction


def assign_fold_ids(groups: np.ndarray, fold_count: int) -> np.ndarray:
    """Deal the groups into folds at random, without stratification, and return each row's fold index."""
    return np.random.default_rng(0).permutation(groups.max() + 1)[groups] % fold_count
