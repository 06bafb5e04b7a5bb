"""A check that no column which predicts the target is ignored unnoticed."""

import numpy as np
import pandas as pd

SAMPLE_ROWS, MIN_ROWS = 5000, 30
MIN_ASSOCIATION = 0.15


def is_predictive(column: pd.Series, target: pd.Series) -> bool:
    """Return whether rows with neighbouring cells, in order of their text or a number in it, have similar targets."""
    if len(column) < MIN_ROWS:
        return False
    sample = np.random.default_rng(0).permutation(len(column))[:SAMPLE_ROWS]  # which also breaks ties at random
    texts = column.iloc[sample].astype(str).fillna("").reset_index(drop=True)
    numbers = texts.str.extract(r"(-?\d+(?:\.\d+)?)", expand=False).astype(float)
    codes, values = pd.factorize(target.iloc[sample], sort=target.dtype.kind in "iuf")

    def measure_disagreement(order: np.ndarray) -> float:
        steps = np.abs(np.diff(codes[order]))
        return float(np.mean(steps if target.dtype.kind in "iuf" and len(values) > 2 else steps > 0))

    by_chance = measure_disagreement(np.arange(len(codes)))
    threshold = max(MIN_ASSOCIATION, 4 / max(len(codes) - int(np.bincount(codes).max()), 1) ** 0.5)
    orders = (key.sort_values(kind="stable").index.to_numpy() for key in (texts, numbers))
    return any(measure_disagreement(order) < (1 - threshold) * by_chance for order in orders)
