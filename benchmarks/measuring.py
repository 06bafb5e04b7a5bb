"""Timing of functions and processes, and printing of the results."""

import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil

REPEAT_COUNT = int(os.environ.get("BENCHMARK_REPEATS", "3"))


class ProcessResult(NamedTuple):
    seconds: float
    peak_gigabytes: float
    stdout: str


def measure_seconds(function: Callable[[], Any], repeat_count: int = 1) -> float:
    """Return the median wall time of `repeat_count` calls."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return float(np.median(durations))


def run_python(*arguments: object, expected_status: int = 0) -> ProcessResult:
    """Time a new Python process. Its memory is the peak of its resident set, plus that of its children's own pages."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start_time, parent_bytes, child_bytes = time.perf_counter(), 0, 0
        process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=stdout, stderr=stderr)
        for sample_index in itertools.count():
            with suppress(psutil.Error):
                parent_bytes = max(parent_bytes, process.memory_info().rss)
                if sample_index % 50 == 49:  # rarely, because this takes enough time to slow the process
                    child_bytes = max(child_bytes, sum(child.memory_full_info().uss for child in process.children()))
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.02)
                break
        seconds = time.perf_counter() - start_time
        stdout.seek(0)
        stderr.seek(0)
        if status != expected_status:
            raise RuntimeError(f"{arguments} exited with status {status}:\n{stderr.read()}")
        return ProcessResult(seconds, (parent_bytes + child_bytes) / 1e9, stdout.read())


def print_markdown_table(title: str, table: pd.DataFrame) -> None:
    cells = table.map(lambda cell: "" if pd.isna(cell) else _format_float(cell) if isinstance(cell, float) else cell)
    print(f"\n### {title}\n\n{cells.to_markdown(disable_numparse=True)}", flush=True)


def _format_float(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
