"""The reader of workbooks. Cells keep their types; the header and titles are found by the rules for text files."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from denselab.io import limits
from denselab.io.header_rows import find_repeated_headers
from denselab.io.layout import MAX_SAMPLE_ROWS, Row, detect_row_layout
from denselab.io.typed_cells import MAX_EXACT_INTEGER, build_column, format_cell
from denselab.io.workbook_limits import check_workbook_size
from denselab.parsing.table import ParsedTable
from denselab.utils.errors import InputError

_ISO_DURATION = re.compile(r"-?PT\d+H\d+M[\d.]+S")  # calamine returns an .ods duration of a day or more as text


def read_spreadsheet(path: Path) -> ParsedTable:
    """Read the largest visible sheet, since the others are usually notes."""
    sheet, sheet_count = _load_largest_sheet(path)
    limits.check_shape(path, sheet.height, sheet.width)
    rows = {  # by line number; an error such as #DIV/0! is a missing value
        number: cells
        for number, row in enumerate(sheet.to_python(empty_as_none=True), 1)
        if (cells := [_convert_text(cell) if type(cell) is str else cell for cell in row]).count(None) < len(row)
    }
    layout = detect_row_layout(
        [
            Row(number, number, [format_cell(cell).strip() for cell in cells])
            for number, cells in islice(rows.items(), MAX_SAMPLE_ROWS)
        ]
    )
    if not layout.sample:
        raise InputError(f"{path} has no rows of data; add some below the header")
    preamble_line_count = layout.preamble_line_count
    data = [cells for number, cells in rows.items() if number > preamble_line_count]
    empty_count = max(rows) - preamble_line_count - len(data)
    frame = _build_frame(data)
    if repeated := set(find_repeated_headers(path, frame, layout)):
        frame = _build_frame([cells for index, cells in enumerate(data) if index not in repeated])
    table = layout.build_table(frame, empty_count, len(repeated))
    if sheet_count > 1:
        table.notes.append(f"Read the sheet {sheet.name!r}, the largest of {sheet_count}.")
    return replace(table, dialect=ParsedTable.from_frame(table.frame).dialect)


def _load_largest_sheet(path: Path) -> tuple[CalamineSheet, int]:
    """Return the sheet, and the number of visible sheets."""
    try:
        if zipfile.is_zipfile(path):  # an .xls sheet cannot exceed 65,536 rows of 256 cells
            check_workbook_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            names = names or workbook.sheet_names
            sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            return max(sheets, key=lambda sheet: sheet.height * sheet.width), len(names)
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, ExpatError, RuntimeError, ValueError, IndexError) as error:
        raise InputError(f"{path} is damaged, encrypted or not a workbook; save it again, or as CSV") from error


def _convert_text(text: str) -> Any:
    if text.endswith("S") and _ISO_DURATION.fullmatch(text):
        hours, minutes, seconds = map(float, re.findall(r"[\d.]+", text))
        return (-1 if text[0] == "-" else 1) * datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return text if text.strip() else None


def _build_frame(rows: list[list[Any]]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(map(_build_sheet_column, zip(*rows, strict=True)))), copy=False)


def _build_sheet_column(cells: Sequence[Any]) -> pd.Series:
    """A workbook stores the label 3 as 3.0, so a column of whole numbers is converted to integers."""
    column = build_column(cells)
    is_integer = column.dtype.kind == "f" and ((column % 1 == 0) & (column.abs() <= MAX_EXACT_INTEGER)).all()
    return column.astype("int64") if is_integer else column
