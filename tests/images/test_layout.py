import numpy as np
import pytest

from denselab.images.layout import PixelLayout, images_to_rows, rows_to_images
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes

MNIST_LAYOUT = PixelLayout(side=28, column_major=False, max_value=255, is_handwriting=True)


@pytest.mark.parametrize(("column_major", "order"), [(False, "C"), (True, "F")])
def test_rows_and_images_round_trip(column_major, order):
    images = np.arange(12).reshape(2, 2, 3)
    rows = images_to_rows(images, column_major)
    np.testing.assert_array_equal(rows, [image.ravel(order) for image in images])
    np.testing.assert_array_equal(rows_to_images(rows, 2, column_major), images)


@pytest.mark.parametrize("column_major", [False, True])
def test_infers_pixel_order(mnist_images, column_major):
    layout = PixelLayout.infer(images_to_rows(mnist_images[:200], column_major))
    assert layout == MNIST_LAYOUT.model_copy(update={"column_major": column_major})


def test_conforms_range_and_polarity_of_each_row(mnist_images):
    row, notes = mnist_images[0].ravel().astype(float), Notes()
    np.testing.assert_allclose(MNIST_LAYOUT.conform_rows(np.array([row, row / 255, 255 - row]), notes), [row] * 3)
    assert list(notes) == ["Converted to match the training images: different range (1 row), dark on light (1 row)."]
    with pytest.raises(InputError, match="row 2 has pixels from 0 to 510"):
        MNIST_LAYOUT.conform_rows(np.array([row, 2 * row]), notes)
