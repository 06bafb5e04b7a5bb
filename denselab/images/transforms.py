"""Geometric transforms of square images: deslanting, resizing, and random distortions for data augmentation."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from denselab.images.layout import images_to_rows

EX3_SIDE = 20
FIELD_COUNT = 1000
# The standard deviation of each distortion at strength 1. Those of shift and elastic are fractions of the side.
ROTATION_STD = np.radians(8)
SCALE_STD = SHEAR_STD = 0.08
SHIFT_STD = 0.03
ELASTIC_STD = 0.025
ELASTIC_SIGMA = 0.15  # of the Gaussian filter, as a fraction of the side


def sample_distortion_fields(side: int, strength: float) -> np.ndarray:
    """Return each pixel's source row and column under random affine and elastic maps: (2, FIELD_COUNT, side**2)."""
    from scipy.ndimage import gaussian_filter  # slow to import, and few models need it

    rng = np.random.default_rng(0)

    def sample_normal(std: float, *shape: int) -> np.ndarray:
        return rng.normal(0, strength * std, (FIELD_COUNT, *shape)).astype(np.float32)

    angle, scale = sample_normal(ROTATION_STD), np.exp(sample_normal(SCALE_STD, 2))
    matrices = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle) + sample_normal(SHEAR_STD), np.cos(angle)]])
    centre = (side - 1) / 2
    grid = np.indices((side, side), np.float32).reshape(2, -1) - centre
    sources = scale[..., None] * (matrices.transpose(2, 0, 1) @ grid) + sample_normal(SHIFT_STD * side, 2, 1)

    # Elastic distortion: smoothed noise displaces neighbouring pixels together.
    displacements = gaussian_filter(sample_normal(1, 2, side, side), ELASTIC_SIGMA * side, mode="wrap", axes=(2, 3))
    displacements *= strength * ELASTIC_STD * side / displacements.std()
    sources += displacements.reshape(FIELD_COUNT, 2, -1)
    sources += centre
    return sources.clip(0, side - 1.001, out=sources).swapaxes(0, 1)


def warp_images(images: np.ndarray, source_rows: np.ndarray, source_columns: np.ndarray) -> np.ndarray:
    """Resample (side, side, image_count) images at the same coordinates, by bilinear interpolation."""
    side = len(images)
    pixels = images.reshape(side * side, -1)
    (dy, top), (dx, left) = np.modf(source_rows[:, None]), np.modf(source_columns[:, None])
    corner = (top * side + left).astype(int).ravel()
    upper, lower = ((1 - dx) * pixels[index] + dx * pixels[index + 1] for index in (corner, corner + side))
    return (upper + dy * (lower - upper)).reshape(images.shape)


def deslant_images(images: np.ndarray) -> np.ndarray:
    """Shear each of (image_count, side, side) images horizontally, so that the covariance of x and y is zero."""
    side, images = images.shape[-1], images.astype(np.float32)
    coordinates, mass = np.arange(side, dtype=np.float32), images.clip(min=0)
    row_mass, row_moments = mass.sum(axis=2), mass @ coordinates
    total_mass = np.maximum(row_mass.sum(axis=1, keepdims=True), 1e-12)
    dy = coordinates - row_mass @ coordinates[:, None] / total_mass
    slant = (dy * row_moments).sum(1, keepdims=True) / np.maximum((row_mass * dy**2).sum(1, keepdims=True), total_mass)
    # A pixel row is only shifted horizontally, so it is a linear interpolation of two windows on that row.
    shifts, fractions = np.divmod((slant * dy).clip(-side, side - 1).ravel(), 1)
    padded = np.pad(images.reshape(-1, side), [(0, 0), (side, side)], "edge")
    windows = sliding_window_view(padded, side + 1, axis=1)[np.arange(len(padded)), side + shifts.astype(int)]
    return (windows[:, :-1] + fractions[:, None] * np.diff(windows)).reshape(images.shape)


def resize_to_ex3(images: np.ndarray) -> np.ndarray:
    """Convert (image_count, 28, 28) from 0 to 255 to ex3's column-major rows of 400 pixels, as `imresize` did."""
    from PIL import Image  # prediction from a table does not need it

    # Pillow renormalises its filter at the border, whereas MATLAB repeats the edge, so pad, resize and crop.
    padded = np.pad(images.astype(np.float32) / 255, [(0, 0), (7, 7), (7, 7)], mode="edge")
    resized = [np.asarray(Image.fromarray(image).resize((30, 30), Image.Resampling.BICUBIC)) for image in padded]
    return images_to_rows(np.array(resized)[:, 5:-5, 5:-5], column_major=True)
