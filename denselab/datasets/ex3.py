"""The two MATLAB files of Andrew Ng's exercise 3. Their pixels are column-major, and the label 10 is the digit 0."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from denselab.datasets import mnist
from denselab.images.layout import rows_to_images
from denselab.images.transforms import EX3_SIDE, resize_to_ex3
from denselab.io.matlab import read_matrices
from denselab.io.tables import read_table
from denselab.utils.errors import InputError

TARGET = "y"
SIDE = EX3_SIDE
PIXEL_COLUMNS = [f"x{index}" for index in range(SIDE * SIDE)]
IMAGES_PER_DIGIT = 500


def convert_from_mnist(digits: pd.DataFrame) -> pd.DataFrame:
    """Return MNIST rows with ex3's image size and columns. The labels stay 0 to 9."""
    rows = resize_to_ex3(rows_to_images(digits.drop(columns=mnist.TARGET).to_numpy(), mnist.SIDE))
    return pd.DataFrame(rows, columns=PIXEL_COLUMNS).assign(**{TARGET: digits[mnist.TARGET].to_numpy()})


def build_data_file(sample: pd.DataFrame) -> bytes:
    """Return the content of `ex3data1.mat`: the MNIST sample's first 500 images of each digit, resized."""
    digits = sample.groupby(mnist.TARGET).head(IMAGES_PER_DIGIT).sort_values(mnist.TARGET, kind="stable")
    pixels = convert_from_mnist(digits)[PIXEL_COLUMNS].to_numpy(float)
    return _build_mat_file(X=pixels, y=digits[[mnist.TARGET]].replace(0, 10).to_numpy())


def open_data_file() -> io.BytesIO:
    """Rebuild `ex3data1.mat` in memory from the bundled MNIST sample.

    Returns:
        A binary file for `scipy.io.loadmat`. `X` has shape (5000, 400), and each row is a 20 x 20 image in
        column-major order, from about 0 to 1. `y` has shape (5000, 1), with labels 1 to 10, where 10 is the digit 0.

    Example:
        >>> from scipy.io import loadmat
        >>> from denselab.datasets.ex3 import open_data_file
        >>> data = loadmat(open_data_file())
        >>> data["X"].shape, data["y"].shape
        ((5000, 400), (5000, 1))
    """
    return io.BytesIO(build_data_file(mnist.load_mnist()))


def load_ex3(path: Path) -> pd.DataFrame:
    """Read an `ex3data1.mat`, and map its label 10 to the digit 0."""
    frame = read_table(path).frame
    if frame.shape[1] != len(PIXEL_COLUMNS) + 1 or not frame.iloc[:, -1].isin(range(11)).all():
        raise InputError(f"{path} is not ex3's data: it needs X with 400 pixels per row, and y from 1 to 10")
    return frame.iloc[:, :-1].assign(**{TARGET: frame.iloc[:, -1].astype(int) % 10})


def load_weights(path: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Read `Theta1` and `Theta2` as each layer's kernel and bias, with the outputs in the order 0 to 9."""
    matrices = read_matrices(path)
    theta1, theta2 = (matrices.get(name, np.empty((0, 0))) for name in ("Theta1", "Theta2"))
    has_valid_shapes = theta1.shape[1] == len(PIXEL_COLUMNS) + 1 and theta2.shape == (10, len(theta1) + 1)
    if not has_valid_shapes or not (np.isfinite(theta1).all() and np.isfinite(theta2).all()):
        raise InputError(f"{path} is not ex3's weights: it needs finite Theta1 (25 x 401) and Theta2 (10 x 26)")
    theta2 = np.roll(theta2, 1, axis=0)
    return [(theta[:, 1:].T, theta[:, 0]) for theta in (theta1, theta2)]


def build_weights_file(layers: Sequence[tuple[np.ndarray, np.ndarray]]) -> bytes:
    """Return the content of an `ex3weights.mat`: one row per unit, with its bias first."""
    theta1, theta2 = (np.column_stack([bias, kernel.T]).astype(float) for kernel, bias in layers)
    return _build_mat_file(Theta1=theta1, Theta2=np.roll(theta2, -1, axis=0))


def _build_mat_file(**matrices: np.ndarray) -> bytes:
    from scipy.io import savemat  # slow to import

    buffer = io.BytesIO()
    savemat(buffer, matrices)
    return buffer.getvalue()
