import numpy as np
import pytest
from helpers import make_toy_data, make_toy_frame

from denselab.datasets.split import split_randomly
from denselab.evaluation.sweep import SweepResult, run_sweep
from denselab.training.ensemble import train_model
from denselab.training.trainer import ignore_progress


def get_ranked_values(metric, scores, losses):
    ranking = SweepResult({"x": list("abc")}, metric, np.array(scores), np.array(losses)).rank_settings()
    return "".join(settings["x"] for settings, _, _ in ranking)


def test_scores_equal_single_runs_and_test_set_is_unused():
    recipe, data = make_toy_data()
    split = split_randomly(make_toy_frame(250), "y", seed=0, validation=50).with_test_set(None)
    grid = {"learning_rate": [0.001, 0.05], "inputs.*": ["zscore", "linear"]}
    sweep = run_sweep(recipe, grid, lambda seed: split, [0, 1, 2], ignore_progress)
    single_run = train_model(recipe.with_settings({"learning_rate": 0.05}), data, seed=2)
    assert sweep.scores[1, 0, 2] == single_run.metrics["validation_rmse"] != sweep.scores[1, 1, 2]
    assert sweep.rank_settings()[0][0]["learning_rate"] == 0.05


@pytest.mark.parametrize(("metric", "expected"), [("validation_rmse", "bca"), ("validation_accuracy", "cba")])
def test_mostly_diverged_setting_ranks_last(metric, expected):
    scores = [[0.01, np.nan, np.nan], [0.2, 0.3, 0.4], [0.5, 0.6, 0.7]]
    assert get_ranked_values(metric, scores, scores) == expected


def test_log_loss_breaks_accuracy_tie():
    assert get_ranked_values("validation_accuracy", [[0.9], [0.9], [0.95]], [[0.5], [0.3], [0.7]]) == "cba"
