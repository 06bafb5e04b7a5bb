"""The schema of `results.json` and its migrations. Every table, figure and verdict derives from this file."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from denselab.evaluation.claims import Claim
from denselab.model.directory import RESULTS_FILE
from denselab.report.charts import Figure
from denselab.report.validation import find_invalid_keys
from denselab.utils.output import read_files_atomically
from denselab.utils.schema import FORMAT_VERSION, Array, Migration, Schema, create_damage_error, parse_versioned_json


class ExperimentRecord(Schema):
    """The metrics and learning curves of one recipe, trained once for each seed."""

    title: str  # for legends
    settings: dict[str, Any]
    listing: str  # the model in plain Keras; empty for a control
    changed: bool = False  # by --set
    control: bool = False  # trained only for comparison
    unit: str  # of the target
    seeds: list[int]
    diverged: list[int]  # seeds
    metrics: dict[str, Array]  # each is (seeds,), with NaN where the run diverged
    steps: list[int]
    curves: dict[str, Array]  # each is (seeds, steps)
    seconds: Array

    def median(self, metric: str) -> float:
        """Return the median of a metric over the seeds that did not diverge.

        Args:
            metric (str): A key of `metrics`, such as `"validation_rmse"` or `"test_accuracy"` (a fraction).

        Returns:
            float: The median, in the metric's unit.

        Example:
            >>> import denselab
            >>> record = denselab.run("housing_location", seeds=1).results.runs["housing_location"]
            >>> record.median("validation_rmse") > 0
            True
        """
        return float(np.nanmedian(self.metrics[metric]))


class Published(Schema):
    """A published value or range of a metric, for comparison with the run named `run`."""

    run: str
    metric: str
    value: float | None = None
    low: float | None = None
    high: float | None = None


class Table(Schema):
    name: str  # the stem of its file name
    title: str
    columns: list[str]
    rows: list[list[str | int | float]]


def _get_library_versions() -> dict[str, str]:
    libraries = ("denselab", "tensorflow", "keras", "numpy", "pandas", "scipy", "scikit-learn")
    return {"python": platform.python_version()} | {library: version(library) for library in libraries}


class Results(Schema):
    """The content of `results.json`, for a pipeline or for `denselab train`. docs/claims.md describes the keys."""

    format: int = FORMAT_VERSION
    pipeline: str
    title: str
    question: str
    command: str  # reproduces the run
    try_next: str = ""  # a suggested command
    is_users_experiment: bool = False  # the settings or the data were changed, so no claim is tested
    seeds: list[int]
    versions: dict[str, str] = Field(default_factory=_get_library_versions)
    data_hash: str
    notes: list[str] = []
    claims: list[Claim] = []
    published: list[Published] = []
    runs: dict[str, ExperimentRecord]
    tables: list[Table] = []
    figures: list[Figure] = []


def _migrate_format_1(content: dict[str, Any]) -> None:
    content |= {"try_next": "", "is_users_experiment": False}
    for name, record in content["runs"].items():
        record |= {"title": name, "listing": ""}
    for claim in content["claims"]:  # the unit is part of `measure`
        claim |= {"source": None, "unit": "", "is_hedged": False, "threshold_is_ours": False}


def _migrate_format_2(content: dict[str, Any]) -> None:
    """Format 3 adds only keys that have defaults."""


_MIGRATIONS: dict[int, Migration] = {1: _migrate_format_1, 2: _migrate_format_2}


def load_results(directory: Path) -> Results:
    """Read the `results.json` in `directory`, in the current format or any earlier one."""
    (content,) = read_files_atomically(directory, [RESULTS_FILE])
    results = parse_versioned_json(directory / RESULTS_FILE, content or b"", Results, _MIGRATIONS)
    if key := next(find_invalid_keys(results), None):
        raise create_damage_error(directory / RESULTS_FILE, key)
    return results
