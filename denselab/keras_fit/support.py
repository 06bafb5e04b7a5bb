"""Which calls the compiled loop can run exactly as `model.fit` does. The others are passed to `model.fit`."""

import inspect
import traceback
from typing import Any

from denselab.training import keras_internals
from denselab.training.backend import keras, tf

_BATCH_HOOKS = [f"on_{mode}batch_{event}" for mode in ("", "train_", "test_") for event in ("begin", "end")]


class UnsupportedError(Exception):
    """The compiled loop cannot reproduce `model.fit` for this call. The message is the cause."""


def check_supported(model: Any, callbacks: Any) -> None:
    """Raise `UnsupportedError` unless the compiled loop can take this model and these callbacks."""
    for name in ("fit", "evaluate"):
        if _get_method(model, name) is not getattr(keras_internals.Trainer, name) and not is_running(
            getattr(model, name)
        ):
            raise UnsupportedError(f"{type(model).__name__} overrides {name}")
    if model.run_eagerly or tf.config.functions_run_eagerly():
        raise UnsupportedError("run_eagerly is set")
    if keras_internals.is_distributed(model):
        raise UnsupportedError("the model has a distribution strategy")
    for callback in (
        callbacks.callbacks if type(callbacks) is keras.callbacks.CallbackList else keras.tree.flatten(callbacks or [])
    ):
        if _needs_each_batch(callback):
            raise UnsupportedError(f"the callback {type(callback).__name__} runs after each batch")


def is_running(method: Any) -> bool:
    """Return whether `method` is on the call stack, as is an override of `fit` that has called `denselab.fit`."""
    code = getattr(inspect.unwrap(getattr(method, "func", method)), "__code__", None)
    return any(frame.f_code is code for frame, _ in traceback.walk_stack(inspect.currentframe()))


def _get_method(instance: Any, name: str) -> Any:
    return getattr(getattr(instance, name, None), "__func__", None)


def _needs_each_batch(callback: Any) -> bool:
    """Return whether the callback has a batch hook, other than one of Keras's that is idle in this configuration."""
    callbacks = keras.callbacks
    idle_classes = [callbacks.Callback, callbacks.ProgbarLogger, callbacks.TerminateOnNaN]  # the runner handles NaN
    if getattr(callback, "save_freq", None) in ("epoch", False):
        idle_classes += [callbacks.ModelCheckpoint, callbacks.BackupAndRestore]
    is_tensorboard = isinstance(callback, callbacks.TensorBoard)
    if is_tensorboard and callback.update_freq == "epoch" and not keras_internals.is_profiling(callback):
        idle_classes.append(callbacks.TensorBoard)
    return any(
        _get_method(callback, hook) not in [getattr(each, hook) for each in idle_classes] for hook in _BATCH_HOOKS
    )
