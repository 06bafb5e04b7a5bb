"""The reader of delimited text. pandas parses the rows; this module ensures that no row is lost or cell altered."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from denselab.io import limits
from denselab.io.header_rows import find_repeated_headers
from denselab.io.layout import (
    DELIMITERS,
    MAX_SAMPLE_ROWS,
    WHITESPACE,
    TableLayout,
    create_csv_reader,
    detect_layout,
    is_numeric_column,
    transpose_rows,
)
from denselab.parsing.cells import MISSING_VALUES, find_decimal_separators
from denselab.parsing.table import Dialect, ParsedTable
from denselab.utils.errors import InputError

# The sample for layout detection. A wide table needs fewer lines than a narrow one.
MIN_SAMPLE_LINES, MAX_SAMPLE_BYTES = 30, 50_000

TextColumnSelector = Callable[[list[str], bool], Collection[int]]  # (column names, has_header) to column indices


def read_delimited(path: Path, content: bytes, select_text_columns: TextColumnSelector) -> ParsedTable:
    """Parse UTF-8 `content`. A column of plain numbers is numeric, and any other keeps its cells verbatim."""
    try:
        layout = detect_layout(_read_sample_lines(path, content))
        if not layout.sample:
            raise InputError(f"{path} has no rows of data; add some below the header")
        try:
            text_columns = select_text_columns(layout.column_names, layout.header is not None)
        except InputError as error:  # it looked for a column that the header lacks
            hint = ParsedTable(pd.DataFrame(), skipped_text=layout.skipped_text).header_hint
            raise InputError(f"{error}{hint}") from error
        return _parse_rows(path, content, layout, text_columns)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f'{path} cannot be split into rows; look for a quote (") that is not closed') from error


def _read_sample_lines(path: Path, content: bytes) -> list[str]:
    lines, byte_count = [], 0
    for line in islice(io.BytesIO(content), MAX_SAMPLE_ROWS):
        lines.append(line.decode())
        # Reject an oversized line before it is split. Half of its commas may be decimal separators.
        limits.check_shape(path, 1, sum(map(lines[-1].count, DELIMITERS)) // 2)
        if (byte_count := byte_count + len(line)) > MAX_SAMPLE_BYTES and len(lines) >= MIN_SAMPLE_LINES:
            break
    return lines or ["\n"]


def _parse_rows(path: Path, content: bytes, layout: TableLayout, text_columns: Collection[int]) -> ParsedTable:
    width, stream = len(layout.column_names), io.BytesIO(content)
    offset = sum(map(len, islice(stream, layout.preamble_line_count)))
    limits.check_shape(path, content.count(b"\n", offset), width)
    separators = find_decimal_separators({cell for row in layout.sample for cell in row.cells})
    if layout.delimiter == "," and not separators:  # locales with a decimal comma use another delimiter
        separators = frozenset(".")
    text_columns = {*text_columns, *_find_text_columns(layout, content, has_one_separator=len(separators) == 1)}
    na_values = {index: [""] if index in text_columns else MISSING_VALUES for index in range(width)}
    empty_rows = [] if _is_regular(content, offset, layout) else _validate_rows(path, content, layout)

    def read_rows(skipped_rows: list[int]) -> pd.DataFrame:
        stream.seek(offset)
        with warnings.catch_warnings(action="ignore"):  # pandas warns of a column with both numbers and text
            return pd.read_csv(
                stream,
                sep=r"\s+" if layout.delimiter == WHITESPACE else layout.delimiter,
                names=range(width),
                index_col=False,
                skiprows=skipped_rows or None,
                skipinitialspace=True,
                decimal="," if separators == {","} and layout.delimiter != "," else ".",
                dtype=dict.fromkeys(text_columns, object) or None,
                keep_default_na=False,
                na_values=na_values if text_columns else MISSING_VALUES,
            )

    if (frame := read_rows(empty_rows)).empty:
        raise csv.Error("the only row has an unclosed quote")
    # Trailing empty rows are not reported.
    empty_count = sum(index - rank < len(frame) for rank, index in enumerate(empty_rows))
    if repeated := find_repeated_headers(path, frame, layout):  # they turned numbers into text, so parse again
        nonempty_rows = np.delete(np.arange(len(frame) + len(empty_rows)), empty_rows)
        frame = read_rows([*empty_rows, *nonempty_rows[repeated].tolist()])
    table = layout.build_table(frame, empty_count, len(repeated))
    return replace(table, dialect=Dialect(separators, layout.delimiter))


def _find_text_columns(layout: TableLayout, content: bytes, has_one_separator: bool) -> list[int]:
    """Return the columns that pandas could alter: those with text, codes such as 01, or an ambiguous 1.234."""
    columns = dict(enumerate(map(set, transpose_rows(layout.sample))))
    integer_columns = {index for index, cells in columns.items() if all(map(str.isdecimal, cells - MISSING_VALUES))}
    code_columns = integer_columns if integer_columns and _has_leading_zero(content) else set()
    return [
        index
        for index, cells in columns.items()
        if not has_one_separator or index in code_columns or not is_numeric_column(cells)
    ]


def _has_leading_zero(content: bytes) -> bool:
    is_cell_boundary = np.isin(np.arange(256), list(f'{DELIMITERS}\n" '.encode()))
    codes = np.frombuffer(b"\n" + content, np.uint8)
    for start in range(0, len(codes), 2**18):  # in cache-sized blocks; a regular expression takes seconds
        block = codes[start : start + 2**18 + 2]
        zero_indices = np.flatnonzero((block[1:-1] == ord("0")) & (block[2:] - ord("0") < 10))
        if is_cell_boundary[block[zero_indices]].any():
            return True
    return False


def _is_regular(content: bytes, offset: int, layout: TableLayout) -> bool:
    """Check, without a Python loop, that every line is one non-empty row with the expected column count."""
    delimiter, width = layout.delimiter.encode(), len(layout.column_names)
    rows = (row for row in (layout.header, *layout.sample) if row)
    if layout.delimiter not in DELIMITERS or any(len(row.cells) != width for row in rows):
        return False
    other_bytes = bytes(set(range(256)) - set(delimiter + b'"\n'))
    preamble_length = len(content[:offset].translate(None, other_bytes))
    # A cell with an even number of quotes cannot be open at the next delimiter or line break.
    separators = content.translate(None, other_bytes)[preamble_length:].replace(b'""', b"")
    separators += b"\n" * (not content.endswith(b"\n"))
    # Any byte outside printable ASCII may belong to a white-space character.
    empty_row = re.compile(rb'\n[\x00-\t\v- "\x80-\xff%s]*$' % re.escape(delimiter), re.MULTILINE)
    has_full_rows = separators == (delimiter * (width - 1) + b"\n") * (len(separators) // width)
    return has_full_rows and not empty_row.search(content, max(offset - 1, 0), len(content) - 1)


def _validate_rows(path: Path, content: bytes, layout: TableLayout) -> list[int]:
    """Reject rows of the wrong width, which pandas would pad or truncate, and return the empty rows' indices."""
    width = len(layout.header.cells if layout.header else layout.column_names)
    # Only a trailing delimiter is optional.
    full_rows = [row for row in (layout.header, *layout.sample) if row and len(row.cells) >= width]
    min_width = width if any(row.cells[width - 1] for row in full_rows) else width - 1
    lines = islice(io.TextIOWrapper(io.BytesIO(content), "utf-8"), layout.preamble_line_count, None)
    reader, empty_rows = create_csv_reader(lines, layout.delimiter), []
    for index, cells in enumerate(reader):
        if not (cells and cells[0].strip()) and not "".join(cells).strip():
            empty_rows.append(index)
        elif not min_width <= len(cells) <= len(layout.column_names) or "".join(cells[width:]).strip():
            raise InputError(
                f"{path}, line {layout.preamble_line_count + reader.line_num}: expected {width} cells but found "
                f"{len(cells)}; complete or delete the row, and quote cells that contain the delimiter"
            )
    return empty_rows
