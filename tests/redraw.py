"""Synthetic photos of handwriting, rendered from MNIST images."""

import numpy as np
from PIL import Image
from scipy import ndimage


def redraw_digit(image, rng, thin_strokes=False):
    """Return the digit enlarged and off centre, dark on a light background, with uneven lighting and noise."""
    side = int(rng.integers(150, 300))
    ink = np.asarray(Image.fromarray(np.asarray(image, np.uint8)).resize((side, side), Image.Resampling.BICUBIC)) / 255
    if thin_strokes:
        ink = ndimage.binary_dilation(skeletonise_mask(ink > 0.4)).astype(float)
    margins = rng.integers(20, 200, size=2)
    offsets = rng.integers(0, margins)
    ink = np.pad(ink, np.column_stack([offsets, margins - offsets]))[..., None]
    rgb = ink * rng.uniform(10, 90, size=3) + (1 - ink) * rng.uniform(215, 250, size=3)
    return simulate_photo(rgb, rng)


def simulate_photo(rgb, rng):
    """Apply off-centre lighting and Gaussian noise to (height, width, 3) values from 0 to 255."""
    y, x = np.meshgrid(*(np.linspace(0, 1, side) for side in rgb.shape[:2]), indexing="ij")
    illumination = 1 - rng.uniform(0.1, 0.3) * ((y - rng.random()) ** 2 + (x - rng.random()) ** 2)
    noisy = rgb * illumination[..., None] + rng.normal(0, rng.uniform(2, 8), rgb.shape)
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def skeletonise_mask(mask):
    """Thin strokes to one pixel and keep them connected (Zhang and Suen's algorithm)."""
    mask = np.pad(mask, 1)
    clockwise_offsets = np.array([(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)])
    area = None
    while area != (area := mask.sum()):
        for first, second, third, fourth in ((2, 4, 0, 6), (0, 6, 2, 4)):
            rows, columns = np.nonzero(mask)
            neighbours = mask[rows + clockwise_offsets[:, :1], columns + clockwise_offsets[:, 1:]]
            is_boundary = (~neighbours & np.roll(neighbours, 1, axis=0)).sum(axis=0) == 1
            is_protected = neighbours[first] & neighbours[second] & (neighbours[third] | neighbours[fourth])
            is_removable = is_boundary & ~is_protected & np.isin(neighbours.sum(axis=0), range(3, 7))
            mask[rows[is_removable], columns[is_removable]] = False
    return mask[1:-1, 1:-1]
