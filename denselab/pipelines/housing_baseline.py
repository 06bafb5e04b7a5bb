"""The linear baseline of the housing pipelines."""

import numpy as np

from denselab.evaluation.baselines import predict_linear_baseline
from denselab.evaluation.claims import Claim, compare_scores
from denselab.evaluation.experiment import Experiment
from denselab.model.scoring import compute_loss
from denselab.pipelines.context import PipelineContext
from denselab.pipelines.registry import get_run_title


class LinearBaseline:
    """Ridge regression on z-scores of the columns that `experiment` uses, evaluated on the set `set_name`."""

    def __init__(self, context: PipelineContext, experiment: Experiment, set_name: str = "validation") -> None:
        split = context.get_split(experiment.recipe)
        rows, self._set_name, self._unit = split.sets[set_name], set_name, split.unit
        predictions = predict_linear_baseline(experiment.model, split, rows)
        assert predictions is not None, "every regression has a linear baseline"
        self.predictions = predictions
        self.rmse = compute_loss(experiment.recipe, predictions, rows[split.target].to_numpy())
        self.references = {"Linear regression": self.rmse}  # for a chart

    def evaluate_claim(self, subject: str, experiment: Experiment, figure: str) -> Claim:
        key, text = f"{self._set_name}_rmse", f"{subject} has a lower error than linear regression."
        scores = {
            "the network": experiment.get_values(key),
            f"linear regression ({self.rmse:.1f})": np.array(self.rmse),
        }
        return compare_scores("denselab", text, scores, key, self._unit, figure=figure)

    def describe_differences(self, *experiments: Experiment) -> str:
        changes = (np.median(each.get_scores(f"{self._set_name}_rmse")) / self.rmse - 1 for each in experiments)
        differences = "; ".join(
            f"{get_run_title(each.name)}, {100 * abs(change):.1f} % {'higher' if change > 0 else 'lower'}"
            for each, change in zip(experiments, changes, strict=True)
        )
        return (
            f"The baseline, linear regression on the same columns, has a {self._set_name} RMSE of {self.rmse:.1f} "
            f"{self._unit}. Each network's median RMSE, relative to that: {differences}."
        )
