"""Conversion of an image file to the input of a model that was trained on pixels."""

from pathlib import Path

import numpy as np
from PIL import Image

from denselab.images.handwriting import DigitExtractionError, convert_rgb_to_mnist
from denselab.images.layout import PixelLayout, rows_to_images
from denselab.images.transforms import EX3_SIDE, resize_to_ex3
from denselab.io.images import read_rgb_image
from denselab.utils.errors import InputError


def read_image_row(path: Path, layout: PixelLayout) -> np.ndarray:
    """Return a (side, side) image from 0 to 1: the extracted digit for handwriting, or else the resized greyscale."""
    if layout.is_handwriting:
        return resize_to_layout(read_digit(path), layout)
    greyscale = Image.fromarray(read_rgb_image(path).mean(axis=-1))
    return np.asarray(greyscale.resize((layout.side, layout.side), Image.Resampling.BOX))


def read_digit(path: Path) -> np.ndarray:
    """Return the image's digit in MNIST's format: (28, 28) uint8, light on dark."""
    try:
        return convert_rgb_to_mnist(read_rgb_image(path))
    except DigitExtractionError as error:
        raise InputError(f"{path} {error}") from error


def resize_to_layout(digit: np.ndarray, layout: PixelLayout) -> np.ndarray:
    """Convert a digit in MNIST's format to a (side, side) image from 0 to 1."""
    if layout.side == EX3_SIDE:
        return rows_to_images(resize_to_ex3(digit[None]), EX3_SIDE, column_major=True)[0]
    return digit / 255
