"""Runs one scenario under `model.fit` and under `denselab.fit`, and compares everything that a user can observe."""

import warnings

import numpy as np

import denselab
from denselab.training.backend import keras, tf


def create_dataset(x, y, batch_size):
    return tf.data.Dataset.from_tensor_slices((x, y)).shuffle(len(x), seed=0).batch(batch_size)


def generate_batches(x, y, batch_size):
    for start in range(0, len(x), batch_size):
        yield x[start : start + batch_size], y[start : start + batch_size]


class ShuffledBatches(keras.utils.PyDataset):
    """Its batches depend on the number of calls to its epoch hook."""

    def __init__(self, x, y, batch_size, **options):
        super().__init__(**options)
        self.x, self.y, self.batch_size, self.epoch_count = x, y, batch_size, 0

    def __len__(self):
        return -(-len(self.x) // self.batch_size)

    def __getitem__(self, index):
        rows = np.random.default_rng(self.epoch_count).permutation(len(self.x))[index * self.batch_size :][
            : self.batch_size
        ]
        return self.x[rows], self.y[rows]

    def on_epoch_end(self):
        self.epoch_count += 1


def call_stock_fit(model, *arguments, **options):
    return model.fit(*arguments, **options)


def record_scenario(scenario, fit):
    """Call `scenario(fit)`. Return the outcome of each of its calls to `fit`, and the text of each DenselabWarning."""
    outcomes = []

    def record_fit(model, *arguments, **options):
        outcome = {}
        try:
            history = fit(model, *arguments, **options)
            assert history is model.history
            outcome |= {"exact": (history.epoch, history.params, list(history.history)), **history.history}
        except Exception as error:
            outcome["exact"] = type(error)
        variables = [*model.variables, *getattr(getattr(model, "optimizer", None), "variables", [])]
        outcomes.append(outcome | {f"variable {index}": each.numpy() for index, each in enumerate(variables)})
        return outcome

    keras.utils.set_random_seed(0)
    with warnings.catch_warnings(record=True, action="always") as caught:
        scenario(record_fit)
    return outcomes, [str(each.message) for each in caught if each.category is denselab.DenselabWarning]


def assert_matches_stock_fit(scenario, warning=None, raises=False):
    """`warning` is a part of the one expected fallback warning. `raises` is whether the last call must fail."""
    expected_outcomes, _ = record_scenario(scenario, call_stock_fit)
    outcomes, messages = record_scenario(scenario, denselab.fit)
    assert raises is None or isinstance(expected_outcomes[-1]["exact"], type) == raises, expected_outcomes[-1]["exact"]
    for outcome, expected in zip(outcomes, expected_outcomes, strict=True):
        assert (outcome["exact"], list(outcome)) == (expected["exact"], list(expected))
        for name in expected.keys() - {"exact"}:
            np.testing.assert_allclose(outcome[name], expected[name], rtol=1e-3, atol=5e-5, err_msg=name)
    assert [warning in each for each in messages] == [True] if warning else messages == []
    return outcomes
