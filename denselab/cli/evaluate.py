"""`denselab evaluate`: a saved model's metrics on new labelled rows."""

from pathlib import Path

from denselab.evaluation.new_data import evaluate_model
from denselab.model.inputs import load_labelled_table
from denselab.model.serialization import load_model
from denselab.preprocessing.loading import ReadOptions
from denselab.report.findings import compare_with_baselines, describe_classes
from denselab.report.tables import build_metrics_table, print_result_table
from denselab.utils.notes import Notes
from denselab.utils.terminal import print_message


def evaluate_file(model_directory: Path, path: Path, options: ReadOptions) -> None:
    model, notes = load_model(model_directory), Notes()
    table = load_labelled_table(path, model, notes, options)
    evaluation = evaluate_model(model, table, notes)
    print_message(*notes)
    print_result_table(build_metrics_table(evaluation.scores, f"{len(table.frame):,} rows of {path.name}"))
    print_message(*compare_with_baselines(evaluation.scores, model.recipe))
    print_message(*describe_classes(model, evaluation.raw_predictions, evaluation.y_true))
