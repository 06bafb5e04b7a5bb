import keras
import tensorflow as tf

from benchmarks.trainers import Job, TrainFunction
from benchmarks.trainers.stock_fit import build_keras_trainer


def build_trainer(job: Job) -> TrainFunction:
    """Run all the steps as one epoch, since each epoch restarts the input pipeline."""
    X, y = tf.constant(job.X), tf.constant(job.y)

    def fit_model(model: keras.Model) -> None:
        batch_indices = tf.data.Dataset.from_tensor_slices(job.sample_batches(0))
        batches = batch_indices.map(lambda indices: (tf.gather(X, indices), tf.gather(y, indices)))
        model.fit(batches.prefetch(8), shuffle=False, verbose=0)

    return build_keras_trainer(job, fit_model, jit_compile=True, steps_per_execution=job.step_count // 10)
