"""`denselab curves`."""

import shutil
import subprocess
import sys

from helpers import TEST_DATA


def test_redraws_each_format_without_tensorflow(run_cli, project_root, tmp_path):
    shutil.copytree(TEST_DATA / "format_2/adagrad_vs_adam", tmp_path / "adagrad_vs_adam")
    assert run_cli("curves", "--format", "svg", "--out", tmp_path).status == 0
    command = [sys.executable, "-X", "importtime", project_root / "pipelines/loss_curves.py", "--format", "pdf"]
    process = subprocess.run([*command, "--out", tmp_path], capture_output=True, text=True, check=True)
    assert "matplotlib" in process.stderr and "tensorflow" not in process.stderr
    for suffix, signature in {"svg": b"<?xml", "pdf": b"%PDF"}.items():  # the second run keeps the first one's files
        assert (tmp_path / f"loss_curves/adagrad_vs_adam_comparison.{suffix}").read_bytes().startswith(signature)


def test_rejects_directory_without_results(run_failing_cli, tmp_path):
    assert "run a pipeline first" in run_failing_cli("curves", "--out", tmp_path)
