"""Gradient direction features (Liu, Nakashima, Sako and Fujisawa, 2003): Sobel gradients pooled on a grid.

They are engineered features. A convolutional network would learn similar ones; a dense network does not.
"""

from functools import cache

import numpy as np

DIRECTION_COUNT, GRID_SIZE = 8, 7
POOLING_SIGMA = 0.4  # as a fraction of the grid spacing
IMAGES_PER_BLOCK = 100  # so that their eight direction planes fit in the CPU cache


def compute_direction_features(images: np.ndarray) -> np.ndarray:
    """Map (side, side, image_count) to (image_count, 392). NumPy is fastest with the image axis last."""
    starts = range(0, images.shape[-1], IMAGES_PER_BLOCK)
    return np.vstack([_compute_block_features(images[..., start : start + IMAGES_PER_BLOCK]) for start in starts])


def _compute_block_features(images: np.ndarray) -> np.ndarray:
    side, _, image_count = images.shape
    padded = np.zeros((side + 2, side + 2, image_count), np.float32)
    padded[1:-1, 1:-1] = images
    dx, dy = padded[:, 2:] - padded[:, :-2], padded[2:] - padded[:-2]  # separable Sobel filters
    dx, dy = dx[:-2] + 2 * dx[1:-1] + dx[2:], dy[:, :-2] + 2 * dy[:, 1:-1] + dy[:, 2:]

    # Decompose each gradient into components along the nearest axis (planes 0 to 3) and diagonal (planes 4 to 7).
    planes = np.empty((DIRECTION_COUNT, side, side, image_count), np.float32)
    right, left, down, up = components = [np.maximum(gradient, 0) for gradient in (dx, -dx, dy, -dy)]
    for plane, pair in zip(planes[4:], ((right, down), (right, up), (left, down), (left, up)), strict=True):
        np.minimum(*pair, out=plane)
    for plane, component, (first, second) in zip(planes[:4], components, ((4, 5), (6, 7), (4, 6), (5, 7)), strict=True):
        np.subtract(component, planes[first] + planes[second], out=plane)

    pooling = build_pooling_matrix(side)
    pooled = pooling @ (pooling @ planes.reshape(DIRECTION_COUNT, side, -1)).reshape(-1, side, image_count)
    pooled = pooled.reshape(DIRECTION_COUNT, -1, image_count)
    pooled[4:] *= np.sqrt(2)  # the length of a diagonal
    features = np.sqrt(pooled.reshape(-1, image_count))  # the square root makes their distribution closer to normal
    return (features / np.sqrt(np.square(features).mean(axis=0) + 1e-12)).T


@cache
def build_pooling_matrix(side: int) -> np.ndarray:
    """Return a Gaussian window around each grid point, as (GRID_SIZE, side)."""
    spacing = side / GRID_SIZE
    distances = np.arange(side) + 0.5 - spacing * (np.arange(GRID_SIZE)[:, None] + 0.5)
    return np.exp(-np.square(distances / (POOLING_SIGMA * spacing)) / 2).astype(np.float32)
