"""The splits that a recipe's `dataset` can name, built from the bundled data or from the files in `--data-dir`."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from denselab.datasets import ex3, housing, mnist
from denselab.datasets.data_directory import DataDirectory
from denselab.datasets.housing_splits import split_by_region, split_housing
from denselab.datasets.multi_digit import build_digit_sets, build_digit_strings
from denselab.datasets.split import Split, split_randomly
from denselab.utils.threads import cached

MAX_CACHED_SPLITS = 4  # the most that one pipeline uses
COURSE_HOUSING_TEST_SIZE = 3000


class DatasetRegistry:
    """Loads each dataset on first use, and caches the most recent ones."""

    def __init__(self, data_directory: DataDirectory) -> None:
        self.data_directory = data_directory
        self._get_fixed_split = cached(MAX_CACHED_SPLITS)(self._load_split)
        self._get_mnist = cached()(mnist.load_mnist)
        self.get_ex3_file = cached()(self._build_ex3_file)

    def get_split(self, dataset: str, seed: int = 0) -> Split:
        """Only `ex3` depends on `seed`: its zero-initialised, full-batch recipes have no other source of variance."""
        if dataset != "ex3":
            return self._get_fixed_split(dataset)
        sets = self._get_fixed_split("ex3_whole").sets
        split = split_randomly(sets["train"], ex3.TARGET, seed, validation=len(sets["train"]) // 5)
        return split.with_test_set(sets["test"])

    def has_other_rows(self, dataset: str) -> bool:
        """Return whether the user's files add, omit or change rows, rather than being a copy of the bundled data."""
        if not self.data_directory.list_files_for(dataset):
            return False
        source = "housing" if dataset in housing.DATASETS else "ex3_whole" if dataset.startswith("ex3") else "mnist"
        sets, bundled_sets = (each.get_split(source).sets for each in (self, DatasetRegistry(DataDirectory())))
        if source == "housing":  # the course's files divide the districts differently, and omit 640 of them
            has_sizes, groups = len(sets.get("test", ())) >= COURSE_HOUSING_TEST_SIZE, [list(sets)]
        else:
            has_sizes = all(len(sets.get(name, ())) == len(frame) for name, frame in bundled_sets.items())
            groups = [[name for name in sets if name != "test"], ["test"]]
        min_overlap = 1 if source == "mnist" else 0.95  # a few fractional values round differently
        return not has_sizes or any(
            _compute_overlap(*(pd.concat(each[name] for name in names) for each in (sets, bundled_sets))) < min_overlap
            for names in groups
        )

    def _load_split(self, dataset: str) -> Split:
        find_file = self.data_directory.find_file
        if dataset == "housing":
            return split_housing(find_file("california_housing_train.csv"), find_file("california_housing_test.csv"))
        if dataset == "housing_regions":
            return split_by_region(self._get_fixed_split("housing"))
        if dataset == "mnist_whole":
            sets = self._get_fixed_split("mnist").sets
            return Split(mnist.TARGET, {"train": pd.concat([sets["train"], sets["validation"]]), "test": sets["test"]})
        if dataset in ("digit_pairs", "digit_sets"):
            return _build_multi_digit_split(dataset, self._get_fixed_split("mnist"))
        test = self._get_mnist("test", find_file("mnist_test.csv"))
        if dataset == "ex3_whole":
            return Split(ex3.TARGET, {"train": self._load_ex3(), "test": ex3.convert_from_mnist(test)})
        sample = self._get_mnist("sample", find_file("mnist_train_small.csv"))
        return split_randomly(sample, mnist.TARGET, seed=0, validation=len(sample) // 4).with_test_set(test)

    def _build_ex3_file(self) -> bytes:
        return ex3.build_data_file(self._get_mnist("sample", None))

    def _load_ex3(self) -> pd.DataFrame:
        if path := self.data_directory.find_file("ex3data1.mat"):
            return ex3.load_ex3(path)
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "ex3data1.mat")
            path.write_bytes(self.get_ex3_file())
            return ex3.load_ex3(path)


def _compute_overlap(*frames: pd.DataFrame) -> float:
    """Return the smaller of the fractions of two tables' rows that are also in the other table."""
    rounded = (frame.astype(float).round(2) + 0 for frame in frames)  # adding 0 turns -0.0 into 0.0
    first, second = (pd.util.hash_pandas_object(frame, index=False) for frame in rounded)
    return min(first.isin(second).mean(), second.isin(first).mean())


def _build_multi_digit_split(dataset: str, mnist_split: Split) -> Split:
    """Build each set from the same MNIST set, so that no training image leaks into the test set."""
    rng, sets = np.random.default_rng(0), {}
    for name, digits in mnist_split.sets.items():
        row_count = 20_000 if name == "train" else 2_500
        if dataset == "digit_sets":
            sets[name] = build_digit_sets(digits, row_count, rng)
        else:
            sets[name] = build_digit_strings(digits, 2, row_count, rng)
    return Split(mnist.TARGET, sets)
