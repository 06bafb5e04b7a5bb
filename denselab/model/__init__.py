"""A trained model as NumPy arrays: the forward pass, metrics, intervals and serialisation. No TensorFlow."""
