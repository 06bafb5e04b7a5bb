import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from denselab.model.forward import compute_probabilities
from denselab.training.convex import fit_linear_path

PENALTIES = np.array([30.0, 1.0])


def draw_problem(seed, column_count):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, column_count)) * rng.uniform(0.2, 2, column_count) + 3
    weights = rng.uniform(0.5, 2, (2, 60)) * [np.arange(60) % 4 > 0, np.ones(60)]
    return x, x[:, 0] - x[:, 1] + rng.normal(size=60), weights


@pytest.mark.parametrize("column_count", [4, 100])
def test_ridge_path_agrees_with_scikit_learn(column_count):
    x, y, weights = draw_problem(0, column_count)
    kernels, biases = fit_linear_path(x, y, weights, PENALTIES, None)
    for index in np.ndindex(2, 2):
        expected = Ridge(PENALTIES[index[1]]).fit(x, y, weights[index[0]])
        np.testing.assert_allclose(kernels[index][:, 0], expected.coef_, atol=1e-8)
        np.testing.assert_allclose(biases[index], expected.intercept_, atol=1e-7)


@pytest.mark.parametrize("column_count", [4, 100])
def test_logistic_path_agrees_with_scikit_learn(column_count):
    x, scores, weights = draw_problem(1, column_count)
    y = np.digitize(scores, [-1, 1])
    kernels, biases = fit_linear_path(x, y, weights, PENALTIES, 3)
    for index in np.ndindex(2, 2):
        expected = LogisticRegression(alpha=PENALTIES[index[1]], solver="newton-cholesky").fit(x, y, weights[index[0]])
        probabilities = compute_probabilities("softmax", x @ kernels[index] + biases[index])
        np.testing.assert_allclose(probabilities, expected.predict_proba(x), atol=0.02)
