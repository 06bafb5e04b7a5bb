import gzip
import shutil
import struct

import numpy as np
import pytest

from denselab.datasets.data_directory import DataDirectory
from denselab.datasets.housing import load_housing
from denselab.datasets.mnist import load_mnist
from denselab.datasets.registry import DatasetRegistry
from denselab.utils.errors import InputError


def write_idx_files(directory, prefix, rows):
    images = struct.pack(">4I", 2051, len(rows), 28, 28) + rows[:, 1:].tobytes()
    labels = struct.pack(">2I", 2049, len(rows)) + rows[:, 0].tobytes()
    (directory / f"{prefix}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images, 0))
    (directory / f"{prefix}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(labels, 0))


@pytest.mark.parametrize(
    ("prefix", "indices", "expected"),
    [
        ("train", range(10_000), False),
        ("train", range(1000), True),
        ("train", [*range(1000)] * 10, True),
        ("t10k", range(9900), True),
    ],
)
def test_subset_of_bundled_mnist_is_other_data(tmp_path, prefix, indices, expected):
    write_idx_files(tmp_path, prefix, load_mnist("sample" if prefix == "train" else "test").to_numpy()[indices])
    assert DatasetRegistry(DataDirectory(tmp_path)).has_other_rows("mnist") == expected


def test_subset_of_bundled_housing_is_other_data(tmp_path):
    load_housing().head(19_900).to_csv(tmp_path / "california_housing_train.csv", index=False)
    assert DatasetRegistry(DataDirectory(tmp_path)).has_other_rows("housing")


@pytest.mark.parametrize("suffixes", [["train"], ["test"], ["train", "test"]])
def test_course_housing_files_are_the_bundled_data(originals_directory, tmp_path, suffixes):
    for suffix in suffixes:
        shutil.copy(originals_directory / f"california_housing_{suffix}.csv", tmp_path)
    assert not DatasetRegistry(DataDirectory(tmp_path)).has_other_rows("housing")


def test_idx_files_override_bundled_mnist(dataset_registry, tmp_path):
    rows = dataset_registry.get_split("mnist").sets["test"].head(40).to_numpy()
    write_idx_files(tmp_path, "t10k", rows)
    np.testing.assert_array_equal(DatasetRegistry(DataDirectory(tmp_path)).get_split("mnist").sets["test"], rows)


def test_rejects_invalid_original_file(tmp_path):
    (tmp_path / "mnist_test.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="is not MNIST"):
        DatasetRegistry(DataDirectory(tmp_path)).get_split("mnist")
