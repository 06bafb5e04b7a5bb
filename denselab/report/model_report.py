"""The results of `denselab train`."""

from collections.abc import Sequence

import numpy as np

from denselab.evaluation.cross_validation import CrossValidation
from denselab.evaluation.experiment import Experiment
from denselab.evaluation.importance import compute_permutation_importances
from denselab.report.blend import build_blend_tables
from denselab.report.charts import Figure, LossCurves
from denselab.report.columns import build_columns_table
from denselab.report.diagnostics import build_diagnostics
from denselab.report.findings import describe_scored_rows
from denselab.report.forecast import build_forecast_figures
from denselab.report.records import build_record
from denselab.report.results import Results, Table
from denselab.report.tables import build_metrics_table
from denselab.training.ensemble import TrainingResult
from denselab.training.listing_sources import DataSource

RUN_NAME = "model"


def build_model_results(
    result: TrainingResult,
    validation: CrossValidation | None,
    notes: Sequence[str],
    *,
    seed: int,
    file_name: str,
    command: str,
    data_hash: str,
    source: DataSource,
) -> Results:
    """`validation` gives the `test_` metrics."""
    model, loss_metric = result.require_model(), result.recipe.task.loss_metric
    record = build_record(Experiment(RUN_NAME, result.recipe, {seed: result}), source)
    record.title, record.unit = "Your model", f"units of {model.target.name}"
    tables: list[Table] = []
    figures: list[Figure] = []
    if validation:
        rows = f"{len(validation.y_true):,} {describe_scored_rows(validation.scheme)}"
        record.metrics |= {f"test_{key}": np.array([value]) for key, value in validation.scores["model"].items()}
        importances = compute_permutation_importances(validation)
        figures, tables = build_diagnostics(
            model, validation.get_raw_predictions(), validation.y_true, importances, rows
        )
        figures[:0], tables[:0] = build_forecast_figures(validation), [build_metrics_table(validation.scores, rows)]
    caption = (
        "Once the validation loss stops falling, further training only overfits the training set."
        if f"validation_{loss_metric}" in record.curves
        else "This is the training loss, which can keep falling after the model has begun to overfit."
    )
    caption += " The curves are those of the networks alone, without the other parts." * bool(model.parts)
    if validation and validation.scheme.table.structure.time_axis:
        caption += " The validation rows are not later than the training rows, so this loss is not that of a forecast."
    figures.append(
        Figure(
            name="loss_curves",
            title="Loss during training",
            caption=caption,
            chart=LossCurves(runs=[RUN_NAME], metric=loss_metric),
        )
    )
    blend_tables = build_blend_tables(model, validation) if result.blend_folds else []
    return Results(
        pipeline="train",
        title=f"Predicting {model.target.name} from {file_name}",
        question="",
        command=command,
        seeds=[seed],
        data_hash=data_hash,
        notes=list(notes),
        runs={RUN_NAME: record},
        tables=[*tables[:1], *blend_tables, *tables[1:], build_columns_table(model)],
        figures=figures,
    )
