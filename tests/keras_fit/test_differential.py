"""Random programs of models, callbacks and calls must give the same results under `denselab.fit` and `model.fit`.

Set DIFFERENTIAL_SEEDS to run more of them.
"""

import os
import random

import numpy as np
import pytest
from keras_oracle import ShuffledBatches, assert_matches_stock_fit, create_dataset, generate_batches

from denselab.training.backend import keras, tf

layers, optimizers, losses, callbacks = keras.layers, keras.optimizers, keras.losses, keras.callbacks
X = np.random.default_rng(0).normal(size=(48, 3))
LABELS = np.digitize(X @ [1, -2, 0.5], [-1, 1])

# Each takes `scale`, in which the two models of a program differ. Activations are smooth, so rounding stays small.
HIDDEN_LAYERS = [
    lambda scale: [layers.Dense(4, "tanh", kernel_regularizer=keras.regularizers.L2(0.05 * scale))],
    lambda scale: [layers.Dense(4, lambda x: scale * keras.ops.sigmoid(x))],
    lambda scale: [layers.Dense(4, "silu"), layers.BatchNormalization()],
    lambda scale: [layers.Dense(4, "gelu"), layers.Dropout(0.2)],
    lambda scale: [layers.GaussianNoise(0.1 * scale), layers.Dense(4), layers.LayerNormalization()],
    lambda scale: [layers.Dense(4, "softplus")],
]
OPTIMIZERS = [
    lambda scale: optimizers.SGD(0.05, momentum=0.5, weight_decay=tf.Variable(0.5 * scale)),
    lambda scale: optimizers.Adam(0.02, beta_1=tf.Variable(0.3 * scale), epsilon=1e-3),
    lambda scale: optimizers.Adagrad(0.05 * scale, global_clipnorm=1.0),
    lambda scale: optimizers.RMSprop(0.01, epsilon=1e-3, use_ema=True, ema_momentum=0.5),
    lambda scale: optimizers.Ftrl(0.05, gradient_accumulation_steps=2),
    lambda scale: optimizers.Lamb(0.02, epsilon=1e-3),
    lambda scale: optimizers.Adadelta(1.0),
]
LOSSES = [
    lambda scale: losses.Huber(0.3 * scale),
    lambda scale: "log_cosh",
    lambda scale: losses.SparseCategoricalCrossentropy(from_logits=True, name="loss_function"),
    lambda scale: lambda y_true, y_pred: scale * losses.sparse_categorical_crossentropy(y_true, y_pred, True),
]


def freeze_first_layer(model):
    next(layer for layer in model.layers if layer.trainable_weights).trainable = False


def recompile_model(model):
    model.compile(optimizers.SGD(0.1), model.loss)
    model.make_train_function()


def halve_learning_rate(model):
    model.optimizer.learning_rate = 0.5 * model.optimizer.learning_rate


def halve_weights(model):
    model.set_weights([0.5 * array for array in model.get_weights()])


def stop_training(model):
    model.stop_training = True


def retrace_model(model):
    model.make_train_function(force=True)


MUTATIONS = [freeze_first_layer, recompile_model, halve_learning_rate, halve_weights, stop_training, retrace_model]
STREAMS = [None, None, create_dataset, generate_batches, ShuffledBatches]
HOOKS = ["on_train_begin", "on_epoch_begin", "on_epoch_end", "on_test_begin", "on_train_end"]


def draw_arguments(rng, model):
    callback, mutate, pending = callbacks.Callback(), rng.choice(MUTATIONS), [True]
    setattr(callback, rng.choice(HOOKS), lambda *arguments, **options: pending and pending.pop() and mutate(model))
    labels = LABELS.copy()
    labels[rng.randrange(48)] = rng.choice([0, 1, 2, 2, 3])  # 3 is out of range for the sparse losses
    optional = [
        {"validation_split": 0.25, "validation_freq": rng.choice([1, 2])},
        {"validation_data": (X[:12], LABELS[:12])},
        {"shuffle": False},
        {"initial_epoch": 1},
        {"sample_weight": np.linspace(0, 2, 48)},
        {"class_weight": {0: 2.0, 1: 0.5}},
    ]
    arguments = {"y": labels, "batch_size": rng.choice([12, 12, 20]), "epochs": 3, "callbacks": [callback]}
    arguments |= {"x": X} | rng.choice(optional) | rng.choice(optional[:5])
    arguments |= rng.choice([{}, {}, {"steps_per_epoch": 2}, {"steps_per_epoch": 3, "validation_steps": 1}])
    if (convert := rng.choice(STREAMS)) and not arguments.keys() & {"validation_split", "sample_weight"}:
        arguments["x"] = convert(X, arguments.pop("y"), arguments.pop("batch_size"))
        if convert is ShuffledBatches:  # Keras's prefetching would race with the hook at the end of a shortened epoch
            arguments.pop("steps_per_epoch", None)
    return arguments


def run_program(seed, fit):
    rng = random.Random(seed)
    create_hidden, create_optimizer, create_loss = map(rng.choice, (HIDDEN_LAYERS, OPTIMIZERS, LOSSES))
    metrics = rng.choice([None, ["sparse_categorical_accuracy"]])
    for scale, call_count in ((1, 1), (2, 2)):
        model = keras.Sequential([keras.Input((3,)), *create_hidden(scale), layers.Dense(3)])
        model.compile(create_optimizer(scale), create_loss(scale), metrics=metrics)
        for _ in range(call_count):
            fit(model, verbose=0, **draw_arguments(rng, model))


@pytest.mark.parametrize("seed", range(int(os.environ.get("DIFFERENTIAL_SEEDS", "6"))))
def test_random_program_matches_stock_fit(seed):
    assert_matches_stock_fit(lambda fit: run_program(seed, fit), raises=None)
