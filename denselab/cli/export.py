"""`denselab export`: a saved model as one Keras model or SavedModel, which takes raw columns."""

from collections import defaultdict
from pathlib import Path

from denselab.model.model import Model
from denselab.model.serialization import load_model
from denselab.parsing.columns import ColumnKind
from denselab.preprocessing.preprocessor import Preprocessor
from denselab.recipes.task import Task
from denselab.training.serving import get_input_names, list_raw_columns
from denselab.training.serving_files import PARITY_ROWS, ExportFormat, create_serving_files, get_signature_names
from denselab.utils.output import write_files_atomically
from denselab.utils.terminal import print_message, print_table
from denselab.utils.text import format_list

MAX_LISTED_INPUTS = 100


def export_model(model_directory: Path, export_format: ExportFormat, path: Path) -> None:
    model = load_model(model_directory)
    files, difference = create_serving_files(model, export_format, path.name)
    is_file = export_format == "keras"
    write_files_atomically(path.parent if is_file else path, files, "export", delete_stale=not is_file)
    input_names, names_by_form = get_input_names(model.features), defaultdict(list)
    for name, kind in list_raw_columns(model.features).items():
        names_by_form[_describe_input(model.features, name, kind)].append(input_names[name])
    rows = [[format_list(names, MAX_LISTED_INPUTS), form] for form, names in names_by_form.items()]
    print_table("Inputs, each of shape (rows,)", ["Names", "Form"], rows)
    signature_names = {} if is_file else get_signature_names(model.features)
    if renamed := [f"{name!r} is {each}" for name, each in signature_names.items() if each != input_names[name]]:
        print_message(f"In the serving_default signature, {format_list(renamed, MAX_LISTED_INPUTS)}.")
    print_message(
        _describe_outputs(model),
        *(f"Not exported: {each}." for each in _list_omissions(model)),
        f"On {PARITY_ROWS} synthetic rows, it differs from predict by at most {difference:.1g}.",
        f"The model is in {path.absolute()}",
    )


def _describe_input(features: Preprocessor, name: str, kind: ColumnKind) -> str:
    if kind == "category":
        return 'A string; "" if missing.'
    if kind == "date":
        zone = "UTC" if features.numeric.dates_in_utc else "local time"
        return f'A string, as 2024-01-31 or 2024-01-31T23:59:00, in {zone}; "" if missing.'
    number_format = features.numeric.get_format(name)
    unit = "seconds" if number_format.clock_fields else number_format.unit
    text = "A float64" + f", in {unit}" * bool(unit)
    text += f", from 0 to {features.pixel_layout.max_value:g}" if features.pixel_layout else ""
    return f"{text}; NaN if missing." + " A percentage is a fraction: 0.15 for 15 %." * (not unit)


def _describe_outputs(model: Model) -> str:
    if model.task is Task.REGRESSION:
        return (
            f"The output `prediction` is {model.target.name}"
            + f", in {model.target.unit}" * bool(model.target.unit)
            + "."
        )
    prediction = "a label" if model.task is Task.MULTICLASS else "whether each class applies"
    return f"The output `prediction` is {prediction}. `probabilities` has a column for each of `classes`."


def _list_omissions(model: Model) -> list[str]:
    omissions = {
        "prediction intervals": model.calibrator,
        "the matching of categories that differ in spacing, punctuation or leading zeros": model.features.vocabularies,
        "the conversion of images that are inverted or have another scale": model.features.pixel_layout,
    }
    return [text for text, applies in omissions.items() if applies]
