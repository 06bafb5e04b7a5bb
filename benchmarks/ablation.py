"""The default recipe without each of its components in turn, on the tuning tables: `python -m benchmarks.ablation`."""

import denselab.training.backend  # noqa: F401

# isort: split
import sys
import warnings
from typing import Any

import pandas as pd
from scipy.stats import gmean

from benchmarks.defaults import evaluate_estimator
from benchmarks.measuring import print_markdown_table
from benchmarks.tables import Table, load_tuning_tables
from denselab import DenseClassifier, DenseRegressor

MAX_ROWS, SEED = 3500, 6  # the recipe was tuned on the splits of seeds 0 to 3
ABLATIONS: dict[str, dict[str, Any]] = {
    "the blend": {"blend": []},
    "the linear part": {"blend": ["additive", "smooth"]},
    "the additive part": {"blend": ["linear", "smooth"]},
    "the smooth part": {"blend": ["linear", "additive"]},
    "piecewise-linear encoding": {"bins": 0},
    "tree bins": {"tree_bins": False},
    "target encoding": {"target_encoding": False},
    "the asinh transform": {"inputs.*": "zscore"},
    "the Poisson loss": {"loss": "squared"},
    "L1": {"l1": 0},
    "the fading of L1": {"l1_fades": False},
    "weight decay": {"weight_decay": 0},
    "Muon": {"optimiser": "adam"},
    "weight averaging": {"averaging": 0},
    "dropout": {"dropout": 0},
}


def measure_table(table: Table, names: list[str]) -> dict[str, float]:
    """Return the test loss of each ablation over the full recipe's, where the table uses that component."""
    estimator_class = DenseClassifier if table.is_classification else DenseRegressor
    reference = evaluate_estimator(estimator := estimator_class(), table, SEED)["loss"]
    model, ratios = estimator.model_, {}
    for name in names:
        recipe = model.recipe.with_settings(settings := ABLATIONS[name])
        recipe = recipe.model_copy(
            update={key: getattr(model.recipe, key) for key in ("classification", "small_table")}
        )
        is_unused = {"blend": not model.recipe.blend, "target_encoding": not model.features.target_encoders}
        is_unused |= dict.fromkeys(["loss", "l1_fades"], table.is_classification)
        if recipe != model.recipe and not any(is_unused.get(key) for key in settings):
            ratios[name] = evaluate_estimator(estimator_class(settings=settings), table, SEED)["loss"] / reference
    return ratios


def summarise_ratios(ratios: pd.Series) -> str:
    ratios = ratios.dropna()
    return f"{gmean(ratios):.3f} ({(ratios > 1).sum()} of {len(ratios)})" if len(ratios) else ""


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    names, tables = sys.argv[1:] or list(ABLATIONS), list(load_tuning_tables(MAX_ROWS))
    columns = {
        title: pd.DataFrame(
            [measure_table(table, names) for table in tables if table.is_small == is_small], columns=names
        ).apply(summarise_ratios)
        for title, is_small in (("under 2,500 rows", True), ("larger", False))
    }
    if tables:
        print_markdown_table(
            "Loss without a component over the loss with it (tables on which it helps)", pd.DataFrame(columns)
        )
