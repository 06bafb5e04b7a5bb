"""`denselab.fit`: the epoch loop of `model.fit`, in the same order of events."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

from denselab.keras_fit.epochs import EpochRunner
from denselab.keras_fit.sources import DataSource
from denselab.keras_fit.support import UnsupportedError, check_supported, is_running
from denselab.training import keras_internals
from denselab.training.backend import keras
from denselab.utils.notes import warn_user


def fit(
    model: keras.Model,
    x: Any = None,
    y: Any = None,
    batch_size: int | None = None,
    epochs: int = 1,
    verbose: int | str = "auto",
    callbacks: Sequence[keras.callbacks.Callback] | None = None,
    validation_split: float = 0.0,
    validation_data: Any = None,
    shuffle: bool | str = True,
    class_weight: Mapping[int, float] | None = None,
    sample_weight: Any = None,
    initial_epoch: int = 0,
    steps_per_epoch: int | None = None,
    validation_steps: int | None = None,
    validation_batch_size: int | None = None,
    validation_freq: int | list[int] = 1,
) -> keras.callbacks.History:
    """Train a compiled Keras model in place, as `model.fit` does, but with many steps in each TensorFlow call.

    The weights, the history and any error are those of `model.fit` with the same arguments, to within rounding.
    A call that the compiled loop cannot run exactly is passed to `model.fit`, with one warning that names the cause.

    Args:
        model: A `keras.Model` on which `compile` has been called.
        x: The features, of shape (rows, ...): an array, tensor or DataFrame, or a list or dict of them. Or
            a `tf.data.Dataset`, a generator or a `PyDataset` of batches, which is read up to 256 batches ahead.
        y: The targets, of shape (rows, ...), or a list or dict of them. Defaults to None, for a model without targets.
        batch_size: The number of rows in each gradient step. Defaults to 32.
        epochs: The index of the epoch at which training stops. Defaults to 1.
        verbose: 0 for no output, 1 for a progress bar, or 2 for one line per epoch. Defaults to "auto", which is 1.
        callbacks: A list of Keras callbacks. If one has a batch hook, the call is passed to `model.fit`.
        validation_split: The fraction of rows, taken from the end, that form the validation set. Defaults to 0.
        validation_data: The validation set, as (x, y), (x, y, sample_weight) or batches. It overrides
            `validation_split`.
        shuffle: Whether to shuffle the training set, in the same order as `model.fit`. Defaults to True.
        class_weight: A dict from class index to the weight of that class in the loss. Defaults to None.
        sample_weight: The weight of each row in the loss, of shape (rows,). Defaults to None.
        initial_epoch: The index of the first epoch, for resuming a run. Defaults to 0.
        steps_per_epoch: The number of batches in an epoch. Defaults to all of them.
        validation_steps: The number of validation batches. Defaults to all of them.
        validation_batch_size: The batch size for the validation set. Defaults to `batch_size`.
        validation_freq: The number of epochs between validations, or a list of epochs counted from 1. Defaults to 1.

    Returns:
        The model's `keras.callbacks.History`, whose `history` maps each metric to its value after each epoch.

    Example:
        >>> import denselab, keras, numpy as np
        >>> x = np.random.default_rng(0).normal(size=(256, 4))
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, "relu"), keras.layers.Dense(1)])
        >>> model.compile("adam", "mse")
        >>> history = denselab.fit(model, x, x.sum(axis=1), epochs=5, validation_split=0.25, verbose=0)
        >>> len(history.history["val_loss"])
        5
    """
    arguments = {name: value for name, value in locals().items() if name != "model"}
    keras_fit = partial(keras_internals.stock_fit, model) if is_running(model.fit) else model.fit
    if not model.compiled:
        return keras_fit(**arguments)  # which raises
    causes: list[str] = []

    def warn_once(cause: str) -> None:
        if not causes:
            warn_user(f"denselab.fit runs at the speed of model.fit, because {cause}")
        causes.append(cause)

    try:
        check_supported(model, callbacks)
    except UnsupportedError as error:
        warn_once(str(error))
    else:
        return _run_epochs(model, SimpleNamespace(**arguments), warn_once)
    return keras_fit(**arguments)


def _run_epochs(model: keras.Model, arguments: SimpleNamespace, warn: Callable[[str], None]) -> keras.callbacks.History:
    epochs, callbacks, verbose = arguments.epochs, arguments.callbacks, arguments.verbose
    if (max_epochs := keras.config.max_epochs()) and max_epochs < epochs:
        warnings.warn(f"Limiting epochs to {max_epochs}", stacklevel=3)
        epochs = max_epochs
    training_data, validation_data = (arguments.x, arguments.y, arguments.sample_weight), arguments.validation_data
    if arguments.validation_split and validation_data is None:
        training_data, validation_data = keras_internals.split_validation_data(
            training_data, arguments.validation_split
        )

    def create_runner(mode: Any, data: Any, **options: Any) -> EpochRunner:
        source = DataSource(model, **dict(zip(("x", "y", "sample_weight"), data, strict=True)), **options)
        return EpochRunner(model, mode, source, epochs - arguments.initial_epoch, warn)

    validation_data = None if validation_data is None else keras.utils.unpack_x_y_sample_weight(validation_data)
    options = {name: getattr(arguments, name) for name in ("batch_size", "shuffle", "class_weight", "steps_per_epoch")}
    training, validation = create_runner("train", training_data, **options), None
    training.source.reset()
    if not isinstance(callbacks, keras.callbacks.CallbackList):
        parameters = {"verbose": verbose, "epochs": epochs, "steps": training.source.step_count}
        callbacks = keras.callbacks.CallbackList(callbacks, True, verbose != 0, model, **parameters)

    model.stop_training = False
    model.make_train_function()
    callbacks.on_train_begin()
    logs = None
    for epoch in range(keras_internals.get_initial_epoch(model) or arguments.initial_epoch, epochs):
        model.reset_metrics()
        callbacks.on_epoch_begin(epoch)
        logs = dict(training.run(callbacks))
        if validation_data and keras_internals.is_validation_epoch(model, epoch, arguments.validation_freq):
            validation = validation or create_runner(
                "test",
                validation_data,
                batch_size=arguments.validation_batch_size or arguments.batch_size,
                shuffle=False,
                steps_per_epoch=arguments.validation_steps,
            )
            logs |= {f"val_{name}": value for name, value in _evaluate_model(model, validation, callbacks).items()}
        callbacks.on_epoch_end(epoch, logs)
        if model.stop_training:
            break
    if isinstance(model.optimizer, keras.Optimizer) and epochs > 0:
        model.optimizer.finalize_variable_values(model.trainable_weights)
    callbacks.on_train_end(logs=logs)
    return model.history


def _evaluate_model(model: keras.Model, runner: EpochRunner, callbacks: keras.callbacks.CallbackList) -> Any:
    runner.source.reset()
    model.make_test_function()
    model.stop_evaluating = False
    callbacks.on_test_begin()
    model.reset_metrics()
    logs = keras_internals.pythonify_logs(runner.run(callbacks))
    callbacks.on_test_end(logs)
    return logs
