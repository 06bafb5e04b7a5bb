import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from denselab.images.transforms import deslant_images, sample_distortion_fields, warp_images


def test_warp_matches_scipy_bilinear_interpolation(mnist_images):
    images = mnist_images[:5].astype(np.float32)
    coordinates = sample_distortion_fields(28, 2.0)[:, 0]
    expected = [map_coordinates(image, coordinates, order=1) for image in images]
    warped = warp_images(images.transpose(1, 2, 0), *coordinates)
    np.testing.assert_allclose(warped.reshape(-1, 5).T, expected, atol=0.01)


def test_displacement_scales_with_strength():
    grid = np.indices((20, 20)).reshape(2, 1, -1)
    assert np.abs(sample_distortion_fields(20, 1e-6) - grid).max() < 0.002
    assert 0.5 < np.abs(sample_distortion_fields(20, 1.0) - grid).mean() < 2


@pytest.mark.parametrize("slant", [-1, 0, 1])
def test_deslant_makes_stroke_vertical(slant):
    slanted, vertical, blank = np.zeros((3, 28, 28))
    rows = np.arange(8, 21)
    slanted[rows, 14 + slant * (rows - 14)] = vertical[rows, 14] = 1
    np.testing.assert_allclose(deslant_images(np.stack([slanted, blank])), [vertical, blank], atol=1e-5)
