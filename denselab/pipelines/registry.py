"""The pipelines and their recipes. This module is quick to import, so invalid arguments are reported immediately."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from denselab.model.directory import RESULTS_FILE
from denselab.recipes.recipe import Recipe, list_bundled_recipes, load_recipe
from denselab.report.results import Results, load_results
from denselab.utils.errors import InputError
from denselab.utils.text import format_list, suggest_choice

LOSS_CURVES = "loss_curves"
DEFAULT_SEED_COUNT = 10

# In the book's order, each with the recipes that --set changes. Some also train another recipe as a baseline.
PIPELINES: dict[str, tuple[str, ...]] = {
    "housing_scaling": ("housing_raw", "housing_linear", "housing_mixed"),
    "adagrad_vs_adam": ("housing_adagrad", "housing_adam"),
    "housing_location": ("housing_location",),
    "ex3_one_vs_all": ("ex3_one_vs_all", "ex3_one_vs_all_converged"),
    "ex3_forward": ("ex3_forward",),
    "softmax_variants": ("digits_softmax", "digits_sigmoids", "pairs_sampled_softmax", "sets_sigmoids"),
    "mnist_linear": ("mnist_linear",),
    "mnist_dnn": ("mnist_dnn",),
    "beat_the_book": ("housing_best", "mnist_best"),
    LOSS_CURVES: (),
    "first_layer_weights": ("mnist_dnn",),
}

SUGGESTED_OPTIONS = {
    "housing_scaling": "--set housing_mixed.inputs.population=log",
    "adagrad_vs_adam": "--set housing_adam.learning_rate=0.05",
    "housing_location": "--set hidden=100,100,100 --set steps=5000",
    "ex3_one_vs_all": "--set l2=20",
    "ex3_forward": "--set hidden=10",
    "softmax_variants": "--set pairs_sampled_softmax.candidates=3",
    "mnist_linear": "--set steps=10000",
    "mnist_dnn": "--set steps=10000 --set dropout=0.2",
    "beat_the_book": "--ladder",
    "first_layer_weights": "--set steps=10000 --set weight_decay=0.01",
}

_RUN_TITLES = {
    "housing_raw": "Raw features",
    "housing_raw_equal_steps": "Raw features, trained as long as linear scaling",
    "housing_linear": "Linear scaling",
    "housing_linear_equal_settings": "Linear scaling, trained like mixed",
    "housing_mixed": "Mixed normalisers",
    "housing_mixed_zscore_target": "Mixed, with a standardised target",
    "housing_adagrad": "AdaGrad",
    "housing_adam": "Adam",
    "housing_location": "The book's network",
    "housing_location_two_layers": "Two hidden layers",
    "housing_best": "Our best housing model",
    "ex3_one_vs_all": "One-vs-all",
    "ex3_one_vs_all_converged": "One-vs-all, converged",
    "one_vs_all_on_all_5000": "One-vs-all, converged",
    "ex3_forward": "ex3's network",
    "digits_softmax": "Softmax",
    "digits_sigmoids": "Ten sigmoids",
    "pairs_full_softmax": "Full softmax",
    "pairs_sampled_softmax": "Sampled softmax",
    "sets_sigmoids": "Multilabel sigmoids",
    "mnist_linear": "Linear classifier",
    "mnist_dnn": "Neural network",
    "mnist_best": "Our best digit model",
}


def select_pipelines(names: Sequence[str]) -> list[str]:
    """Validate `names` and return them in the book's order. An empty sequence selects every pipeline."""
    for name in names:
        if name not in PIPELINES:
            raise InputError(f"unknown pipeline {name!r}: {suggest_choice(name, PIPELINES)}")
    return [name for name in PIPELINES if name in names or not names]


def load_pipeline_recipes(pipelines: Sequence[str], settings: Mapping[str, Any]) -> dict[str, Recipe]:
    """Load the recipes of `pipelines`. A setting applies to all, unless its key is prefixed with one recipe's name."""
    names = list(dict.fromkeys(name for pipeline in pipelines for name in PIPELINES[pipeline]))
    shared_settings, settings_by_recipe = {}, {name: dict[str, Any]() for name in names}
    for key, value in settings.items():
        prefix, _, setting = key.partition(".")
        if prefix in names:
            settings_by_recipe[prefix][setting] = value
        elif prefix in list_bundled_recipes():
            raise InputError(
                f"--set {key}: these pipelines do not train {prefix}; choose from {format_list(names, 30)}"
            )
        else:
            shared_settings[key] = value

    recipes = {}
    for name in names:
        bundled = load_recipe(name)
        try:
            recipes[name] = recipe = bundled.with_settings(shared_settings | settings_by_recipe[name])
        except InputError as error:
            raise InputError(f"--set, in {name}: {error}") from error
        is_same_task = recipe.output != "auto" and recipe.task.loss_metric == bundled.task.loss_metric
        if not is_same_task or recipe.dataset != bundled.dataset:
            raise InputError(
                f"--set gives {name} another task (dataset={recipe.dataset}, output={recipe.output}); "
                "use `denselab train` for that"
            )
    return recipes


def format_options(seed_count: int, data_directory: Path | None, assignments: Sequence[str], ladder: bool) -> str:
    """Return the command-line options that reproduce a run. Each of `assignments` is `KEY=VALUE`."""
    options = ["--seeds", str(seed_count)] * (seed_count != DEFAULT_SEED_COUNT)
    options += ["--data-dir", str(data_directory)] * bool(data_directory)
    options += [argument for assignment in assignments for argument in ("--set", assignment)]
    return shlex.join(options + ["--ladder"] * ladder)


def load_saved_results(output_directory: Path) -> list[Results]:
    """Load the results of each pipeline that has run in `output_directory`, in the book's order."""
    directories = (output_directory / name for name in PIPELINES)
    return [load_results(directory) for directory in directories if (directory / RESULTS_FILE).is_file()]


def get_run_title(run_name: str) -> str:
    """Return the label of a run in a legend."""
    if run_name.endswith("_as_bundled"):
        return f"{get_run_title(run_name.removesuffix('_as_bundled'))}, bundled recipe"
    return _RUN_TITLES.get(run_name, run_name.replace("_", " "))
