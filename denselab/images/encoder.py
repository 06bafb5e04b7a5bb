"""Encoding of pixel rows for recipes that use deslanting, data augmentation or direction features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from denselab.images.directions import IMAGES_PER_BLOCK, compute_direction_features
from denselab.images.layout import PixelLayout
from denselab.images.transforms import FIELD_COUNT, deslant_images, sample_distortion_fields, warp_images
from denselab.utils.threads import parallel_map


@dataclass(frozen=True)
class ImageEncoder:
    layout: PixelLayout
    deslant: bool
    direction_means: np.ndarray | None  # if None, the features are the normalised pixels
    normalise: Callable[[np.ndarray], np.ndarray]

    def prepare_images(self, rows: np.ndarray) -> np.ndarray:
        """Return (side, side, image_count) float32 images, deslanted if `deslant` is set."""
        images = self.layout.to_images(rows)
        return np.ascontiguousarray((deslant_images(images) if self.deslant else images).transpose(1, 2, 0), np.float32)

    def encode_images(self, images: np.ndarray) -> np.ndarray:
        """Map (side, side, image_count) to (image_count, feature_count)."""
        if self.direction_means is not None:
            return compute_direction_features(images) - self.direction_means.astype(np.float32)
        return self.normalise(self.layout.to_rows(images.transpose(2, 0, 1) / self.layout.max_value))

    def encode_augmented(self, rows: np.ndarray, strength: float, out: np.ndarray) -> None:
        """Fill `out`, of (copy_count, row_count, feature_count), with randomly distorted copies of the images."""
        fields = sample_distortion_fields(self.layout.side, strength)

        def encode_block(start: int) -> None:
            block = slice(start, start + IMAGES_PER_BLOCK)  # its images share one field, which is much faster
            images = self.prepare_images(rows[block])
            field_indices = np.random.default_rng(start).integers(FIELD_COUNT, size=len(out))
            for copy, index in zip(out, field_indices, strict=True):
                copy[block] = self.encode_images(warp_images(images, *fields[:, index]))

        parallel_map(encode_block, range(0, len(rows), IMAGES_PER_BLOCK))
