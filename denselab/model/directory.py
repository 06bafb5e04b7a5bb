"""The files of a model directory. This module imports no heavy library, so the command line can check early."""

from pathlib import Path

from denselab.utils.errors import InputError
from denselab.utils.output import check_writable

MODEL_FILE, NETWORK_FILE = "model.json", "network.keras"
RESULTS_FILE, REPORT_FILE = "results.json", "report.html"


def check_model_directory(directory: Path, *other_names: str) -> None:
    """Raise unless `directory` is new, is empty, or holds a model that can be replaced."""
    check_writable(directory, [MODEL_FILE, NETWORK_FILE, *other_names], "model")
    if directory.exists() and not (directory / MODEL_FILE).exists() and any(directory.glob("[!.]*")):
        raise InputError(f"{directory} holds other files and is not a model; choose a new or empty directory")
