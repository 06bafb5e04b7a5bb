"""The reader of ARFF files. liac-arff parses the syntax; this module adds dates, exact integers and the limits."""

import datetime
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import arff
import pandas as pd

from denselab.io import limits
from denselab.io.header_rows import build_typed_table
from denselab.io.typed_cells import build_column
from denselab.parsing.table import ParsedTable
from denselab.utils.errors import InputError
from denselab.utils.text import format_count

_ATTRIBUTE = re.compile(r"""\S+\s+('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s{]+)\s*(\{.*\}|\w+)\s*(.*)""")
_DATA_LINE = re.compile(rb"(?im)^[ \t]*@data\b")
_SKIPPED_LINE = re.compile(rb"\n[ \t]*(?=[%\n]|\Z)")  # a comment, or an empty line
# Java's SimpleDateFormat, by the letter of a field and then its minimum length.
_DATE_DIRECTIVES = {"yyy": "%Y", "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"}
_DATE_DIRECTIVES |= {"EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p"}
_DATE_DIRECTIVES |= {"Z": "%z", "X": "%z", "z": "%Z"}
_MAX_INTEGER_DIGITS = 40  # a longer literal is a float that was written without an exponent


class _Decoder(arff.ArffDecoder):
    """Yields numbers and dates as strings: liac-arff rejects dates, and rounds or truncates integers."""

    def __init__(self) -> None:
        super().__init__()
        self.parsers: list[Callable[[str], Any]] = []

    def _decode_relation(self, line: str) -> str:
        return ""  # the name is unused, and is often written with spaces but without quotes

    def _decode_attribute(self, line: str) -> tuple[str, str | list[str]]:
        if not (match := _ATTRIBUTE.fullmatch(line)):
            raise ValueError("expected @attribute, a name and a type")
        name, kind = arff._unquote(match[1]) or match[1], match[2].lower()
        if kind.startswith("{"):
            self.parsers.append(str)
            return name, [value for value in arff._parse_values(match[2][1:-1].strip()) if value is not None]
        if kind == "date":
            self.parsers.append(_create_date_parser(match[3]))
        elif kind in ("numeric", "real", "integer", "string"):
            self.parsers.append(str if kind == "string" else _parse_number)
        else:
            raise ValueError(f"the type {match[2]!r} is not numeric, nominal, string or date")
        return name, "STRING"


def read_arff(path: Path, content: bytes) -> ParsedTable:
    """Parse UTF-8 `content`, which may be dense or sparse. A nominal attribute becomes a Categorical."""
    if not (data_line := _DATA_LINE.search(content)):
        raise InputError(f"{path} is not ARFF, since it has no @data line; if it is CSV, rename it")
    decoder, line_number = _Decoder(), 0

    def iterate_lines() -> Iterator[str]:
        nonlocal line_number
        for line in io.BytesIO(content):
            line_number += 1
            yield line.decode().strip()

    try:
        document = decoder.decode(iterate_lines(), return_type=arff.DENSE_GEN)
        attributes = document["attributes"]
        line_count = content.count(b"\n", data_line.end())
        skipped_count = sum(1 for _ in _SKIPPED_LINE.finditer(content, data_line.end()))
        limits.check_shape(path, line_count - skipped_count, len(attributes))
        cells: list[list[Any]] = [[] for _ in attributes]
        for row in document["data"]:
            for column, parse, cell in zip(cells, decoder.parsers, row, strict=True):
                column.append(None if cell is None else parse(cell))
    except InputError:
        raise
    except arff.BadDataFormat as error:
        raise InputError(
            f"{path}, line {line_number}: expected {format_count(len(decoder.parsers), 'cell')}, one for each "
            "@attribute; correct the row, write decimals with a point, and quote cells that contain a comma"
        ) from error
    except (arff.ArffException, ValueError, LookupError, TypeError, re.PatternError) as error:
        raise InputError(f"{path}, line {line_number}: {_describe_error(error)}; correct the line") from error
    columns = [
        (name, pd.Series(pd.Categorical(column, dict.fromkeys(kind))) if kind != "STRING" else build_column(column))
        for (name, kind), column in zip(attributes, cells, strict=True)
    ]
    return build_typed_table(path, columns)


def _describe_error(error: Exception) -> str:
    """Return the message without liac-arff's placeholder for the line number, which fails beside a % in a value."""
    return re.sub(r",? (at|in) line %d\.?", "", getattr(error, "message", None) or str(error))[:200].rstrip(".")


def _parse_number(text: str) -> int | float:
    return int(text) if text.removeprefix("-").isdecimal() and len(text) <= _MAX_INTEGER_DIGITS else float(text)


def _create_date_parser(declaration: str) -> Callable[[str], datetime.datetime]:
    """Return a parser for the attribute's format, which defaults to ISO 8601. It returns local times."""

    def translate_token(match: re.Match[str]) -> str:
        if not match[2]:
            return match[1].replace("%", "%%")
        if directive := next((value for key, value in _DATE_DIRECTIVES.items() if match[0].startswith(key)), None):
            return directive
        raise ValueError(f"the date field {match[0]!r} is not supported")

    java_format = "" if declaration.startswith("%") else arff._unquote(declaration) or ""
    date_format = re.sub(r"'([^']*)'|([a-zA-Z])\2*", translate_token, java_format)

    def parse_date(text: str) -> datetime.datetime:
        date = datetime.datetime.strptime(text, date_format) if date_format else datetime.datetime.fromisoformat(text)
        return date.replace(tzinfo=None)

    return parse_date
