"""Detection of a table's time axis. Later rows are harder to predict than random ones, so validation must follow it."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from denselab.parsing.cells import MAX_DISCRETE_VALUES
from denselab.parsing.columns import AMBIGUOUS_DATES, ColumnType
from denselab.parsing.dates import infer_date_orders, infer_number_date_format
from denselab.parsing.names import split_words
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.identifiers import has_identifier_name
from denselab.preprocessing.time_axis import TimeAxis, TimeField, parse_time_field
from denselab.utils.errors import InputError

MIN_DATED_FRACTION = 0.75
MIN_TREND_CORRELATION = 0.5
_FIELD_WORDS: dict[TimeField, str] = {
    "year": "year yr yyyy fy season jahr annee année año ano anno 年 年份 年度 년 연도",
    "quarter": "quarter qtr quartal trimestre 季度",
    "month": "month mon mo mnth mm monat mois mes mese 月 月份 월",
    "week": "week wk weekofyear woche semaine semana 周",
    "day": "day dd doy dayofyear tag jour dia día 日 일",
    "hour": "hour hr stunde heure hora 时",
}
_FIELD_RANGES: dict[TimeField, tuple[int, int]] = {
    "year": (1700, 2199),
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (0, 53),
    "day": (1, 366),
    "hour": (0, 24),
}
_COUNTER_WORDS = {
    *"t time period periode timestep step tick trend date timestamp zeit yearweek yearmonth 时间 期 期数".split(),
    *" ".join(_FIELD_WORDS.values()).split(),
}
# Such a date is an attribute of the row's subject, and does not say when the row was recorded.
_ATTRIBUTE_WORDS = set(
    "birth birthdate birthday dob born built build blt construction renovated remod founded established "
    "manufacture manufactured model vintage expiry expires expiration maturity 出生日期 生日".split()
)


def find_time_axis(
    features: pd.DataFrame, target: pd.Series, types: Mapping[str, ColumnType], date_order: str
) -> TimeAxis | None:
    """Return the first plausible axis: a date, a year with finer fields, a lone year, or a counter."""
    names = [name for name in features if not _ATTRIBUTE_WORDS.intersection(split_words(str(name)))]
    table = ParsedTable(features)

    def iterate_candidates() -> Iterator[TimeAxis]:
        dated = [name for name in names if name not in types or types[name].kind == "date"]
        axes = [axis for name in dated if (axis := _create_date_axis(features[name], types, date_order))]
        # Of several dates, the others precede the event, as an account's opening precedes its orders.
        yield from sorted(axes, key=lambda axis: -pd.Series(axis.compute_times(table)).median())
        for name in filter(lambda name: _has_field(features[name], "year"), names):
            axis = _create_calendar_axis(features[names], name)
            if len(axis.columns) > 1 or _is_sequence(features, axis.compute_times(table)):
                yield axis
        for name in names:
            if _is_counter(features, name, target):
                yield TimeAxis(columns={"counter": name})

    return next((axis for axis in iterate_candidates() if _can_hold_out_latest(axis.compute_times(table))), None)


def create_time_axis(
    features: pd.DataFrame, name: str, types: Mapping[str, ColumnType], date_order: str
) -> TimeAxis | None:
    """Return the axis of the column that the user chose, or None if that column holds groups."""
    column = features[name]
    if axis := _create_date_axis(column, types, date_order):
        return axis
    if column.dtype.kind == "O" and len(infer_date_orders(column)) > 1:
        raise InputError(f"--split-by {name!r} is unusable: {AMBIGUOUS_DATES}")
    if _has_field(column, "year"):
        return _create_calendar_axis(features, name)
    if column.dtype.kind not in "iuf" or has_identifier_name(name):
        return None
    is_ordered = _COUNTER_WORDS.intersection(split_words(name)) or column.nunique() > 0.9 * column.count()
    return TimeAxis(columns={"counter": name}) if is_ordered else None


def find_series(features: pd.DataFrame, times: np.ndarray) -> np.ndarray | None:
    """Return each row's series index if the table is a panel, such as one row for each store and week."""
    time_codes, time_values = pd.factorize(times, use_na_sentinel=False)
    if len(time_values) == len(times):
        return np.zeros(len(times), int)
    max_series_count = 2 * len(times) / len(time_values)  # so that at least half of the panel's cells have a row
    keys = [name for name, column in features.items() if column.dtype.kind in "iuO"][:50]
    keys = [name for name in keys if 1 < features[name].nunique() <= max_series_count]
    for columns in (*zip(keys), tuple(name for name in keys if features[name].dtype.kind == "O"), keys[:2]):
        if columns:
            series = features.groupby(list(columns), dropna=False, sort=False).ngroup().to_numpy()
            if series.max() < max_series_count and pd.Index(series * len(time_values) + time_codes).is_unique:
                return series
    return None


def _create_date_axis(column: pd.Series, types: Mapping[str, ColumnType], date_order: str) -> TimeAxis | None:
    name = str(column.name)
    if name in types and types[name].kind == "date":
        orders = [types[name].detail]
    elif number_format := infer_number_date_format(column):
        orders = [number_format]
    else:
        orders = infer_date_orders(column, date_order) if column.dtype.kind in "OM" else []
    return TimeAxis(columns={"date": name}, date_order=orders[0]) if len(orders) == 1 else None


def _create_calendar_axis(features: pd.DataFrame, year_column: str) -> TimeAxis:
    found = {
        field: name for field in _FIELD_WORDS for name in features.columns[::-1] if _has_field(features[name], field)
    }
    has_day_of_year = "day" in found and np.nanmax(parse_time_field(features[found["day"]])) > 31
    options: list[tuple[TimeField, ...]] = [("month", "day", "hour"), ("month", "day"), ("week",), ("month",)]
    options = [("day", "hour"), ("day",)] if has_day_of_year else [*options, ("quarter",)]
    fields = next((each for each in options if found.keys() >= set(each)), ())
    return TimeAxis(columns={"year": year_column, **{field: found[field] for field in fields}})


def _has_field(column: pd.Series, field: TimeField) -> bool:
    words = set(split_words(str(column.name)))
    if words.isdisjoint(_FIELD_WORDS[field].split()) or (field == "day" and "week" in words):
        return False
    values, (low, high) = parse_time_field(column), _FIELD_RANGES[field]
    if field == "day" and not (values > 7).any():  # a weekday
        return False
    return bool(np.mean((values >= low) & (values <= high) & (values % 1 == 0)) >= MIN_DATED_FRACTION)


def _is_sequence(features: pd.DataFrame, times: np.ndarray) -> bool:
    """Tell a time from an attribute, such as a used car's year: the table is sorted by it, or is a panel over it."""
    steps = np.diff(times[np.isfinite(times)])
    fewer, more = sorted([np.sum(steps > 0), np.sum(steps < 0)])
    return bool(fewer <= more / 10) or find_series(features, times) is not None


def _is_counter(features: pd.DataFrame, name: str, target: pd.Series) -> bool:
    column, has_time_name = features[name], bool(_COUNTER_WORDS.intersection(split_words(str(name))))
    if column.dtype.kind not in "iuf" or not (has_time_name or name == features.columns[0]):
        return False
    intervals = np.diff(np.unique(values := parse_time_field(column)))
    if len(intervals) < min(MAX_DISCRETE_VALUES, len(values) - 1) or not len(intervals):
        return False
    is_regular = np.mean(np.isclose(intervals, np.nanmedian(intervals), rtol=0.15)) > 0.8
    if has_time_name:
        is_sorted = column.is_monotonic_increasing or column.is_monotonic_decreasing
        is_cyclic = np.nanmax(values) <= 31 and (_has_field(column, "day") or _has_field(column, "hour"))
        return (is_sorted and not _is_sorted(target)) or bool(
            is_regular and not is_cyclic and _is_sequence(features, values)
        )
    if has_identifier_name(name) or target.dtype.kind not in "iuf" or not (np.diff(values) == 1).all():
        return False
    # A row number counts time if the target follows it, unless the table is sorted by the target or by a feature.
    others = features.drop(columns=name).select_dtypes("number")
    if _is_sorted(target) or any(_is_sorted(each) for _, each in others.items()):
        return False
    return bool(abs(np.corrcoef(values, target.rank())[0, 1]) > MIN_TREND_CORRELATION)


def _is_sorted(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and (column.is_monotonic_increasing or column.is_monotonic_decreasing)


def _can_hold_out_latest(times: np.ndarray) -> bool:
    """Most rows need a time, and the last time must not be that of most rows, as a date of export is."""
    known = times[np.isfinite(times)]
    return len(known) >= max(MIN_DATED_FRACTION * len(times), 10) and bool(np.mean(known == known.max()) <= 0.5)
