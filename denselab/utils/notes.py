"""Messages on how the user's data was read. The command line prints them, and the Python API issues warnings."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import SupportsInt

from denselab.utils.text import format_count, format_list


class DenselabWarning(UserWarning):
    """A value was imputed, matched inexactly or dropped, or `denselab.fit` fell back to `model.fit`.

    Example:
        >>> import warnings, denselab
        >>> with warnings.catch_warnings(action="ignore", category=denselab.DenselabWarning):
        ...     pass  # fit or predict here
    """


def warn_user(message: str) -> None:
    """Issue a `DenselabWarning` that points at the user's calling line."""
    warnings.warn(message, DenselabWarning, skip_file_prefixes=(str(Path(__file__).parent.parent),))


class Notes:
    """An ordered set of messages, with row counts accumulated by topic and column."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}
        self._row_counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._examples: dict[tuple[str, str], str] = {}

    def add(self, *messages: str) -> None:
        self._messages |= dict.fromkeys(messages)

    def count_rows(self, topic: str, column: str, row_count: SupportsInt, example: str = "") -> None:
        if row_count:
            self._row_counts[topic][column] += int(row_count)
            self._examples.setdefault((topic, column), f", such as {example!r}" if example else "")

    def __iter__(self) -> Iterator[str]:
        yield from self._messages
        for topic, counts in self._row_counts.items():
            columns = (f"{name} ({format_count(count)}{self._examples[topic, name]})" for name, count in counts.items())
            yield f"{topic}: {format_list(columns)}."

    def issue_warnings(self) -> None:
        for message in self:
            warn_user(message)
