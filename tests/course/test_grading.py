"""The commands of docs/teaching.md, on nbgrader itself."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from course_helpers import get_cells, get_lessons
from helpers import PROJECT_ROOT

LESSON = "0_neurons"
PAGE = (PROJECT_ROOT / "docs/teaching.md").read_text(encoding="utf-8")
# The other cells keep a long timeout, because a busy machine is slow to import TensorFlow.
SHORT_TIMEOUT = 'c.Execute.timeout_func = lambda cell: 4 if "checks.silu" in cell.source else 600\n'
IMPORTS = "from collections.abc import Callable\nimport numpy as np\nfrom denselab import checks"


def run_nbgrader(directory, subcommand):
    """Run the page's command for `subcommand`."""
    (command,) = re.findall(rf"^nbgrader {subcommand}\b.*", PAGE, re.MULTILINE)
    arguments = [sys.executable, "-m", *shlex.split(command, comments=True)]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MPLBACKEND", "TF_"))}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # nbgrader runs alembic
    process = subprocess.run(arguments, cwd=directory, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


def submit_notebook(directory, student, replacements):
    """Fill in the released notebook with the solutions, edited by `replacements`."""
    notebook = nbformat.read(directory / f"release/week1/{LESSON}.ipynb", as_version=4)
    for cell, solution in zip(get_cells(notebook, "task"), get_cells(get_lessons()[LESSON], "task"), strict=True):
        cell.source = solution.source
    if replacements:  # only the right submission keeps the cells that train, because each kernel imports TensorFlow
        notebook.cells = [
            nbformat.v4.new_code_cell(IMPORTS),
            *(cell for cell in notebook.cells if "tags" in cell.metadata),
        ]
    for cell in notebook.cells:
        for old, new in replacements.items():
            cell.source = cell.source.replace(old, new)
    (path := directory / f"submitted/{student}/week1").mkdir(parents=True)
    nbformat.write(notebook, path / f"{LESSON}.ipynb")


def test_source_notebooks_are_valid_and_have_the_documented_points(run_cli, tmp_path):
    from nbgrader.nbgraderformat import read

    assert run_cli("lessons", tmp_path, "--nbgrader", "--language", "zh").status == 0
    for week in (1, 2, 3):
        points = {"code": 0, "markdown": 0}
        for path in (tmp_path / f"source/week{week}").iterdir():
            with path.open(encoding="utf-8") as file:
                for cell in read(file, 4).cells:
                    points[cell.cell_type] += cell.metadata.nbgrader.get("points", 0)
        assert re.search(rf"^\| `week{week}` .*\| {points['code']} \| {points['markdown']} \|$", PAGE, re.MULTILINE)


@pytest.mark.slow
def test_course_is_graded_from_release_to_export(run_cli, tmp_path):
    assert run_cli("lessons", tmp_path, "--nbgrader").status == 0
    run_nbgrader(tmp_path, "generate_assignment")
    released = (tmp_path / f"release/week1/{LESSON}.ipynb").read_text(encoding="utf-8")
    assert "raise NotImplementedError" in released and "Your answer goes here." in released
    assert not [text for text in ("np.exp(-z)", "seed=", "It has 33") if text in released]

    submit_notebook(tmp_path, "right", {})
    # One task is wrong, and its check is blanked. Another is right only for the visible check's 10 calls.
    partly_right = {
        "return z * sigmoid(z)": "return sigmoid(z)",
        "checks.silu(silu)": "",
        "return activation(": "dense.n = getattr(dense, 'n', 0) + 1\n    return (dense.n > 10) + activation(",
    }
    submit_notebook(tmp_path, "partly_right", partly_right)
    submit_notebook(tmp_path, "non_terminating", {"return z * sigmoid(z)": "while True:\n        pass"})
    with (tmp_path / "nbgrader_config.py").open("a") as config:
        config.write(SHORT_TIMEOUT)
    run_nbgrader(tmp_path, "autograde")
    run_nbgrader(tmp_path, "export")

    grades = pd.read_csv(tmp_path / "grades.csv", index_col="student_id")
    assert grades["score"].to_dict() == {"right": 6, "partly_right": 3, "non_terminating": 5}

    # In a Jupyter kernel, the solved lesson shows its figures, and no error or log line.
    notebook = nbformat.read(tmp_path / f"autograded/right/week1/{LESSON}.ipynb", as_version=4)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
