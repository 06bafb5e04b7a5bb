"""Times of day and durations, as seconds."""

import math
import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

ClockFields = Literal["", "h:mm", "m:ss"]  # the meaning of a cell with one colon; "" in a column of plain numbers

_DAY = 86_400
_SECONDS_BY_UNIT = {
    unit: seconds
    for units, seconds in {
        "ms": 0.001,
        "s sec secs second seconds 秒": 1,
        "m min mins minute minutes 分 分钟": 60,
        "h hr hrs hour hours 时 小时": 3600,
        "d day days 天": _DAY,
        "w wk wks week weeks": 7 * _DAY,
        "mo mos month months": 365.25 / 12 * _DAY,
        "y yr yrs year years": 365.25 * _DAY,
    }.items()
    for unit in units.split()
}
_TERM = re.compile(r"(\d+(?:[.,]\d+)?) ?([^\W\d_]+)[., ]*(?:and )?")
_CLOCK = re.compile(r"(?:(-?\d+) days?,? \+?)?(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?")
_TWELVE_HOUR_TIME = re.compile(r"(?i)(?<![\d.:])(\d{1,2})((?:[:.]\d\d){0,2})(\.\d+)? ?([ap])\.?m\b\.?")
_ISO_DURATION = re.compile(r"p(\d+d)?t(.+)")


def convert_to_24_hours(text: str) -> str:
    return _TWELVE_HOUR_TIME.sub(
        lambda time: f"{int(time[1]) % 12 + 12 * (time[4] in 'pP')}{time[2].replace('.', ':') or ':00'}{time[3] or ''}",
        text,
    )


def parse_duration(cell: str, clock_fields: ClockFields = "h:mm") -> float:
    """Return the seconds in a cell such as 15:37, 3:37 PM, 15h 37m or PT15H37M, or NaN."""
    text = convert_to_24_hours(cell.lower())
    if text.startswith("-") and "day" not in text:  # in Python's "-1 day, 23:00:00", only the days are negative
        return -parse_duration(text.lstrip("-"), clock_fields)
    if clock := _CLOCK.fullmatch(text):
        days, first, second, third, fraction = (float((each or "0").replace(",", ".")) for each in clock.groups())
        if clock[4] or (clock_fields == "h:mm" and not clock[5]):
            return _DAY * days + 3600 * first + 60 * second + third + fraction
        return _DAY * days + 60 * first + second + fraction
    if iso := _ISO_DURATION.fullmatch(text):
        text = (iso[1] or "") + iso[2]
    if not text[:1].isdecimal() or len(text) > 80 or _TERM.sub("", text):
        return 0.0 if text == "0" else math.nan
    return sum(
        float(value.replace(",", ".")) * _SECONDS_BY_UNIT.get(unit, math.nan) for value, unit in _TERM.findall(text)
    )


def infer_clock_fields(durations: Sequence[str]) -> ClockFields:
    """Beside 1:02:30, the cell 59:30 has minutes and seconds. Choose the reading that is nearer to the other cells."""
    as_hours, as_minutes = (np.array([parse_duration(cell, each) for cell in durations]) for each in ("h:mm", "m:ss"))
    if (is_ambiguous := as_hours != as_minutes).all() or not is_ambiguous.any():
        return "h:mm"
    return "m:ss" if np.median(as_hours[is_ambiguous]) > 60**0.5 * np.median(as_hours[~is_ambiguous]) else "h:mm"
