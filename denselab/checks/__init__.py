"""Checks for the lessons' tasks.

Each check has the name of its task, and two arguments: `answer`, the student's function, and `seed`, which selects the
random test inputs and defaults to 0. It calls `answer` on several inputs of different shapes, and prints a confirmation
if every result is correct. Otherwise it raises `WrongAnswer`, whose message names any common mistake.
"""

from denselab.checks.backpropagation import (
    backpropagate,
    compute_cost,
    estimate_gradient,
    initialise_weights,
    sigmoid_gradient,
)
from denselab.checks.classifiers import as_tiles, cost_and_gradient, forward, log_loss, one_hot, softmax
from denselab.checks.keras_models import build_control_model, build_regularised_model, build_treatment_model
from denselab.checks.many_classes import compute_multilabel_loss, compute_sampled_loss
from denselab.checks.messages import set_language
from denselab.checks.neurons import dense, relu, sigmoid, silu, tanh
from denselab.checks.regression import (
    apply_custom_scaling,
    linear_scale,
    log_scale,
    restore_target,
    rmse,
    standardise_columns,
)
from denselab.checks.regularisation import apply_dropout, compute_l2_penalty, find_best_epoch
from denselab.checks.runner import WrongAnswer
from denselab.checks.training import adagrad_step, adam_step, compute_activations, compute_gradients, train_network

__all__ = [
    "WrongAnswer", "adagrad_step", "adam_step", "apply_custom_scaling", "apply_dropout", "as_tiles", "backpropagate",
    "build_control_model", "build_regularised_model", "build_treatment_model", "compute_activations", "compute_cost",
    "compute_gradients", "compute_l2_penalty", "compute_multilabel_loss", "compute_sampled_loss", "cost_and_gradient",
    "dense", "estimate_gradient", "find_best_epoch", "forward", "initialise_weights", "linear_scale", "log_loss",
    "log_scale", "one_hot", "relu", "restore_target", "rmse", "set_language", "sigmoid", "sigmoid_gradient", "silu",
    "softmax", "standardise_columns", "tanh", "train_network",
]  # fmt: skip
