"""The training loop against other libraries. Each run of each job is a new process."""

import json
import pickle
import tempfile
import time
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info

from benchmarks.jobs import WIDE_JOB, generate_jobs
from benchmarks.measuring import REPEAT_COUNT, measure_seconds, print_markdown_table, run_python
from benchmarks.trainers import Job

TRAINER_MODULES = {
    "denselab": "denselab_loop",
    "stock fit": "stock_fit",
    "tuned fit": "tuned_fit",
    "scikit-learn": "scikit_learn",
    "PyTorch": "pytorch",
    "JAX": "jax_scan",
}
FASTEST_TRAINERS = ("denselab", "JAX")  # JAX is the fastest baseline, and the only one that vectorises over seeds
FULL_COMPARISON_JOB_COUNT = 3  # later jobs run only FASTEST_TRAINERS, to save time
MAX_LOSS_RATIO = 1.35  # between libraries, whose initial weights differ


def run_trainer(trainer: str, job_file: Path) -> dict[str, float]:
    start_time = time.time()
    process = run_python("-m", "benchmarks.trainers", TRAINER_MODULES[trainer], job_file)
    result = json.loads(process.stdout)
    return {"cold": result.pop("first_end_time") - start_time, "memory": process.peak_gigabytes, **result}


def compare_trainers(job: Job, trainers: Collection[str]) -> pd.DataFrame:
    """Return each trainer's medians over interleaved runs."""
    with tempfile.TemporaryDirectory() as directory:
        (job_file := Path(directory, "job")).write_bytes(pickle.dumps(job))
        runs = [{"trainer": name, **run_trainer(name, job_file)} for _ in range(REPEAT_COUNT) for name in trainers]
    return pd.DataFrame(runs).groupby("trainer", sort=False).median()


def count_flops(job: Job) -> int:
    """Count the operations in the matrix products. The first layer needs no gradient for its input."""
    kernel_sizes = [input_dim * output_dim for input_dim, output_dim in pairwise(job.layer_sizes)]
    training_multiplications = job.epochs * len(job.X) * (3 * sum(kernel_sizes) - kernel_sizes[0])
    return 2 * (training_multiplications + (len(job.X) + len(job.X_validation)) * sum(kernel_sizes))


def measure_peak_flop_rate() -> float:
    matrix = np.ones((3000, 3000), np.float32)
    return 2 * len(matrix) ** 3 / measure_seconds(lambda: matrix @ matrix, repeat_count=7)


def get_blas_architectures() -> str:
    """BLAS kernels for an older processor can halve NumPy's FLOP rate, which would bias the comparison."""
    libraries = [library for library in threadpool_info() if library["user_api"] == "blas"]
    return ", ".join({library.get("architecture") or library["internal_api"] for library in libraries})


if __name__ == "__main__":
    results = dict[str, pd.DataFrame]()
    for name, job in generate_jobs():
        trainers = TRAINER_MODULES if len(results) < FULL_COMPARISON_JOB_COUNT else FASTEST_TRAINERS
        results[name] = compare_trainers(job, trainers)
        if name == WIDE_JOB:
            flop_rate, peak_rate = count_flops(job) / results[name].warm["denselab"], measure_peak_flop_rate()
    warm, cold, memory, loss = (
        pd.DataFrame({name: table[metric] for name, table in results.items()}).T[list(TRAINER_MODULES)]
        for metric in ("warm", "cold", "memory", "loss")
    )
    ratios = warm.div(warm["denselab"], axis=0).assign(denselab=warm["denselab"].map("{:.3f} s".format))
    print_markdown_table("Warm: denselab's time, and each baseline's as a multiple of it", ratios)
    print_markdown_table("Cold: seconds from process start to the first trained model", cold)
    print_markdown_table("Peak memory (GB)", memory)
    print_markdown_table("Validation loss", loss)
    print(f"\nThe wide job runs at {flop_rate / 1e9:.0f} GFLOP/s: {flop_rate / peak_rate:.0%} of a large NumPy matmul.")
    print(f"NumPy, and so scikit-learn, used these BLAS kernels: {get_blas_architectures()}.")
    if len(failed_jobs := loss.index[loss.max(axis=1) > MAX_LOSS_RATIO * loss.min(axis=1)]):
        raise SystemExit(f"Validation losses differ by a factor above {MAX_LOSS_RATIO} on: {'; '.join(failed_jobs)}")
