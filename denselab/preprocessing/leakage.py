"""Target leakage: columns that determine the target by themselves, usually because they were recorded after it."""

import numpy as np
import pandas as pd

SAMPLE_ROWS = 5000
MAX_COLUMNS = 300  # a wider table holds pixels or spectra


def find_leaking_columns(features: pd.DataFrame, target: pd.Series, is_regression: bool) -> list[str]:
    if not 1 < features.shape[1] <= MAX_COLUMNS or len(features) < 30:
        return []
    sample = np.random.default_rng(0).permutation(len(features))[:SAMPLE_ROWS]
    target_codes = pd.factorize(target.iloc[sample], sort=is_regression)[0]
    if (minority_count := len(target_codes) - int(np.bincount(target_codes).max())) < 5:
        return []
    columns = features.iloc[sample].items()
    return [str(name) for name, column in columns if _is_leaking(column, target_codes, is_regression, minority_count)]


def _is_leaking(column: pd.Series, target_codes: np.ndarray, is_regression: bool, minority_count: int) -> bool:
    is_numeric = column.dtype.kind in "iuf"
    codes = pd.factorize(column if is_numeric else column.astype(str), sort=is_numeric, use_na_sentinel=False)[0]
    if not codes.any():
        return False
    if is_numeric and is_regression and abs(np.corrcoef(codes, target_codes)[0, 1]) > 0.9999:  # a monotonic function
        return True
    order = np.argsort(codes, kind="stable")
    target_changes = np.diff(target_codes[order]) != 0
    if codes.max() < len(codes) / 10:  # each value maps to one target, but for a few errors
        return bool(np.sum(target_changes & (np.diff(codes[order]) == 0)) <= minority_count // 50)
    return is_numeric and not is_regression and target_changes.sum() == target_codes.max()  # classes are its intervals
