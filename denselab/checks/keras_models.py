"""The checks of the tasks that build a Keras model, in lessons 10 and 12. They inspect it without importing Keras."""

from typing import Any

import numpy as np

from denselab.checks.messages import _
from denselab.checks.runner import Answer, Arguments, call_answer, reject_answer, run_trials
from denselab.checks.values import is_close


def build_regularised_model(answer: Answer, seed: int = 0) -> None:
    """Check that `answer(strength, rate)` returns a new compiled classifier of 784 pixels into 10 probabilities.

    It has a hidden layer, an L2 penalty of `strength` on every kernel, and dropout at `rate` before the output layer.

    Example:
        >>> checks.build_regularised_model(lambda strength, rate: [])  # doctest: +IGNORE_EXCEPTION_DETAIL
        Traceback (most recent call last):
        WrongAnswer: <lambda> returns a list. Return a Keras model.
    """
    for rng in run_trials(answer, seed):
        strength, rate = rng.uniform(0.01, 0.1), rng.uniform(0.1, 0.4)
        model = _build_model(answer, {"strength": strength, "rate": rate}, input_dim=784, output_dim=10)
        if not is_close(np.sum(model(rng.random((4, 784))), axis=1), np.ones(4)):
            reject_answer(answer, _("has outputs that do not sum to 1. Give the output layer a softmax."))
        loss_name = _get_loss_name(model)
        if loss_name != "sparsecategoricalcrossentropy" or getattr(model.loss, "from_logits", False):
            reject_answer(
                answer,
                _('has the wrong loss for probabilities and class indices. Use "sparse_categorical_crossentropy".'),
            )
        kernels = [weight.numpy() for weight in model.trainable_weights if weight.ndim == 2]
        if not is_close(float(sum(model.losses)), strength * sum(np.sum(kernel**2) for kernel in kernels)):
            reject_answer(answer, _("needs `kernel_regularizer=keras.regularizers.L2(strength)` in every dense layer."))
        if not any(is_close(getattr(layer, "rate", None), rate) for layer in model.layers):
            reject_answer(answer, _("needs a `Dropout` layer whose rate is its argument `rate`."))
        if hasattr(model.layers[-1], "rate"):
            reject_answer(answer, _("applies dropout to the probabilities. Apply it to the hidden layer."))


def build_control_model(answer: Answer, seed: int = 0) -> None:
    """Check that `answer()` returns a new compiled regression model of 9 features, with a nonlinear hidden layer.

    Example:
        >>> checks.build_control_model(lambda: [])  # doctest: +IGNORE_EXCEPTION_DETAIL
        Traceback (most recent call last):
        WrongAnswer: <lambda> returns a list. Return a Keras model.
    """
    models = []
    for rng in run_trials(answer, seed):
        models.append(model := _build_model(answer, {}, input_dim=9, output_dim=1))
        parts = [id(part) for each in models for part in (each.optimizer, *each.trainable_weights)]
        if len(set(parts)) < len(parts):
            reject_answer(answer, _("reuses a model, a layer or an optimiser. Create all of them inside the function."))
        activation = getattr(model.layers[-1], "activation", None)
        if "crossentropy" in _get_loss_name(model) or getattr(activation, "__name__", "") in (
            "sigmoid",
            "softmax",
            "tanh",
        ):
            reject_answer(answer, _('is a classifier. For a price, use a linear output and a loss such as "mse".'))
        first, second = rng.normal(0, 3, (2, 50, 9))
        outputs = [np.asarray(model(x)) for x in (first, second, (first + second) / 2)]
        if len(models) == 1 and np.ptp(outputs[0] + outputs[1] - 2 * outputs[2]) < 1e-4 * np.ptp(outputs[0]):
            reject_answer(answer, _("has a linear hidden layer. Apply its activation function."))


def build_treatment_model(answer: Answer, seed: int = 0) -> None:
    """Check the project's second model, which has the same requirements as `build_control_model`.

    Example:
        >>> checks.build_treatment_model(lambda: [])  # doctest: +IGNORE_EXCEPTION_DETAIL
        Traceback (most recent call last):
        WrongAnswer: <lambda> returns a list. Return a Keras model.
    """
    build_control_model(answer, seed)


def _build_model(answer: Answer, arguments: Arguments, input_dim: int, output_dim: int) -> Any:
    model = call_answer(answer, arguments)
    if not hasattr(model, "compiled"):
        reject_answer(answer, _("returns a {type}. Return a Keras model.", type=type(model).__name__))
    if not model.compiled or model.loss is None:
        reject_answer(answer, _("returns a model that is not compiled. Call `compile` with an optimiser and a loss."))
    try:
        shape = tuple(model(np.zeros((2, input_dim))).shape)
    except ValueError:
        reject_answer(
            answer, _("rejects rows of {count} features. Start with `keras.Input(({count},))`.", count=input_dim)
        )
    if shape != (2, output_dim):
        reject_answer(
            answer, _("has {actual} output units, but needs {expected}.", actual=shape[-1], expected=output_dim)
        )
    if sum(weight.ndim > 1 for weight in model.trainable_weights) < 2:
        reject_answer(answer, _("has no hidden layer. Add one, with an activation function."))
    return model


def _get_loss_name(model: Any) -> str:
    """Return the loss's name in one spelling, whether it was given as a string, a function or an object."""
    loss = model.loss
    name = loss if isinstance(loss, str) else getattr(loss, "__name__", type(loss).__name__)
    return name.replace("_", "").lower()
