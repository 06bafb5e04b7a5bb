"""`denselab.fit` against `model.fit`, on datasets, generators and `PyDataset`."""

from itertools import cycle

import numpy as np
import pytest
from keras_oracle import ShuffledBatches, assert_matches_stock_fit, create_dataset, generate_batches

import denselab
from denselab.keras_fit import sources
from denselab.training.backend import keras, tf

X = np.random.default_rng(0).normal(size=(70, 4))
Y = (X[:, 0] > X[:, 1]).astype(int)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(sources, "MAX_CHUNK_STEPS", 3)  # so that an epoch has several chunks


def build_model(**options):
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2, "softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy", **options)
    return model


CASES = {
    "reshuffled dataset": lambda: {"x": create_dataset(X, Y, 8), "validation_data": create_dataset(X, Y, 8)},
    "class weights": lambda: {"x": create_dataset(X, Y, 8), "class_weight": {0: 0.5, 1: 2.0}},
    "unknown length": lambda: {"x": create_dataset(X, Y, 8).filter(lambda x, y: y[0] == 1)},
    "endless dataset": lambda: {
        "x": create_dataset(X, Y, 8).repeat(),
        "steps_per_epoch": 7,
        "validation_data": create_dataset(X, Y, 8).repeat(),
        "validation_steps": 4,
        "validation_freq": 2,
    },
    "dataset that runs out": lambda: {"x": create_dataset(X, Y, 8), "steps_per_epoch": 5},
    "generator that runs out": lambda: {"x": generate_batches(X, Y, 8), "steps_per_epoch": 5},
    "endless generator": lambda: {"x": (each for each in cycle(generate_batches(X, Y, 8))), "steps_per_epoch": 5},
    "PyDataset": lambda: {"x": ShuffledBatches(X, Y, 8), "validation_data": ShuffledBatches(X, Y, 8)},
    "PyDataset with workers": lambda: {"x": ShuffledBatches(X, Y, 8, workers=2)},
}


@pytest.mark.parametrize("case", CASES)
def test_stream_matches_stock_fit(case, created_loops):
    assert_matches_stock_fit(lambda fit: fit(build_model(), epochs=4, verbose=0, **CASES[case]()))
    assert {loop.uses_xla for loop in created_loops} == {True}


def test_steps_per_execution_rounds_an_epoch_up_as_in_keras():
    assert_matches_stock_fit(
        lambda fit: fit(
            build_model(steps_per_execution=4), create_dataset(X, Y, 8), epochs=3, steps_per_epoch=5, verbose=0
        )
    )


def test_batches_of_varying_shape_build_one_loop(created_loops):
    def scenario(fit):
        model = keras.Sequential([keras.layers.GlobalAveragePooling1D(), keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        fit(model, ((X[:8, :length, None], Y[:8]) for length in [2, 3, 4, 2, 2, 1]), verbose=0)

    assert_matches_stock_fit(scenario)
    assert len(created_loops) == 1


def test_invalid_label_raises_with_the_weights_of_the_previous_batch():
    labels = np.where(np.arange(70) == 35, 2, Y)
    assert_matches_stock_fit(lambda fit: fit(build_model(), generate_batches(X, labels, 8), verbose=0), raises=True)


def test_generators_own_error_is_raised_after_its_earlier_batches():
    def generate():
        yield from generate_batches(X[:32], Y[:32], 8)
        raise KeyError

    with pytest.raises(KeyError):
        denselab.fit(model := build_model(), generate(), verbose=0)
    assert model.optimizer.iterations == 4


def test_generator_may_reuse_its_arrays():
    def generate(x, y):
        yield from generate_batches(X[:16], Y[:16], 8)  # Keras keeps the first two, to infer their shapes
        for x[:], y[:] in generate_batches(X[16:64], Y[16:64], 8):
            yield x, y

    model, expected = build_model(), build_model()
    expected.set_weights(model.get_weights())
    denselab.fit(model, generate(X[:8].copy(), Y[:8].copy()), verbose=0)
    expected.fit(X[:64], Y[:64], batch_size=8, shuffle=False, verbose=0)
    np.testing.assert_allclose(model.get_weights()[0], expected.get_weights()[0], atol=1e-6)


def test_generator_of_named_string_columns():
    def scenario(fit):
        word = keras.Input((1,), dtype="string", name="word")
        one_hot = keras.layers.StringLookup(vocabulary=["é"], output_mode="one_hot")(word)
        model = keras.Model({"word": word}, keras.layers.Dense(1)(one_hot))
        model.compile("sgd", "mse")
        fit(
            model,
            (({"word": tf.constant(np.array([["é"], ["b"]])[y])}, y) for _, y in generate_batches(X, Y, 8)),
            verbose=0,
        )

    assert_matches_stock_fit(scenario)


def test_stream_is_read_a_bounded_distance_ahead():
    model, leads = build_model(), []

    def record_lead(index):
        leads.append(index - model.optimizer.iterations.numpy())
        return index

    dataset = tf.data.Dataset.range(60).map(lambda index: tf.numpy_function(record_lead, [index], tf.int64))
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    denselab.fit(model, dataset.map(lambda _: (X[:8], Y[:8])).with_options(options), verbose=0)
    assert len(leads) == 60 and max(leads) <= 4 * sources.MAX_CHUNK_STEPS  # tf.data has its own buffer
