"""`denselab run`."""

import os
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from denselab.datasets.registry import DatasetRegistry
from denselab.report.results import load_results

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def stub_renderer(monkeypatch):
    """Write each figure's format instead of rendering it. `full_run` and the subprocess tests render real figures."""
    pool = SimpleNamespace(render_images=lambda jobs: {name: job.file_format.encode() for name, job in jobs.items()})
    monkeypatch.setattr("denselab.cli.run.RenderPool", lambda worker_count: nullcontext(pool))


def test_course_weights_give_published_results(run_cli, originals_directory, tmp_path):
    result = run_cli("run", "ex3_forward", "--data-dir", originals_directory, "--out", tmp_path, "--seeds", 1)
    assert "Andrew Ng's weights, 4,876 of 5,000" in result.out
    results = load_results(tmp_path / "ex3_forward")
    assert (results.claims[0].source, results.claims[0].verdict) == ("blog", "supported")  # exact, so one seed suffices
    assert (results.claims[1].verdict, results.claims[1].is_exact) == ("supported", True)  # neither model has a seed
    metrics = results.runs["ex3_forward"].metrics
    expected = {"train_accuracy": 0.9752, "test_accuracy": 0.9339, "cost": 0.287629, "regularised_cost": 0.383770}
    assert {key: metrics[key].item() for key in expected} == pytest.approx(expected, abs=5e-7)
    # The blog post swaps precision and recall, and its class 10 is the digit 0.
    report = pd.read_csv(tmp_path / "ex3_forward/per_class_report.csv")
    expected_precision = [0.9822, 0.9684, 0.9818, 0.9776, 0.9699, 0.9723, 0.9782, 0.9778, 0.9781, 0.9657]
    assert report.precision.tolist() == expected_precision
    assert report.recall.tolist() == [0.992, 0.982, 0.97, 0.96, 0.968, 0.984, 0.986, 0.97, 0.982, 0.958]
    assert (report.support == 500).all()


def test_two_seeds_reproduce_full_run_without_verdicts(run_cli, full_run, tmp_path):
    directories = tmp_path / "模型", full_run.directory
    run_cli("run", "housing_location", "--seeds", 2, "--out", directories[0])
    record, full_record = (load_results(each / "housing_location").runs["housing_location"] for each in directories)
    # The two runs have different stack sizes, which another processor might round differently.
    np.testing.assert_allclose(record.metrics["validation_rmse"], full_record.metrics["validation_rmse"][:2], rtol=1e-4)
    report, full_report = ((each / "report.html").read_text(encoding="utf-8") for each in directories)
    assert '"verdict supported"' in full_report and '"verdict supported"' not in report
    assert "no confidence interval; n = 2" in report
    assert "denselab run housing_location --seeds 2" in report


def test_divergence_keeps_earlier_results(run_cli, run_failing_cli, tmp_path):
    command = ("run", "housing_location", "--seeds", 1, "--out", tmp_path)
    assert "your own experiment" in run_cli(*command, "--set", "steps=20").out
    assert "diverged" in run_failing_cli(*command, "--set", "learning_rate=1e6")
    assert load_results(tmp_path / "housing_location").runs["housing_location"].steps[-1] == 20


def test_experiment_does_not_replace_chapter_results(run_cli, tmp_path):
    command = ("run", "housing_location", "--seeds", 1, "--out", tmp_path)
    run_cli(*command)
    report = (tmp_path / "report.html").read_bytes()
    assert run_cli(*command, "--set", "steps=20").out.endswith(f"{tmp_path / 'experiments'}\n")
    assert load_results(tmp_path / "housing_location").claims and (tmp_path / "report.html").read_bytes() == report
    assert load_results(tmp_path / "experiments/housing_location").is_users_experiment
    assert (tmp_path / "experiments/report.html").exists()


def test_changed_recipe_is_compared_with_bundled_recipe(run_cli, tmp_path):
    options = ("--set", "housing_adam.learning_rate=5", "--seeds", 2, "--format", "svg", "--out", tmp_path)
    output = run_cli("run", "adagrad_vs_adam", *options).out
    results = load_results(tmp_path / "adagrad_vs_adam")
    assert (results.claims, results.published, results.is_users_experiment) == ([], [], True)
    assert "book's learning rates" not in output
    assert "Published" not in output + (tmp_path / "report.html").read_text(encoding="utf-8")
    assert [results.runs[name].settings["learning_rate"] for name in results.figures[0].chart.runs] == [5, 0.009]
    formats = {path.stem: path.read_bytes() for path in tmp_path.glob("*/*.svg")}
    assert formats == {figure.name: b"svg" for figure in results.figures}


def test_ladder_option_trains_every_ablation_step(run_cli, dataset_registry, monkeypatch, tmp_path):
    @cache
    def get_small_split(dataset):
        split = get_full_split(dataset)
        return replace(split, sets={name: frame.head(500) for name, frame in split.sets.items()})

    get_full_split = dataset_registry.get_split
    monkeypatch.setattr(DatasetRegistry, "get_split", lambda self, dataset, seed=0: get_small_split(dataset))
    assert run_cli("run", "beat_the_book", "--ladder", "--seeds", 1, "--out", tmp_path).status == 0
    results = load_results(tmp_path / "beat_the_book")
    housing_runs, mnist_runs = (figure.chart.runs for figure in results.figures[:2])
    assert (len(housing_runs), len(mnist_runs)) == (8, 9)
    assert [bool(results.runs[name].settings["fourier"]) for name in housing_runs] == [False] * 5 + [True] * 3
    assert results.command == "denselab run beat_the_book --seeds 1 --ladder"


def test_wheel_runs_in_directory_with_conflicting_names(project_root, tmp_path):
    site = tmp_path / "site"
    options = ["-q", "--no-deps", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, project_root], check=True, capture_output=True)
    assert {path.name for path in site.iterdir() if "-" not in path.name} <= {"denselab", "bin", "Scripts"}
    (tmp_path / "models.py").write_text("raise SystemExit('imported the wrong models')")
    (tmp_path / "data").mkdir()

    # This also covers another Keras backend, a cp1252 console, and a closed stdout pipe.
    environment = os.environ | {"PYTHONPATH": str(site), "KERAS_BACKEND": "jax", "PYTHONIOENCODING": "cp1252"}
    program = f"import denselab.cli as cli; assert cli.__file__.startswith({str(site)!r}); cli.main()"
    command = [sys.executable, "-c", program, "run", "housing_location", "--seeds", "1", "--out", "模型"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert (tmp_path / "模型/housing_location/price_map.png").exists()
    subprocess.run([*command[:3], "lessons", "notebooks"], cwd=tmp_path, env=environment, check=True)
    assert len(list((tmp_path / "notebooks").glob("*.ipynb"))) == 13
