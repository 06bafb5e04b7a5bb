"""The one rule that turns a target's labels into classes, for files and estimators. Categories share its merging."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from denselab.parsing.categories import MISSING_CATEGORY, factorize_categories, format_category
from denselab.parsing.cells import MISSING_VALUES, is_number, is_text
from denselab.parsing.numbers import has_leading_zero_codes
from denselab.utils.notes import Notes

MAX_MERGED_VALUES = 100_000
_MISSING_LABELS = MISSING_VALUES - {"None", "none", "NONE", "-", "--", "."}  # those can be classes, as beside "+"
_BINARY_SPELLINGS = ({"y", "n"}, {"t", "f"}, {"m", "f"}, {"yes", "no"})
_REGION_CODE = re.compile(r"[A-Z]{2,5}")


def find_missing_labels(column: pd.Series, known_classes: Collection[str] = ()) -> np.ndarray:
    """Return a mask of the rows without a label. NA is a class only beside codes such as EU, or in `known_classes`."""
    codes, labels = factorize_categories(column)
    others = {label for label in labels if label not in _MISSING_LABELS}
    if not any(map(is_text, labels)) and any(map(is_number, labels)):
        return np.array([not is_number(label) for label in labels])[codes]
    has_codes = all(map(_REGION_CODE.fullmatch, others)) and not others <= {"YES", "NO", "TRUE", "FALSE", "POS", "NEG"}
    classes = {*others, *known_classes, *["NA"] * has_codes} - {MISSING_CATEGORY}
    return np.array([label not in classes for label in labels])[codes]


def merge_label_variants(column: pd.Series, notes: Notes) -> pd.Series:
    """Replace spellings that differ only in case, whitespace or a final full stop by the most frequent one."""
    if column.dtype.kind != "O" or column.nunique() > MAX_MERGED_VALUES:
        return column
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    counts = column.value_counts().sort_index(key=lambda labels: labels.map(str))
    counts = counts.sort_values(ascending=False, kind="stable")
    keys = [_normalize_label(label) for label in counts.index]
    if {key.casefold() for key in keys} in _BINARY_SPELLINGS:
        keys = [key.casefold() for key in keys]
    spellings = dict(zip(reversed(keys), counts.index[::-1], strict=True))
    if len(spellings) == len(keys):
        return column
    replacements = {label: spellings[key] for label, key in zip(counts.index, keys, strict=True)}
    for label in (label for label in counts.index if replacements[label] != label):
        notes.count_rows("Merged with a more frequent spelling", str(column.name), counts[label], str(label))
    merged = column.astype(object).map(replacements)
    return merged.astype(pd.CategoricalDtype(list(spellings.values()))) if is_categorical else merged


def convert_text_labels(column: pd.Series) -> pd.Series:
    """Convert a text file's labels to numbers, unless they are codes such as 01, or 3.1 beside 3.10."""
    codes, labels = factorize_categories(column)
    texts = pd.Series(labels[:-1], dtype=object)
    numbers = pd.to_numeric(texts, errors="coerce")
    would_merge = numbers[(numbers % 1 != 0) & ~texts.duplicated()].duplicated().any()
    are_codes = numbers.isna().any() or would_merge or has_leading_zero_codes(texts)
    return (texts if are_codes else numbers).take(codes).set_axis(column.index)


def _normalize_label(label: object) -> str:
    """Case is kept in a short or mixed-case label, where it has a meaning: a letter, or a genotype such as AaBb."""
    text = unicodedata.normalize("NFKC", format_category(label))
    if is_number(text):
        return text
    text = text.removesuffix(".") or text
    has_plain_case = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return text.casefold() if has_plain_case and (len(text) > 2 or text.lower() in ("no", "ok")) else text
