"""Identifier columns. They do not generalise, and they leak the target of a table that is sorted by it."""

import re

import numpy as np
import pandas as pd

from denselab.parsing.cells import MAX_DISCRETE_VALUES
from denselab.parsing.dates import infer_number_date_format
from denselab.parsing.numbers import infer_number_format
from denselab.parsing.table import Dialect

_ID_NAME = re.compile(r"(?i:(^|[\W_])id$|^id[\W_]|^index$|^unnamed: \d+$)|[a-z](Id|ID)$|[序编]号")
_COUNTER_NAME = re.compile(r"(?i:(^|[\W_])(no|nr|num|number|index|idx|key|code|row|serial|#)\.?$)|[a-z]No$")
_AXIS_NAME = re.compile(r"(?i)(^|[\W_])(x\d*|t|time|year|month|week|day|hour|minute|second|age|step|epoch)s?($|[\W_])")


def find_identifier_columns(frame: pd.DataFrame, dialect: Dialect = Dialect()) -> list[str]:
    if frame.shape[1] == 1 or len(frame) < 10:
        return []
    return [
        name
        for index, name in enumerate(map(str, frame.columns))
        if (has_identifier_name(name) or _COUNTER_NAME.search(name) or (index == 0 and not _AXIS_NAME.search(name)))
        and _is_identifier(frame.iloc[:, index], dialect)
    ]


def has_identifier_name(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def _is_identifier(column: pd.Series, dialect: Dialect) -> bool:
    number_format = infer_number_format(column, dialect)
    values = number_format.parse_column(column, dialect)[0] if number_format else np.empty(0)
    values = values[np.isfinite(values)]
    if len(values) < 10 or (values % 1).any():
        return False
    name, differences = str(column.name), np.diff(values)
    if has_identifier_name(name):
        return len(np.unique(values)) > max(min(MAX_DISCRETE_VALUES, 0.9 * len(values)), len(values) / 10)
    if infer_number_date_format(column):
        return False
    is_consecutive = bool(np.mean(np.abs(differences) == 1) > 0.9)
    if _COUNTER_NAME.search(name) and max(np.mean(differences > 0), np.mean(differences < 0)) > 0.9:
        return is_consecutive or not name.lower().endswith("index")  # a price index is monotonic too
    return bool(is_consecutive and abs(differences.mean()) > 0.8 and not 1800 < values.min() <= values.max() < 2200)
