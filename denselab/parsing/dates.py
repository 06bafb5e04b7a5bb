"""Date parsing, and the numeric features of a date."""

import calendar
import re
from contextlib import suppress
from datetime import date
from functools import cache, partial
from itertools import islice

import numpy as np
import pandas as pd

from denselab.parsing.cells import factorize_cells, is_large_majority, is_missing_marker
from denselab.parsing.durations import convert_to_24_hours
from denselab.parsing.names import split_words
from denselab.utils.arrays import convert_days_to_dates, get_namespace

DATE_PARTS = ("day", "day of year", "weekday", "hour")
YEAR_FIRST = "year first"
MIN_YEAR, MAX_YEAR = 1000, 2199  # any other date, such as 9999-12-31, is a missing-value code
MONTH_NUMBERS = {"sept": 9} | {
    name.lower(): month.value for month in calendar.Month for name in (month.name, month.name[:3])
}
# A format that counts from an epoch: its units in a day, and the days from its epoch to 1970.
_EPOCH_FORMATS = {
    "Unix seconds": (86_400.0, 0),
    "Unix milliseconds": (86_400e3, 0),
    "Unix microseconds": (86_400e6, 0),
    "Unix nanoseconds": (86_400e9, 0),
    "Excel serial": (1.0, 25_569),
}
_DATE_WORDS = {"date", "datetime", "datum", "fecha", "日期"}
_TIMESTAMP_WORDS = _DATE_WORDS | {"time", "timestamp", "ts", "dt", "epoch", "unix", "unixtime", "utc", "at", "created"}
_FIELD_INDICES = {"day first": (2, 1, 0), "month first": (2, 0, 1), YEAR_FIRST: (0, 1, 2)}  # of year, month and day
_SAMPLE_CELLS = 2000

_NUMERIC_DATE = re.compile(r"(\d{1,4})[./年-] ?(\d{1,2})[./月-] ?(\d{1,4})(?:日|\.(?= |$))?(?:[ T,]+(.+))?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::[\d.]+)?)?")
_DATE_AND_TIME = re.compile(r"([^:]+ )(\d\d?:\d\d(?::[\d.]+)?(?: ?[AaPp][Mm])?)")
_COMPACT_DATE = re.compile(  # 202401, 20240131 or 20240131T235900
    r"((?:19|20)\d\d)(0[1-9]|1[0-2])(?:(0[1-9]|[12]\d|3[01])(?:[T_ ]?([01]\d|2[0-3])([0-5]\d)([0-5]\d)?Z?)?)?(?:\.0)?"
)
_TIME_ZONE = re.compile(r"(\d:\d\d(?::[\d.]+)?) ?(?:[A-Z]{1,5})? ?(?:[+-]\d\d?(?::?\d\d)?)?$")
_WEEKDAY = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR, _MONTH, _DAY = (
    r"(?P<year>(?:1[6-9]|2[01])\d\d)",
    r"(?P<month>[a-z]{3,9})\.?",
    r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?",
)
_ANY_YEAR, _TIME = r"'?(?P<year>\d{4}|\d\d)", r"(?:(?:,? at|,?) (?P<time>\d.*))?"
_NAMED_FIELD_DATES = [  # those whose field order is never ambiguous
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_DAY}[ /-]?{_MONTH},?[ /-]?{_ANY_YEAR}{_TIME}",
        rf"{_MONTH}[ /-]{_DAY},?[ /-]{_ANY_YEAR}{_TIME}",
        rf"{_MONTH} +{_DAY} (?P<time>[\d:]+)(?: \S+)? {_YEAR}",
        rf"{_YEAR}[ /-]?{_MONTH}(?:[ /-]{_DAY})?{_TIME}",
        rf"{_MONTH}(?:,? ?(?=\d{{4}})|[/-]| (?=')){_ANY_YEAR}",
        rf"{_YEAR}(?:[/年-]|[ -]?m)(?P<month>\d\d?)月?",
        rf"(?P<month>\d\d?)[/-]{_YEAR}",
        rf"{_YEAR}[ /:-]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[ /-]?{_YEAR}",
        rf"(?P<quarter>[1-4])q ?{_ANY_YEAR}",
        rf"{_YEAR}[ -]?w(?P<week>\d\d?)",
    )
]


def infer_number_date_format(column: pd.Series) -> str | None:
    """Return the format of dates that look like numbers: 20240131, 202401, or a timestamp with a fitting name."""
    words = set(split_words(str(column.name)))
    leading = [str(cell).strip() for cell in islice(filter(pd.notna, column.array[:100]), 5)]
    if any(map(_COMPACT_DATE.fullmatch, leading)):  # which spares most columns a full scan
        counts = factorize_cells(column)[1]
        is_date = np.array([bool(_COMPACT_DATE.fullmatch(str(cell))) for cell in counts.index])
        is_near_miss = np.array([str(cell).removesuffix(".0").isdecimal() for cell in counts.index]) & ~is_date
        is_code = counts.index.isin([0, "0", 99991231, "99991231"])
        if not (is_near_miss & ~is_code).any() and is_large_majority(counts[is_date], counts[~is_date]):
            return YEAR_FIRST
    if words & _TIMESTAMP_WORDS and column.dtype.kind in "iufO" and leading:
        values = pd.to_numeric(column.dropna().head(_SAMPLE_CELLS).astype(object), errors="coerce").astype(float)
        for name, (units_per_day, offset) in _EPOCH_FORMATS.items():
            is_in_range = (values / units_per_day - offset).between(-4000, 30_000) & (values > 1000 * units_per_day)
            if is_in_range.mean() > 0.7 and (words & _DATE_WORDS or not offset):
                return name
    return None


def infer_date_orders(column: pd.Series, preferred_order: str = "") -> list[str]:
    """Return the field orders that parse the most cells: none for other text, and two for an ambiguous 01/02/2024."""
    if column.dtype.kind == "M":
        return [YEAR_FIRST]
    counts = factorize_cells(column)[1]
    counts = counts.iloc[:: len(counts) // _SAMPLE_CELLS + 1]
    counts = counts[[not is_missing_marker(str(cell)) for cell in counts.index]]
    dates = {order: _parse_texts(counts.index, order, in_utc=False) for order in _FIELD_INDICES}
    is_date = max((each.notna() for each in dates.values()), key=lambda mask: counts[mask].sum())
    if not (is_date.any() and is_large_majority(counts[is_date], counts[~is_date])):
        return []
    orders = [order for order in dates if counts[dates[order].notna()].sum() == counts[is_date].sum()]
    if (preferred_order := preferred_order.replace("_", " ")) in orders:
        return [preferred_order]
    if YEAR_FIRST in orders and len(orders) > 1:  # the order is irrelevant, or the years have two digits
        spans = {order: dates[order].max() - dates[order].min() for order in orders}
        orders = [YEAR_FIRST] if spans[YEAR_FIRST] == min(spans.values()) else orders[:-1]
    # Monthly dates in the wrong order are twelve consecutive days of each January.
    regular = [order for order in orders if len(orders) > 1 and _has_regular_spacing(dates[order])]
    return regular or orders


def parse_dates(column: pd.Series, order: str, in_utc: bool = False) -> pd.Series:
    """Return local times without a zone, or NaT. `order` is a field order, or the name of an epoch format."""
    if column.dtype.kind == "M":
        return column if column.dt.tz is None else (column.dt.tz_convert if in_utc else column.dt.tz_localize)(None)
    codes, counts = factorize_cells(column)
    cells = counts.index.append(pd.Index([""]))
    if order not in _EPOCH_FORMATS:
        return pd.Series(_parse_texts(cells, order, in_utc)[codes], column.index, name=column.name)
    units_per_day, offset = _EPOCH_FORMATS[order]
    days = pd.to_numeric(cells, errors="coerce").to_numpy(float) / units_per_day - offset
    dates = convert_days_to_dates(np.where(np.abs(days) < 3e6, days, np.nan))
    dates[np.isnan(days)] = _parse_texts(cells[np.isnan(days)], YEAR_FIRST, in_utc).to_numpy()
    return pd.Series(dates[codes], column.index, name=column.name)


def convert_dates_to_days(dates: pd.Series) -> np.ndarray:
    """Return the days since 1970, or NaN."""
    return convert_dates_to_seconds(dates) / 86_400


def convert_dates_to_seconds(dates: pd.Series) -> np.ndarray:
    """Return the seconds since 1970, or NaN."""
    return (dates.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def extract_date_parts(seconds: np.ndarray) -> np.ndarray:
    """Return one column for each of `DATE_PARTS`, with NaN where the date is missing."""
    xp = get_namespace(seconds)
    day = days = xp.floor(seconds / 86_400) + 719_162  # since Monday, 1 January of the year 1
    # Remove the whole spans of 400, 100, 4 and 1 years. The last century or year of a span has its extra leap day.
    for length, max_count in ((146_097, np.inf), (36_524, 3), (1461, np.inf), (365, 3)):
        day = day - length * xp.minimum(xp.floor(day / length), max_count)
    weekday, hour = days - 7 * xp.floor(days / 7), xp.floor(seconds / 3600) - 24 * xp.floor(seconds / 86_400)
    return xp.stack([seconds / 86_400, day + 1, weekday, hour], axis=1)


def _has_regular_spacing(dates: pd.DatetimeIndex) -> bool:
    intervals = np.diff(dates.dropna().normalize().unique().sort_values())
    return len(intervals) > 2 and intervals.max() <= 4 * np.median(intervals)


def _parse_texts(cells: pd.Index, order: str, in_utc: bool) -> pd.DatetimeIndex:
    # Timestamps are mostly distinct, but their dates and their times of day repeat.
    convert_date, convert_time = cache(partial(_convert_to_iso, order=order, in_utc=in_utc)), cache(convert_to_24_hours)

    def convert_text(text: str) -> str:
        if _ISO_DATE.fullmatch(text):
            return text
        if (match := _DATE_AND_TIME.fullmatch(text)) and (iso := convert_date(match[1] + "00:00")).endswith(" 00:00"):
            return iso[:-5] + convert_time(match[2])
        return _convert_to_iso(text, order, in_utc)

    texts = pd.Index([convert_text(str(cell)) for cell in cells], dtype=object)
    return pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).tz_convert(None)


def _convert_to_iso(text: str, order: str, in_utc: bool) -> str:
    if ":" in text or text[-2:].lower() in ("am", "pm", "m."):
        text = convert_to_24_hours(text)
        text = text if in_utc else _TIME_ZONE.sub(r"\1", text)
    if match := _COMPACT_DATE.fullmatch(text):
        return _format_iso(match[1], match[2], match[3], ":".join(match.groups("00")[3:]))
    text = _WEEKDAY.sub("", text)
    if match := _NUMERIC_DATE.fullmatch(text):
        indices = _FIELD_INDICES.get(YEAR_FIRST if len(match[1]) == 4 else order, (0, 1, 2))
        year, month, day = (match[index + 1] for index in indices)
        return _format_iso(year, month, day, match[4]) if len(year) in (2, 4) and len(day) <= 2 else ""
    for pattern in _NAMED_FIELD_DATES:
        if match := pattern.fullmatch(text):
            return _format_iso(**match.groupdict())
    return text if in_utc and ("-" in text or text.isdecimal()) else ""


def _format_iso(
    year: str, month: str = "1", day: str | None = None, time: str | None = None, quarter: str = "", week: str = ""
) -> str:
    if len(year) == 2:  # the POSIX convention
        year = ("19" if year >= "69" else "20") + year
    if week:
        with suppress(ValueError):
            return date.fromisocalendar(int(year), int(week), 1).isoformat()
        return ""
    month_number = 3 * int(quarter) - 2 if quarter else MONTH_NUMBERS.get(month.lower(), month)
    return f"{year}-{month_number}-{day or 1} {time or ''}".strip()
