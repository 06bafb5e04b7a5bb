"""The baseline for whole runs: one seed of the book's eight recipes in stock Keras, with no figures.

Like the book's notebooks, it trains each for ten periods, and predicts the training and validation sets after each.
"""

import io
import lzma
from pathlib import Path

import keras
import numpy as np
import pandas as pd

DATA_DIRECTORY = Path(__file__).parent.parent / "data"
PERIOD_COUNT = 10
SGD, Adagrad, Adam = keras.optimizers.SGD, keras.optimizers.Adagrad, keras.optimizers.Adam


def train_model(
    X: np.ndarray, y: np.ndarray, hidden: list[int], optimiser: type, learning_rate: float, steps: int, batch_size: int
) -> None:
    is_mnist = y.dtype.kind == "u"
    train_size, validation_end = (7_500, 10_000) if is_mnist else (12_000, 17_000)
    layers = [keras.layers.Dense(units, "relu") for units in hidden]
    output_layer = keras.layers.Dense(10, "softmax") if is_mnist else keras.layers.Dense(1)
    model = keras.Sequential([keras.Input(X.shape[1:]), *layers, output_layer])
    loss = keras.losses.SparseCategoricalCrossentropy if is_mnist else keras.losses.MeanSquaredError
    model.compile(optimiser(learning_rate, global_clipnorm=5.0), loss(reduction="sum"))
    rng = np.random.default_rng(0)
    for indices in rng.integers(train_size, size=(PERIOD_COUNT, steps // PERIOD_COUNT * batch_size)):
        model.fit(X[indices], y[indices], batch_size=batch_size, verbose=0)
        _, y_pred = (model(rows).numpy() for rows in (X[:train_size], X[train_size:validation_end]))
    print(hidden, optimiser.__name__, "validation loss", float(loss()(y[train_size:validation_end], y_pred)))


def scale_linearly(frame: pd.DataFrame) -> pd.DataFrame:
    return 2 * (frame - frame.min()) / (frame.max() - frame.min()) - 1


def main() -> None:
    raw = pd.read_csv(DATA_DIRECTORY / "california_housing.csv.xz").sample(frac=1, random_state=0)
    target = raw.pop("median_house_value").to_numpy("float32")[:, None] / 1000
    raw["rooms_per_person"] = raw.total_rooms / raw.population
    upper_limits = {"population": 5000, "total_rooms": 10_000, "rooms_per_person": 5}
    mixed = scale_linearly(raw.assign(**{name: raw[name].clip(upper=limit) for name, limit in upper_limits.items()}))
    log_columns = ["households", "median_income", "total_bedrooms"]
    mixed[log_columns] = np.log1p(raw[log_columns])
    for features, *hyperparameters in [
        (raw, [10, 10], SGD, 0.0007, 5000, 70),
        (scale_linearly(raw), [10, 10], SGD, 0.005, 2000, 50),
        (mixed, [10, 10], Adagrad, 0.15, 1000, 50),
        (scale_linearly(raw), [10, 10], Adagrad, 0.5, 500, 100),
        (scale_linearly(raw), [10, 10], Adam, 0.009, 500, 100),
        (scale_linearly(raw[["latitude", "longitude"]]), [10, 10, 5, 5, 5], Adagrad, 0.05, 500, 50),
    ]:
        train_model(features.to_numpy("float32"), target, *hyperparameters)  # type: ignore[arg-type]

    digits = np.load(io.BytesIO(lzma.decompress((DATA_DIRECTORY / "mnist_sample.npy.xz").read_bytes())))
    pixels, labels = digits[:, 1:].astype("float32") / 255, digits[:, 0]
    train_model(pixels, labels, [], Adagrad, 0.03, 1000, 30)
    train_model(pixels, labels, [100, 100], Adagrad, 0.05, 1000, 30)


if __name__ == "__main__":
    main()
