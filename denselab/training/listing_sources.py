"""The code by which a Keras listing loads its data."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from denselab.datasets.data_directory import DataDirectory
from denselab.model.metrics import SET_NAMES
from denselab.model_selection.schemes import ValidationScheme
from denselab.preprocessing.loading import ReadOptions

LOADER_IMPORT = "from denselab.training.listing_data import {}"
MAX_LITERAL_WIDTH = 90


@dataclass(frozen=True)
class DataSource:
    imports: Sequence[str]
    expression: str  # gives a `PreprocessedData`, or one for each fold; it may use the variable `preprocessing`
    set_titles: dict[str, str]  # the sets to score, each with the title of its printed metric
    comments: Sequence[str] = ()
    has_folds: bool = False
    row_count: int = 0  # of a fold's training set


def create_dataset_source(name: str, set_names: Collection[str], seed: int, directory: DataDirectory) -> DataSource:
    """Return the source of a dataset that a recipe names."""
    parent = next((str(path.parent) for path in directory.files.values() if directory.list_files_for(name)), None)
    arguments = format_arguments(seed=seed if name == "ex3" else 0, data_directory=parent)  # only its split varies
    titles = {key: title for key, title in SET_NAMES.items() if key in set_names}
    expression = f"load_dataset({format_literal(name)}, preprocessing{arguments})"
    return DataSource([LOADER_IMPORT.format("load_dataset")], expression, titles)


def create_file_source(
    path: Path, options: ReadOptions, scheme: ValidationScheme, split_by: str | None, seed: int, fraction: float
) -> DataSource:
    """Return the source of the folds of `denselab train`. `fraction` of each training set is for early stopping."""
    arguments = format_arguments(seed=seed, split_by=split_by, validation_fraction=fraction, **asdict(options))
    return DataSource(
        [LOADER_IMPORT.format("load_folds")],
        f"load_folds({format_literal(str(path))}, {format_literal(scheme.table.target)}, preprocessing{arguments})",
        {"test": "held-out" if scheme.folds else "training"},
        [] if path.is_absolute() else ["Run this in the directory in which you ran denselab train."],
        has_folds=True,
        row_count=int((~scheme.folds[0]).sum()) if scheme.folds else 0,
    )


def format_arguments(**arguments: Any) -> str:
    """Return the keyword arguments that are not empty or zero, each after a comma."""
    return "".join(f", {name}={format_literal(value)}" for name, value in arguments.items() if value)


def format_literal(value: Any) -> str:
    """Return Python code for `value`, in which a user's text is escaped. A long dict has one line for each entry."""
    if isinstance(value, dict):
        entries = [f"{format_literal(key)}: {format_literal(each)}" for key, each in value.items()]
        is_long = len(", ".join(entries)) > MAX_LITERAL_WIDTH
        return "{" + ("".join(f"\n    {each}," for each in entries) + "\n" if is_long else ", ".join(entries)) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(format_literal, value))}]"
    return f'"{repr(value)[1:-1]}"' if isinstance(value, str) and '"' not in value else repr(value)
