import numpy as np
import pandas as pd
import pytest

from denselab.datasets.mnist import load_mnist
from denselab.preprocessing.preprocessor import Preprocessor
from denselab.recipes.recipe import Recipe, load_recipe
from denselab.utils.errors import InputError


def test_piecewise_linear_features_rise_between_quantiles():
    preprocessor = Preprocessor.fit(Recipe(steps=1, bins=2, inputs={"a": []}), pd.DataFrame({"a": [0.0, 1, 2, 6, 10]}))
    features = preprocessor.transform(pd.DataFrame({"a": [-5, 1, 4, 99]}))[:, 1:]
    np.testing.assert_allclose(features + 0.5, [[0, 0], [0.5, 0], [1, 0.25], [1, 1]])


def test_fourier_features_approximate_the_gaussian_kernel_in_any_unit():
    recipe = Recipe(steps=1, inputs={"a": []}, fourier={"columns": ["a"], "count": 4096, "scales": [2.0, 2.0]})
    preprocessor, distances = (
        Preprocessor.fit(recipe, pd.DataFrame({"a": [-1000.0, 1000.0]})),
        np.array([0, 0.25, 0.5, 1.5]),
    )
    features = preprocessor.transform(pd.DataFrame({"a": 1000 * distances}))[:, 1:]
    np.testing.assert_allclose(
        2 * (features * features[0]).mean(axis=1), np.exp(-((2 * distances) ** 2) / 2), atol=0.05
    )


def test_deslanting_needs_images():
    with pytest.raises(InputError, match="deslant needs only the pixels"):
        Preprocessor.fit(Recipe(steps=1, deslant=True), pd.DataFrame({"a": [1.0, 3.0, 2.0]}))


def test_direction_features_are_invariant_to_pixel_range_and_polarity():
    digits, recipe = load_mnist().head(50).drop(columns="label"), load_recipe("mnist_best")
    on_bytes, on_fractions = Preprocessor.fit(recipe, digits), Preprocessor.fit(recipe, digits / 255)
    np.testing.assert_allclose(on_bytes.transform(digits), on_fractions.transform(digits / 255), atol=1e-3)
    np.testing.assert_allclose(on_bytes.transform(digits / 255), on_fractions.transform(255 - digits), atol=1e-3)
