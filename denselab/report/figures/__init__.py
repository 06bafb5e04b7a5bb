"""Drawing charts with matplotlib. Nothing here trains a model or imports TensorFlow."""
