"""The checks of lessons 1 and 3: normalisers and the RMSE."""

import numpy as np
import pandas as pd

from denselab.checks.messages import _
from denselab.checks.runner import Answer, call_array_answer, draw_sizes, reject_answer, run_trials, verify_result
from denselab.checks.values import is_close

MAX_SCALED_MAGNITUDE = 100


def linear_scale(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(rows, train)` scales `rows`, such that each column's range in `train` maps to -1 to 1.

    Both arguments are DataFrames with the same columns. The result is a DataFrame or an array.

    Example:
        >>> checks.linear_scale(lambda rows, train: 2 * (rows - train.min()) / (train.max() - train.min()) - 1)
        <lambda> is correct.
    """

    def scale_rows(rows: pd.DataFrame, reference: np.ndarray | pd.DataFrame) -> pd.DataFrame:
        return 2 * (rows - reference.min()) / (reference.max() - reference.min()) - 1

    for rng in run_trials(answer, seed):
        rows, train = _draw_tables(rng)
        expected, pooled = scale_rows(rows, train), scale_rows(rows, pd.concat([train, rows]))
        mistakes = {
            _("takes its statistics from `rows`. Take them from `train`."): scale_rows(rows, rows),
            _("takes its statistics from `rows` and `train`. Take them from `train` alone."): pooled,
            _("scales to the range 0 to 1. Scale to the range -1 to 1."): (expected + 1) / 2,
            _("pools all the columns. Compute the statistics of each column."): scale_rows(rows, train.to_numpy()),
            _("scales `train`. Scale `rows`."): scale_rows(train, train),
        }
        verify_result(answer, {"rows": rows, "train": train}, expected, mistakes, allows_array_like=True)


def log_scale(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(rows)` returns ln(1 + x) for each value x of the DataFrame `rows`.

    Example:
        >>> checks.log_scale(np.log1p)
        log1p is correct.
    """
    for rng in run_trials(answer, seed):
        rows = _draw_tables(rng)[0]
        mistakes = {
            _("computes ln(x), which is undefined at 0. Add 1 first."): np.log(rows),
            _("uses base 10. Use the natural logarithm."): np.log10(1 + rows),
            _("adds 1 after the logarithm. Add it before."): np.log(rows) + 1,
        }
        verify_result(answer, {"rows": rows}, np.log1p(rows), mistakes, allows_array_like=True)


def standardise_columns(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(rows, train)` returns the z-scores of `rows`, by each column's statistics in `train`.

    Both arguments are DataFrames. The standard deviation may divide by n, as in NumPy, or by n - 1, as in pandas.

    Example:
        >>> checks.standardise_columns(lambda rows, train: (rows - train.mean()) / train.std())
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        rows, train = _draw_tables(rng)
        centred, arguments = rows - train.mean(), {"rows": rows, "train": train}
        mistakes = {
            _("takes its statistics from `rows`. Take them from `train`."): (rows - rows.mean()) / rows.std(),
            _("divides by the variance. Divide by the standard deviation."): centred / train.var(),
            _("divides only the mean. Put the subtraction in parentheses."): rows - train.mean() / train.std(),
        }
        expected, *alternatives = (centred / train.std(ddof=ddof) for ddof in (0, 1))
        verify_result(answer, arguments, expected, mistakes, alternatives=alternatives, allows_array_like=True)


def restore_target(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(z_scores, y_train)` maps an array of z-scores back to the units of the array `y_train`.

    Example:
        >>> checks.restore_target(lambda z_scores, y_train: z_scores * y_train.std() + y_train.mean())
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        row_count, train_count = draw_sizes(rng, 2)
        z_scores, y_train = rng.normal(size=row_count), rng.uniform(15, 500, train_count)
        mean, deviation = y_train.mean(), y_train.std()
        mistakes = {
            _("adds the mean before it multiplies. Add it last."): (z_scores + mean) * deviation,
            _("omits the mean. Add it after you multiply."): z_scores * deviation,
            _("standardises again. Apply the inverse."): (z_scores - mean) / deviation,
        }
        expected, *alternatives = (z_scores * y_train.std(ddof=ddof) + mean for ddof in (0, 1))
        verify_result(answer, {"z_scores": z_scores, "y_train": y_train}, expected, mistakes, alternatives=alternatives)


def apply_custom_scaling(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(rows, train)` is a normaliser: any formula that scales `rows` by statistics of `train`.

    It must keep the shape, give values of moderate size, and handle negative values. A row's result must not depend
    on the other rows of `rows`.

    Example:
        >>> checks.apply_custom_scaling(lambda rows, train: rows / train.abs().max())
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        column_count = draw_sizes(rng, 1)[0]
        values = (rng.normal(size=(60, column_count)) + rng.uniform(-1, 1, column_count)) * 1000
        table = pd.DataFrame(values).add_prefix("feature_")
        rows, train = table[:20], table[20:]
        scaled = call_array_answer(answer, {"rows": rows, "train": train}, rows.shape)
        if not is_close(call_array_answer(answer, {"rows": rows[:7], "train": train}, rows[:7].shape), scaled[:7]):
            reject_answer(answer, _("takes its statistics from `rows`. Take them from `train`."))
        if np.abs(scaled).max() > MAX_SCALED_MAGNITUDE:
            reject_answer(
                answer, _("leaves values as large as {value:.0f}. Scale them to about 1.", value=np.abs(scaled).max())
            )
        if not np.ptp(scaled, axis=0).all():
            reject_answer(answer, _("makes a column constant, which discards its information."))


def rmse(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(y_pred, y_true)` returns the RMSE of predictions of shape (n, 1), for targets of shape (n,).

    Example:
        >>> checks.rmse(lambda y_pred, y_true: np.sqrt(np.mean((y_pred[:, 0] - y_true) ** 2)))
        <lambda> is correct.
    """
    for rng in run_trials(answer, seed):
        y_pred, y_true = rng.normal(5, 3, size=(2, *draw_sizes(rng, 1)))
        squared_errors, broadcast_errors = (y_pred - y_true) ** 2, (y_pred[:, None] - y_true) ** 2
        broadcasts = _("subtracts shape (n,) from shape (n, 1), which broadcasts to (n, n). Flatten the predictions.")
        mistakes = {
            broadcasts: np.sqrt(broadcast_errors.mean()),
            _("returns the mean squared error. Take its square root."): squared_errors.mean(),
            _("sums over the rows. Take the mean."): np.sqrt(squared_errors.sum()),
            _("takes the square root before the mean. Take it last."): np.sqrt(squared_errors).mean(),
        }
        verify_result(answer, {"y_pred": y_pred[:, None], "y_true": y_true}, np.sqrt(squared_errors.mean()), mistakes)


def _draw_tables(rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return positive `rows` and `train` with a shuffled index. The first of `rows` is outside the training range."""
    row_count, train_count, column_count = draw_sizes(rng, 3)
    values = rng.uniform(0.1, 1, (row_count + train_count, column_count))
    values[0] += 1
    table = pd.DataFrame(values * rng.uniform(5, 500, column_count), index=rng.permutation(len(values)))
    table = table.add_prefix("feature_")
    return table[:row_count], table[row_count:]
