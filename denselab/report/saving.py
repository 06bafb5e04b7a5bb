"""Writing a pipeline's directory and the chapter's report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from denselab.model.directory import REPORT_FILE, RESULTS_FILE
from denselab.report.figures.process import Renderer, RenderJob
from denselab.report.pages import get_image_name, render_chapter_page
from denselab.report.results import Results, load_results
from denselab.utils.output import write_files_atomically

EXPERIMENTS_DIRECTORY = "experiments"


def choose_output_directory(output_directory: Path, results: Results) -> Path:
    """Return `output_directory`, or its subdirectory if a user's experiment would replace the chapter's results."""
    directory = output_directory / results.pipeline
    has_results = results.is_users_experiment and (directory / RESULTS_FILE).is_file()
    if has_results and not load_results(directory).is_users_experiment:
        return output_directory / EXPERIMENTS_DIRECTORY
    return output_directory


def save_pipeline(
    output_directory: Path, results: Results, files: Mapping[str, bytes], renderer: Renderer, file_format: str = "png"
) -> None:
    """Write `files` and the figures. The report needs every figure as PNG at two widths, whatever `file_format` is."""
    jobs: dict[str, RenderJob] = {}
    for figure in results.figures:
        for narrow in (False, True):
            jobs[get_image_name(figure, narrow)] = RenderJob(figure, results.runs, "png", narrow)
        jobs[f"{figure.name}.{file_format}"] = RenderJob(figure, results.runs, file_format)
    files = {**files, **renderer(jobs)}
    write_files_atomically(output_directory / results.pipeline, files, "pipeline", delete_stale=True)


def save_chapter_page(output_directory: Path, all_results: Sequence[Results]) -> None:
    page = render_chapter_page(output_directory, all_results)
    write_files_atomically(output_directory, {REPORT_FILE: page}, "report")
