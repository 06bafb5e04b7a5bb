"""Candidate sampling: a softmax step that updates only the batch's true classes and a few sampled ones."""

import numpy as np

from denselab.model.forward import Layer, Network
from denselab.recipes.recipe import Recipe
from denselab.training.backend import keras, tf
from denselab.training.builders import OUTPUT_LAYER
from denselab.training.recipe_step import RecipeStep, Tensors


def compute_sampling_probabilities(labels: np.ndarray, class_count: int) -> np.ndarray:
    """Return the class frequencies, with add-one smoothing so that unseen classes can be sampled too."""
    counts = np.bincount(labels, minlength=class_count) + 1
    return counts / counts.sum()


def compute_log_inclusion(probabilities: np.ndarray, sample_count: int) -> np.ndarray:
    """Return the log probability that each class is sampled at least once."""
    return np.log(-np.expm1(sample_count * np.log1p(-probabilities))).astype(np.float32)


def compute_sampled_losses(
    true_logits: tf.Tensor,
    candidate_logits: tf.Tensor,
    labels: tf.Tensor,
    candidates: tf.Tensor,
    log_inclusion: tf.Tensor,
) -> tf.Tensor:
    """Return the cross-entropy of each row's true class among the distinct candidates."""
    # The log-Q correction removes the bias against frequently sampled classes.
    true_logits -= tf.gather(log_inclusion, labels)
    candidate_logits -= tf.gather(log_inclusion, candidates)
    is_accidental_hit = tf.equal(labels[:, None], candidates)
    is_repeat = _find_first_occurrences(candidates) < tf.range(candidates.shape[0])
    candidate_logits = tf.where(is_accidental_hit | is_repeat, tf.float32.min, candidate_logits)
    return tf.reduce_logsumexp(tf.concat([true_logits[:, None], candidate_logits], axis=1), axis=1) - true_logits


class SampledStep(RecipeStep):
    """Gathers the active classes into a narrow output layer, takes a step there, and scatters them back.

    The cost of a step is then independent of the number of classes.
    """

    def __init__(self, recipe: Recipe, input_dim: int, class_count: int, is_full_batch: bool, batch_size: int) -> None:
        narrow_recipe = recipe.model_copy(update={"output": "linear"})
        super().__init__(narrow_recipe, input_dim, batch_size + recipe.candidates, is_full_batch)
        self.batch_size = batch_size
        # The output layer's kernel and bias, and their optimiser slots.
        self._narrow_and_full = [
            (each, _create_full_variable(each, class_count)) for each in self.variables if OUTPUT_LAYER in each.path
        ]
        self.variables += [full for _, full in self._narrow_and_full]
        full_by_id = {id(narrow): full for narrow, full in self._narrow_and_full}
        self.weights = [full_by_id.get(id(variable), variable) for variable in self.weights]

    def _convert_to_arrays(self, networks: list[Network]) -> list[np.ndarray]:
        return super()._convert_to_arrays(list(map(_transpose_output_kernel, networks)))

    def _convert_to_networks(self, arrays: list[np.ndarray]) -> list[Network]:
        return list(map(_transpose_output_kernel, super()._convert_to_networks(arrays)))

    def _update_weights(self, x: tf.Tensor, y: tf.Tensor, sample_weight: tf.Tensor | None, tensors: Tensors) -> None:
        classes, size = tf.concat([y, tensors["candidates"]], axis=0), self.batch_size
        first_indices = _find_first_occurrences(classes)  # of a class that is active twice, the copy that is updated
        for narrow, full in self._narrow_and_full:
            narrow.assign(tf.transpose(tf.gather(full.value, classes)))

        with tf.GradientTape() as tape:
            # A product with one-hot columns, because XLA compiles the gradient of a gather into a slow loop.
            logits = self.model(x, training=True) @ tf.one_hot(first_indices, first_indices.shape[0], axis=0)
            true_logits = tf.reduce_sum(logits[:, :size] * tf.eye(size), axis=1)
            losses = compute_sampled_losses(
                true_logits, logits[:, size:], y, tensors["candidates"], tensors["log_inclusion"]
            )
            loss = tf.reduce_sum(losses if sample_weight is None else losses * sample_weight)
            loss /= 1 if self.recipe.reduction == "sum" else size
        self.model.optimizer.apply(tape.gradient(loss, self.model.trainable_variables))

        for narrow, full in self._narrow_and_full:
            full.value.scatter_nd_update(classes[:, None], tf.gather(tf.transpose(narrow.value), first_indices))


def _create_full_variable(narrow: keras.Variable, class_count: int) -> keras.Variable:
    """Each class is a row, so that its weights are contiguous in memory."""
    initial_value = narrow.numpy().flat[0]  # a slot starts as a constant, and each run supplies the weights
    return keras.Variable(np.full((class_count, *narrow.shape[:-1]), initial_value), dtype="float32", trainable=False)


def _transpose_output_kernel(network: Network) -> Network:
    *hidden, output = network
    return [*hidden, Layer(output.kernel.T, output.bias)]


def _find_first_occurrences(classes: tf.Tensor) -> tf.Tensor:
    count = classes.shape[0]
    return tf.reduce_min(tf.where(tf.equal(classes[:, None], classes), tf.range(count), count), axis=1)
