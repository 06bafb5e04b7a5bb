"""`denselab.run`: running a pipeline from Python, with a result that displays itself in a notebook."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from denselab.datasets.data_directory import DataDirectory
from denselab.pipelines.context import PipelineContext
from denselab.pipelines.registry import (
    DEFAULT_SEED_COUNT,
    LOSS_CURVES,
    format_options,
    load_pipeline_recipes,
    load_saved_results,
    select_pipelines,
)
from denselab.pipelines.runner import PipelineResult, execute_pipeline
from denselab.report.figures.process import render_in_process
from denselab.report.saving import choose_output_directory, save_chapter_page, save_pipeline
from denselab.utils.errors import InputError


def run(
    name: str,
    *,
    seeds: int = DEFAULT_SEED_COUNT,
    settings: Mapping[str, Any] | None = None,
    data_dir: str | Path | None = None,
    out: str | Path | None = None,
) -> PipelineResult:
    """Run one of the chapter's pipelines: train its recipes once for each seed, and test its claims.

    Args:
        name (str): The pipeline: `"housing_scaling"`, `"adagrad_vs_adam"`, `"housing_location"`, `"ex3_one_vs_all"`,
            `"ex3_forward"`, `"softmax_variants"`, `"mnist_linear"`, `"mnist_dnn"`, `"beat_the_book"` or
            `"first_layer_weights"`.
        seeds (int): The number of seeds, from 1 to 1000. The seeds are 0 to `seeds - 1`. With fewer than 6, every
            claim that depends on the seed is inconclusive. Defaults to 10.
        settings (Mapping[str, Any] | None): Recipe settings to change, as `--set` does. A key such as
            `"learning_rate"` applies to all of the pipeline's recipes, and `"housing_adam.learning_rate"` to one.
            A run with changed settings tests no claim, and is compared with the bundled recipe instead.
            Defaults to None, which changes nothing.
        data_dir (str | Path | None): A directory of original course files, such as `ex3weights.mat`, that replace
            the bundled data. Defaults to None.
        out (str | Path | None): The directory for the figures, tables, models, `results.json` and `report.html`.
            Defaults to None, which writes nothing.

    Returns:
        PipelineResult: Its `results` is the content of `results.json`: `results.claims` has the verdicts, and
        `results.runs[recipe].metrics[metric]` is an array of shape (seeds,). Its `models` maps each recipe's name
        to the model of the seed with the median loss, whose `predict` takes a DataFrame. In a notebook, the result
        displays the claims, figures and tables.

    Raises:
        InputError: If `name`, `seeds`, a setting or a file is invalid, or if training diverges for every seed.

    Example:
        >>> import denselab
        >>> result = denselab.run("housing_location", seeds=2)
        >>> result.results.runs["housing_location"].metrics["validation_rmse"].shape
        (2,)
        >>> list(result.models)
        ['housing_location']
    """
    if select_pipelines([name]) == [LOSS_CURVES]:
        raise InputError(f"name={name!r} only redraws saved results; run `denselab curves` instead")
    if not isinstance(seeds, int) or not 1 <= seeds <= 1000:
        raise InputError(f"seeds={seeds!r} is invalid; pass an integer from 1 to 1000")
    settings, data_directory = settings or {}, Path(data_dir) if data_dir else None
    recipes = load_pipeline_recipes([name], settings)
    context = PipelineContext(DataDirectory(data_directory), range(seeds), recipes)
    assignments = [f"{key}={_format_value(value)}" for key, value in settings.items()]
    result = execute_pipeline(name, context, format_options(seeds, data_directory, assignments, ladder=False))
    if out:
        directory = choose_output_directory(Path(out), result.results)
        save_pipeline(directory, result.results, result.serialize_files(), render_in_process)
        save_chapter_page(directory, load_saved_results(directory))
    return result


def _format_value(value: Any) -> str:
    """Format a setting's value in the syntax of `--set`."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_format_value, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)
