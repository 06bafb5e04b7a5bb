import numpy as np
import pytest

from denselab.pipelines.first_layer_weights import compute_neighbour_correlation


def test_neighbour_correlation_of_noise_and_sinusoid():
    noise = np.random.default_rng(0).normal(size=(50, 28, 28))
    sinusoid = np.sin(np.add.outer(np.arange(28), np.arange(28)) / 4)[None]
    assert compute_neighbour_correlation(noise) == pytest.approx(0, abs=0.02)
    assert compute_neighbour_correlation(sinusoid) == pytest.approx(np.cos(1 / 4), abs=0.02)
