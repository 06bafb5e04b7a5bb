"""Formatting helpers for messages."""

import difflib
import math
import re
from collections.abc import Iterable

_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def suggest_choice(name: str, choices: Iterable[str]) -> str:
    """Return the remedy for a name that is not among the choices."""
    choices = list(choices)
    if matches := difflib.get_close_matches(name.lower(), choices, n=1):
        return f"did you mean {matches[0]!r}?"
    return f"choose from {format_list(choices, max_count=30)}"


def format_list(items: Iterable[object], max_count: int = 12) -> str:
    """Join items with commas, and truncate a long list such as 784 pixel columns."""
    texts = list(map(str, items))
    return ", ".join(texts[:max_count]) + (f" and {len(texts) - max_count:,} more" if len(texts) > max_count else "")


def format_count(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_number(value: float, digits: int = 4) -> str:
    """Format with at least `digits` significant digits, and without an exponent."""
    if not math.isfinite(value) or value == 0:
        return f"{value:g}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def escape_control_characters(text: str) -> str:
    """Replace control characters by escapes, since they would alter a terminal or corrupt an SVG file."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)
