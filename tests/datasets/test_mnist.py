import numpy as np
import pandas as pd

from denselab.datasets.mnist import load_mnist


def test_bundled_data_matches_checksums():
    sample, test = load_mnist("sample"), load_mnist("test")
    assert np.bincount(sample.pop("label")).tolist() == [1001, 1127, 991, 1032, 980, 863, 1014, 1070, 944, 978]
    assert sample.to_numpy().sum() == 262_146_600
    assert (len(test), test.drop(columns="label").to_numpy().sum()) == (10_000, 264_923_200)


def test_loads_headerless_csv(tmp_path):
    digits, path = load_mnist("test").head(40), tmp_path / "mnist_train_small.csv"
    digits.to_csv(path, header=False, index=False)
    pd.testing.assert_frame_equal(load_mnist("sample", path), digits)
