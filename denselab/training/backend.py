"""Imports TensorFlow without its log output, and Keras on that backend. Import both from here."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from denselab.utils.errors import InputError


@contextmanager
def _set_environment(defaults: dict[str, str], **required: str) -> Iterator[None]:
    """TensorFlow reads each variable once, so the user's environment can be restored afterwards."""
    user_values = {name: os.environ[name] for name in defaults | required if name in os.environ}
    os.environ.update(defaults | user_values | required)
    try:
        yield
    finally:
        for name in (defaults | required).keys() - user_values.keys():
            os.environ.pop(name, None)
        os.environ.update(user_values)


_random_state = random.getstate()  # Keras imports Rich, which draws from the global generator
# oneDNN logs a message at any log level. XLA, which does the training, has its own kernels.
with _set_environment({"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0"}, KERAS_BACKEND="tensorflow"):
    import tensorflow as tf  # isort: skip
    import keras
random.setstate(_random_state)

if keras.backend.backend() != "tensorflow":
    raise InputError(
        f"Keras is already running on {keras.backend.backend()}; "
        "set KERAS_BACKEND=tensorflow before your program imports it"
    )


@contextmanager
def convert_memory_errors() -> Iterator[None]:
    """Raise `MemoryError` when TensorFlow runs out of memory."""
    try:
        yield
    except tf.errors.OpError as error:
        if isinstance(error, tf.errors.ResourceExhaustedError) or "out of memory" in error.message.lower():
            raise MemoryError("TensorFlow ran out of memory") from error
        raise


def initialise_xla() -> bool:
    """Return whether this build has XLA, by compiling a function. The first compilation also fixes XLA's flags."""
    # The older code generator takes 40 % less time and memory, and its small programs run as fast.
    # Unrolling is off because it prevents vectorisation at some layer widths.
    flags = "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters=true,xla_cpu_disable_loop_unrolling=true"
    flags += " --xla_cpu_parallel_codegen_split_count=2"  # the usual 32 parts only add overhead to so small a program
    with _set_environment({"XLA_FLAGS": flags}), suppress(tf.errors.OpError):
        tf.function(lambda value: value + 0, jit_compile=True, autograph=False)(tf.zeros([]))
        return True
    return False


__all__ = ["convert_memory_errors", "initialise_xla", "keras", "tf"]
