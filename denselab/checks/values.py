"""Comparison of results, which are scalars, arrays, or nested tuples and lists of them."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def is_sequence_like(actual: Any, expected: tuple[Any, ...] | list[Any]) -> bool:
    """Return whether `actual` unpacks into as many values as `expected`."""
    is_sequence = isinstance(actual, tuple | list) or (isinstance(actual, np.ndarray) and actual.ndim > 0)
    return is_sequence and len(actual) == len(expected)


def convert_to_array(value: Any) -> np.ndarray | None:
    """Return `value` as an array of floats, or None if it is not numeric and rectangular."""
    try:
        return None if value is None or isinstance(value, str) else np.asarray(value, dtype=float)
    except TypeError, ValueError:
        return None


def is_close(actual: Any, expected: Any, tolerance: float = 1e-5) -> bool:
    """The default `tolerance` allows for float32, and for an epsilon inside a logarithm or a square root."""
    if isinstance(expected, tuple | list):
        pairs = zip(actual, expected, strict=True) if is_sequence_like(actual, expected) else None
        return pairs is not None and all(is_close(*pair, tolerance) for pair in pairs)
    array, expected = convert_to_array(actual), convert_to_array(expected)
    if array is None or expected is None or array.shape != expected.shape:
        return False
    return np.allclose(array, expected, rtol=10 * tolerance, atol=tolerance)


def iterate_parts(actual: Any, expected: Any, path: str = "result") -> Iterator[tuple[str, Any, Any]]:
    """Yield the index expression, actual value and expected value of each part, as deep as both have one structure."""
    if isinstance(expected, tuple | list) and is_sequence_like(actual, expected):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            yield from iterate_parts(*pair, f"{path}[{index}]")
    else:
        yield path, actual, expected
