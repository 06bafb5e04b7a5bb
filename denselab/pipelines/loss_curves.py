"""Collecting the loss curves of saved results in one directory. This module does not import TensorFlow."""

from collections.abc import Collection
from pathlib import Path

from denselab.pipelines.registry import LOSS_CURVES, load_saved_results
from denselab.report.charts import LossCurves
from denselab.report.figures.process import Renderer, RenderJob
from denselab.utils.errors import InputError
from denselab.utils.output import write_files_atomically
from denselab.utils.terminal import print_message


def save_loss_curves(
    output_directory: Path, file_format: str, renderer: Renderer, rendered_pipelines: Collection[str] = ()
) -> None:
    """Render every saved loss curve. Those of `rendered_pipelines` already exist in `file_format`, and are copied."""
    files, jobs = dict[str, bytes](), dict[str, RenderJob]()
    for results in load_saved_results(output_directory):
        for figure in (figure for figure in results.figures if isinstance(figure.chart, LossCurves)):
            name = f"{figure.name}.{file_format}"
            if results.pipeline in rendered_pipelines:
                files[f"{results.pipeline}_{name}"] = (output_directory / results.pipeline / name).read_bytes()
            else:
                jobs[f"{results.pipeline}_{name}"] = RenderJob(figure, results.runs, file_format)
    files |= renderer(jobs)
    if not files:
        raise InputError(f"--out {output_directory} has no results with loss curves; run a pipeline first")
    write_files_atomically(output_directory / LOSS_CURVES, files, "curves")
    print_message(f"{LOSS_CURVES}: {len(files)} figures in {output_directory / LOSS_CURVES}")
