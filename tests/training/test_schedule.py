import numpy as np
import pytest

from denselab.training.backend import keras
from denselab.training.schedule import BatchSampler, compute_rate_factors


@pytest.mark.parametrize("seed", range(5))
def test_each_epoch_visits_each_row_once_however_batches_are_taken(seed):
    row_count, batch_size = np.random.default_rng(seed).integers(1, 50, size=2)
    batches = BatchSampler(row_count, batch_size, np.random.default_rng(0)).take_batches(3 * row_count)
    sampler = BatchSampler(row_count, batch_size, np.random.default_rng(0))
    np.testing.assert_array_equal(np.concatenate([sampler.take_batches(row_count) for _ in range(3)]), batches)
    assert (np.sort(batches.reshape(-1, row_count)) == np.arange(row_count)).all()


def test_one_cycle_matches_keras_cosine_decay():
    schedule = keras.optimizers.schedules.CosineDecay(0.0, decay_steps=900, warmup_target=1.0, warmup_steps=100)
    steps = np.arange(0, 1000, 37)
    np.testing.assert_allclose(compute_rate_factors("one_cycle", steps, 1000), list(map(schedule, steps)), atol=1e-5)
