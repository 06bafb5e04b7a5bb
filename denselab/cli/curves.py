"""`denselab curves`: redraw the loss curves from saved results, without TensorFlow."""

from pathlib import Path

from denselab.pipelines.loss_curves import save_loss_curves
from denselab.report.figures.process import render_in_process


def redraw_curves(output_directory: Path, file_format: str) -> None:
    save_loss_curves(output_directory, file_format, render_in_process)
