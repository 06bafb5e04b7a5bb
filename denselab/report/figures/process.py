"""Rendering figures in worker processes. matplotlib holds the GIL, so in a thread it would block the training."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from typing import NamedTuple

from denselab.report.charts import Figure
from denselab.report.results import ExperimentRecord

_RENDER_MODULE = "denselab.report.figures.render"  # imported late, so only a process that renders loads matplotlib


class RenderJob(NamedTuple):
    """The arguments of `render_figure`."""

    figure: Figure
    runs: dict[str, ExperimentRecord]
    file_format: str = "png"
    narrow: bool = False

    def render_image(self) -> bytes:
        return import_module(_RENDER_MODULE).render_figure(*self)


Renderer = Callable[[Mapping[str, RenderJob]], dict[str, bytes]]  # both are keyed by file name


def render_in_process(jobs: Mapping[str, RenderJob]) -> dict[str, bytes]:
    return {name: job.render_image() for name, job in jobs.items()}


class RenderPool(ProcessPoolExecutor):
    """Workers that start immediately, so that matplotlib loads on one core while TensorFlow loads on another."""

    def __init__(self, worker_count: int) -> None:
        super().__init__(worker_count, multiprocessing.get_context("spawn"), initializer=_initialise_worker)
        # The parent handles Ctrl-C. On POSIX a worker inherits SIG_IGN, which also covers its start-up.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            for _ in range(worker_count):
                self.submit(int)
        finally:
            signal.signal(signal.SIGINT, handler)

    def render_images(self, jobs: Mapping[str, RenderJob]) -> dict[str, bytes]:
        """Render `jobs` in the workers. This blocks only the calling thread."""
        return dict(zip(jobs, self.map(RenderJob.render_image, jobs.values()), strict=True))


def _initialise_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    import_module(_RENDER_MODULE)


def _exit_with_parent() -> None:
    """Exit when the parent does. A pool's worker would otherwise outlive a killed parent."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
