"""The training jobs: the chapter's two networks, a wide one, and five shapes that the loop was not tuned on."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.trainers import Job
from denselab.datasets.housing import TARGET, load_housing
from denselab.datasets.mnist import load_mnist

WIDE_JOB = "wide, 784-512-512-10"

Dataset = tuple[np.ndarray, np.ndarray]  # X and y


def load_housing_arrays() -> Dataset:
    """Return nine features and the target, shuffled and standardised, with positive columns log-transformed."""
    frame = load_housing().sample(frac=1, random_state=0)
    frame["rooms_per_person"] = frame.total_rooms / frame.population
    frame = frame.astype(float).apply(lambda column: np.log(column) if column.min() > 0 else column)
    frame = ((frame - frame.mean()) / frame.std()).astype(np.float32)
    return np.ascontiguousarray(frame.drop(columns=TARGET)), frame[TARGET].to_numpy().copy()


def load_mnist_arrays() -> Dataset:
    digits = load_mnist().to_numpy()
    return np.ascontiguousarray(digits[:, 1:], np.float32) / 255, digits[:, 0].astype(int)


def generate_arrays(row_count: int, feature_count: int, class_count: int = 0) -> Dataset:
    """Return Gaussian clusters. The target is the cluster index, or a noisy function of X if `class_count` is 0."""
    rng, cluster_count = np.random.default_rng(0), class_count or 10
    clusters = rng.permutation(row_count) % cluster_count
    scale = np.float32(min(4 / feature_count**0.5, 1))
    centres = rng.standard_normal((cluster_count, feature_count), np.float32) * scale
    X = centres[clusters] + rng.standard_normal((row_count, feature_count), np.float32)
    return X, clusters if class_count else np.sin(X[:, 0]) + X[:, 1] / 2 + rng.standard_normal(len(X), np.float32) / 2


def create_job(dataset: Dataset, train_size: int, hidden: list[int], batch_size: int, epochs: int) -> Job:
    X, y = dataset
    return Job(X[:train_size], y[:train_size], X[train_size:], y[train_size:], hidden, batch_size, epochs)


def generate_jobs() -> Iterator[tuple[str, Job]]:
    housing = create_job(load_housing_arrays(), 12_000, [10, 10], batch_size=50, epochs=20)
    mnist = create_job(load_mnist_arrays(), 7_500, [100, 100], batch_size=30, epochs=6)
    yield "housing, 9-10-10-1", housing
    yield "MNIST, 784-100-100-10", mnist
    yield WIDE_JOB, replace(mnist, hidden=[512, 512], batch_size=250)
    yield "300 rows", create_job(generate_arrays(2_300, 20), 300, [64, 64], batch_size=30, epochs=60)
    yield "a million rows", create_job(generate_arrays(1_005_000, 20), 10**6, [64, 64], batch_size=500, epochs=1)
    yield "2,000 columns", create_job(generate_arrays(7_000, 2_000, 10), 5_000, [64], batch_size=100, epochs=10)
    yield "eight layers", create_job(generate_arrays(12_000, 30), 10_000, [64] * 8, batch_size=100, epochs=10)
    yield "1,000 classes", create_job(generate_arrays(22_000, 50, 1_000), 20_000, [128], batch_size=200, epochs=5)
    yield "housing, 10 seeds", replace(housing, seed_count=10)
    yield "MNIST, 10 seeds", replace(mnist, seed_count=10)
