from itertools import chain, pairwise

import numpy as np
import pytest
from helpers import flatten_model, flatten_network, make_toy_data

from denselab.model.forward import ACTIVATIONS, Layer
from denselab.model.serialization import load_model
from denselab.training.backend import keras
from denselab.training.export import save_model


@pytest.mark.parametrize(
    ("activation", "output", "ensemble"),
    [
        (activation, *[("linear", 2), ("softmax", 1), ("sigmoid", 3)][index % 3])
        for index, activation in enumerate(ACTIVATIONS)
    ],
)
def test_numpy_forward_pass_and_saved_network_agree_with_keras(activation, output, ensemble, tmp_path):
    class_count, rng = 0 if output == "linear" else 3, np.random.default_rng(0)
    recipe, data = make_toy_data(class_count, activation=activation, output=output, ensemble=ensemble, hidden=[4, 4])
    shapes = list(pairwise([5, 4, 4, class_count or 1]))
    networks = [
        [Layer(rng.normal(size=shape).astype("f"), rng.normal(size=shape[1]).astype("f")) for shape in shapes]
        for _ in range(ensemble)
    ]
    save_model(data.create_model(recipe, networks), tmp_path)
    model, inputs = load_model(tmp_path), data.sets["train"].inputs
    logits, expected = model.compute_logits(inputs), keras.saving.load_model(tmp_path / "network.keras")(inputs)
    np.testing.assert_allclose(model.compute_probabilities(logits) if class_count else logits, expected, atol=2e-5)
    np.testing.assert_array_equal(flatten_model(model), flatten_network(chain(*networks)))
