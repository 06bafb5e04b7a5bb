"""Zero-copy use of NumPy arrays in TensorFlow."""

import numpy as np

from denselab.training.backend import tf


def share_as_tensor(array: np.ndarray) -> tf.Tensor:
    """`array` must come from `utils.arrays`, which aligns it."""
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())
