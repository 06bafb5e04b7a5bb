"""Column lookup by name."""

import re
from collections.abc import Sequence

from denselab.parsing.table import ParsedTable
from denselab.utils.errors import InputError
from denselab.utils.text import format_list


def normalize_column_name(name: str) -> str:
    return " ".join(name.split()).casefold()


def split_words(name: str) -> list[str]:
    """Return the lower-case words of a name such as order_date, "Order Date" or OrderDate."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def find_columns(table: ParsedTable, names: Sequence[str]) -> list[int]:
    """Return the index of each name. Case and spacing matter only where they distinguish two columns."""
    columns = list(map(str, table.frame.columns.tolist()))
    exact = {name: index for index, name in enumerate(columns)}
    if all(name in exact for name in names):
        return [exact[name] for name in names]
    requested = set(names)
    normalized = {normalize_column_name(name): index for name, index in exact.items() if name not in requested}
    indices = [exact.get(name, normalized.get(normalize_column_name(name), -1)) for name in names]
    if missing := [repr(name) for name, index in zip(names, indices, strict=True) if index < 0]:
        raise InputError(
            f"no column {format_list(missing)}; the columns are {format_list(columns, 30)}{table.header_hint}"
        )
    return indices


def find_column_name(table: ParsedTable, name: str) -> str:
    """Return the table's own spelling of `name`."""
    return table.frame.columns[find_columns(table, [name])[0]]
