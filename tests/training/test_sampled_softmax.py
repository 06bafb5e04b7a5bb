import numpy as np
import pandas as pd
import pytest
from helpers import flatten_network, make_toy_data

from denselab.datasets.split import Split
from denselab.recipes.recipe import Recipe
from denselab.training.backend import keras, tf
from denselab.training.data import encode_split
from denselab.training.ensemble import train_model
from denselab.training.sampled_softmax import (
    compute_log_inclusion,
    compute_sampled_losses,
    compute_sampling_probabilities,
)
from denselab.training.trainer import Trainer


def compute_tensorflow_loss(kernel, bias, hidden, labels, candidates, probabilities, **options):
    expected_counts = (len(candidates) * probabilities).astype(np.float32)
    sampled = (np.int64(candidates), expected_counts[labels][:, None], expected_counts[candidates])
    arguments = tf.transpose(kernel), bias, labels[:, None], hidden, len(candidates), len(probabilities)
    return tf.nn.sampled_softmax_loss(*arguments, sampled_values=sampled, **options)


@pytest.mark.parametrize("seed", range(3))
def test_loss_matches_tensorflow(seed):
    rng = np.random.default_rng(seed)
    kernel, bias, hidden = (rng.normal(size=shape).astype(np.float32) for shape in [(4, 12), 12, (9, 4)])
    probabilities, labels = rng.dirichlet(np.ones(12)), rng.integers(12, size=9)
    candidates = np.array([labels[0], *rng.choice(np.delete(np.arange(12), labels[0]), 4, replace=False)])
    logits = hidden @ kernel + bias
    true_logits, candidate_logits = tf.constant(logits[range(9), labels]), tf.constant(logits[:, candidates])
    losses = compute_sampled_losses(true_logits, candidate_logits, labels, candidates, np.log(probabilities, dtype="f"))
    arguments = (kernel, bias, hidden, labels, candidates, probabilities)
    np.testing.assert_allclose(losses, compute_tensorflow_loss(*arguments), atol=1e-5)
    assert not np.allclose(losses, compute_tensorflow_loss(*arguments, remove_accidental_hits=False), atol=0.01)


@pytest.mark.parametrize(
    ("name", "create_optimiser", "step_count"),
    [
        ("sgd", keras.optimizers.SGD, 8),
        ("adagrad", keras.optimizers.Adagrad, 8),
        # Later steps differ by design: dense Adam keeps updating the classes that are not sampled.
        ("adam", lambda *arguments, **options: keras.optimizers.Adam(*arguments, epsilon=1e-8, **options), 1),
    ],
)
def test_narrow_steps_equal_steps_on_the_full_output_layer(name, create_optimiser, step_count):
    recipe, data = make_toy_data(30, candidates=6, optimiser=name, learning_rate=0.1, clip_norm=0.5)
    trainer, reference = Trainer(recipe, data, [0]), Trainer(recipe, data, [0])
    trainer.train_to_step(step_count)

    weights = [keras.Variable(array) for layer in reference.networks[0] for array in layer]
    optimiser, inputs, train = (
        create_optimiser(0.1, global_clipnorm=0.5),
        reference.draw_step_inputs(step_count),
        data.sets["train"],
    )
    log_inclusion = compute_log_inclusion(compute_sampling_probabilities(train.y_true, 30), 6)
    for rows, candidates in zip(inputs["rows"], inputs["candidates"].astype(np.int32), strict=True):
        with tf.GradientTape() as tape:
            kernel, bias, output_kernel, output_bias = (each.value for each in weights)
            logits = tf.nn.relu(tf.gather(train.inputs, rows) @ kernel + bias) @ output_kernel + output_bias
            labels = train.y_true[rows]
            true_logits, candidate_logits = (
                tf.gather(logits, labels, batch_dims=1),
                tf.gather(logits, candidates, axis=1),
            )
            loss = tf.reduce_mean(
                compute_sampled_losses(true_logits, candidate_logits, labels, candidates, log_inclusion)
            )
        optimiser.apply(tape.gradient(loss, weights), weights)
    np.testing.assert_allclose(
        flatten_network(trainer.networks[0]), flatten_network([map(np.array, weights)]), atol=1e-4
    )


def test_log_q_correction_recovers_skewed_class_priors():
    priors = [0.6, 0.25, 0.1, 0.05]
    frame = pd.DataFrame({"constant": 0.0, "y": np.repeat(range(4), np.multiply(priors, 1000).astype(int))})
    recipe = Recipe(output="softmax", candidates=4, steps=3000, learning_rate=0.03, schedule="one_cycle")
    model = train_model(recipe, encode_split(recipe, Split("y", {"train": frame})), seed=0).model
    np.testing.assert_allclose(model.compute_probabilities(model.predict_logits(frame.head(1)))[0], priors, atol=0.03)
