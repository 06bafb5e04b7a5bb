"""Loading a user's file as input for a saved model."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from denselab.io.tables import read_table
from denselab.model.model import Model
from denselab.parsing.names import find_column_name
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.loading import ReadOptions, match_column_names
from denselab.preprocessing.task import parse_target
from denselab.preprocessing.validation import check_no_totals
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes
from denselab.utils.text import format_count


def load_input_table(
    path: Path, model: Model, notes: Notes, options: ReadOptions, kept_columns: Sequence[str] = ()
) -> ParsedTable:
    """Read new rows as the training set was read. Without a header, columns are matched by position."""
    target, target_format = model.target.name, getattr(model.target, "number_format", None)
    text_columns = [*model.features.vocabularies, *model.features.numeric.text_columns, *kept_columns]
    text_columns += [target] if not target_format or target_format.decimal_separator else []

    def select_text_columns(names: list[str], has_header: bool) -> Collection[int]:
        return match_column_names(
            names if has_header else _get_positional_names(model, len(names)) or names, text_columns
        )

    table = read_table(
        path, encoding=options.encoding, variables=options.variables, select_text_columns=select_text_columns
    )
    notes.add(*table.notes)
    if table.has_header:
        return table
    column_count = table.frame.shape[1]
    names = [*model.input_columns, target] if table.label_column else _get_positional_names(model, column_count)
    if len(names) != column_count:
        raise InputError(
            f"{path} has {format_count(column_count, 'column')} without names; the model needs a header, "
            f"or its {format_count(len(model.input_columns), 'column')} in order, with or without the target"
        )
    return replace(table, frame=table.frame.set_axis(names, axis=1))


def load_labelled_table(path: Path, model: Model, notes: Notes, options: ReadOptions) -> ParsedTable:
    """Read new rows that have the target, and drop those in which it is missing."""
    table, target = load_input_table(path, model, notes, options), model.target.name
    check_no_totals(table)
    table = replace(table, frame=table.frame.rename(columns={find_column_name(table, target): target}))
    number_format, classes = getattr(model.target, "number_format", None), getattr(model.target, "class_names", ())
    return parse_target(table, target, model.recipe, number_format, notes, classes)


def _get_positional_names(model: Model, column_count: int) -> list[str]:
    return next((list(names) for names in (model.columns, model.input_columns) if len(names) == column_count), [])
