"""Prediction intervals for later rows, from the errors of models that were trained only on earlier ones."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from denselab.model.conformal import ConformalCalibrator
from denselab.model.model import Model
from denselab.model_selection.schemes import create_split, select_latest_rows
from denselab.preprocessing.table import LabelledTable
from denselab.training.data import encode_split
from denselab.training.ensemble import train_model
from denselab.utils.errors import InputError
from denselab.utils.threads import parallel_map

ORIGIN_COUNT = 3  # one period's errors are strongly correlated, so they understate the next period's spread
MAX_TRAINING_ROWS = 50_000


def calibrate_forward(
    model: Model,
    table: LabelledTable,
    seed: int,
    validation_fraction: float,
    latest_predictions: np.ndarray | None = None,
) -> Model:
    """Predict each of the last three fifths from the rows before it. The caller may have predicted the last one."""
    axis, times, y_true = table.structure.time_axis, table.times, table.frame[table.target].to_numpy(float)
    assert axis is not None
    # One network has slightly larger errors than the ensemble, and costs a fraction of its time. A blend is cheap.
    recipe = model.recipe if model.recipe.blend_parts else model.recipe.with_settings({"ensemble": 1})
    folds = [select_latest_rows(times)]
    while len(folds) < ORIGIN_COUNT and folds[-1].any():
        folds.append(select_latest_rows(np.where(times < times[folds[-1]].min(), times, np.nan), int(folds[0].sum())))

    def predict_fold(fold: np.ndarray) -> np.ndarray | None:
        if fold is folds[0] and latest_predictions is not None:
            return latest_predictions
        is_excluded = times >= times[fold].min()
        is_excluded |= np.random.default_rng(seed).random(len(times)) * np.sum(~is_excluded) > MAX_TRAINING_ROWS
        split = create_split(table, seed, validation_fraction, test=is_excluded).without_test_set()
        with suppress(InputError):  # the first few rows may be untrainable, such as with a column that starts later
            return train_model(recipe, encode_split(recipe, split), seed).require_model().predict(table.frame[fold])
        return None

    folds = [fold for fold in folds if fold.any()]
    samples = [
        (y_pred, y_true[fold], times[fold] - times[times < times[fold].min()].max())
        for fold, y_pred in zip(folds, parallel_map(predict_fold, folds), strict=True)
        if y_pred is not None
    ]
    if not samples:
        return replace(model, calibrator=None)
    y_pred, y_true, distances = map(np.concatenate, zip(*samples, strict=True))
    return replace(model, calibrator=ConformalCalibrator.fit_forward(y_pred, y_true, distances, axis, np.nanmax(times)))
