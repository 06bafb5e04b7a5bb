"""Terminal output: messages, tables and progress bars."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from denselab.utils.text import escape_control_characters


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Discard further output, so that `denselab run | head` still saves its results."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def _create_console(*, stderr: bool = False) -> Console:
    # Markup is off because column names and labels are the user's text.
    console = _Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


def print_message(*lines: str) -> None:
    for line in lines:
        _create_console().print(escape_control_characters(line), soft_wrap=True)


def print_table(title: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    title = escape_control_characters(title)
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(escape_control_characters(column), overflow="fold")
    for row in rows:
        table.add_row(*map(escape_control_characters, row))
    _create_console().print("", table, end="")


@contextmanager
def show_progress(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a thread-safe function that advances a progress bar."""
    console = _create_console(stderr=True)
    if not console.is_terminal:
        yield lambda amount: None
        return
    label = TextColumn("  {task.description}", markup=False)
    with Progress(
        label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), console=console, transient=True
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)
