"""A recipe as a stock Keras model.

The chapter's five models differ only in these layers:

    linear classifier   no hidden layer, softmax output
    one-vs-all          no hidden layer, sigmoid output
    softmax DNN         ReLU layers, softmax output
    regression DNN      ReLU layers, one linear output
    ex3's network       one sigmoid layer, sigmoid output
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from denselab.recipes.recipe import Recipe
from denselab.recipes.task import Task
from denselab.training.backend import keras, tf
from denselab.training.schedule import get_warmup_steps

CPU = "CPU:0"
FIRST_LAYER, OUTPUT_LAYER = "first", "output"

_keras_config_lock = threading.RLock()


@contextmanager
def use_float32_on_cpu() -> Iterator[None]:
    """Make a recipe's results independent of the user's GPU and Keras settings."""
    with _keras_config_lock:
        policy, floatx = keras.config.dtype_policy(), keras.config.floatx()
        keras.config.set_dtype_policy("float32")
        keras.config.set_floatx("float32")
        try:
            with tf.device(CPU):
                yield
        finally:
            keras.config.set_dtype_policy(policy)
            keras.config.set_floatx(floatx)


def build_model(recipe: Recipe, input_dim: int, output_dim: int, row_count: int) -> keras.Sequential:
    """Build and compile the recipe's model, for a training set of `row_count` rows."""
    model = build_layers(recipe, input_dim, output_dim, *compute_penalty_factors(recipe, row_count))
    # Keras averages the loss over the sigmoids. With the sum, each output trains as a separate classifier would.
    loss_weights = [float(output_dim)] if recipe.output == "sigmoid" else None
    model.compile(_build_optimiser(recipe, row_count), _build_loss(recipe), loss_weights=loss_weights)
    return model


def build_layers(
    recipe: Recipe, input_dim: int, output_dim: int, l1: float = 0, l2: float = 0, name: str = "network"
) -> keras.Sequential:
    layers = [keras.Input((input_dim,))]
    for index, units in enumerate(recipe.get_layer_sizes(input_dim, output_dim)[1:]):
        is_output = index == len(recipe.hidden)
        # Without a seed, a layer would draw one from Python's global generator.
        glorot = keras.initializers.GlorotUniform(seed=index)
        layers.append(
            keras.layers.Dense(
                units,
                recipe.output_activation if is_output else recipe.activation,
                kernel_initializer=glorot if recipe.initialiser == "glorot" else "zeros",
                # L1 applies only to the first kernel, where it selects features.
                kernel_regularizer=_build_regulariser(l1 if index == 0 else 0, l2),
                name=OUTPUT_LAYER if is_output else f"hidden_{index + 1}" if index else FIRST_LAYER,
            )
        )
        if recipe.dropout and not is_output:
            layers.append(keras.layers.Dropout(recipe.dropout, seed=index, name=f"dropout_{index + 1}"))
    return keras.Sequential(layers, name=name)


def compute_penalty_factors(recipe: Recipe, row_count: int) -> tuple[float, float]:
    """Return Keras's L1 and L2 factors. Ng adds lambda / 2m times the squared weights to the mean loss of m rows."""
    summed_rows = recipe.get_batch_size(row_count) if recipe.reduction == "sum" else 1
    return summed_rows * recipe.l1 / row_count, summed_rows * recipe.l2 / (2 * row_count)


def compute_ema_momentum(recipe: Recipe, row_count: int) -> float:
    """Return the momentum at which the moving average of the weights spans the `averaging` fraction of the run."""
    return round(1 - 1 / max(recipe.averaging * recipe.get_step_count(row_count), 1), 6)


def needs_one_hot(recipe: Recipe) -> bool:
    """Return whether class indices must be one-hot encoded for the loss function."""
    return recipe.task is Task.MULTICLASS and (recipe.output == "sigmoid" or bool(recipe.label_smoothing))


def _build_regulariser(l1: float, l2: float) -> keras.Regularizer | None:
    if l1 and l2:
        return keras.regularizers.L1L2(l1, l2)
    return keras.regularizers.L1(l1) if l1 else keras.regularizers.L2(l2) if l2 else None


def _build_loss(recipe: Recipe) -> keras.Loss:
    options: dict[str, Any] = {"reduction": "sum"} if recipe.reduction == "sum" else {}
    if recipe.task is Task.REGRESSION:
        losses = {"huber": keras.losses.Huber, "poisson": keras.losses.Poisson}
        return losses.get(recipe.loss, keras.losses.MeanSquaredError)(**options)
    if recipe.output == "sigmoid":
        return keras.losses.BinaryCrossentropy(label_smoothing=recipe.label_smoothing, **options)
    if needs_one_hot(recipe) or recipe.task is Task.MULTILABEL:
        return keras.losses.CategoricalCrossentropy(label_smoothing=recipe.label_smoothing, **options)
    return keras.losses.SparseCategoricalCrossentropy(**options)


def _build_optimiser(recipe: Recipe, row_count: int) -> keras.Optimizer:
    rate, decay = recipe.learning_rate, recipe.weight_decay
    if recipe.schedule == "one_cycle":
        warmup = get_warmup_steps(step_count := recipe.get_step_count(row_count))
        rate = keras.optimizers.schedules.CosineDecay(0.0, step_count - warmup, warmup_target=rate, warmup_steps=warmup)
    # The book clips the global norm of all gradients. Keras's `clipnorm` would clip each tensor separately.
    options: dict[str, Any] = {"weight_decay": decay or None, "global_clipnorm": recipe.clip_norm or None}
    if recipe.averaging:
        options |= {"use_ema": True, "ema_momentum": compute_ema_momentum(recipe, row_count)}
    match recipe.optimiser:
        case "sgd" | "lbfgs":  # Keras has no L-BFGS; SciPy's uses only the compiled loss
            return keras.optimizers.SGD(rate, momentum=recipe.momentum, **options)
        case "adagrad":
            return keras.optimizers.Adagrad(rate, **options)
        case "rmsprop":
            return keras.optimizers.RMSprop(rate, momentum=recipe.momentum, **options)
        case "adam":  # the epsilon is that of TensorFlow 1, which the book uses
            return keras.optimizers.Adam(rate, epsilon=1e-8, **options)
        case "adamw":
            return keras.optimizers.AdamW(rate, epsilon=1e-8, **options | {"weight_decay": decay})
        case "muon":
            # Muon is for hidden kernels, and AdamW updates the rest. Its orthogonalised updates would undo the
            # sparsity that L1 induces in the first kernel.
            excluded = [FIRST_LAYER, OUTPUT_LAYER] if recipe.l1 and recipe.hidden else [OUTPUT_LAYER]
            options |= {"exclude_layers": excluded, "adam_beta_2": 0.95, "adam_weight_decay": decay or None}
            return keras.optimizers.Muon(rate, **options)
