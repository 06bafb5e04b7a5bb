"""MNIST: a label and 784 pixels from 0 to 255, in row-major order."""

import io
import lzma
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from denselab.io.files import check_file, read_decompressed_bytes
from denselab.io.tables import read_table
from denselab.utils.errors import InputError
from denselab.utils.resources import get_bundled_directory

TARGET = "label"
SIDE = 28
COLUMNS = [TARGET, *(f"pixel{index}" for index in range(SIDE * SIDE))]
MAX_ROWS = 10_000


def load_mnist(subset: Literal["sample", "test"] = "sample", path: Path | None = None) -> pd.DataFrame:
    """Load up to 10,000 MNIST digits.

    Args:
        subset (str): "sample" for the first 10,000 images of MNIST's training set, or "test" for its test set.
            Defaults to "sample". It is ignored if `path` is given.
        path (Path | None): A CSV file with the label first, or an IDX image file with its label file in the same
            directory. Its first 10,000 rows are used. Defaults to None, which loads the bundled data.

    Returns:
        A uint8 DataFrame of shape (image_count, 785): `label`, from 0 to 9, then `pixel0` to `pixel783`, which are a
        28 x 28 image in row-major order, from 0 (background) to 255.

    Raises:
        InputError: If `path` cannot be read, or is not in MNIST's format.

    Example:
        >>> from denselab.datasets.mnist import load_mnist
        >>> digits = load_mnist("test")
        >>> X, y = digits.drop(columns="label") / 255, digits["label"]
        >>> X.shape, y[:3].tolist()
        ((10000, 784), [7, 2, 1])
    """
    if path is None:
        compressed = (get_bundled_directory("data") / f"mnist_{subset}.npy.xz").read_bytes()
        return pd.DataFrame(np.load(io.BytesIO(lzma.decompress(compressed))), columns=COLUMNS)
    if "idx3" in path.name:
        rows = _read_idx(path)[:MAX_ROWS]
    else:
        rows = read_table(path).frame.apply(pd.to_numeric, errors="coerce").to_numpy()[:MAX_ROWS]
    if rows.shape[1] != len(COLUMNS) or not np.isin(rows, range(256)).all() or rows[:, 0].max() > 9:
        raise InputError(f"{path} is not MNIST: each row needs a label from 0 to 9, then 784 pixels from 0 to 255")
    return pd.DataFrame(rows.astype(np.uint8), columns=COLUMNS)


def _read_idx(images_path: Path) -> np.ndarray:
    """Read MNIST's native format: an image file and a label file, each of raw bytes after a short header."""
    labels_path = images_path.with_name(images_path.name.replace("images", "labels").replace("idx3", "idx1"))
    check_file(labels_path)
    images, labels = (np.frombuffer(read_decompressed_bytes(path), np.uint8) for path in (images_path, labels_path))
    if images[:4].tolist() != [0, 0, 8, 3] or len(images) - 16 != (len(labels) - 8) * SIDE * SIDE:
        raise InputError(f"{images_path} and {labels_path.name} are not MNIST's IDX files; download them again")
    return np.column_stack([labels[8:], images[16:].reshape(-1, SIDE * SIDE)])
