"""Steps on a matrix of packed weights, which has one row for each seed."""

import math

import numpy as np

from denselab.model.forward import Network
from denselab.recipes.recipe import Recipe
from denselab.training.backend import keras, tf
from denselab.training.recipe_step import RecipeStep, Tensors


def flatten_network(network: Network) -> np.ndarray:
    return np.concatenate([array.ravel() for layer in network for array in layer])


class PackedStep(RecipeStep):
    """The optimiser updates one variable, and each layer is one batched product, so there are few kernel launches."""

    def __init__(self, recipe: Recipe, input_dim: int, output_dim: int, is_full_batch: bool, stack_size: int) -> None:
        self._stack_size, self._uses_mean_reduction = stack_size, recipe.reduction == "mean"
        super().__init__(recipe.model_copy(update={"reduction": "sum"}), input_dim, output_dim, is_full_batch)
        self.model.optimizer.global_clipnorm = None  # it would couple the seeds

    def _get_trainable_weights(self) -> list[keras.Variable]:
        self._shapes = [tuple(variable.shape) for variable in self.model.trainable_variables]
        self._sizes = list(map(math.prod, self._shapes))
        return [keras.Variable("zeros", shape=(self._stack_size, sum(self._sizes)), name="weights")]

    def _update_weights(self, x: tf.Tensor, y: tf.Tensor, sample_weight: tf.Tensor | None, tensors: Tensors) -> None:
        _, gradient = self._compute_loss_and_gradient(x, y, sample_weight)
        clip_norm = self.recipe.clip_norm
        self.model.optimizer.apply([tf.clip_by_norm(gradient, clip_norm, axes=1) if clip_norm else gradient])

    def _compute_loss_and_gradient(
        self, x: tf.Tensor, y: tf.Tensor, sample_weight: tf.Tensor | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The loss is the sum over the seeds, so each row of the gradient is that of one seed's own loss."""
        model, (packed,), stack_size = self.model, self.weights, self._stack_size
        sample_weight = tf.ones(x.shape[0]) if sample_weight is None else sample_weight
        sample_weight /= x.shape[0] // stack_size if self._uses_mean_reduction else 1
        x, y, sample_weight = (tf.reshape(each, (stack_size, -1, *each.shape[1:])) for each in (x, y, sample_weight))
        with tf.GradientTape() as tape, keras.StatelessScope() as scope:
            blocks = tf.split(packed.value, self._sizes, axis=1)
            for variable, block in zip(model.trainable_variables, blocks, strict=True):
                scope.add_update((variable, tf.reshape(block, (stack_size, -1, variable.shape[-1]))))
            outputs = x
            for layer in model.layers:  # `Dense.call` has no batched product
                is_dense = isinstance(layer, keras.layers.Dense)
                outputs = (
                    layer.activation(outputs @ layer.kernel.value + layer.bias.value)
                    if is_dense
                    else layer.call(outputs)
                )
            loss = model.compute_loss(x, y, outputs, sample_weight)
        return loss, tape.gradient(loss, packed.value)

    def _convert_to_arrays(self, networks: list[Network]) -> list[np.ndarray]:
        return [np.stack(list(map(flatten_network, networks)))]

    def _convert_to_networks(self, arrays: list[np.ndarray]) -> list[Network]:
        networks = []
        for row in arrays[0]:
            blocks = np.split(row, np.cumsum(self._sizes[:-1]))
            networks += super()._convert_to_networks(list(map(np.reshape, blocks, self._shapes, strict=True)))
        return networks


class GradientStep(PackedStep):
    """Evaluates the loss and its gradient for an external solver, and leaves the weights unchanged."""

    def __init__(self, recipe: Recipe, input_dim: int, output_dim: int) -> None:
        recipe = recipe.model_copy(update={"averaging": 0})  # no optimiser would update the average
        super().__init__(recipe, input_dim, output_dim, is_full_batch=True, stack_size=1)
        self._loss_and_gradient = [keras.Variable("zeros", shape=shape) for shape in ((), self.weights[0].shape)]
        self.variables += self._loss_and_gradient

    def assign_weights(self, handles: list[tf.Tensor], weights: np.ndarray) -> None:
        tf.raw_ops.AssignVariableOp(resource=handles[0], value=tf.constant(weights[None]))

    def read_loss_and_gradient(self, handles: list[tf.Tensor]) -> tuple[float, np.ndarray]:
        loss, gradient = self._read_variables(handles, self._loss_and_gradient)
        return float(loss), gradient[0]

    def _update_weights(self, x: tf.Tensor, y: tf.Tensor, sample_weight: tf.Tensor | None, tensors: Tensors) -> None:
        for variable, value in zip(
            self._loss_and_gradient, self._compute_loss_and_gradient(x, y, sample_weight), strict=True
        ):
            variable.assign(value)
