"""Every private name of Keras and TensorFlow that denselab uses. `pyproject.toml` caps their versions for this."""

import inspect
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from denselab.training.backend import keras, tf

# isort: split
from keras.src.backend.tensorflow.trainer import TFEpochIterator, Trainer
from keras.src.trainers.data_adapters import array_slicing
from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter, can_convert_arrays
from keras.src.trainers.data_adapters.generator_data_adapter import GeneratorDataAdapter
from keras.src.trainers.data_adapters.py_dataset_adapter import PyDatasetAdapter
from keras.src.utils.python_utils import pythonify_logs
from tensorflow.python.eager.context import anonymous_name
from tensorflow.python.ops.gen_dataset_ops import iterator_get_next
from tensorflow.python.ops.random_ops_util import _philox_scramble_seed

__all__ = ["Trainer", "can_convert_arrays", "pythonify_logs"]

stock_fit = Trainer.fit
split_validation_data = array_slicing.train_validation_split
compute_philox_key_and_counter = _philox_scramble_seed  # what TensorFlow's own kernel derives from a seed


def create_variable_handle(like: tf.Variable) -> tf.Tensor:
    """Create an uninitialised variable that is freed with its handle, five times as fast as `tf.Variable`."""
    return tf.raw_ops.VarHandleOp(dtype=like.dtype, shape=like.shape, shared_name=anonymous_name())


def call_without_checks(function: Any, flat_arguments: Iterable[tf.Tensor]) -> list[tf.Tensor]:
    """Call a concrete function on its arguments and captures. Its argument checks cost as much as twenty steps."""
    return list(function.inference_fn.call_flat(*flat_arguments) or ())


def get_nested_function(graph: tf.Graph, name: str) -> Any:
    """Return the branch, loop body or callee that an operation of `graph` names in an attribute."""
    return graph._get_function(name)


def copy_nested_function(name: str, source: tf.Graph, destination: tf.Graph) -> None:
    destination._add_function_recursive(get_nested_function(source, name))


def disable_loss_tracker(model: keras.Model) -> None:
    """Without a running mean to update, XLA computes only the gradient of the loss."""
    model._loss_tracker.update_state = lambda *values, **weights: None


def get_moving_averages(optimizer: keras.Optimizer) -> list[keras.Variable]:
    return optimizer._model_variables_moving_average


def get_step_function(model_function: Callable[..., Any] | None) -> Any:
    """Return the step inside Keras's own `train_function` or `test_function`, or None. It wraps a `tf.function`."""
    if (
        not inspect.isfunction(model_function)
        or model_function.__code__ not in Trainer._make_function.__code__.co_consts
    ):
        return None
    step = inspect.getclosurevars(model_function).nonlocals["one_step_on_data"]
    return step if hasattr(step.__wrapped__, "get_concrete_function") else None  # under run_eagerly it is plain Python


class EpochIterator(TFEpochIterator):
    """Keras's iterator, with a fast way to read its batches as flat lists of tensors or arrays."""

    bypasses_tf_data = False  # which takes ten times as long as a generator or a `PyDataset` itself

    @property
    def element_spec(self) -> Any:
        return self._distributed_dataset.element_spec

    @cached_property
    def _dense_specs(self) -> list[tf.TensorSpec]:
        specs = tf.nest.flatten(self.element_spec)
        return specs if all(isinstance(each, tf.TensorSpec) for each in specs) else []

    def read_batch(self, iterator: Any) -> list[Any]:
        if not isinstance(iterator, tf.data.Iterator):  # copied, since a generator may reuse its arrays
            leaves = zip(tf.nest.flatten(next(iterator)), self._dense_specs, strict=True)
            return [np.array(each, spec.dtype.as_numpy_dtype) for each, spec in leaves]
        if not self._dense_specs:
            return tf.nest.flatten(next(iterator))
        types, shapes = iterator._flat_output_types, iterator._flat_output_shapes
        return iterator_get_next(iterator._iterator_resource, types, shapes)

    def _get_iterator(self) -> Any:
        is_python = isinstance(self.data_adapter, GeneratorDataAdapter | PyDatasetAdapter)
        if self.bypasses_tf_data and is_python and self._dense_specs:
            return self.data_adapter.get_numpy_iterator()
        return super()._get_iterator()


def get_shape(value: Any) -> tuple[int, ...] | None:
    """Return the shape of an array or an eager tensor, faster than the latter's `shape`; or None for other values."""
    if isinstance(value, np.ndarray):
        return value.shape
    return value._shape_tuple() if isinstance(value, tf.Tensor) else None


def is_jit_compiled(step_function: Any) -> bool:
    return bool(step_function._jit_compile)


def is_distributed(model: keras.Model) -> bool:
    return model._distribute_strategy is not None or tf.distribute.has_strategy()


def convert_arrays(**arguments: Any) -> tuple[Any, np.ndarray]:
    """Validate and convert the arrays as `model.fit` does. Return them, and the row order of an epoch."""
    adapter = ArrayDataAdapter(**arguments)
    arrays = keras.tree.lists_to_tuples(array_slicing.convert_to_sliceable(adapter._inputs, "tensorflow"))
    row_order = np.arange(adapter._num_samples)
    # Keras 3.16 builds its tf.data pipeline once, so every epoch has this same permutation.
    return arrays, adapter._tf_shuffle(row_order).numpy() if arguments["shuffle"] else row_order


def get_initial_epoch(model: keras.Model) -> int | None:
    """Return the epoch that `BackupAndRestore` has restored, if any."""
    return model._initial_epoch


def get_epoch_logs(model: keras.Model, last_step_logs: Any) -> Any:
    return model._get_metrics_result_or_logs(last_step_logs)


def is_validation_epoch(model: keras.Model, epoch: int, validation_freq: int | list[int]) -> bool:
    return model._should_eval(epoch, validation_freq)


def is_profiling(callback: keras.callbacks.TensorBoard) -> bool:
    return callback._should_trace
