import io

import numpy as np
import pytest
from scipy.io import loadmat

from denselab.datasets import ex3
from denselab.images.layout import rows_to_images


def test_rebuilt_data_file_matches_checksums(dataset_registry):
    variables = loadmat(io.BytesIO(dataset_registry.get_ex3_file()))
    pixels, labels = variables["X"], variables["y"]
    assert (pixels.shape, labels.shape) == ((5000, 400), (5000, 1))
    assert (pixels.min(), pixels.max()) == pytest.approx((-0.131963, 1.127688), abs=1e-6)
    assert pixels.sum() == pytest.approx(262_678.26, abs=0.01)
    assert labels[::500, 0].tolist() == [10, 1, 2, 3, 4, 5, 6, 7, 8, 9]


def test_loads_column_major_pixels_and_maps_10_to_0(dataset_registry):
    digits = dataset_registry.get_split("ex3_whole").sets["train"]
    assert digits.y[::500].tolist() == list(range(10))
    ones = digits[digits.y == 1].drop(columns="y").to_numpy()
    mask = rows_to_images(ones, ex3.SIDE, column_major=True).mean(axis=0) > 0.2
    assert mask.any(axis=1).sum() > 1.5 * mask.any(axis=0).sum()


def test_weights_round_trip(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "weights.mat"
    layers = [(rng.normal(size=shape), rng.normal(size=shape[1])) for shape in [(400, 25), (25, 10)]]
    path.write_bytes(ex3.build_weights_file(layers))
    assert loadmat(path)["Theta2"][9, 0] == layers[1][1][0]  # the digit 0 is the last row, with its bias first
    np.testing.assert_equal(ex3.load_weights(path), layers)
