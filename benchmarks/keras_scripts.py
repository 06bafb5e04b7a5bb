"""Ten scripts in the styles of the public Keras tutorials. Each returns a compiled model and the arguments of `fit`."""

from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from benchmarks.jobs import load_housing_arrays, load_mnist_arrays

Script = tuple[keras.Model, dict[str, Any]]
SPARSE_LOSS = "sparse_categorical_crossentropy"


def build_sequential(shape: tuple[int, ...], model_layers: list[keras.Layer], loss: Any, metric: Any) -> keras.Model:
    model = keras.Sequential([keras.Input(shape), *model_layers])
    model.compile("adam", loss, metrics=[metric])
    return model


def build_regressor(input_dim: int, *first_layers: keras.Layer) -> keras.Model:
    hidden = [layers.Dense(64, "relu"), layers.Dense(64, "relu")]
    return build_sequential((input_dim,), [*first_layers, *hidden, layers.Dense(1)], "mse", "mae")


def regress_small_table() -> Script:
    X, y = (array[:400] for array in load_housing_arrays())
    (normaliser := layers.Normalization()).adapt(X)
    return build_regressor(X.shape[1], normaliser), {"x": X, "y": y, "epochs": 100, "validation_split": 0.2}


def regress_dataset() -> Script:
    X, y = load_housing_arrays()
    train = tf.data.Dataset.from_tensor_slices((X[:12_000], y[:12_000])).shuffle(1000).batch(32)
    validation = tf.data.Dataset.from_tensor_slices((X[12_000:17_000], y[12_000:17_000])).batch(32)
    return build_regressor(X.shape[1]), {"x": train, "validation_data": validation, "epochs": 20}


def classify_digits() -> Script:
    X, y = load_mnist_arrays()
    hidden = [layers.Flatten(), layers.Dense(128, "relu"), layers.Dropout(0.2)]
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model = build_sequential((28, 28), [*hidden, layers.Dense(10)], loss, "accuracy")
    return model, {"x": X.reshape(-1, 28, 28), "y": y, "epochs": 20}


def classify_structured_data() -> Script:
    X, y = (array[:12_000] for array in load_housing_arrays())
    columns = {
        "numbers": X[:, 2:],
        "region": np.strings.add("r", (3 * X[:, :1]).astype(int).astype(str)),
        "band": (3 * X[:, 1:2]).astype(int),
    }
    dtypes = {"numbers": "float32", "region": "string", "band": "int64"}
    inputs = {name: keras.Input(each.shape[1:], dtype=dtypes[name], name=name) for name, each in columns.items()}
    features = [
        layers.Normalization(mean=0, variance=1)(inputs["numbers"]),
        layers.StringLookup(vocabulary=np.unique(columns["region"]), output_mode="one_hot")(inputs["region"]),
        layers.CategoryEncoding(16)(layers.IntegerLookup(vocabulary=np.arange(8))(inputs["band"])),
    ]
    hidden = layers.Dropout(0.5)(layers.Dense(32, "relu")(layers.concatenate(features)))
    model = keras.Model(inputs, layers.Dense(1, "sigmoid")(hidden))
    model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    return model, {
        "x": tf.data.Dataset.from_tensor_slices((columns, y > np.median(y))).shuffle(12_000).batch(32),
        "epochs": 20,
    }


def classify_imbalanced_data() -> Script:
    X, y = load_housing_arrays()
    hidden = [layers.Dense(16, "relu"), layers.BatchNormalization(), layers.Dropout(0.5)]
    model = build_sequential(
        X.shape[1:], [*hidden, layers.Dense(1, "sigmoid")], "binary_crossentropy", keras.metrics.AUC()
    )
    arguments = {
        "x": X,
        "y": (y > np.quantile(y, 0.95)).astype(int),
        "class_weight": {0: 0.5, 1: 10.0},
        "batch_size": 64,
    }
    callbacks = [keras.callbacks.EarlyStopping(patience=30, restore_best_weights=True)]
    return model, arguments | {"epochs": 30, "validation_split": 0.2, "callbacks": callbacks}


def train_from_generator() -> Script:
    X, y = load_housing_arrays()

    def generate_batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        rng = np.random.default_rng(0)
        while True:
            yield X[rows := rng.integers(len(X), size=32)], y[rows]

    return build_regressor(X.shape[1]), {"x": generate_batches(), "steps_per_epoch": 400, "epochs": 20}


class DigitBatches(keras.utils.PyDataset):
    def __init__(self) -> None:
        super().__init__()
        self._X, self._y = load_mnist_arrays()

    def __len__(self) -> int:
        return len(self._X) // 32

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        return self._X[32 * index : 32 * (index + 1)], self._y[32 * index : 32 * (index + 1)]


def train_from_py_dataset() -> Script:
    model = build_sequential((784,), [layers.Dense(64, "relu"), layers.Dense(10, "softmax")], SPARSE_LOSS, "accuracy")
    return model, {"x": DigitBatches(), "epochs": 20}


def classify_token_sequences() -> Script:
    tokens = np.random.default_rng(0).zipf(1.3, (10_000, 50)) % 2000
    pooled = [layers.Embedding(2000, 16), layers.GlobalAveragePooling1D(), layers.Dense(16, "relu")]
    model = build_sequential((50,), [*pooled, layers.Dense(1, "sigmoid")], "binary_crossentropy", "accuracy")
    return model, {"x": tokens, "y": (tokens == 7).any(axis=1), "epochs": 15, "validation_split": 0.2}


def train_wide_network() -> Script:
    X, y = load_mnist_arrays()
    hidden = [layers.Dense(512, "relu"), layers.Dense(512, "relu")]
    model = build_sequential((784,), [*hidden, layers.Dense(10, "softmax")], SPARSE_LOSS, "accuracy")
    return model, {"x": X, "y": y, "batch_size": 256, "epochs": 15}


def train_convolutional_network() -> Script:
    X, y = load_mnist_arrays()
    blocks = [
        layer for filters in (16, 32) for layer in (layers.Conv2D(filters, 3, activation="relu"), layers.MaxPooling2D())
    ]
    model = build_sequential(
        (28, 28, 1), [*blocks, layers.Flatten(), layers.Dense(10, "softmax")], SPARSE_LOSS, "accuracy"
    )
    return model, {"x": X.reshape(-1, 28, 28, 1), "y": y, "batch_size": 128, "epochs": 3, "validation_split": 0.1}


SCRIPTS: dict[str, Callable[[], Script]] = {
    "400 rows with `Normalization`": regress_small_table,
    "a small network on `tf.data`": regress_dataset,
    "MNIST, 128 units and dropout": classify_digits,
    "string and integer lookups on `tf.data`": classify_structured_data,
    "class weights, AUC and early stopping": classify_imbalanced_data,
    "a generator with `steps_per_epoch`": train_from_generator,
    "MNIST from a `PyDataset`": train_from_py_dataset,
    "an embedding of token sequences": classify_token_sequences,
    "512 and 512 units in batches of 256": train_wide_network,
    "two convolutions": train_convolutional_network,
}
