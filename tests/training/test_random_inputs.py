import pytest
from helpers import make_toy_data

from denselab.training.random_inputs import RandomInputs


def test_fourier_dropout_spares_other_features_and_keeps_the_mean():
    recipe, data = make_toy_data(fourier={"columns": ["a"], "count": 512, "dropout": 0.2})
    masks = RandomInputs(recipe, data, batch_size=20).tables["input_masks"].numpy()
    assert (masks[:, :5] == 1).all()
    assert ((masks[:, 5:] == 0).mean(), masks.mean()) == pytest.approx((0.2, 1), abs=0.005)
