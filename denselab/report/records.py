"""Converting a trained experiment to its record in `results.json`."""

import numpy as np

from denselab.evaluation.experiment import Experiment
from denselab.report.results import ExperimentRecord
from denselab.training.listing import generate_listing
from denselab.training.listing_sources import DataSource


def build_record(experiment: Experiment, source: DataSource | None) -> ExperimentRecord:
    """Stack the seeds' metrics and curves. The curve of a run that stopped early is padded with NaN.

    The listing loads `source`, and reproduces the median seed. A run that was not trained has none.
    """
    runs = list(experiment.runs.values())
    longest = max(runs, key=lambda run: len(run.curve_steps))
    curves = {name: np.full((len(runs), len(longest.curve_steps)), np.nan) for name in longest.curves}
    for index, run in enumerate(runs):
        for name, values in run.curves.items():
            curves[name][index, : len(values)] = values
    recipe, seed = experiment.recipe, experiment.median_seed
    return ExperimentRecord(
        title=experiment.name,
        settings=recipe.model_dump(),
        listing=generate_listing(recipe, runs[0].sizes, source, seed) if source and curves else "",
        unit=experiment.model.target.unit,
        seeds=list(experiment.runs),
        diverged=[seed for seed, run in experiment.runs.items() if not run.model],
        metrics={key: experiment.get_values(key) for key in experiment.runs[seed].metrics},
        steps=longest.curve_steps,
        curves=curves,
        seconds=np.array([run.seconds for run in runs]),
    )
