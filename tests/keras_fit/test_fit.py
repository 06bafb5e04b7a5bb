"""`denselab.fit` against `model.fit`, case by case."""

import inspect
from functools import partial
from types import MethodType

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from keras_oracle import assert_matches_stock_fit

import denselab
from denselab.keras_fit import epochs
from denselab.training.backend import keras, tf

layers, optimizers, losses, callbacks = keras.layers, keras.optimizers, keras.losses, keras.callbacks
RNG = np.random.default_rng(0)
X = RNG.normal(size=(64, 4))  # two batches
NUMBERS = X @ [1, -2, 0.5, 0] + 3
CLASSES = np.digitize(NUMBERS, [2, 4])
QUIET = {"epochs": 2, "verbose": 0}


def build_model(*hidden, units=1, activation=None, optimizer="sgd", loss="mse", **options):
    model = keras.Sequential([keras.Input((4,)), *hidden, layers.Dense(units, activation)])
    model.compile(optimizer, loss, **options)
    return model


def build_two_output_model():
    wide, deep = keras.Input((2,), name="wide"), keras.Input((2,), name="deep")
    hidden = layers.Concatenate()([wide, layers.Dense(5, "gelu", activity_regularizer="l2")(deep)])
    outputs = {"size": layers.Dense(1, name="size")(hidden), "kind": layers.Dense(3, name="kind")(hidden)}
    loss = {"size": "log_cosh", "kind": losses.SparseCategoricalCrossentropy(from_logits=True)}
    model = keras.Model({"wide": wide, "deep": deep}, outputs)
    model.compile("nadam", loss, loss_weights={"size": 0.3, "kind": 1.0}, metrics={"kind": "accuracy"})
    return model


def build_structured_model():
    dtypes = {"word": "string", "code": "int64", "size": "float32"}
    word, code, size = inputs = [keras.Input((1,), dtype=dtype, name=name) for name, dtype in dtypes.items()]
    features = [
        layers.StringLookup(vocabulary=["a", "c"], output_mode="one_hot")(word),
        layers.CategoryEncoding(3, "count")(layers.StringLookup(vocabulary=["b", "c"])(word)),
        layers.CategoryEncoding(2)(layers.IntegerLookup(vocabulary=[1])(code)),
        layers.Hashing(4, output_mode="one_hot")(code),
        layers.Discretization([-1.0, 0.5], output_mode="one_hot")(size),
        layers.Normalization(mean=1, variance=2)(size),
    ]
    model = keras.Model({each.name: each for each in inputs}, layers.Dense(1)(layers.Concatenate()(features)))
    model.compile("sgd", "mse")
    return model


def compile_sequential(model_layers, loss="mse"):
    model = keras.Sequential(model_layers)
    model.compile("sgd", loss)
    return model


class TwoResults(keras.metrics.MeanAbsoluteError):
    def result(self):
        return {"once": super().result(), "twice": 2 * super().result()}


class TrainStepOnly(keras.Model):
    """It has no `call`, and logs a value that no metric tracks."""

    def __init__(self):
        super().__init__()
        self.offset = self.add_weight(shape=(), initializer="zeros")
        self.compile("sgd")

    def train_step(self, batch):
        error = self.offset - tf.reduce_mean(batch)
        self.optimizer.apply([error], [self.offset])
        return {"error": error}


class AddsLoss(layers.Layer):
    def call(self, inputs):
        self.add_loss(keras.ops.mean(inputs**2))
        return inputs


class Checkpoint(callbacks.ModelCheckpoint):
    pass


def compute_loss_with_static_batch_size(y_true, y_pred):
    return keras.ops.sum((y_true - y_pred[:, 0]) ** 2) / y_pred.shape[0]


# A model builder, the arguments that differ from x=X and y=NUMBERS, and whether the loop uses XLA.
COMPILED_CASES = {
    "DataFrame, validation_split and partial batches": (
        lambda: build_model(optimizer=optimizers.RMSprop(0.01, centered=True), metrics=["r2_score", TwoResults()]),
        {"x": pd.DataFrame(X), "y": pd.Series(NUMBERS), "validation_split": 0.25},
        True,
    ),
    "batch normalisation, dropout and noise": (
        lambda: build_model(layers.Dense(5), layers.BatchNormalization(), layers.Dropout(0.3), layers.GaussianNoise(1)),
        {"batch_size": 15},
        True,
    ),
    "dropout under jit_compile": (lambda: build_model(layers.Dropout(0.3), jit_compile=True), {}, True),
    "convolution": (
        lambda: build_model(layers.Reshape((4, 1)), layers.Conv1D(3, 2), layers.GlobalMaxPooling1D()),
        {},
        False,
    ),
    "class weights, a schedule and AUC": (
        lambda: build_model(
            activation="sigmoid",
            optimizer=optimizers.Adamax(optimizers.schedules.ExponentialDecay(0.05, 3, 0.5), clipvalue=0.1),
            loss="binary_focal_crossentropy",
            metrics=[keras.metrics.AUC(name="auc"), "accuracy"],
        ),
        {"y": (NUMBERS > 3).astype(int), "class_weight": {0: 0.2, 1: 3.0}},
        True,
    ),
    "sample weights, gradient accumulation and EMA": (
        lambda: build_model(
            layers.Dense(4, kernel_regularizer="l1", kernel_constraint="non_neg"),
            units=3,
            activation="softmax",
            optimizer=optimizers.AdamW(0.02, use_ema=True, ema_momentum=0.5, gradient_accumulation_steps=2),
            loss=losses.SparseCategoricalCrossentropy(reduction="sum"),
            weighted_metrics=["accuracy"],
        ),
        {"y": CLASSES, "sample_weight": RNG.random(64)},
        True,
    ),
    "two inputs and two outputs": (
        build_two_output_model,
        {"x": {"wide": X[:, :2], "deep": X[:, 2:]}, "y": {"size": NUMBERS, "kind": CLASSES}},
        True,
    ),
    "Muon": (lambda: build_model(layers.Dense(4, "tanh"), optimizer=optimizers.Muon(0.05)), {}, True),
    "loss scaling": (lambda: build_model(optimizer=optimizers.LossScaleOptimizer(optimizers.SGD())), {}, True),
    "unbuilt model": (lambda: compile_sequential([layers.Dense(1)]), {}, True),
    "Sequential given a list": (build_model, {"x": [X]}, True),
    "loss that uses shape[0]": (lambda: build_model(loss=compute_loss_with_static_batch_size), {}, True),
    "big-endian arrays": (build_model, {"x": X.astype(">f8"), "y": CLASSES.astype(">i4")}, True),
    "train_step without call": (TrainStepOnly, {"y": None}, True),
    "validation_freq": (build_model, {"validation_data": (X, NUMBERS), "validation_freq": 2, "epochs": 3}, True),
    "Embedding without y": (
        lambda: compile_sequential([layers.Embedding(3, 2), AddsLoss()], loss=None),
        {"x": CLASSES, "y": None},
        False,
    ),
    "IntegerLookup": (
        lambda: compile_sequential([layers.IntegerLookup(vocabulary=[1, 2], output_mode="one_hot"), layers.Dense(1)]),
        {"x": CLASSES},
        True,
    ),
    "string, hashed and bucketed columns": (
        build_structured_model,
        {"x": {"word": tf.constant(np.array(["a", "b", "c"])[CLASSES]), "code": CLASSES, "size": X[:, 0]}},
        True,
    ),
    "lookup that raises on unknown values": (
        lambda: compile_sequential(
            [layers.IntegerLookup(vocabulary=[2, 1, 0], num_oov_indices=0, output_mode="one_hot"), layers.Dense(1)]
        ),
        {"x": CLASSES},
        False,
    ),
    "steps_per_epoch on arrays": (build_model, {"batch_size": 10, "steps_per_epoch": 3, "epochs": 4}, True),
    "shuffle within batches": (build_model, {"shuffle": "batch"}, True),
    "stateful RNN with a sparse loss": (
        lambda: compile_sequential(
            [keras.Input((4, 1), batch_size=32), layers.SimpleRNN(3, stateful=True), layers.Softmax()],
            "sparse_categorical_crossentropy",
        ),
        {"x": X[..., None], "y": CLASSES, "shuffle": False},
        False,
    ),
    "NumPy function": (
        lambda: build_model(
            layers.Lambda(lambda x: tf.ensure_shape(tf.numpy_function(np.abs, [x], tf.float32), x.shape), (4,))
        ),
        {},
        False,
    ),
}


@pytest.mark.parametrize("case", COMPILED_CASES)
def test_compiled_loop_matches_stock_fit_over_two_calls(case, created_loops):
    build, arguments, uses_xla = COMPILED_CASES[case]

    def scenario(fit):
        model = build()
        for _ in range(2):
            fit(model, **{"x": X, "y": NUMBERS} | QUIET | arguments)

    assert_matches_stock_fit(scenario)
    assert {loop.uses_xla for loop in created_loops} == {uses_xla}


def build_with_input_name(name):
    inputs = keras.Input((2,), name=name)
    model = keras.Model({name: inputs}, layers.Dense(1)(inputs))
    model.compile("sgd", "mse")
    return model


def build_with_patched_loss(factor):
    model = build_model()
    model.compute_loss = MethodType(lambda *arguments, training: factor * keras.Model.compute_loss(*arguments), model)
    return model


def build_with_epsilon(epsilon):
    keras.config.set_epsilon(epsilon)
    return build_model(loss="mape")


def build_with_normalisation(mean):
    return build_model(layers.Normalization(mean=mean, variance=1))


# A model builder, and two arguments for which the models differ in a way that no Keras configuration shows.
NEAR_DUPLICATES = {
    "loss_weights variable": (lambda value: build_model(loss_weights=[tf.Variable(value)]), 0.1, 1.0),
    "weight_decay variable": (
        lambda value: build_model(optimizer=optimizers.SGD(weight_decay=tf.Variable(value))),
        0.1,
        9.0,
    ),
    "beta_1 variable": (lambda value: build_model(optimizer=optimizers.Adam(1.0, tf.Variable(value))), 0.1, 0.9),
    "input name": (build_with_input_name, "left", "right"),
    "compute_loss on the instance": (build_with_patched_loss, 1, 3),
    "global epsilon": (build_with_epsilon, 5.0, keras.config.epsilon()),
    "Huber delta": (lambda delta: build_model(loss=losses.Huber(delta)), 0.1, 5.0),
    "closure": (lambda slope: build_model(activation=lambda x: slope * x), 1, 2),
    "normalisation mean": (build_with_normalisation, 0, 3),
}


@pytest.mark.parametrize("case", NEAR_DUPLICATES)
def test_second_model_does_not_run_the_first_models_program(case):
    build, *values = NEAR_DUPLICATES[case]
    x = {"left": X[:, :2], "right": X[:, 2:]} if case == "input name" else X

    def scenario(fit):
        for value in values:
            keras.utils.set_random_seed(0)
            fit(build(value), x, NUMBERS, **QUIET)

    first, second = assert_matches_stock_fit(scenario)
    assert first["loss"] != pytest.approx(second["loss"], rel=0.005)


def test_identical_graphs_share_one_program(created_loops):
    for learning_rate, dropout in [(0.1, 0.2), (0.01, 0.2), (0.1, 0.3)]:
        denselab.fit(build_model(layers.Dropout(dropout), optimizer=optimizers.SGD(learning_rate)), X, NUMBERS, **QUIET)
    assert created_loops[0] is created_loops[1] is not created_loops[2]


def test_recompiling_without_metrics_keeps_their_names():
    def scenario(fit):
        fit(build_model(metrics=["mae"]), X, NUMBERS, **QUIET)
        model = build_model(metrics=["mape"])
        model.compile("sgd", "mse")
        fit(model, X, NUMBERS, **QUIET)

    assert_matches_stock_fit(scenario)


def recompile_model(model):
    model.compile(optimizers.SGD(0.2), "mae")
    model.make_train_function()


MUTATIONS = {
    "schedule": (
        "on_train_begin",
        lambda model: setattr(model.optimizer, "learning_rate", optimizers.schedules.ExponentialDecay(0.2, 1, 0.5)),
    ),
    "freeze": ("on_train_begin", lambda model: setattr(model.layers[0], "trainable", False)),
    "freeze after tracing": ("on_epoch_end", lambda model: setattr(model.layers[0], "trainable", False)),
    "recompile": ("on_epoch_begin", recompile_model),
    "stop": ("on_epoch_begin", lambda model: setattr(model, "stop_training", True)),
}


@pytest.mark.parametrize("case", MUTATIONS)
def test_callback_changes_to_the_model_take_effect_as_in_keras(case):
    hook, mutate = MUTATIONS[case]

    def scenario(fit):
        model, callback = build_model(layers.Dense(3)), callbacks.Callback()
        setattr(callback, hook, lambda *arguments, **options: mutate(model))
        fit(model, X, NUMBERS, callbacks=[callback], **QUIET)

    assert_matches_stock_fit(scenario)


def test_adapt_and_forced_retracing_between_calls():
    def scenario(fit):
        model = build_model(layers.Normalization())
        for mean, force in [(0, False), (2, False), (2, True)]:
            model.layers[0].adapt(X + mean)
            model.make_train_function(force=force)
            fit(model, X, NUMBERS, **QUIET)

    assert_matches_stock_fit(scenario)


def test_epoch_callbacks_stop_reduce_the_rate_and_save(tmp_path):
    def scenario(fit):
        epoch_callbacks = [
            callbacks.ReduceLROnPlateau(patience=1, factor=0.5),
            callbacks.EarlyStopping(patience=3, restore_best_weights=True),
            Checkpoint(tmp_path / "best.keras", save_best_only=True),
            callbacks.TerminateOnNaN(),
        ]
        model = build_model(optimizer=optimizers.SGD(0.02))
        fit(model, X, NUMBERS, epochs=30, verbose=0, validation_data=(X, 1 + 0 * NUMBERS), callbacks=epoch_callbacks)
        np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "best.keras")(X), model(X))

    (outcome,) = assert_matches_stock_fit(scenario)
    assert len(outcome["loss"]) < 30 and outcome["learning_rate"][-1] < 0.011


def test_terminate_on_nan_stops_at_the_same_batch():
    y = np.where(np.arange(64) == 20, np.inf, NUMBERS)
    options = {"batch_size": 8, "shuffle": False, **QUIET}
    (outcome,) = assert_matches_stock_fit(
        lambda fit: fit(build_model(), X, y, callbacks=[callbacks.TerminateOnNaN()], **options)
    )
    assert outcome["variable 2"] == 3  # the optimiser's iteration count


def compute_checked_loss(y_true, y_pred):
    tf.debugging.assert_less(y_true, 3.0)
    return losses.mean_squared_error(y_true[:, None], y_pred)


@pytest.mark.parametrize(
    ("loss", "is_in_validation_set"),
    [
        (losses.SparseCategoricalCrossentropy(name="renamed"), False),
        (lambda y_true, y_pred: 2 * losses.sparse_categorical_crossentropy(y_true, y_pred), True),
        (lambda y_true, y_pred: -tf.gather(y_pred[0], tf.cast(y_true, tf.int32)), False),
        (compute_checked_loss, False),
    ],
    ids=["renamed sparse loss", "wrapped sparse loss", "gather", "assertion"],
)
def test_out_of_range_label_raises_with_the_weights_of_the_previous_batch(loss, is_in_validation_set):
    labels = np.where(np.arange(64) == 40, 3, CLASSES)
    data = {"y": CLASSES, "validation_data": (X, labels)} if is_in_validation_set else {"y": labels}

    def scenario(fit):
        fit(build_model(units=3, activation="softmax", loss=loss), X, shuffle=False, **data, **QUIET)

    (outcome,) = assert_matches_stock_fit(scenario, raises=True)
    assert outcome["exact"] is tf.errors.InvalidArgumentError and np.isfinite(outcome["variable 0"]).all()


@pytest.mark.parametrize("arguments", [{"y": NUMBERS[:5]}, {"y": NUMBERS, "validation_split": 0.999}, {"y": X[:, :3]}])
def test_invalid_arguments_raise_as_in_keras(arguments):
    assert_matches_stock_fit(lambda fit: fit(build_model(units=2), X, **arguments, **QUIET), raises=True)


class OverridesFit(keras.Sequential):
    def fit(self, *arguments, **options):
        return super().fit(*arguments, **options | {"epochs": 1})


def build_overriding_model():
    model = OverridesFit([layers.Dense(1)])
    model.compile("sgd", "mse")
    return model


def build_with_wrapped_train_function():
    model = build_model()
    model.make_train_function()
    model.train_function = partial(model.train_function)
    return model


@pytest.mark.parametrize(
    ("build", "arguments", "cause"),
    [
        (build_model, [scipy.sparse.csr_matrix(X), NUMBERS], "other than dense tensors"),
        (
            build_model,
            [X, NUMBERS, 32, 2, 0, [callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: None)]],
            "LambdaCallback",
        ),
        (partial(build_model, run_eagerly=True), [X, NUMBERS], "run_eagerly"),
        (build_overriding_model, [X, NUMBERS, 32], "overrides fit"),
        (build_with_wrapped_train_function, [X, NUMBERS, 32, 2], "train_function"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsupported_call_goes_to_keras_with_one_warning(build, arguments, cause):
    assert_matches_stock_fit(lambda fit: fit(build(), *arguments), warning=cause)


def test_fit_override_can_call_denselab_fit():
    model = build_model()
    model.fit = partial(denselab.fit, model)
    assert len(model.fit(X, NUMBERS, **QUIET).history["loss"]) == 2
    with pytest.warns(denselab.DenselabWarning, match="LambdaCallback"):
        model.fit(
            X, NUMBERS, callbacks=callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: None), verbose=0
        )
    assert model.optimizer.iterations == 6


def test_short_calls_build_a_loop_only_once_they_add_up(created_loops, monkeypatch):
    monkeypatch.setattr(epochs, "MIN_LOOP_STEPS", 10)
    model, loop_counts = build_model(), []
    for _ in range(3):
        denselab.fit(model, X, NUMBERS, **QUIET)
        loop_counts.append(len(created_loops))
    assert loop_counts == [0, 0, 1]


@pytest.mark.parametrize(("limit", "loop_count"), [(255, 0), (256, 1)])
def test_step_of_much_arithmetic_runs_in_keras(created_loops, monkeypatch, limit, loop_count):
    monkeypatch.setattr(epochs, "MAX_LOOP_MULTIPLICATIONS", limit)  # a step has two products of 32 x 4 x 1
    assert_matches_stock_fit(lambda fit: fit(build_model(), X, NUMBERS, **QUIET))
    assert len(created_loops) == loop_count


def test_max_epochs_limits_training(monkeypatch):
    monkeypatch.setattr("keras.src.backend.config._MAX_EPOCHS", 1)
    (outcome,) = assert_matches_stock_fit(lambda fit: fit(build_model(), X, NUMBERS, **QUIET))
    assert len(outcome["loss"]) == 1


def test_signature_is_that_of_model_fit():
    def get_defaults(function):
        return [(each.name, each.default, each.kind) for each in inspect.signature(function).parameters.values()][1:]

    assert get_defaults(denselab.fit) == get_defaults(keras.Model.fit)


def test_progress_is_printed_for_each_epoch(capsys):
    denselab.fit(build_model(), X, NUMBERS, epochs=2, verbose=2)
    assert "Epoch 2/2\n2/2 - " in capsys.readouterr().out
