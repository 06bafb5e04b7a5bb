"""`denselab train`: a model and its report, from the user's own file."""

from dataclasses import replace
from pathlib import Path

from denselab.evaluation.cross_validation import CrossValidation, cross_validate, reuse_blend_folds
from denselab.evaluation.forward import calibrate_forward
from denselab.model.conformal import ConformalCalibrator
from denselab.model.directory import REPORT_FILE, RESULTS_FILE
from denselab.model.model import Model
from denselab.model_selection.schemes import (
    ValidationScheme,
    choose_scheme,
    create_split,
)
from denselab.preprocessing.loading import ReadOptions, load_training_table
from denselab.recipes.recipe import Recipe
from denselab.recipes.task import Task
from denselab.report import findings
from denselab.report.blend import describe_blend
from denselab.report.columns import build_columns_table
from denselab.report.model_report import build_model_results
from denselab.report.pages import render_model_page
from denselab.report.tables import print_result_table
from denselab.training.data import encode_split
from denselab.training.ensemble import train_model
from denselab.training.export import save_model
from denselab.training.listing_sources import create_file_source
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes
from denselab.utils.terminal import print_message, show_progress

EARLY_STOPPING_FRACTION = 0.1


def train_on_file(
    path: Path,
    options: ReadOptions,
    target: str,
    recipe: Recipe,
    split_by: str | None,
    seed: int,
    output_directory: Path,
    command: str,
) -> None:
    table = load_training_table(path, target, recipe, notes := Notes(), options, split_by)
    scheme, validation_fraction = choose_scheme(table, seed), EARLY_STOPPING_FRACTION if recipe.patience else 0
    notes.add(*([] if split_by else findings.describe_structure(table.structure)))
    print_message(*notes)
    split = create_split(table, seed, validation_fraction)
    with show_progress("training", total=1) as progress:
        data = encode_split(table.recipe, split)
        result = train_model(table.recipe, data, seed, progress)
    model, encoding_notes = result.require_model(), list(data.notes)
    validation, sentences = reuse_blend_folds(result, data, scheme), list[str]()
    del data  # before the folds are encoded
    print_message(*encoding_notes)
    print_result_table(build_columns_table(model))

    if validation is None:
        validation, sentences = _validate_model(model, scheme, seed, validation_fraction)
    sentences += findings.describe_validation(validation) if validation else []
    if model.task is Task.REGRESSION and table.structure.time_axis:
        latest_predictions = validation.get_raw_predictions() if validation else None
        model = calibrate_forward(model, table, seed, validation_fraction, latest_predictions)
    elif model.task is Task.REGRESSION and validation:
        model = replace(model, calibrator=ConformalCalibrator.fit(validation.get_raw_predictions(), validation.y_true))
    sentences += [findings.describe_training(result), *([describe_blend(model)] if result.blend_folds else [])]
    results = build_model_results(
        result,
        validation,
        [*sentences, *notes, *encoding_notes],
        seed=seed,
        file_name=path.name,
        command=command,
        data_hash=split.fingerprint,
        source=create_file_source(path, options, scheme, split_by, seed, validation_fraction),
    )
    save_model(model, output_directory, {RESULTS_FILE: results.to_json(), REPORT_FILE: render_model_page(results)})
    if validation:
        print_result_table(results.tables[0])
    print_message(*sentences, f"The model and {REPORT_FILE} are in {output_directory.absolute()}")


def _validate_model(
    model: Model, scheme: ValidationScheme, seed: int, validation_fraction: float
) -> tuple[CrossValidation | None, list[str]]:
    """Return the validation, or the reason why there is none. The model is saved in either case."""
    if not scheme.folds:
        return None, ["There are too few rows for cross-validation, so the model has no score."]
    try:
        with show_progress("cross-validation", total=len(scheme.folds)) as progress:
            validation = cross_validate(model, scheme, seed, validation_fraction, progress)
    except InputError as error:
        rows = findings.describe_scored_rows(scheme)
        return None, [f"There is no score on {rows}, because training failed without them: {error}."]
    return validation, []
