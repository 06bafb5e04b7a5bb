"""Duplicate rows. A duplicate of a training row in a validation fold would inflate the score."""

import numpy as np
import pandas as pd

MAX_CHANCE_FRACTION = 0.1  # of a row's repeats; if chance explains more, they are not duplicates
MAX_DUPLICATE_FRACTION = 0.01  # of the table; a more frequent row will recur among new rows too


def group_duplicate_rows(frame: pd.DataFrame) -> np.ndarray:
    """Return a group index for each row, which duplicates share.

    In a table of a few low-cardinality columns, rows repeat by chance, and so will new rows. Those are not duplicates.
    """
    row_indices = np.arange(len(frame))
    # Text or dates that never repeat are identifiers, and would hide that two rows are otherwise equal.
    frame = frame.loc[:, [column.dtype.kind not in "OM" or _has_repeats(column) for _, column in frame.items()]]
    if frame.empty:
        return row_indices
    groups = pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]
    repeat_counts = np.bincount(groups)[groups] - 1
    if not repeat_counts.any():
        return row_indices
    expected_counts = np.full(len(frame), float(len(frame)))  # if the columns were independent
    for _, column in frame.items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        expected_counts *= np.bincount(codes)[codes] / len(frame)
    is_rare = repeat_counts < max(MAX_DUPLICATE_FRACTION * len(frame), 10)
    is_duplicate = is_rare & (expected_counts < MAX_CHANCE_FRACTION * repeat_counts)
    return pd.factorize(np.where(is_duplicate, groups, len(frame) + row_indices))[0]


def _has_repeats(column: pd.Series) -> bool:
    return pd.util.hash_pandas_object(column, index=False).duplicated().any()
