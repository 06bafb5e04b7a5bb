"""Conversion between images and table rows, and the pixel order and range of a training set."""

import numpy as np

from denselab.recipes.normalisers import infer_max_pixel_value
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes
from denselab.utils.schema import Schema

SIDE_BY_PIXEL_COUNT = {28 * 28: 28, 20 * 20: 20}  # MNIST's and ex3's
MAX_OVERSHOOT = 0.3  # as a fraction of the range; bicubic resampling leaves pixels slightly outside it


def rows_to_images(rows: np.ndarray, height: int, column_major: bool = False) -> np.ndarray:
    """Reshape (image_count, pixel_count) to (image_count, height, width)."""
    width = rows.shape[-1] // height
    return rows.reshape(-1, width, height).swapaxes(1, 2) if column_major else rows.reshape(-1, height, width)


def images_to_rows(images: np.ndarray, column_major: bool = False) -> np.ndarray:
    """Reshape (image_count, height, width) to (image_count, pixel_count)."""
    return (images.swapaxes(1, 2) if column_major else images).reshape(len(images), -1)


class PixelLayout(Schema):
    side: int
    column_major: bool
    max_value: float  # 1 or 255
    is_handwriting: bool

    @classmethod
    def infer(cls, rows: np.ndarray) -> PixelLayout | None:
        """Return the layout of the training rows, or None if they are not square images."""
        if (side := SIDE_BY_PIXEL_COUNT.get(rows.shape[1])) is None:
            return None
        mean_image, max_value = rows.mean(axis=0).reshape(side, side), infer_max_pixel_value(rows)
        is_in_range = -MAX_OVERSHOOT * max_value <= rows.min() and rows.max() <= (1 + MAX_OVERSHOOT) * max_value
        if not is_in_range or abs(mean_image[0, 0]) >= 0.05 * mean_image.max():  # an image's corner is background
            return None
        # Digits have an empty margin, whereas Fashion-MNIST's items reach the border.
        is_handwriting = bool(_get_border_pixels(mean_image[None]).mean() < 0.03 * mean_image.max())
        # Digits are taller than they are wide, so a wide mean image is stored transposed.
        squared_distances = (np.arange(side) - side / 2 + 0.5) ** 2
        is_wide = mean_image.sum(axis=0) @ squared_distances > mean_image.sum(axis=1) @ squared_distances
        column_major = bool(is_wide and is_handwriting)
        return cls(side=side, column_major=column_major, max_value=max_value, is_handwriting=is_handwriting)

    def matches_medians(self, medians: np.ndarray) -> bool:
        """Return whether the column medians form a bright shape on a dark background, as those of images do."""
        image = rows_to_images(medians, self.side) / self.max_value
        return bool(np.median(np.abs(_get_border_pixels(image))) < 0.02 and np.mean(image > 0.1) > 0.03)

    def conform_rows(self, rows: np.ndarray, notes: Notes) -> np.ndarray:
        """Convert each row independently to the training set's range, and to light on dark."""
        maxima, minima = np.fmax.reduce(rows, axis=1), np.fmin.reduce(rows, axis=1)
        scales = np.where(maxima > 2, 255, np.where(maxima > 0, 1, self.max_value))
        if (is_out_of_range := (minima < -MAX_OVERSHOOT * scales) | (maxima > (1 + MAX_OVERSHOOT) * scales)).any():
            index = is_out_of_range.argmax()
            raise InputError(
                f"row {index + 1:,} has pixels from {minima[index]:g} to {maxima[index]:g}; "
                f"scale them from 0 to {self.max_value:g}"
            )
        is_inverted = np.quantile(_get_border_pixels(rows_to_images(rows, self.side)), 0.25, axis=1) > scales / 2
        if not is_inverted.any() and (scales == self.max_value).all():
            return rows
        notes.count_rows("Converted to match the training images", "different range", np.sum(scales != self.max_value))
        notes.count_rows("Converted to match the training images", "dark on light", is_inverted.sum())
        fractions = rows / scales[:, None]
        return self.max_value * np.where(is_inverted[:, None], 1 - fractions, fractions)

    def to_rows(self, images: np.ndarray) -> np.ndarray:
        """Convert (image_count, side, side) images from 0 to 1 to rows from 0 to `max_value`."""
        return self.max_value * images_to_rows(images, self.column_major)

    def to_images(self, rows: np.ndarray) -> np.ndarray:
        """Reshape rows to (image_count, side, side), without rescaling them."""
        return rows_to_images(rows, self.side, self.column_major)


def _get_border_pixels(images: np.ndarray) -> np.ndarray:
    return np.hstack([images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]])
