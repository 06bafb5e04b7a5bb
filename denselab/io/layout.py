"""Detection of a table's delimiter, header, title rows and subheaders from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

import pandas as pd

from denselab.parsing.cells import MISSING_VALUES, is_number, is_text
from denselab.parsing.table import ParsedTable
from denselab.utils.text import format_count, format_list

# In order of preference: commas also occur inside numbers and sentences, and tabs rarely do.
DELIMITERS = "\t;|,"
WHITESPACE = " "  # stands for any run of spaces and tabs
NO_DELIMITER = "\x1f"  # does not occur in text, so each line is one cell
NUMERIC_PREFIX = re.compile(r"[<>]? ?\d")  # of dates, censored values such as <70, and numbers with units
SENTENCE = re.compile(r"(?:[^\W\d]{3,}\W+){2}[^\W\d]{3}")  # a question may be numbered, as in "1. How old are you?"
MAX_SAMPLE_ROWS = 200
MAX_SUBHEADER_ROWS = 4
MIN_CATEGORY_ROWS = 20  # in fewer rows, a value that occurs once is not unusual


@dataclass(frozen=True)
class Row:
    first_line: int  # 1-based
    last_line: int  # a quoted cell can span lines
    cells: list[str]

    @property
    def nonempty_count(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass(frozen=True)
class TableLayout:
    delimiter: str
    header: Row | None
    sample: list[Row]  # the first data rows
    skipped_rows: list[Row]  # titles above the header, and subheaders such as a row of units below it

    @property
    def preamble_line_count(self) -> int:
        """The number of lines before the data."""
        if self.header:
            return max(row.last_line for row in (self.header, *self.skipped_rows))
        return self.sample[0].first_line - 1

    @cached_property
    def column_names(self) -> list[str]:
        """Unique names, with pandas's conventions for empty and duplicate ones."""
        width = _find_modal_width(self.sample)
        if self.header is None:
            return [str(index) for index in range(width)]
        header = [" ".join(cell.split()) for cell in self.header.cells] + [""] * (width - len(self.header.cells))
        reserved, names = set(header), dict[str, None]()
        for index, cell in enumerate(header):
            name = stem = cell or f"Unnamed: {index}"
            suffix = 0
            while name in names or (suffix and name in reserved):
                suffix += 1
                name = f"{stem}.{suffix}"
            names[name] = None
        return list(names)

    @property
    def skipped_text(self) -> str:
        return format_list((repr(" ".join(" ".join(row.cells).split())[:60]) for row in self.skipped_rows), max_count=3)

    def build_table(self, frame: pd.DataFrame, empty_count: int = 0, repeated_count: int = 0) -> ParsedTable:
        """Name the columns of `frame`, which are numbered from 0, and add a note on each kind of skipped row."""
        names = self.column_names
        # A trailing delimiter or a spacer column gives a column with neither a name nor values.
        header = self.header.cells if self.header else names[:-1]
        padding = [names[index] for index in frame if not any(header[index : index + 1]) and frame[index].isna().all()]
        frame.columns = pd.Index(names)
        notes = [f"Skipped {format_count(empty_count, 'empty row')}."] if empty_count else []
        if self.skipped_rows:
            notes.append(f"Skipped as title, subheader or unit rows: {self.skipped_text}.")
        if repeated_count:
            notes.append(f"Skipped {format_count(repeated_count, 'repeated header row')}.")
        frame = frame.drop(columns=padding) if padding else frame
        return ParsedTable(frame, has_header=self.header is not None, skipped_text=self.skipped_text, notes=notes)


def detect_layout(lines: list[str], delimiter: str | None = None) -> TableLayout:
    if lines[0].lower().startswith("sep="):  # a directive for Excel, not a row
        lines = ["\n", *lines[1:]]
    delimiter = delimiter or _detect_delimiter(lines)
    return detect_row_layout(_split_rows(lines, delimiter), delimiter)


def detect_row_layout(rows: list[Row], delimiter: str = "") -> TableLayout:
    """Divide the first non-empty rows into titles, the header, subheaders and data."""
    title_count = _count_title_rows(rows)
    titles, rows = rows[:title_count], rows[title_count:]
    if rows:
        for subheader_count in dict.fromkeys([count_subheader_rows(rows[0], rows[1:]), 0]):
            subheaders, sample = rows[1 : 1 + subheader_count], rows[1 + subheader_count :]
            sample = _remove_repeated_headers(rows[0], [*titles, *subheaders], sample)
            if _is_header(rows[0], sample):
                return TableLayout(delimiter, rows[0], sample, [*titles, *subheaders])
    return TableLayout(delimiter, None, rows, titles)


def count_subheader_rows(header: Row, rows: list[Row]) -> int:
    """Count the first `rows` that continue the header, with units, survey questions or field identifiers."""
    candidates = list(takewhile(lambda row: not any(map(is_number, row.cells)), rows[:MAX_SUBHEADER_ROWS]))
    for count in range(min(len(candidates), len(rows) - 2), 0, -1):
        data = _remove_repeated_headers(header, rows[:count], rows[count:])
        if all(_is_subheader(row, data) for row in rows[:count]):
            return count
    return 0


def normalize_cells(cells: Iterable[str]) -> list[str]:
    """Remove case, spacing, trailing empty cells, and the byte order mark that a joined file retains."""
    texts = [" ".join(cell.split()).casefold() for cell in cells]
    texts = [text[1:].strip('"') if text.startswith("\ufeff") else text for text in texts]
    texts = ["" if text in MISSING_VALUES else text for text in texts]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _remove_repeated_headers(header: Row, skipped_rows: list[Row], rows: list[Row]) -> list[Row]:
    """Return a sample without copies of the header, and without copies of `skipped_rows` if the header has any."""
    first_cell = normalize_cells(header.cells[:1])
    names = normalize_cells(header.cells)
    if not any(normalize_cells(row.cells[:1]) == first_cell and normalize_cells(row.cells) == names for row in rows):
        return rows
    copies = [names, *(normalize_cells(row.cells) for row in skipped_rows)]
    return [row for row in rows if normalize_cells(row.cells) not in copies] or rows


def create_csv_reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def transpose_rows(rows: Iterable[Row]) -> Iterator[tuple[str, ...]]:
    """Yield the cells of each column, up to the width of the shortest row."""
    return zip(*(row.cells for row in rows), strict=False)


def _split_rows(lines: Iterable[str], delimiter: str) -> list[Row]:
    """Return the non-empty rows, with their cells stripped."""
    reader, rows, first_line = create_csv_reader(lines, delimiter), [], 1
    for cells in reader:
        rows.append(Row(first_line, reader.line_num, [cell.strip() for cell in cells]))
        first_line = reader.line_num + 1
    return [row for row in rows if row.nonempty_count]


def _find_modal_width(rows: list[Row]) -> int:
    """Return the row width that accounts for the most cells."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (width * counts[width], width), default=1)


def _detect_delimiter(lines: list[str]) -> str:
    """Return the delimiter that gives the most rows of equal width."""

    def count_regular_rows(delimiter: str) -> int:
        if not any(delimiter in line for line in lines):
            return 0
        rows = _split_rows(lines, delimiter)
        width = _find_modal_width(rows)
        return sum(len(row.cells) == width for row in rows) if width > 1 else 0

    first_line, *other_lines = [line.strip() for line in lines if line.strip()] or [""]
    # One name above 1,5 and 2,25 is a column with decimal commas, not a title above two columns.
    if not set(first_line) & set(DELIMITERS) and other_lines and not any(map(is_text, other_lines)):
        return NO_DELIMITER
    delimiter = max(NO_DELIMITER + DELIMITERS, key=count_regular_rows)
    # UCI files align their numbers with spaces, and may have a tab before a last column of names.
    first_cells = [row.cells[0] for row in _split_rows(lines, delimiter)[1:]] or [first_line]
    is_aligned = all(is_text(cell) and any(map(is_number, cell.split())) for cell in first_cells)
    is_numeric = not any(is_text(token) for cell in first_cells for token in cell.split())
    if is_aligned and (delimiter == NO_DELIMITER or (delimiter == "\t" and is_numeric)):
        return WHITESPACE if count_regular_rows(WHITESPACE) >= len(first_cells) else delimiter
    return delimiter


def _count_title_rows(rows: list[Row]) -> int:
    """Count the rows above the table: titles, export metadata, and names of column groups."""
    width = _find_modal_width(rows)
    max_count = max((row.nonempty_count for row in rows if len(row.cells) == width), default=0)
    is_dense = [row.nonempty_count >= max_count or row.nonempty_count > max(2, max_count / 2) for row in rows]
    start = is_dense.index(True) if any(is_dense) else 0

    # Metadata can be as wide as a narrow table. An empty line then separates it from the header.
    for index in range(start + 1, min(len(rows) - 1, 10)):
        row = rows[index]
        follows_empty_line = row.first_line > rows[index - 1].last_line + 1
        is_all_text = row.nonempty_count >= max_count and all(is_text(cell) for cell in row.cells if cell)
        follows_metadata = any(is_text(above.cells[0]) for above in rows[:index]) and row.cells != rows[start].cells
        if follows_empty_line and is_all_text and follows_metadata and _has_text_above_numbers(row, rows[index + 1 :]):
            return index

    # Without a header below it, a sparse row belongs to the table, unless it is a title without delimiters.
    while start and not _is_header(rows[start], rows[start + 1 :]):
        above = rows[start - 1]
        if len(above.cells) == 1 and is_text(above.cells[0]) and width > 2:
            break
        start -= 1
    return start


def _is_header(row: Row, rows_below: list[Row]) -> bool:
    if _has_text_above_numbers(row, rows_below) or _is_numbered_header(row, rows_below):
        return True
    if any(map(is_number, row.cells)) or not any(map(is_text, row.cells)) or row.nonempty_count < len(row.cells) / 2:
        return False
    if any(all(map(NUMERIC_PREFIX.match, column)) for column in transpose_rows([row, *rows_below])):
        return False
    # In a table of text, categories recur in later rows and column names do not.
    other_rows = [other for other in rows_below if other.cells != row.cells]
    recurring_count = sum(cell in column for cell, *column in transpose_rows([row, *other_rows]) if cell)
    return recurring_count <= row.nonempty_count / 2


def is_numeric_column(cells: Collection[str]) -> bool:
    return any(map(is_number, cells)) and not any(map(is_text, cells))


def _has_text_above_numbers(row: Row, rows_below: list[Row]) -> bool:
    return any(
        is_text(cell) and not re.match(r"[<>] ?\d", cell) and is_numeric_column(column)
        for cell, *column in transpose_rows([row, *rows_below])
    )


def _is_subheader(row: Row, rows_below: list[Row]) -> bool:
    """Return whether `row` has no value that fits its column, and text in columns of numbers or of categories."""
    numeric_count = unit_count = text_count = new_category_count = 0
    for cell, *column in transpose_rows([row, *rows_below]):
        counts = Counter(other for other in column if other.lower() not in MISSING_VALUES)
        # In a survey's checkbox column, the only value is the subheader's own text.
        is_category = cell in counts and (len(counts) > 1 or counts.total() == len(column))
        if is_category or is_number(cell) or (NUMERIC_PREFIX.match(cell) and not SENTENCE.search(cell)):
            return False
        number_count = sum(count for other, count in counts.items() if is_number(other) or NUMERIC_PREFIX.match(other))
        if number_count > 0.9 * counts.total():
            numeric_count, unit_count = numeric_count + 1, unit_count + is_text(cell)
        elif is_text(cell) and cell not in counts:
            text_count += 1
            # The fraction of values that occur once estimates the probability of a new one (Good-Turing).
            singleton_count = list(counts.values()).count(1)
            new_category_count += counts.total() >= MIN_CATEGORY_ROWS * (singleton_count + 1)
    if not text_count:
        return unit_count > 0
    return unit_count >= max(2, numeric_count / 2) or (new_category_count > 0 and unit_count + new_category_count >= 2)


def _is_numbered_header(row: Row, rows_below: list[Row]) -> bool:
    """Return whether the row's numbers are pandas's default names 0, 1, 2, ..., or consecutive years."""
    names = [cell for cell in row.cells if is_number(cell)]
    if not rows_below or not names or not names[0].isdecimal():
        return False
    start = int(names[0])
    if names != [str(start + offset) for offset in range(len(names))]:
        return False
    if len(names) > 2:
        return start == 0 or 1900 <= start <= 2100
    # A sequence of one or two is often data, unless an index column or non-integers are below it.
    has_index_column = not row.cells[0] and all(other.cells[0] for other in rows_below)
    has_non_integers = any(is_number(cell) and not cell.lstrip("-").isdecimal() for cell in rows_below[0].cells)
    return start == 0 and (has_index_column or (len(names) == 2 and has_non_integers))
