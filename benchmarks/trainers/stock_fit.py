from collections.abc import Callable
from typing import Any

import keras

from benchmarks.trainers import LEARNING_RATE, Job, TrainFunction


def build_trainer(job: Job) -> TrainFunction:
    return build_keras_trainer(job, lambda model: model.fit(job.X, job.y, job.batch_size, job.epochs, verbose=0))


def build_keras_trainer(job: Job, fit_model: Callable[[keras.Model], None], **compile_options: Any) -> TrainFunction:
    layers = [keras.layers.Dense(units, "relu") for units in job.hidden]
    model = keras.Sequential([keras.Input(job.X.shape[1:]), *layers, keras.layers.Dense(job.layer_sizes[-1])])
    losses = keras.losses
    loss = losses.SparseCategoricalCrossentropy(True) if job.is_classification else losses.MeanSquaredError()
    model.compile(keras.optimizers.Adam(LEARNING_RATE), loss, **compile_options)
    model.optimizer.build(model.trainable_variables)
    initial_state = [(variable, variable.numpy()) for variable in (*model.variables, *model.optimizer.variables)]

    def train_model() -> float:
        for variable, value in initial_state:  # a new model would be traced again
            variable.assign(value)
        fit_model(model)
        return [float(loss(y, model(X))) for X, y in ((job.X, job.y), (job.X_validation, job.y_validation))][1]

    return train_model
