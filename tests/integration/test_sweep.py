import numpy as np
import pandas as pd
import pytest
from PIL import Image
from table_helpers import FAST_OPTIONS, make_daily_frame, make_house_frame, write_table


@pytest.mark.parametrize("other_axes", [[], ["steps=50,100"], ["steps=50,100", "epochs=1,2"]])
def test_writes_ranked_table_and_figure(run_cli, tmp_path, other_axes):
    grid = [f"--grid={axis}" for axis in ("learning_rate=1e-4,0.5,1e7", *other_axes)]
    result = run_cli("sweep", "housing_adagrad", *grid, "--seeds", 2, "--out", tmp_path)
    ranking = pd.read_csv(tmp_path / "sweep.csv")
    assert (result.status, len(ranking)) == (0, 3 * 2 ** len(other_axes))
    assert (ranking.learning_rate.iloc[0], ranking.learning_rate.iloc[-1], ranking.diverged.iloc[-1]) == (0.5, 1e7, 2)
    assert np.asarray(Image.open(tmp_path / "sweep.png")).std() > 10


def test_adds_validation_set_if_recipe_has_none(run_cli, tmp_path):
    result = run_cli("sweep", "ex3_forward", "--grid", "steps=5,50", "--seeds", 1, "--out", tmp_path)
    assert "validation accuracy" in result.out
    assert pd.read_csv(tmp_path / "sweep.csv").steps.tolist() == [50, 5]


def test_sweeps_user_file(run_cli, tmp_path):
    options = ["--target", "price", *FAST_OPTIONS, "--grid", "learning_rate=1e-6,0.01", "--seeds", 2]
    run_cli("sweep", write_table(tmp_path, make_house_frame()), *options, "--out", tmp_path / "sweep")
    assert pd.read_csv(tmp_path / "sweep/sweep.csv").learning_rate.tolist() == [0.01, 1e-6]


def test_class_weights_are_ranked_by_plain_accuracy_and_unseen_class_is_an_error(run_cli, tmp_path):
    """The validation rows are 192 to 239. The features are useless, so an unweighted model predicts "z"."""
    labels = np.where(np.arange(300) % 8, "z", "b")
    labels[216:] = "n"
    frame = make_daily_frame().assign(x=1.0 * (np.arange(300) % 3), y=labels)
    options = (
        "--grid",
        "class_weight=none,balanced",
        "--set",
        "inputs.day=ignore",
        "--seeds",
        1,
        "--out",
        tmp_path / "out",
    )
    assert run_cli("sweep", write_table(tmp_path, frame), "--target", "y", *FAST_OPTIONS, *options).status == 0
    accuracies = pd.read_csv(tmp_path / "out/sweep.csv").iloc[:, -1]
    assert accuracies[0] == pytest.approx(21 / 48) and (48 * accuracies[1]).round(6) % 1 == 0


def test_refuses_grid_that_changes_the_scored_rows(run_failing_cli, tmp_path):
    arguments = write_table(tmp_path, make_house_frame()), "--target", "price", "--out", tmp_path / "out"
    assert "different rows" in run_failing_cli("sweep", *arguments, "--grid", "drop_wild_targets=true,false")
