"""Outliers in a regression target."""

import numpy as np
import pandas as pd

from denselab.utils.text import format_list

MAX_OUTLIER_FRACTION = 0.01  # more than this are a part of the target's distribution


def find_target_outliers(values: np.ndarray, features: pd.DataFrame) -> np.ndarray:
    """Return a mask of the few targets that lie far beyond all others, unless some feature explains them."""
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    is_outlier = np.zeros(len(values), bool)
    if len(values) < 30 or lower == upper:  # if most targets are one value, the others are the signal
        return is_outlier
    max_count = max(int(MAX_OUTLIER_FRACTION * len(values)), 1)
    for sign in (1, -1):
        distances = sign * (values - median) / (upper - lower)
        descending = np.sort(distances)[::-1]
        outer, inner = descending[:max_count], descending[1 : max_count + 1]
        is_jump = outer - inner > 3 * (inner - descending[-max_count - 1])
        # A heavy tail has large jumps too, but on a log scale they are no larger than the tail itself.
        tail_width = np.arcsinh(inner) - np.arcsinh(descending[max_count + len(values) // 20])
        is_jump &= np.arcsinh(outer) - np.arcsinh(inner) > 2 * tail_width
        if is_jump.any() and not _is_explained(is_beyond := distances >= outer[is_jump].min(), features):
            is_outlier |= is_beyond
    return is_outlier


def describe_rows(cells: pd.Series) -> str:
    """The index of `cells` counts the user's rows from 0."""
    return format_list((f"row {row + 1:,} has {cell:.12g}" for row, cell in cells.items()), max_count=5)


def _is_explained(is_outlier: np.ndarray, features: pd.DataFrame) -> bool:
    """Return whether the outliers are most of the rows with their values in some column, such as a premium plan."""
    if is_outlier.sum() == 1:
        return False
    for _, column in features.items():
        values, is_numeric = column[is_outlier], column.dtype.kind in "iuf"
        is_similar = column.between(values.min(), values.max()) if is_numeric else column.isin(values)
        if (is_numeric or values.nunique() < len(values)) and len(values) <= is_similar.sum() <= 2 * len(values):
            return True
    return False
