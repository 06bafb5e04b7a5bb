"""Arrays that NumPy and TensorFlow share: aligned storage, conversions, and operations on either kind."""

import math
import sys
from typing import Any

import numpy as np

from denselab.utils.errors import InputError

MAX_CELLS = 2 * 10**9  # 8 GB as float32
ALIGNMENT_BYTES = 64  # TensorFlow's kernels assume it


def get_namespace(array: Any) -> Any:
    """Return `numpy`, or `keras.ops` for a Keras tensor, so that one encoder serves both prediction and export."""
    return np if isinstance(array, np.ndarray) else sys.modules["keras"].ops


def cast_array(array: Any, dtype: str) -> Any:
    return array.astype(dtype, copy=False) if isinstance(array, np.ndarray) else get_namespace(array).cast(array, dtype)


def clip_array(array: Any, low: Any, high: Any) -> Any:
    """Keras cannot save its own `clip` with arrays as the limits."""
    xp = get_namespace(array)
    return xp.minimum(xp.maximum(array, low), high)


def convert_days_to_dates(days: np.ndarray) -> np.ndarray:
    return np.round(days * 86_400e3).astype("datetime64[ms]").astype("datetime64[us]")


def allocate_padded(shape: tuple[int, ...], dtype: type | np.dtype) -> np.ndarray:
    """Return zeros with the row count rounded up, so that tables of similar size share one compiled program."""
    row_count, *row_shape = shape
    if math.prod(shape) > MAX_CELLS:
        raise InputError(
            f"{row_count:,} rows of {math.prod(row_shape):,} features exceed the limit of {MAX_CELLS:,} cells; "
            "use fewer rows or features"
        )
    shape = (row_count + -row_count % max(1024, 2 ** (row_count.bit_length() - 3)), *row_shape)
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + ALIGNMENT_BYTES, np.uint8)
    offset = -buffer.ctypes.data % ALIGNMENT_BYTES
    return buffer[offset : offset + byte_count].view(dtype).reshape(shape)


def copy_padded(array: np.ndarray, dtype: type | np.dtype | None = None) -> np.ndarray:
    padded = allocate_padded(array.shape, dtype or array.dtype)
    padded[: len(array)] = array
    return padded
