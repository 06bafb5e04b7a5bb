"""Keras builders, the compiled loop, the trainer and export. This package and `keras_fit` use TensorFlow."""
