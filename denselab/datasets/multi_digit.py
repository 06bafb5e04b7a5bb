"""Images of several MNIST digits side by side: strings for many classes, and sets for multilabel classification."""

import numpy as np
import pandas as pd

from denselab.datasets import mnist
from denselab.images.layout import images_to_rows, rows_to_images

SIDE = 14  # each digit is downsampled by 2, so five have about as many pixels as one MNIST image
MAX_SET_SIZE = 3


def build_digit_strings(digits: pd.DataFrame, length: int, row_count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return images of `length` digits. The label is the number that they form, so there are 10**length classes."""
    indices = rng.integers(len(digits), size=(row_count, length))
    numbers = digits[mnist.TARGET].to_numpy()[indices] @ 10 ** np.arange(length)[::-1]
    labels = pd.Categorical(numbers, categories=range(10**length))
    return _concatenate_images(_downsample_images(digits)[indices], labels)


def build_digit_sets(digits: pd.DataFrame, row_count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return images of one to three digits in three positions. The label lists the distinct digits, as in "3 7"."""
    indices = rng.integers(len(digits), size=(row_count, MAX_SET_SIZE))
    masks = rng.permuted(np.arange(MAX_SET_SIZE) <= rng.integers(MAX_SET_SIZE, size=(row_count, 1)), axis=1)
    labels = digits[mnist.TARGET].to_numpy()[indices]
    label_sets = [" ".join(map(str, sorted(set(row[mask].tolist())))) for row, mask in zip(labels, masks, strict=True)]
    return _concatenate_images(_downsample_images(digits)[indices] * masks[..., None, None], label_sets)


def _downsample_images(digits: pd.DataFrame) -> np.ndarray:
    """Apply 2 x 2 average pooling."""
    images = rows_to_images(digits.drop(columns=mnist.TARGET).to_numpy(), mnist.SIDE).astype(np.uint16)
    row_sums = images[:, ::2] + images[:, 1::2]
    return ((row_sums[..., ::2] + row_sums[..., 1::2]) // 4).astype(np.uint8)


def _concatenate_images(images: np.ndarray, labels: object) -> pd.DataFrame:
    """Join (row_count, digit_count, SIDE, SIDE) images horizontally, as row-major pixel columns and a label."""
    return pd.DataFrame(images_to_rows(images.swapaxes(1, 2))).add_prefix("pixel").assign(**{mnist.TARGET: labels})
