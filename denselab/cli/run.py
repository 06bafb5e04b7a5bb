"""`denselab run`: run pipelines, save their outputs and print a summary."""

from collections.abc import Sequence
from pathlib import Path

from denselab.cli.startup import import_tensorflow
from denselab.datasets.data_directory import DataDirectory
from denselab.model.directory import MODEL_FILE, REPORT_FILE, RESULTS_FILE
from denselab.pipelines.registry import format_options, load_pipeline_recipes, select_pipelines
from denselab.recipes.overrides import parse_overrides
from denselab.report.figures.process import RenderPool
from denselab.report.results import Results
from denselab.report.tables import build_claims_table, print_result_table
from denselab.report.wording import build_comparison_table
from denselab.utils.errors import InputError
from denselab.utils.output import check_writable
from denselab.utils.terminal import print_message


def run_command(
    names: Sequence[str],
    output_directory: Path,
    seed_count: int,
    data_directory: Path | None,
    assignments: Sequence[str],
    ladder: bool,
    file_format: str,
) -> None:
    pipelines = select_pipelines(names)
    recipes = load_pipeline_recipes(pipelines, parse_overrides(assignments))
    data_files = DataDirectory(data_directory)
    if (output_directory / MODEL_FILE).exists():
        raise InputError(f"--out {output_directory} holds a model and its report; choose another directory")
    check_writable(output_directory, [REPORT_FILE], "report")
    for name in pipelines:
        check_writable(output_directory / name, [RESULTS_FILE], "pipeline")
    options = format_options(seed_count, data_directory, assignments, ladder)

    # In a long run, one worker renders as fast as the pipelines train. In a short run, rendering is the bottleneck.
    with RenderPool(1 if len(pipelines) > 5 else 2) as pool:
        import_tensorflow()
        from denselab.pipelines.context import PipelineContext
        from denselab.pipelines.runner import run_pipelines

        context = PipelineContext(data_files, range(seed_count), recipes, ladder)
        saved = run_pipelines(pipelines, context, options, output_directory, pool.render_images, file_format)
    _print_summary([results for all_results in saved.values() for results in all_results])
    for directory in saved:
        print_message(f"Figures, models, results and {REPORT_FILE} are in {directory.absolute()}")


def _print_summary(all_results: list[Results]) -> None:
    """Print a single pipeline's tables, or each user experiment's comparison; then the claims and published results."""
    for results in all_results:
        for table in results.tables if len(all_results) == 1 else results.tables[: results.is_users_experiment]:
            print_result_table(table)
    claims = [claim for results in all_results for claim in results.claims]
    for table in (build_claims_table(claims), build_comparison_table(all_results)):
        if table.rows:
            print_result_table(table)
