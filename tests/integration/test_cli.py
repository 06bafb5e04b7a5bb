import subprocess
import sys

import pytest

USAGE_ERRORS = [
    (["run", "mnist_dn"], "did you mean 'mnist_dnn'"),
    (["run", "--set", "learning_rat=1"], "did you mean 'learning_rate'"),
    (["run", "mnist_dnn", "--set", "output=linear"], "another task"),
    (["run", "mnist_dnn", "--set", "housing_adam.steps=5"], "do not train housing_adam"),
    (["run", "--seeds", "0"], "--seeds"),
    (["run", "--data-dir", "nowhere"], "not a directory"),
    (["run", "--data-dir", "."], "has no course file"),
    (["curves", "--format", "gif"], "gif"),
    (["train", "nowhere.csv", "--target", "y", "--out", "m"], "nowhere.csv"),
    (["train", __file__, "--target", "y", "--out", "m", "--recipe", "housing_mixd"], "did you mean 'housing_mixed'"),
    (["train", __file__, "--out", "m"], "--target"),
    (["train", __file__, "--target", "y", "--target", "a", "--out", "m"], "--target names y, a"),
    (["predict", ".", __file__], "not a saved model"),
    (["sweep", "houses.csv", "--grid", "steps=1"], "--target"),
    (["sweep", "default", "--grid", "steps=1"], "names no dataset"),
    (["sweep", "mnist_dnn", "--grid", "steps=1,x"], "steps cannot be 'x'"),
    (["curves"], "run a pipeline first"),
]


@pytest.mark.parametrize(("arguments", "message"), USAGE_ERRORS)
def test_usage_error_is_one_line_and_writes_nothing(run_failing_cli, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in run_failing_cli(*arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--set", "x=1"]])
def test_help_and_usage_errors_import_no_slow_library(arguments, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "denselab", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stderr
    assert "typer" in imports
    assert not [name for name in ("tensorflow", "pandas", "matplotlib", "sklearn") if name in imports]
