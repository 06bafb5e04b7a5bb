"""Stacked seeds against the same seeds alone, which `test_trainer.py` compares with stock Keras."""

import numpy as np
import pytest
from helpers import flatten_model, flatten_network, make_toy_data

from denselab.training import trainer
from denselab.training.ensemble import train_model, train_models
from denselab.training.trainer import Trainer, divide_into_stacks


@pytest.mark.parametrize(
    ("class_count", "settings"),
    [
        (0, {"optimiser": "sgd", "reduction": "sum", "clip_norm": 0.5, "l1": 2.0, "ensemble": 2}),
        (3, {"optimiser": "sgd", "l2": 30.0, "dropout": 0.2, "class_weight": {"0": 3.0}}),
        (3, {"output": "sigmoid", "averaging": 0.2, "weight_decay": 0.1}),
    ],
)
def test_stacked_seed_matches_single_seed_training(class_count, settings):
    recipe, data = make_toy_data(class_count, learning_rate=0.05, activation="tanh", **settings)
    seeds = [7, 0, 4]
    for seed, stacked in zip(seeds, train_models(recipe, data, seeds), strict=True):
        alone = train_model(recipe, data, seed)
        np.testing.assert_allclose(flatten_model(stacked.model), flatten_model(alone.model), atol=1e-5)
        assert stacked.metrics == pytest.approx(alone.metrics, rel=1e-4)
        assert stacked.curves == {name: pytest.approx(curve, rel=1e-4) for name, curve in alone.curves.items()}


def test_diverged_seed_does_not_affect_its_stack(monkeypatch):
    recipe, data = make_toy_data(clip_norm=0.5)
    alone, scales, initialise = train_model(recipe, data, 1), [np.nan, 1], trainer.initialise_network

    def initialise_first_with_nan(*arguments):
        scale = np.float32(scales.pop(0))
        return [layer._replace(kernel=scale * layer.kernel) for layer in initialise(*arguments)]

    monkeypatch.setattr(trainer, "initialise_network", initialise_first_with_nan)
    fractions = []
    diverged, stacked = Trainer(recipe, data, [0, 1]).fit(fractions.append)
    assert (diverged.best_model, len(diverged.curve_steps), sum(fractions)) == (None, 1, pytest.approx(2))
    np.testing.assert_allclose(flatten_network(stacked.best_model.networks[0]), flatten_model(alone.model), atol=1e-5)


@pytest.mark.parametrize(
    ("core_count", "settings", "expected_sizes"),
    [
        (2, {}, [5, 5]),
        (4, {}, [3, 3, 3, 1]),
        (16, {}, [1] * 10),
        (1, {"hidden": [50]}, [2] * 5),  # three would fit, but would need a second program for the remainder
        *(
            (2, settings, [1] * 10)
            for settings in ({"hidden": [100]}, {"patience": 2}, {"l1_fades": True}, {"optimiser": "muon"})
        ),
    ],
)
def test_divides_seeds_into_stacks(monkeypatch, core_count, settings, expected_sizes):
    monkeypatch.setattr(trainer, "get_core_count", lambda: core_count)
    stacks = divide_into_stacks(*make_toy_data(**settings), range(10))
    assert (list(map(len, stacks)), sum(stacks, ())) == (expected_sizes, tuple(range(10)))
