"""Categorical columns as indices into a vocabulary, tolerant of spelling variants."""

import unicodedata
from collections import Counter

import numpy as np
import pandas as pd

from denselab.parsing.cells import BOOLEANS, factorize_cells, parse_number
from denselab.utils.notes import Notes

MISSING_CATEGORY = ""


def format_category(value: object) -> str:
    """Return one spelling for 3, 3.0 and "3", with whitespace collapsed."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return " ".join(str(value).split())


def factorize_categories(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each row's index among the column's distinct values, and those values. The last is the missing one."""
    codes, counts = factorize_cells(column)
    return codes % (len(counts) + 1), [*map(format_category, counts.index), MISSING_CATEGORY]


def count_categories(column: pd.Series) -> pd.Series:
    """Count the rows of each category, most frequent first and ties in alphabetical order."""
    codes, categories = factorize_categories(column)
    counts = pd.Series(np.bincount(codes, minlength=len(categories)), categories).groupby(level=0).sum()
    return counts[counts > 0].sort_values(ascending=False, kind="stable")


def lookup_categories(vocabulary: list[str], column: pd.Series, notes: Notes | None = None) -> np.ndarray:
    """Return each row's index in the vocabulary, or -1. A spelling variant matches if it does so unambiguously."""
    exact = {format_category(entry): index for index, entry in reversed(list(enumerate(vocabulary)))}
    codes, categories = factorize_categories(column)
    indices = np.array([exact.get(category, -1) for category in categories], np.int32)
    if (indices[:-1] < 0).any():
        keys = list(map(_normalize_category, vocabulary))
        key_counts, row_counts = Counter(keys), np.bincount(codes, minlength=len(categories))
        normalized = {key: index for index, key in enumerate(keys) if key_counts[key] == 1}
        for code in np.flatnonzero(indices[:-1] < 0):
            indices[code] = normalized.get(key := _normalize_category(categories[code]), -1)
            if notes and indices[code] >= 0 and isinstance(key, str):
                topic = "Matched to a known category with another spelling"
                notes.count_rows(topic, str(column.name), row_counts[code], categories[code])
    return indices[codes]


def _normalize_category(text: str) -> str | float:
    """Remove case and a final full stop. 01 equals 1, and so does TRUE."""
    text = unicodedata.normalize("NFKC", format_category(text)).casefold()
    if len(text) < 16 and "." in parse_number(text):  # a longer code would lose digits as a float
        return parse_number(text)["."]
    return BOOLEANS.get(text, text.removesuffix(".") or text)
