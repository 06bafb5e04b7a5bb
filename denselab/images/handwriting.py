"""Segmentation of one handwritten digit, and its conversion to MNIST's size, position and stroke width.

A dense network is not invariant to any of those, so a new image must match the training distribution.
"""

from typing import Literal

import numpy as np
from PIL import Image
from scipy import ndimage

SIDE = 28
BOX_SIDE = 20  # MNIST's digits were scaled to fit this box, then centred by mass
MIN_STROKE_WIDTH, MAX_STROKE_WIDTH = 2.7 / BOX_SIDE, 4 / BOX_SIDE  # as fractions of the digit's size

MIN_CONTRAST = 0.09  # as a fraction of the background's brightness
MIN_DIGIT_SIZE = 0.03  # as a fraction of the image's longer side
MIN_COMPONENT_AREA = 0.06  # as a fraction of the largest component's
MAX_STROKE_DISTANCE = 0.4  # between the strokes of one digit, as a fraction of its size
EIGHT_CONNECTIVITY = np.ones((3, 3))

NO_DIGIT_MESSAGE = "shows no digit; use a darker pen, or photograph it from closer"
MULTIPLE_DIGITS_MESSAGE = "seems to show several digits or marks; crop it to one digit"

PaddingMode = Literal["edge", "maximum"]


class DigitExtractionError(ValueError):
    """The image does not contain exactly one digit. The caller prefixes the message with the file's path."""


def convert_rgb_to_mnist(rgb: np.ndarray) -> np.ndarray:
    """Convert (height, width, 3) values from 0 to 1 to a (28, 28) uint8 digit."""
    for image in (rgb.max(axis=-1), 1 - rgb.min(axis=-1)):
        if _is_mnist_format(image):
            return np.round(255 * image).astype(np.uint8)
    return convert_ink_to_mnist(_extract_digit(_segment_foreground(_select_channel(rgb))))


def convert_ink_to_mnist(ink: np.ndarray) -> np.ndarray:
    """Convert the Boolean foreground mask of one digit to a (28, 28) uint8 digit."""
    return _centre_digit(_resize_image(_normalise_stroke_width(_crop_foreground(ink)), BOX_SIDE))


def _select_channel(rgb: np.ndarray) -> np.ndarray:
    """Return the colour channel, or its negative, with the clearest dark strokes on a light background."""

    def score_channel(channel: np.ndarray) -> float:
        image = _resize_image(channel, 192)
        gradient = ndimage.morphological_gradient(image, size=3)  # strokes have edges, and uneven lighting has none
        # The background between two strokes is narrow too, but it has little local contrast.
        contrast = (ndimage.uniform_filter(image, size=64) - image).clip(min=0)
        return float(np.sum(((_estimate_background(image, "edge") - image) * gradient * contrast) ** 2))

    channels = np.moveaxis(rgb, -1, 0)
    positive, negative = max(channels, key=score_channel), max(1 - channels, key=score_channel)
    # A bold digit in a tight crop resembles its own negative, but a light border indicates a light background.
    border = np.concatenate([positive[0], positive[-1], positive[:, 0], positive[:, -1]])
    prior_odds = 1 + 3 * np.mean(border > positive.mean())
    return negative if score_channel(negative) > prior_odds * score_channel(positive) else positive


def _is_mnist_format(image: np.ndarray) -> bool:
    if image.shape != (SIDE, SIDE) or image.max() < 0.9 or not BOX_SIDE - 2 <= _measure_size(image) <= BOX_SIDE:
        return False
    return np.allclose(ndimage.center_of_mass(image), SIDE / 2, atol=1)


def _estimate_background(image: np.ndarray, padding_mode: PaddingMode) -> np.ndarray:
    """Remove narrow dark regions by morphological closing. Shadows are wide, so they remain.

    With `padding_mode` "edge", a dark region at the border continues beyond it; with "maximum", it ends there.
    """
    width = max(image.shape) // 3 | 1
    padded = np.pad(image, width, mode=padding_mode)
    return ndimage.grey_closing(padded, size=width)[width:-width, width:-width]


def _compute_contrast(image: np.ndarray, padding_mode: PaddingMode) -> np.ndarray:
    """Return each pixel's darkness relative to its background, which does not depend on the illumination."""
    background = _estimate_background(image, padding_mode)
    return (background - image) / np.maximum(background, 0.7)  # the lower bound suppresses noise in deep shadow


def _segment_foreground(image: np.ndarray) -> np.ndarray:
    """Return the Boolean mask of the strokes."""
    min_contrast = MIN_CONTRAST
    if max(image.shape) < 256:  # upsample, so that a stroke's outline has subpixel precision
        # Upsampled noise survives the blur below, so the threshold rises with the noise level.
        min_contrast += 12 * np.percentile(np.abs(np.diff(image.ravel(), prepend=0)), 25)
        image = _resize_image(image, 256)
    image = ndimage.gaussian_filter(image, 0.8)
    contrast = _compute_contrast(image, "edge")
    noise_floor = np.percentile(contrast, 20)  # noise makes the background darker than its brightest pixels
    components, component_count = ndimage.label(contrast > 3 * noise_floor + min_contrast, EIGHT_CONNECTIVITY)
    if not component_count:
        raise DigitExtractionError(NO_DIGIT_MESSAGE)
    strongest = 1 + np.argmax(ndimage.sum_labels(contrast**2, components, range(1, component_count + 1)))
    threshold = (noise_floor + np.percentile(contrast[components == strongest], 90)) / 2
    seeds = (contrast > threshold) & (components > 0)
    # A dark region at the border is a shadow or the desk, unless it is connected to a stroke, as in a tight crop.
    return ndimage.binary_propagation(seeds, EIGHT_CONNECTIVITY, mask=_compute_contrast(image, "maximum") > threshold)


def _extract_digit(mask: np.ndarray) -> np.ndarray:
    """Return the cropped mask of the largest connected component and those near it, without small ones."""
    # Dilation keeps a broken pencil stroke in one component.
    components = ndimage.label(ndimage.maximum_filter(mask, size=max(mask.shape) // 100 | 1), EIGHT_CONNECTIVITY)[0]
    components *= mask
    areas = np.bincount(components[mask])
    largest = components == areas.argmax()
    size = _measure_size(largest)
    if size < MIN_DIGIT_SIZE * max(mask.shape):
        raise DigitExtractionError(NO_DIGIT_MESSAGE)

    strokes = mask & (areas >= MIN_COMPONENT_AREA * areas.max())[components]
    previous_size = 0
    while previous_size < size:  # a dashed digit is larger than its largest stroke, so the merge distance grows
        previous_size = size
        groups = ndimage.label(ndimage.maximum_filter(strokes, size=int(MAX_STROKE_DISTANCE * size) | 1))[0] * strokes
        digit = _crop_foreground(groups == groups[largest][0])
        size = max(digit.shape)
    tall_group_count = sum(rows.stop - rows.start > 0.6 * size for rows, _ in ndimage.find_objects(groups))
    if tall_group_count > 1 or _has_adjacent_digits(digit):
        raise DigitExtractionError(MULTIPLE_DIGITS_MESSAGE)
    if _estimate_stroke_width(digit) > 0.42 * size:  # a blob or a patch of light
        raise DigitExtractionError(NO_DIGIT_MESSAGE)
    return digit


def _has_adjacent_digits(mask: np.ndarray) -> bool:
    """Return whether empty columns divide the mask into several regions of nearly its full height."""
    regions = ndimage.find_objects(ndimage.label(mask.any(axis=0))[0])
    return sum(bool(mask[:, columns].any(axis=1).mean() > 0.7) for (columns,) in regions) > 1


def _estimate_stroke_width(digit: np.ndarray) -> float:
    """Across a stroke, the mean distance to the background is a quarter of its width, plus half a pixel."""
    distances = ndimage.distance_transform_edt(np.pad(digit, 1))
    return max(1.0, 4 * (float(distances[distances > 0].mean()) - 0.5))


def _normalise_stroke_width(digit: np.ndarray) -> np.ndarray:
    """Dilate or erode the strokes to a width that is common in MNIST."""
    width = _estimate_stroke_width(digit)
    skeleton_size = max(digit.shape) - width  # which dilation and erosion do not change
    min_width, max_width = (skeleton_size * limit / (1 - limit) for limit in (MIN_STROKE_WIDTH, MAX_STROKE_WIDTH))
    target_width = max(np.clip(width, min_width, max_width), 0.75 * width)  # more erosion would remove thin strokes
    radius = (target_width - width) / 2
    digit = np.pad(digit, int(abs(radius)) + 1)
    if radius < 0:
        return _crop_foreground(ndimage.distance_transform_edt(digit) > -radius)
    return _crop_foreground(ndimage.distance_transform_edt(~digit) <= radius)


def _centre_digit(digit: np.ndarray) -> np.ndarray:
    """Pad to 28 x 28, with the centre of mass as near to the middle as the digit's size allows."""
    padding = SIDE - np.array(digit.shape)
    offset = np.round(SIDE / 2 - np.array(ndimage.center_of_mass(digit))).astype(int).clip(0, padding)
    return np.pad(np.round(255 * digit / digit.max()).astype(np.uint8), np.column_stack([offset, padding - offset]))


def _crop_foreground(image: np.ndarray) -> np.ndarray:
    return image[ndimage.find_objects((image > 0).astype(np.uint8))[0]]


def _measure_size(image: np.ndarray) -> int:
    """Return the longer side of the foreground's bounding box."""
    return max(_crop_foreground(image).shape)


def _resize_image(image: np.ndarray, longer_side: int) -> np.ndarray:
    height, width = (max(1, round(side * longer_side / max(image.shape))) for side in image.shape)
    resized = Image.fromarray(image.astype(np.float32)).resize((width, height), Image.Resampling.BICUBIC)
    return np.asarray(resized).clip(0, 1)
