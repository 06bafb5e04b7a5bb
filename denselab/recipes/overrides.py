"""Parsing of the `--set` and `--grid` options."""

import re
import tomllib
from collections.abc import Sequence
from typing import Any

from denselab.utils.errors import InputError


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """Parse `--set KEY=VALUE` arguments into the settings that `Recipe.with_settings` takes."""
    settings = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment!r} has no value; write KEY=VALUE, as in learning_rate=0.01")
        settings[key.strip()] = parse_value(text)
    return settings


def parse_grid(assignments: Sequence[str]) -> dict[str, list[Any]]:
    """Parse `--grid KEY=VALUE,VALUE` arguments into lists of values."""
    grid = {}
    for assignment in assignments:
        key, _, text = assignment.partition("=")
        if not text.strip():
            raise InputError(
                f"--grid {assignment!r} has no values; write KEY=VALUE,VALUE, as in learning_rate=0.01,0.1"
            )
        if key.strip() in grid:
            raise InputError(f"--grid names {key} twice; give its values together, separated by commas")
        grid[key.strip()] = [parse_value(part) for part in _split_at_commas(text) if part.strip()]
    return grid


def parse_value(text: str) -> Any:
    """Parse a TOML value, in which quotes and outer brackets are optional."""
    if text in (" ", ","):  # as a label_separator
        return text
    text = text.strip()
    parts = _split_at_commas(text)
    if len(parts) > 1:
        return [parse_value(part) for part in parts]
    if text.startswith("[") and text.endswith("]"):
        return [parse_value(part) for part in _split_at_commas(text[1:-1]) if part.strip()]
    try:
        return tomllib.loads(f"value = {'0' * text.startswith('.')}{text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _split_at_commas(text: str) -> list[str]:
    """Split at the commas that lie outside all brackets and quotes."""
    parts, depth = [""], 0
    for token in re.findall(r'"[^"]*"|.', text):
        depth += (token in "([{") - (token in ")]}")
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return parts
