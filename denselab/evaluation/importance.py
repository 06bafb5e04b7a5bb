"""Permutation importance of each column, on the held-out folds."""

import numpy as np
import pandas as pd

from denselab.evaluation.cross_validation import CrossValidation, Fold
from denselab.model.scoring import compute_loss

MAX_ROWS, MAX_CELLS, MAX_COLUMNS = 2000, 60_000, 300


def compute_permutation_importances(validation: CrossValidation) -> dict[str, float]:
    """Return the increase in loss when each column is permuted, largest first."""
    model, features = validation.final_model, validation.final_model.features
    ratio_sources = [name for pair in features.numeric.ratios.values() for name in pair]
    columns = [name for name in model.input_columns if name not in features.ignored_columns or name in ratio_sources]
    if features.pixel_layout or not 1 < len(columns) <= MAX_COLUMNS:
        return {}
    rng, sample_size = np.random.default_rng(0), min(MAX_ROWS, MAX_CELLS // len(columns)) // len(validation.folds)
    samples = [(fold, rng.permutation(len(fold.rows))[:sample_size]) for fold in validation.folds]
    y_true = np.concatenate([fold.y_true[indices] for fold, indices in samples])

    def predict_permutations(fold: Fold, indices: np.ndarray) -> list[np.ndarray]:
        rows = fold.rows.iloc[indices]  # in a random order, so a rotation permutes a column
        permuted = [rows.copy() for _ in columns]
        for name, frame in zip(columns, permuted, strict=True):
            frame[name] = np.roll(rows[name].to_numpy(), 1)
        return np.split(fold.model.predict_raw(pd.concat([rows, *permuted])), 1 + len(columns))

    by_column = zip(*(predict_permutations(*sample) for sample in samples), strict=True)
    reference, *losses = (compute_loss(model.recipe, np.concatenate(each), y_true) for each in by_column)
    return dict(sorted(zip(columns, np.subtract(losses, reference), strict=True), key=lambda item: -item[1]))
