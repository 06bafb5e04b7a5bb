"""A recipe's gradient step, built on its Keras model, with the hyperparameters that a sweep varies passed as data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import batched, starmap

import numpy as np

from denselab.model.forward import Layer, Network
from denselab.recipes.recipe import Recipe
from denselab.recipes.task import Task
from denselab.training.backend import keras, tf
from denselab.training.builders import build_model, compute_ema_momentum, compute_penalty_factors, needs_one_hot
from denselab.training.keras_internals import create_variable_handle, disable_loss_tracker, get_moving_averages

Tensors = Mapping[str, tf.Tensor]


def pack_hyperparameters(recipe: Recipe, row_count: int) -> tf.Tensor:
    values = [*compute_penalty_factors(recipe, row_count), recipe.weight_decay, compute_ema_momentum(recipe, row_count)]
    return tf.constant(np.array(values, np.float32))


class RecipeStep:
    """Runs Keras's `train_step`. The model is only traced: each run supplies its own copy of `variables`."""

    def __init__(self, recipe: Recipe, input_dim: int, output_dim: int, is_full_batch: bool) -> None:
        self.recipe, self.output_dim, self._is_full_batch = recipe, output_dim, is_full_batch
        # The learning rate is an input of each step, and the initial weights are an input of each run.
        template = recipe.model_copy(update={"schedule": "constant", "initialiser": "zeros"})
        self.model = build_model(template, input_dim, output_dim, row_count=1)
        disable_loss_tracker(self.model)  # runs are scored between calls
        self.weights = self._get_trainable_weights()
        self.model.optimizer.build(self.weights)
        self.variables = [*self.weights, *self.model.optimizer.variables]

    def __call__(self, step_inputs: Tensors, tables: Tensors, carry: list[tf.Tensor]) -> list[tf.Tensor]:
        self._set_hyperparameters(step_inputs["rate"], tables["hyperparameters"])
        x, y = (self._select_batch(tables[name], step_inputs["rows"]) for name in ("inputs", "targets"))
        sample_weight = self._select_batch(tables["weights"], step_inputs["rows"]) if "weights" in tables else None
        if "input_masks" in step_inputs:
            x *= tf.gather(tables["input_masks"], step_inputs["input_masks"])
        for layer in self.model.layers:
            if isinstance(layer, keras.layers.Dropout):
                layer.call = partial(_apply_masks, tf.gather(tables[layer.name], step_inputs[layer.name]))
        if needs_one_hot(self.recipe):
            y = tf.one_hot(y, self.output_dim)
        elif (self.recipe.task, self.recipe.output) == (Task.MULTILABEL, "softmax"):  # a row's targets must sum to 1
            y /= tf.maximum(tf.reduce_sum(y, axis=1, keepdims=True), 1)
        self._update_weights(x, y, sample_weight, {**tables, **step_inputs})
        return carry

    def create_variables(self, networks: list[Network]) -> list[tf.Tensor]:
        """Return the handles of a new copy of `variables`, with the weights of each seed's network."""
        arrays = self._convert_to_arrays(networks)
        initial = {
            id(each): array
            for group in (self.weights, self._final_weights)
            for each, array in zip(group, arrays, strict=True)
        }
        handles = [create_variable_handle(variable.value) for variable in self.variables]
        for handle, variable in zip(handles, self.variables, strict=True):
            value = initial[id(variable)] if id(variable) in initial else variable.value.value()
            tf.raw_ops.AssignVariableOp(resource=handle, value=tf.convert_to_tensor(value, variable.dtype))
        return handles

    def read_networks(self, handles: list[tf.Tensor]) -> list[Network]:
        return self._convert_to_networks(self._read_variables(handles, self._final_weights))

    def _read_variables(self, handles: list[tf.Tensor], variables: list[keras.Variable]) -> list[np.ndarray]:
        handle_by_id = dict(zip(map(id, self.variables), handles, strict=True))
        return [
            tf.raw_ops.ReadVariableOp(resource=handle_by_id[id(each)], dtype=tf.float32).numpy() for each in variables
        ]

    def _select_batch(self, table: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        return tf.reshape(table, (*rows.shape, *table.shape[1:])) if self._is_full_batch else tf.gather(table, rows)

    @property
    def _final_weights(self) -> list[keras.Variable]:
        return get_moving_averages(self.model.optimizer) if self.recipe.averaging else self.weights

    def _get_trainable_weights(self) -> list[keras.Variable]:
        return self.model.trainable_variables

    def _update_weights(self, x: tf.Tensor, y: tf.Tensor, sample_weight: tf.Tensor | None, tensors: Tensors) -> None:
        self.model.train_step((x, y, sample_weight))

    def _set_hyperparameters(self, learning_rate: tf.Tensor, values: tf.Tensor) -> None:
        """Keras stores these as Python numbers, which would be compiled in as constants."""
        optimiser = self.model.optimizer
        l1, l2, weight_decay, optimiser.ema_momentum = tf.unstack(values, 4)
        optimiser.learning_rate.assign(learning_rate)
        for name in ("weight_decay", "adam_weight_decay"):
            if getattr(optimiser, name, None) is not None:
                setattr(optimiser, name, weight_decay if self.recipe.weight_decay else None)
        for layer in self.model.layers:
            if getattr(layer, "kernel_regularizer", None):
                layer.kernel.regularizer = _TensorRegulariser(layer.kernel_regularizer, l1, l2)

    def _convert_to_arrays(self, networks: list[Network]) -> list[np.ndarray]:
        """Return a value for each of `weights`."""
        (network,) = networks
        return [array for layer in network for array in layer]

    def _convert_to_networks(self, arrays: list[np.ndarray]) -> list[Network]:
        return [list(starmap(Layer, batched(arrays, 2, strict=True)))]


def _apply_masks(masks: tf.Tensor, inputs: tf.Tensor, training: bool = True) -> tf.Tensor:
    return inputs * tf.reshape(masks, inputs.shape)


@dataclass
class _TensorRegulariser(keras.Regularizer):
    """Has the terms of a stock regulariser, with factors that are tensors."""

    stock: keras.Regularizer
    l1: tf.Tensor
    l2: tf.Tensor

    def __call__(self, kernel: keras.Variable) -> tf.Tensor:
        terms = {"l1": self.l1 * keras.regularizers.L1(1.0)(kernel), "l2": self.l2 * keras.regularizers.L2(1.0)(kernel)}
        return tf.add_n([term for name, term in terms.items() if hasattr(self.stock, name)])
