"""The trainer against stock Keras, and against values worked by hand."""

import random
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import flatten_model, flatten_network, make_toy_data

from denselab.datasets.split import Split
from denselab.evaluation.experiment import run_experiment
from denselab.model.forward import Layer
from denselab.recipes.recipe import Recipe
from denselab.training import loop, programs, trainer
from denselab.training.backend import initialise_xla, keras, tf
from denselab.training.builders import build_model
from denselab.training.data import encode_split, score_sets
from denselab.training.ensemble import train_model, train_models
from denselab.training.trainer import Trainer

SEED = 3
OPTIMISERS = {
    "sgd": keras.optimizers.SGD,
    "adagrad": keras.optimizers.Adagrad,
    "rmsprop": keras.optimizers.RMSprop,
    "adam": lambda *arguments, **options: keras.optimizers.Adam(*arguments, epsilon=1e-8, **options),
}


class SummedSigmoids(keras.losses.Loss):
    def call(self, y_true, logits):
        return keras.ops.sum(keras.ops.binary_crossentropy(y_true, logits, from_logits=True), axis=1)


LOSSES = {
    "linear": keras.losses.MeanSquaredError(reduction="sum"),
    "softmax": keras.losses.CategoricalCrossentropy(from_logits=True, reduction="sum"),
    "sigmoid": SummedSigmoids(reduction="sum"),
}


def fit_with_keras(model, recipe, data, is_one_hot=False):
    """Train a compiled Keras model from the trainer's initial weights and on its batches."""
    reference = Trainer(recipe, data, [SEED])
    rows = reference.draw_step_inputs(recipe.steps)["rows"].ravel()
    x, y = (data.training_tables[name][rows] for name in ("inputs", "targets"))
    model.set_weights([array for layer in reference.networks[0] for array in layer])
    model.fit(x, keras.utils.to_categorical(y) if is_one_hot else y, recipe.batch_size, shuffle=False, verbose=0)
    return flatten_network([model.get_weights()])


def fit_handwritten_model(recipe, data, optimiser, loss):
    input_dim, output_dim, row_count = data.sizes
    l2 = recipe.l2 / (2 * row_count)  # Keras's L2 has neither the half nor the 1 / m
    first = keras.layers.Dense(
        8, recipe.activation, kernel_regularizer=keras.regularizers.L1L2(recipe.l1 / row_count, l2)
    )
    model = keras.Sequential(
        [keras.Input((input_dim,)), first, keras.layers.Dense(output_dim, kernel_regularizer=keras.regularizers.L2(l2))]
    )
    model.compile(optimiser, loss, jit_compile=False)
    return fit_with_keras(model, recipe, data, is_one_hot=output_dim > 1)


def fit_with_trainer(recipe, data):
    instance = Trainer(recipe, data, [SEED])
    instance.train_to_step(7)  # the optimiser's state must persist between calls
    instance.train_to_step(recipe.steps)
    return flatten_network(instance.networks[0])


@pytest.fixture
def no_program_cache(monkeypatch):
    monkeypatch.setattr(trainer, "get_program", programs.get_program.__wrapped__)


@pytest.mark.parametrize(
    ("optimiser", "output"),
    [("sgd", "linear"), ("adagrad", "softmax"), ("adagrad", "linear"), ("rmsprop", "softmax"), ("adam", "sigmoid")],
)
def test_weights_match_stock_fit(optimiser, output):
    settings = {"optimiser": optimiser, "learning_rate": 0.02, "reduction": "sum", "clip_norm": 5.0}
    recipe, data = make_toy_data(0 if output == "linear" else 3, output=output, **settings)
    expected = fit_handwritten_model(recipe, data, OPTIMISERS[optimiser](0.02, global_clipnorm=5.0), LOSSES[output])
    np.testing.assert_allclose(fit_with_trainer(recipe, data), expected, atol=2e-5)


def test_full_batch_matches_stock_fit():
    recipe, data = make_toy_data(3, optimiser="sgd", learning_rate=0.3, l2=2.0)
    recipe = recipe.with_settings({"batch_size": data.sizes[2]})
    expected = fit_handwritten_model(
        recipe, data, keras.optimizers.SGD(0.3), keras.losses.CategoricalCrossentropy(True)
    )
    np.testing.assert_allclose(fit_with_trainer(recipe, data), expected, atol=2e-5)


def test_per_tensor_clipping_does_not_match():
    recipe, data = make_toy_data(optimiser="sgd", learning_rate=0.02, reduction="sum", clip_norm=5.0)
    per_tensor = fit_handwritten_model(recipe, data, keras.optimizers.SGD(0.02, clipnorm=5.0), LOSSES["linear"])
    assert np.abs(fit_with_trainer(recipe, data) - per_tensor).max() > 0.01


@pytest.mark.parametrize(
    ("class_count", "settings", "loss"),
    [
        (0, {"loss": "huber", "activation": "silu", "l1": 5.0}, keras.losses.Huber()),
        (3, {"label_smoothing": 0.2, "l2": 30.0}, keras.losses.CategoricalCrossentropy(True, label_smoothing=0.2)),
    ],
)
def test_weight_decay_and_other_losses_match_stock_fit(class_count, settings, loss):
    recipe, data = make_toy_data(class_count, learning_rate=0.02, weight_decay=0.3, **settings)
    expected = fit_handwritten_model(recipe, data, keras.optimizers.AdamW(0.02, weight_decay=0.3, epsilon=1e-8), loss)
    np.testing.assert_allclose(fit_with_trainer(recipe, data), expected, atol=2e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"optimiser": "sgd", "momentum": 0.9, "activation": "linear", "learning_rate": 0.002},
        {"optimiser": "rmsprop", "momentum": 0.5, "schedule": "one_cycle", "l1": 2.0, "l2": 3.0},
        {"optimiser": "adamw", "weight_decay": 0.2, "activation": "silu"},
        {"optimiser": "adamw", "averaging": 0.2},
        {"optimiser": "muon", "hidden": [8, 8], "l1": 1.0, "averaging": 0.2},
        {"optimiser": "muon", "weight_decay": 0.2, "hidden": [8, 8], "schedule": "one_cycle"},
    ],
    ids=lambda settings: settings["optimiser"],
)
def test_built_model_trains_identically_under_stock_fit(settings):
    # Not ReLU: a rounding difference that moves a unit across 0 changes its gradient, and Muon amplifies that.
    recipe, data = make_toy_data(**{"learning_rate": 0.02, "activation": "tanh"} | settings)
    model, weights = build_model(recipe, *data.sizes), fit_with_trainer(recipe, data)
    assert type(model.optimizer).__name__.lower() == recipe.optimiser
    np.testing.assert_allclose(weights, fit_with_keras(model, recipe, data), atol=1e-4)
    assert np.abs(weights - flatten_network(Trainer(recipe, data, [SEED]).networks[0])).max() > 0.05


def test_one_step_follows_the_published_gradient_of_ex3():
    frame = pd.DataFrame(np.arange(1, 16).reshape(3, 5).T / 10, columns=list("abc")).assign(y=[1, 0, 1, 0, 1])
    recipe = Recipe(
        inputs={"*": []}, output="sigmoid", l2=3.0, optimiser="sgd", learning_rate=1.0, steps=1, batch_size="all"
    )
    data = encode_split(recipe, Split("y", {"train": frame}))
    # The classifier of class 0 mirrors that of class 1, so each has half of the summed loss.
    theta = np.array([-1, 1, 2, -2], np.float32)
    weights = np.column_stack([-theta, theta])
    instance = Trainer(recipe, data, [0], initial_network=(initial := [Layer(weights[:3], weights[3])]))
    log_loss = score_sets(instance.model, data.sets)["train_log_loss"]
    assert log_loss / 2 + 3 / (2 * 5) * (1 + 1 + 4) == pytest.approx(2.534819, abs=1e-6)
    instance.train_to_step(1)
    gradient = (flatten_network(initial) - flatten_network(instance.networks[0]))[1::2]
    np.testing.assert_allclose(gradient, [-0.548558, 0.724722, 1.398003, 0.146561], atol=1e-6)


def test_rates_penalties_and_step_counts_share_one_program():
    recipe, data = make_toy_data(weight_decay=0.5, l2=1.0)
    other = recipe.with_settings(
        {"learning_rate": 0.3, "steps": 999, "l2": 3.0, "weight_decay": 0.1, "schedule": "one_cycle"}
    )
    assert Trainer(other, data, [1]).loop is Trainer(recipe, data, [0]).loop
    assert Trainer(recipe, data, [0]).loop.uses_xla


def test_seed_is_independent_of_global_generators_and_other_threads():
    recipe, data = make_toy_data(dropout=0.2)
    alone = train_model(recipe, data, seed=2)
    np.random.seed(1)  # noqa: NPY002
    random.seed(1)
    runs = run_experiment("toy", recipe, data, [5, 4, 2]).runs
    np.testing.assert_array_equal(flatten_model(runs[2].model), flatten_model(alone.model))
    assert runs[2].curves == alone.curves != runs[4].curves


@pytest.mark.parametrize("hidden", [[1700], [2100]], ids=["packed", "unpacked"])
def test_dropout_masks_its_fraction_of_units_at_each_step(hidden):
    recipe, data = make_toy_data(hidden=hidden, dropout=0.3, activation="linear", optimiser="sgd", batch_size=1)
    instance, is_unchanged = Trainer(recipe, data, [SEED]), []
    for step in (1, 2):
        bias = instance.networks[0][0].bias
        instance.train_to_step(step)
        is_unchanged.append(instance.networks[0][0].bias == bias)
    assert (*np.mean(is_unchanged, axis=1), np.mean(is_unchanged[0] & is_unchanged[1])) == pytest.approx(
        (0.3, 0.3, 0.09), abs=0.04
    )


def test_periods_do_not_affect_the_weights():
    recipe, data = make_toy_data(dropout=0.2)
    one, seven = (train_model(recipe.with_settings({"periods": periods}), data, seed=0) for periods in (1, 7))
    np.testing.assert_array_equal(flatten_model(one.model), flatten_model(seven.model))
    assert seven.curve_steps == [6, 12, 18, 23, 29, 35, 40]


def test_loop_runs_without_xla(monkeypatch, no_program_cache):
    recipe, data = make_toy_data()
    expected, stock_function = fit_with_trainer(recipe, data), tf.function

    def create_function_without_xla(*arguments, jit_compile=False, **options):
        if jit_compile:
            raise tf.errors.UnimplementedError(None, None, "Could not find compiler for platform Host")
        return stock_function(*arguments, **options)

    monkeypatch.setattr(tf, "function", create_function_without_xla)
    monkeypatch.setattr(loop, "has_xla", initialise_xla)
    assert not Trainer(recipe, data, [SEED]).loop.uses_xla
    np.testing.assert_allclose(fit_with_trainer(recipe, data), expected, atol=1e-5)


@pytest.mark.parametrize("clip_norm", [0.0, 5.0], ids=["NaN", "large finite loss"])
def test_diverged_run_has_no_model(clip_norm):
    result = train_model(
        *make_toy_data(optimiser="sgd", learning_rate=1e3, reduction="sum", clip_norm=clip_norm), seed=0
    )
    assert (result.model, result.metrics) == (None, {})


def test_early_stopping_keeps_the_best_period():
    recipe, data = make_toy_data(3, learning_rate=0.1, steps=4000, periods=40, patience=3)
    result = train_model(recipe, data, seed=0)
    curve = result.curves["validation_log_loss"]
    assert len(curve) == np.argmin(curve) + 1 + 3 < 40
    assert score_sets(result.model, data.sets)["validation_log_loss"] == min(curve)


def test_incremental_training_matches_curves_and_checkpoints():
    recipe, data = make_toy_data(periods=4)
    instance, models = Trainer(recipe, data, [0]), []
    for step in (10, 20):
        instance.train_to_step(step)
        models.append(instance.model)
    result = train_models(recipe, data, [0], checkpoint_steps=[10, 15])[0]
    assert [score_sets(each, data.sets)["validation_rmse"] for each in models] == result.curves["validation_rmse"][:2]
    np.testing.assert_array_equal(flatten_model(result.checkpoints[10]), flatten_model(models[0]))
    assert (instance.step, list(result.checkpoints), result.curve_steps) == (20, [10, 15], [10, 20, 30, 40])


@pytest.mark.parametrize(("policy", "floatx"), [("mixed_float16", "float32"), ("float64", "float64")])
def test_recipe_ignores_the_global_keras_policy(policy, floatx, request):
    recipe, data = make_toy_data(3, l2=1.0, dropout=0.1)
    expected = fit_with_trainer(recipe, data)
    request.getfixturevalue("no_program_cache")
    keras.config.set_dtype_policy(policy)
    keras.config.set_floatx(floatx)
    try:
        np.testing.assert_allclose(fit_with_trainer(recipe, data), expected, atol=1e-6)
        assert keras.config.dtype_policy().name == policy
    finally:
        keras.config.set_dtype_policy("float32")
        keras.config.set_floatx("float32")


def test_calls_are_short_enough_for_ctrl_c(monkeypatch, no_program_cache):
    instance, step_counts = Trainer(*make_toy_data(), [SEED]), []
    clock, call_program = SimpleNamespace(now=0.0), instance.loop._call_program

    def call_slow_program(inputs, *arguments):
        step_counts.append(len(inputs["rows"]))
        clock.now += 0.03 * step_counts[-1]
        return call_program(inputs, *arguments)

    monkeypatch.setattr(instance.loop, "_call_program", call_slow_program)
    monkeypatch.setattr(loop, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    instance.train_to_step(60)
    assert (sum(step_counts), max(step_counts)) == (60, int(loop.MAX_SECONDS_PER_CALL / 0.03))


def test_multilabel_targets_are_learned_scored_and_decoded():
    _, data = make_toy_data()
    frame = pd.DataFrame(data.sets["train"].inputs, columns=list("abcde"))
    is_present = frame[["a", "b"]] > 0
    frame["y"] = ["; ".join(["x"] + ["a"] * a + ["b"] * b) for a, b in is_present.itertuples(index=False)]
    recipe = Recipe(output="sigmoid", label_separator=";", steps=500, learning_rate=0.05)
    result = train_model(recipe, encode_split(recipe, Split("y", {"train": frame})), seed=0)
    predicted = pd.Series(result.model.predict(frame)).str.get_dummies(";")[["a", "b", "x"]]
    assert result.metrics["train_accuracy"] == pytest.approx(
        (predicted == is_present.assign(x=True)).all(axis=1).mean()
    )
    assert result.metrics["train_accuracy"] > 0.95
