"""The import of TensorFlow, for the commands that train."""

import gc


def import_tensorflow() -> None:
    """Call this before anything imports pandas: the other order is reported to hang on Apple silicon."""
    # The import creates a million long-lived objects, which the garbage collector would traverse repeatedly.
    gc.disable()
    import denselab.training.backend  # noqa: F401

    gc.freeze()
    gc.enable()
