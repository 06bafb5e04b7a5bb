import numpy as np
from scipy.ndimage import sobel

from denselab.images.directions import build_pooling_matrix, compute_direction_features


def test_directions_sum_to_scipy_sobel_gradient(mnist_images):
    image, pooling = mnist_images[0].astype(np.float32), build_pooling_matrix(28)
    planes = compute_direction_features(image[..., None]).reshape(8, -1) ** 2
    directions = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)])
    gradient = (directions / np.linalg.norm(directions, axis=1, keepdims=True)).T @ planes
    expected = np.array([(pooling @ sobel(image, axis, mode="constant") @ pooling.T).ravel() for axis in (1, 0)])
    np.testing.assert_allclose(gradient / np.abs(gradient).max(), expected / np.abs(expected).max(), atol=1e-5)
