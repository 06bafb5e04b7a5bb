"""`denselab predict`: CSV on standard output, with one row for each input row or image."""

import glob
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from denselab.io.files import is_image_file
from denselab.io.typed_cells import format_column
from denselab.model.inputs import load_input_table
from denselab.model.model import Model
from denselab.model.serialization import load_model
from denselab.parsing.names import find_columns
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.loading import ReadOptions
from denselab.preprocessing.targets import MulticlassTarget, RegressionTarget
from denselab.recipes.task import Task
from denselab.utils.csv_output import escape_csv_formula
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes
from denselab.utils.text import escape_control_characters


@dataclass(frozen=True)
class OutputColumns:
    kept: Sequence[str]
    prediction_name: str
    has_probabilities: bool
    interval_level: float | None = None


def predict_files(
    model_directory: Path,
    patterns: Sequence[Path],
    options: ReadOptions,
    columns: OutputColumns,
    preview_directory: Path | None,
    threshold: float | None = None,
) -> bool:
    """Return whether every image could be read. The others are named on standard error.

    With a `threshold`, a two-class model predicts its positive class where that class's probability is at least it.
    """
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold cannot be {threshold:g}; choose a probability from 0 to 1, such as 0.3")
    model = load_model(model_directory)
    if threshold is not None and (model.task is not Task.MULTICLASS or model.target.output_dim != 2):
        kind = f"has {model.target.output_dim} classes" if model.task is Task.MULTICLASS else f"is a {model.task} model"
        raise InputError(f"--threshold {threshold:g} needs a model with two classes, and this {kind}; omit the option")
    if columns.has_probabilities and model.task is Task.REGRESSION:
        raise InputError("--probabilities needs a classifier, and this is a regression model; use --interval")
    paths = [path for pattern in patterns for path in _expand_pattern(pattern)]
    images, errors = dict[Path, ParsedTable](), list[str]()
    if image_paths := list(filter(is_image_file, paths)):
        from denselab.cli.images import read_images  # a table needs neither Pillow nor SciPy

        if columns.kept:
            raise InputError("an image has no columns to keep; remove --keep")
        images, errors = read_images(image_paths, model, preview_directory)
    messages = errors + [f"This model predicts in units of a {model.target.unit}."] * bool(model.target.unit)

    # Nothing is written until every table has been read, so that an error never leaves partial output.
    outputs = []
    for path in (path for path in paths if path in images or not is_image_file(path)):
        notes = Notes()
        table = images.get(path) or load_input_table(path, model, notes, options, columns.kept)
        outputs.append(_build_output(model, table, model.predict_logits(table, notes), columns, threshold))
        if len(paths) > 1 or images:
            if (name := str(path).encode(errors="backslashreplace").decode()) != str(path):
                notes.add("The file's name is not UTF-8, so the output shows it with escapes.")
            outputs[-1].insert(0, "file", escape_csv_formula(name), allow_duplicates=True)
        messages += [f"{path.name}: {note}" for note in notes]
    for message in messages:
        print(escape_control_characters(message), file=sys.stderr)
    if outputs:
        _write_csv(pd.concat(outputs))
    return not errors


def _expand_pattern(path: Path) -> list[Path]:
    """A directory stands for its images. Wildcards are expanded here, since shells on Windows do not."""
    if path.is_dir():
        paths = sorted(each for each in path.iterdir() if is_image_file(each) and not each.name.startswith("."))
    else:
        paths = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207 - it may be absolute
    if not paths:
        raise InputError(
            f"{path} holds no images; name a table itself" if path.is_dir() else f"there is no file {path}"
        )
    return paths


def _predict_values(model: Model, logits: np.ndarray, threshold: float | None) -> np.ndarray:
    if threshold is None or not isinstance(model.target, MulticlassTarget):
        return model.decode_logits(logits)
    index = model.target.positive_index
    is_positive = model.compute_probabilities(logits)[:, index].astype(float) >= threshold
    return np.array(model.target.classes)[np.where(is_positive, index, 1 - index)]


def _build_output(
    model: Model, table: ParsedTable, logits: np.ndarray, columns: OutputColumns, threshold: float | None
) -> pd.DataFrame:
    output = pd.DataFrame(index=pd.RangeIndex(len(logits)))
    for index in find_columns(table, list(columns.kept)):
        column = table.frame.iloc[:, index]
        cells = format_column(column)
        # Only text can be a formula; a negative duration also starts with a minus sign.
        output[column.name] = list(map(escape_csv_formula, cells)) if column.dtype.kind == "O" else cells
    if (name := columns.prediction_name) in output:
        raise InputError(f"a kept column is called {name!r} too; give the predictions another --name")
    predictions = pd.Series(_predict_values(model, logits, threshold))
    output[name] = (
        predictions if model.task is Task.REGRESSION else predictions.astype("category").map(escape_csv_formula)
    )
    if columns.interval_level is not None:
        if conflicts := {"low", "high"} & set(output):
            raise InputError(f"--interval writes the columns low and high, and {min(conflicts)} is taken; rename it")
        output[["low", "high"]] = model.compute_intervals(predictions.to_numpy(), columns.interval_level, table)
    if columns.has_probabilities and not isinstance(model.target, RegressionTarget):
        names = [f"probability_{label}" for label in model.target.class_names]
        output = pd.concat([output, pd.DataFrame(model.compute_probabilities(logits), columns=names)], axis=1)
    return output.rename(columns=escape_csv_formula)


def _write_csv(output: pd.DataFrame) -> None:
    output = output.astype(object)  # Python formats a float in half the time that NumPy takes
    sys.stdout.flush()
    if sys.stdout.isatty():
        print(escape_control_characters(output.to_csv(index=False, lineterminator="\n")), end="")
    else:
        output.to_csv(sys.stdout.buffer, index=False, encoding="utf-8", lineterminator="\n")
    sys.stdout.buffer.flush()
