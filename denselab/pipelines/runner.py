"""Executing pipelines, and converting their output to results and files."""

import hashlib
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np

from denselab.evaluation.experiment import Experiment
from denselab.model.directory import RESULTS_FILE
from denselab.model.metrics import get_metric
from denselab.model.model import Model
from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.pipelines.loss_curves import save_loss_curves
from denselab.pipelines.registry import LOSS_CURVES, PIPELINES, SUGGESTED_OPTIONS, get_run_title, load_saved_results
from denselab.report.charts import Figure, LossCurves
from denselab.report.figures.process import Renderer
from denselab.report.pages import render_notebook_output
from denselab.report.records import build_record
from denselab.report.results import Results, Table
from denselab.report.saving import choose_output_directory, save_chapter_page, save_pipeline
from denselab.report.wording import format_finding
from denselab.training.export import create_model_files
from denselab.utils.csv_output import serialize_csv
from denselab.utils.terminal import print_message
from denselab.utils.threads import limit_blas_threads


@dataclass(frozen=True, repr=False)
class PipelineResult:
    """What `denselab.run` returns. It prints as its claims, and in a notebook it also displays its figures."""

    results: Results  # the content of `results.json`
    models: dict[str, Model]  # of the median seed, by recipe
    extra_files: dict[str, bytes]  # such as `ex3weights.mat`

    def serialize_files(self) -> dict[str, bytes]:
        """Return every file of the pipeline's directory except the figures."""
        files = dict(self.extra_files)
        for recipe, model in self.models.items():
            files |= {f"models/{recipe}/{name}": content for name, content in create_model_files(model).items()}
        files |= {f"{table.name}.csv": serialize_csv(table.columns, table.rows) for table in self.results.tables}
        return files | {RESULTS_FILE: self.results.to_json()}

    def __repr__(self) -> str:
        claims = (f"{claim.verdict}: {claim.text} {format_finding(claim)}" for claim in self.results.claims)
        return "\n".join([self.results.title, *self.results.notes, *claims])

    def _repr_html_(self) -> str:
        return render_notebook_output(self.results)


def run_pipelines(
    names: Sequence[str],
    context: PipelineContext,
    options: str,
    output_directory: Path,
    renderer: Renderer,
    file_format: str,
) -> dict[Path, list[Results]]:
    """Execute the pipelines, saving each while the next one trains. Return the results by output directory."""
    saved: dict[Path, list[Results]] = {}

    def save_results(results: Results, files: dict[str, bytes]) -> None:
        directory = choose_output_directory(output_directory, results)
        save_pipeline(directory, results, files, renderer, file_format)
        saved.setdefault(directory, []).append(results)

    def save_curves() -> None:
        for directory in saved or [output_directory]:
            save_loss_curves(directory, file_format, renderer, [each.pipeline for each in saved.get(directory, [])])

    try:
        with ThreadPoolExecutor(1) as writer:
            futures: list[Future[None]] = []
            for name in names:
                if name == LOSS_CURVES:
                    futures.append(writer.submit(save_curves))
                    continue
                start_time = time.perf_counter()
                result = execute_pipeline(name, context, options)
                for future in filter(Future.done, futures):
                    future.result()  # raises early after an error such as a full disk
                futures.append(writer.submit(save_results, result.results, result.serialize_files()))
                seconds = time.perf_counter() - start_time
                print_message("\n  ".join([f"{name}: trained in {seconds:.1f} s", *result.results.notes]))
            for future in futures:
                future.result()
    finally:  # even after an error, the report must not show results that have been replaced
        for directory in saved:
            save_chapter_page(directory, load_saved_results(directory))
    return saved


@limit_blas_threads()
def execute_pipeline(name: str, context: PipelineContext, options: str) -> PipelineResult:
    """Execute one pipeline without writing any file. `options` are recorded in the command that reproduces it."""
    output: PipelineOutput = import_module(f"denselab.pipelines.{name}").run_pipeline(context)
    experiments = output.experiments + output.controls
    datasets = list(dict.fromkeys(each.recipe.dataset for each in experiments if each.recipe.dataset))
    changed = [experiment for experiment in experiments if context.is_changed(experiment.name)]
    if is_users_experiment := bool(changed) or any(map(context.datasets.has_other_rows, datasets)):
        _compare_with_bundled_recipes(output, changed or output.experiments, context)

    data_files = sorted({file for dataset in datasets for file in context.data_directory.list_files_for(dataset)})
    notes, runs = [f"Uses your {file}." for file in data_files] + output.notes, {}
    for group, is_control in ((output.experiments, False), (output.controls, True)):
        for experiment in group:
            source = None if is_control else context.create_listing_source(experiment)
            runs[experiment.name] = record = build_record(experiment, source)
            record.changed, record.control = context.is_changed(experiment.name), is_control
            is_users_run = is_users_experiment and experiment.name in PIPELINES[name]
            record.title = get_run_title(experiment.name) + ", your run" * is_users_run
            if record.diverged:
                fraction = f"{len(record.diverged)} of {len(record.seeds)}"
                notes.append(f"{experiment.name} diverged on {fraction} seeds; lower its learning_rate.")
    fingerprints = "".join(context.datasets.get_split(dataset).fingerprint for dataset in datasets)
    results = Results(
        pipeline=name,
        title=output.title,
        question=output.question,
        command=f"denselab run {name} {options}".strip(),
        try_next=f"python pipelines/{name}.py {SUGGESTED_OPTIONS[name]}",
        is_users_experiment=is_users_experiment,
        seeds=context.seeds,
        data_hash=hashlib.sha256(fingerprints.encode()).hexdigest(),
        notes=notes,
        claims=output.claims,
        published=output.published,
        runs=runs,
        tables=output.tables,
        figures=output.figures,
    )
    return PipelineResult(results, {each.name: each.model for each in output.experiments}, output.files)


def _compare_with_bundled_recipes(
    output: PipelineOutput, experiments: list[Experiment], context: PipelineContext
) -> None:
    """Replace the claims, which changed settings or data cannot test, by a comparison with the bundled recipes."""
    output.claims, output.published = [], []
    output.notes.insert(0, "This is your own experiment, so it tests no claim. The bundled recipe is its baseline.")
    rows, figures = [], list[Figure]()
    for experiment in experiments:
        name, task, median_run = experiment.name, experiment.recipe.task, experiment.runs[experiment.median_seed]
        bundled = context.bundled_context.train_recipe(name, f"{name}_as_bundled", seeds=list(experiment.runs))
        output.controls.append(bundled)
        keys = (f"{set_name}_{task.headline_metric}" for set_name in ("validation", "test", "train"))
        metric = get_metric(key := next(key for key in keys if key in median_run.metrics))
        medians = (metric.format_value(np.median(each.get_scores(key))) for each in (experiment, bundled))
        rows.append([name, metric.name, *medians])
        if median_run.curves:
            figures.append(
                Figure(
                    name=f"{name}_beside_bundled",
                    title=f"Your {name} and the bundled recipe",
                    caption="A difference is meaningful only if it exceeds the variation between seeds.",
                    is_main=not figures,
                    chart=LossCurves(runs=[name, bundled.name], metric=task.loss_metric, together=True, plain=True),
                )
            )
    columns = ["Recipe", "Metric", "Yours: median", "Bundled: median"]
    output.tables.insert(0, Table(name="your_experiment", title="Your experiment", columns=columns, rows=rows))
    if figures:  # the user's comparison opens the page instead
        output.figures = figures + [each.model_copy(update={"is_main": False}) for each in output.figures]
