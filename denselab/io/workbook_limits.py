"""The size limits of .xlsx and .ods files, applied to their XML before calamine allocates any sheet.

calamine allocates the whole rectangle up to the last non-empty cell, and copies a repeated string into each cell.
"""

import zipfile
from functools import cache
from pathlib import Path
from string import digits
from xml.parsers import expat

from denselab.io import limits

BYTES_PER_CELL = 32  # in calamine


class _SheetScanner:
    """Accumulates the size of the sheets. A subclass handles the XML elements of one format."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.byte_count = self.row = self.column = self.height = self.width = 0

    def start_element(self, name: str, attributes: dict[str, str]) -> None:
        raise NotImplementedError

    def add_text(self, text: str) -> None:
        raise NotImplementedError

    def include_cell(self) -> None:
        if self.row > self.height:
            self.height = self.row
        if self.column > self.width:
            self.width = self.column

    def finish_sheet(self) -> None:
        limits.check_shape(self.path, self.height, self.width)
        self.byte_count += BYTES_PER_CELL * self.height * self.width
        limits.check_byte_count(self.path, self.byte_count)
        self.row = self.column = self.height = self.width = 0


class _XlsxScanner(_SheetScanner):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.string_lengths: list[int] = []
        self.element, self.is_shared_string = "", False

    def start_element(self, name: str, attributes: dict[str, str]) -> None:
        self.element = name = name.rpartition(":")[2]
        if name == "c":
            self.is_shared_string = attributes.get("t") == "s"
            if reference := attributes.get("r"):
                letters = reference.rstrip(digits)
                self.row, self.column = int(reference[len(letters) :]), _parse_column_letters(letters)
            else:
                self.column += 1
        elif name in ("v", "is"):
            self.include_cell()
        elif name == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif name == "si":
            self.string_lengths.append(0)

    def add_text(self, text: str) -> None:
        if self.is_shared_string and self.element == "v" and text.isdecimal():
            self.byte_count += self.string_lengths[int(text)]
        elif self.element == "t" and self.string_lengths and not self.row:
            self.string_lengths[-1] += len(text)


class _OdsScanner(_SheetScanner):
    row_repeats = cell_repeats = 1

    def start_element(self, name: str, attributes: dict[str, str]) -> None:
        if name in ("table:table-cell", "table:covered-table-cell"):
            column_repeats = int(attributes.get("table:number-columns-repeated", 1))
            self.column += column_repeats
            self.cell_repeats = self.row_repeats * column_repeats
            # LibreOffice pads a sheet with a million rows of empty cells, which calamine does not allocate.
            if any(key.startswith("office:") or key == "table:formula" for key in attributes):
                self.include_cell()
                self.add_text(attributes.get("office:string-value", "") + attributes.get("table:formula", ""))
        elif name == "table:table-row":
            self.row_repeats = int(attributes.get("table:number-rows-repeated", 1))
            self.row, self.column = self.row + self.row_repeats, 0
        elif name == "text:s":  # a run of spaces
            self.byte_count += self.cell_repeats * int(attributes.get("text:c", 1))
        elif name == "table:table":
            self.finish_sheet()

    def add_text(self, text: str) -> None:
        if not text.isspace():  # the indentation of the XML is not stored
            self.byte_count += self.cell_repeats * len(text)


def check_workbook_size(path: Path) -> None:
    """Raise `InputError` if the workbook's sheets exceed a limit, without loading them."""
    with zipfile.ZipFile(path) as archive:
        limits.check_byte_count(path, sum(member.file_size for member in archive.infolist()))
        scanner: _SheetScanner
        if "content.xml" in archive.namelist():
            scanner, names = _OdsScanner(path), ["content.xml"]
        else:
            scanner, names = _XlsxScanner(path), [name for name in archive.namelist() if name.lower().endswith(".xml")]
        for name in sorted(names, key=lambda name: "sharedstrings" not in name.lower()):
            parser = expat.ParserCreate()
            parser.buffer_text = True
            parser.StartElementHandler, parser.CharacterDataHandler = scanner.start_element, scanner.add_text
            with archive.open(name) as member:
                while block := member.read(2**20):
                    parser.Parse(block)
            scanner.finish_sheet()


@cache
def _parse_column_letters(letters: str) -> int:
    """Return the 1-based column number: A is 1, Z is 26 and AA is 27."""
    return sum((ord(letter) - ord("A") + 1) * 26**exponent for exponent, letter in enumerate(letters.upper()[::-1]))
