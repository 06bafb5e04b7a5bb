import pytest

from denselab.datasets.mnist import load_mnist
from denselab.images.layout import rows_to_images


@pytest.fixture(scope="session")
def mnist_sample():
    return load_mnist("sample")


@pytest.fixture(scope="session")
def mnist_images(mnist_sample):
    return rows_to_images(mnist_sample.drop(columns="label").to_numpy(), 28)
