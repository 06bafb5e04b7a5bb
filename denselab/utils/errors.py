"""The exception for invalid user input."""


class InputError(ValueError):
    """A file, setting or option is invalid. The message is one line that gives the cause and the remedy.

    Example:
        >>> import denselab
        >>> try:
        ...     denselab.DenseRegressor.load("missing")
        ... except denselab.InputError as error:
        ...     print(error)
        missing is not a saved model: it has no model.json
    """
