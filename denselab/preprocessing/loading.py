"""Loading a user's file for training."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from denselab.io.tables import read_table
from denselab.parsing.names import normalize_column_name
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.table import LabelledTable, prepare_table
from denselab.preprocessing.task import find_target_column, infer_task
from denselab.preprocessing.validation import check_no_totals
from denselab.recipes.recipe import CATEGORY, Recipe
from denselab.utils.notes import Notes
from denselab.utils.text import format_count


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    variables: Sequence[str] = ()  # of a .mat file


def load_training_table(
    path: Path,
    target: str,
    recipe: Recipe,
    notes: Notes,
    options: ReadOptions = ReadOptions(),
    split_by: str | None = None,
) -> LabelledTable:
    """`target` is a column's name or index."""
    categorical = [name for name, normalisers in recipe.inputs.items() if normalisers == [CATEGORY]]
    has_labels = recipe.output in ("softmax", "sigmoid") or bool(recipe.label_separator)

    def select_text_columns(names: list[str], has_header: bool) -> Collection[int]:
        labels = [find_target_column(ParsedTable(pd.DataFrame(columns=names)), target)] if has_labels else []
        return match_column_names(names, categorical + labels)

    table = read_table(
        path, encoding=options.encoding, variables=options.variables, select_text_columns=select_text_columns
    )
    row_count, column_count = table.frame.shape
    remark = "" if table.has_header or table.label_column is not None else ", which has no header"
    notes.add(
        f"Read {format_count(row_count)} of {format_count(column_count, 'column')} from {path.name}{remark}.",
        *table.notes,
    )
    target = find_target_column(table, target)
    check_no_totals(table)
    recipe, task_message = infer_task(recipe, table.frame[target], table.dialect)
    notes.add(task_message)
    return prepare_table(table, target, recipe, notes, split_by)


def match_column_names(names: list[str], selected: Collection[str]) -> list[int]:
    """Return the indices of the `names` that are in `selected`, ignoring case and spacing."""
    normalized = set(map(normalize_column_name, selected))
    return [index for index, name in enumerate(names) if normalize_column_name(name) in normalized]
