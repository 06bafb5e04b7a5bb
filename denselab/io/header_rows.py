"""Removal of rows that repeat or continue the header, as joined files and survey exports have."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from denselab.io.layout import (
    MAX_SAMPLE_ROWS,
    Row,
    TableLayout,
    count_subheader_rows,
    is_numeric_column,
    normalize_cells,
)
from denselab.io.typed_cells import format_cell, format_column
from denselab.parsing.cells import is_text
from denselab.parsing.table import ParsedTable
from denselab.utils.errors import InputError


def build_typed_table(path: Path, columns: Sequence[tuple[str, pd.Series]]) -> ParsedTable:
    """Return the table of a format that declares its column names, without the header rows among its data."""
    frame = pd.DataFrame({index: column for index, (_, column) in enumerate(columns)}, copy=False)
    if frame.empty:
        raise InputError(f"{path} has no rows of data; add some")
    header, sample = Row(0, 0, [name for name, _ in columns]), frame.head(MAX_SAMPLE_ROWS)
    has_typed_value = any(column.dtype.kind != "O" and pd.notna(column.iloc[0]) for _, column in columns)
    text_rows = [] if has_typed_value else zip(*(format_column(sample[index]) for index in sample), strict=True)
    rows = [Row(number, number, [cell.strip() for cell in cells]) for number, cells in enumerate(text_rows, 1)]
    subheader_count = count_subheader_rows(header, rows)
    layout = TableLayout("", header, rows[subheader_count:], rows[:subheader_count])
    frame = frame.iloc[subheader_count:]
    repeated = find_repeated_headers(path, frame, layout)
    if subheader_count or repeated:
        frame = frame.drop(index=frame.index[repeated]).reset_index(drop=True)
    for index in frame.select_dtypes("category"):  # a declared category without rows would become a class
        frame[index] = frame[index].cat.remove_unused_categories()
    table = layout.build_table(frame, repeated_count=len(repeated))
    return replace(table, dialect=ParsedTable.from_frame(table.frame).dialect)


def find_repeated_headers(path: Path, frame: pd.DataFrame, layout: TableLayout) -> list[int]:
    """Return the indices of the rows that repeat the header, and of the titles and subheaders adjacent to them."""
    header = normalize_cells(layout.header.cells) if layout.header else []
    named = [frame.iloc[:, index] for index, name in enumerate(header) if is_text(name)]
    if not named or any(column.dtype.kind != "O" for column in named):
        return []
    is_candidate, name_counts = np.ones(len(frame), bool), []
    for column in named:
        codes, cells = pd.factorize(column)
        is_name = [isinstance(cell, str) and "".join(normalize_cells([cell])) in header for cell in cells.tolist()]
        is_name_by_row = np.array([*is_name, False])[codes]
        name_counts.append(is_name_by_row.sum())
        if not (is_candidate := is_candidate & is_name_by_row).any():
            return []
    # A column's name can be one of its categories too, as y is in a column of y and n.
    if min(name_counts) > is_candidate.sum() or is_candidate.all():
        return []
    if len(header) == 1 and not is_numeric_column(format_column(named[0][~is_candidate].head(MAX_SAMPLE_ROWS))):
        return []

    def get_cells(index: int) -> list[str]:
        return normalize_cells(map(format_cell, frame.iloc[index]))

    skipped_rows, indices = [normalize_cells(row.cells) for row in layout.skipped_rows], set[int]()
    for index in np.flatnonzero(is_candidate).tolist():
        if (cells := get_cells(index)) == header:
            indices.add(index)
            for neighbours in (range(index + 1, len(frame)), range(index - 1, -1, -1)):
                indices.update(takewhile(lambda other: get_cells(other) in skipped_rows, neighbours))
        elif sorted(cells) == sorted(header):
            raise InputError(
                f"{path}, row {index + 1:,}: the header is repeated with its columns in another order; "
                "give the joined tables the same column order"
            )
    return sorted(indices)
