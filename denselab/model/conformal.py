"""Conformal prediction intervals, which assume that a new row's scaled residual is like the held-out ones."""

import math

import numpy as np

from denselab.parsing.table import ParsedTable
from denselab.preprocessing.time_axis import TimeAxis
from denselab.utils.errors import InputError
from denselab.utils.schema import Array, Schema

ROWS_PER_BIN, MAX_BINS = 100, 10
MAX_STORED_RESIDUALS = 1999
MIN_GROWTH, MAX_GROWTH = 0.25, 10.0  # errors that were flat so far still grow, since the process can change


class Horizon(Schema):
    """The growth of a model's errors with the time since its last training row."""

    time_axis: TimeAxis
    last_time: float
    length: float  # the longest distance that was validated
    growth: float  # the relative increase of the errors over that length

    @classmethod
    def fit(cls, time_axis: TimeAxis, last_time: float, distances: np.ndarray, errors: np.ndarray) -> Horizon:
        length = distances.max()
        slope, intercept = np.polyfit(distances / length, errors, 1) if np.ptp(distances) else (0, 1)
        growth = np.clip(slope / max(intercept, abs(slope) / MAX_GROWTH, 1e-30), MIN_GROWTH, MAX_GROWTH)
        return cls(time_axis=time_axis, last_time=last_time, length=length, growth=growth)

    def compute_factors(self, distances: np.ndarray) -> np.ndarray:
        """A row without a time is taken to be at the far end of the validated distances."""
        return 1 + self.growth * np.nan_to_num(distances / self.length, nan=1).clip(min=0)


class ConformalCalibrator(Schema):
    """Large predictions often have larger errors, so each residual is divided by the MAE at its prediction."""

    bin_centres: Array  # of bins of predictions
    bin_scales: Array  # the MAE in each bin
    residuals: Array  # scaled and sorted
    horizon: Horizon | None = None  # set if the residuals are forward errors

    @classmethod
    def fit_forward(
        cls, y_pred: np.ndarray, y_true: np.ndarray, distances: np.ndarray, time_axis: TimeAxis, last_time: float
    ) -> ConformalCalibrator:
        """`distances` are the times from the end of each prediction's training set."""
        errors, level_calibrator = np.abs(y_true - y_pred), cls.fit(y_pred, y_true)
        horizon = Horizon.fit(time_axis, last_time, distances, errors / level_calibrator._get_scales(y_pred))
        errors = errors / horizon.compute_factors(distances)
        # A period's errors mostly share a sign, which the next period need not have.
        calibrator = cls.fit(np.tile(y_pred, 2), np.concatenate([y_pred - errors, y_pred + errors]), 2 * ROWS_PER_BIN)
        return calibrator.model_copy(update={"horizon": horizon})

    @classmethod
    def fit(cls, y_pred: np.ndarray, y_true: np.ndarray, bin_size: int = ROWS_PER_BIN) -> ConformalCalibrator:
        residuals = y_true - y_pred
        bins = np.array_split(np.argsort(y_pred), np.clip(len(residuals) // bin_size, 1, MAX_BINS))
        centres = np.array([y_pred[rows].mean() for rows in bins])
        scales = np.array([np.abs(residuals[rows]).mean() for rows in bins]).clip(min=1e-30)
        residuals = np.sort(residuals / np.interp(y_pred, centres, scales))
        if len(residuals) > MAX_STORED_RESIDUALS:
            residuals = np.quantile(residuals, np.arange(1, MAX_STORED_RESIDUALS + 1) / (MAX_STORED_RESIDUALS + 1))
        return cls(bin_centres=centres, bin_scales=scales, residuals=residuals)

    def compute_intervals(self, y_pred: np.ndarray, level: float, table: ParsedTable) -> np.ndarray:
        """Return bounds of shape (rows, 2) that cover the true value with probability `level`."""
        if not 0 < level < 1:
            raise InputError(f"an interval's level cannot be {level:g}; choose one between 0 and 1, such as 0.9")
        # A new residual is equally likely to have any of the n + 1 ranks among n residuals.
        rank_count = len(self.residuals) + 1
        if not (tail_count := math.floor(rank_count * (1 - level) / 2 + 1e-9)):
            max_level = math.floor(1000 * (1 - 2 / rank_count)) / 1000
            raise InputError(
                f"the model's held-out rows support a level of at most {max_level:g}, not {level:g}; lower it"
            )
        quantiles = np.array([min(self.residuals[tail_count - 1], 0), max(self.residuals[-tail_count], 0)])
        scales = self._get_scales(y_pred)
        if horizon := self.horizon:
            scales *= horizon.compute_factors(horizon.time_axis.compute_times(table) - horizon.last_time)
        return y_pred[:, None] + scales[:, None] * quantiles

    def _get_scales(self, y_pred: np.ndarray) -> np.ndarray:
        return np.interp(y_pred, self.bin_centres, self.bin_scales)
