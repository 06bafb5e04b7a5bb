"""A table as a reader returns it, with the facts about its source that parsing needs."""

from dataclasses import dataclass, field

import pandas as pd

from denselab.parsing.cells import find_decimal_separators

DIALECT_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Dialect:
    """Evidence from a text file on whether a cell such as 1,234 has a decimal or a thousands separator."""

    decimal_separators: frozenset[str] = frozenset()  # those that some cell of the file proves
    delimiter: str | None = None  # None unless the source is delimited text


@dataclass(frozen=True, eq=False)
class ParsedTable:
    frame: pd.DataFrame  # names are unique; a typed cell keeps its type, and text other than plain numbers is verbatim
    dialect: Dialect = Dialect()
    has_header: bool = True
    label_column: str | None = None  # of a .mat file, where "" means that it has no labels
    encoding: str = ""  # of a text file that is not ASCII
    skipped_text: str = ""  # quotes the title and subheader rows that the reader skipped
    notes: list[str] = field(default_factory=list)

    @property
    def header_hint(self) -> str:
        """The suffix of an error that a column is missing: the reader's decisions that could have hidden its name."""
        hints = [f"read as {self.encoding}; --encoding changes that"] if self.encoding else []
        if self.skipped_text:
            hints.append(f"skipped as title or subheader rows: {self.skipped_text}; put every name in one header row")
        return "".join(f" ({hint})" for hint in hints)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> ParsedTable:
        """Wrap a user's DataFrame, with the dialect that its text would have in a file."""
        text_indices = [index for index, dtype in enumerate(frame.dtypes.tolist()) if dtype.kind == "O"]
        cells = frame.iloc[:DIALECT_SAMPLE_ROWS, text_indices].to_numpy().ravel() if text_indices else ()
        return cls(frame, Dialect(find_decimal_separators(cell.strip() for cell in cells if isinstance(cell, str))))
