from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.trainers import LEARNING_RATE, Job, TrainFunction


def build_trainer(job: Job) -> TrainFunction:
    data = jax.device_put((job.X, job.y, job.X_validation, job.y_validation))
    optimiser, initialiser = optax.adam(LEARNING_RATE), jax.nn.initializers.glorot_uniform()
    shapes = list(pairwise(job.layer_sizes))

    def compute_loss(layers: Any, X: jax.Array, y: jax.Array) -> jax.Array:
        for kernel, bias in layers[:-1]:
            X = jax.nn.relu(X @ kernel + bias)
        outputs = X @ layers[-1][0] + layers[-1][1]
        if job.is_classification:
            return optax.softmax_cross_entropy_with_integer_labels(outputs, y).mean()
        return jnp.square(outputs[:, 0] - y).mean()

    def train_network(seed: jax.Array, batches: jax.Array, data: Any) -> tuple[jax.Array, jax.Array]:
        X, y, X_validation, y_validation = data

        def run_step(state: Any, indices: jax.Array) -> tuple[Any, None]:
            layers, optimiser_state = state
            gradients = jax.grad(compute_loss)(layers, X[indices], y[indices])
            updates, optimiser_state = optimiser.update(gradients, optimiser_state)
            return (optax.apply_updates(layers, updates), optimiser_state), None

        keys = jax.random.split(jax.random.key(seed), len(shapes))
        layers = [(initialiser(key, shape), jnp.zeros(shape[1])) for key, shape in zip(keys, shapes, strict=True)]
        (layers, _), _ = jax.lax.scan(run_step, (layers, optimiser.init(layers)), batches)
        return compute_loss(layers, X, y), compute_loss(layers, X_validation, y_validation)

    train_seed, train_seeds = jax.jit(train_network), jax.jit(jax.vmap(train_network, in_axes=(0, 0, None)))

    def train_model() -> float:
        seeds = np.arange(job.seed_count)
        batches = np.stack([job.sample_batches(seed) for seed in range(job.seed_count)], dtype=np.int32)
        losses = train_seeds(seeds, batches, data) if job.seed_count > 1 else train_seed(0, batches[0], data)
        return float(np.mean(jax.block_until_ready(losses)[1]))

    return train_model
