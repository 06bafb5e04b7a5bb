"""A recipe as a complete Keras script, generated from the model that the recipe builds.

The script draws denselab's initial weights and batches, so it prints the metric of the run that it was made from.
"""

import inspect
import json
import math
from collections.abc import Sequence
from typing import Any

from denselab.recipes.recipe import Recipe
from denselab.recipes.task import Task
from denselab.training.backend import keras
from denselab.training.builders import build_model, needs_one_hot, use_float32_on_cpu
from denselab.training.listing_sources import DataSource, format_literal

_OMITTED_ARGUMENTS = {"seed", "dtype", "name"}
_GLOROT_LINES = [
    "for kernel in model.weights[::2]:",
    "    limit = np.sqrt(6 / sum(kernel.shape))  # Glorot uniform",
    "    kernel.assign(weights_rng.uniform(-limit, limit, kernel.shape))",
]

RateChanges = Sequence[tuple[int, float]]  # each is a number of completed steps, and the learning rate after them


@use_float32_on_cpu()
def generate_listing(
    recipe: Recipe, sizes: tuple[int, int, int], source: DataSource, seed: int = 0, rate_changes: RateChanges = ()
) -> str:
    """`sizes` are the input dimension, the output dimension, and the training set's row count."""
    input_dim, output_dim, row_count = sizes[0], sizes[1], source.row_count or sizes[2]
    model, member = build_model(recipe, input_dim, output_dim, row_count), "member_index" * (recipe.ensemble > 1)
    training = [
        f"x, y{', weights' * bool(recipe.class_weight)} = data.get_training_set({member})",
        *_list_target_encoding(recipe, "y", output_dim),
        "",
        *_list_model(recipe, model, "x.shape[1]" if source.has_folds else str(input_dim), rate_changes),
        "",
        f"# These generators give the initial weights and the batches of denselab's seed {seed}.",
        f"weights_rng, batches_rng = np.random.default_rng([{seed}, {member or 0}]).spawn(2)",
        *(_GLOROT_LINES if recipe.initialiser == "glorot" else []),
        *(
            _list_lbfgs(recipe, row_count)
            if recipe.optimiser == "lbfgs"
            else _list_fit(recipe, model, row_count, output_dim, member)
        ),
    ]
    if member:
        loop = f"for member_index in range({recipe.ensemble}):"
        training = ["models = []", loop, *_indent([*training, "models.append(model)"])]
    settings = (f"{json.dumps(key)}: {format_literal(value)}," for key, value in recipe.preprocessing_settings.items())
    lines = [
        "import keras",
        "import numpy as np",
        *(["import scipy.optimize", "import tensorflow as tf"] if recipe.optimiser == "lbfgs" else []),
        "",
        *source.imports,
        "",
        *(f"# {text}" for text in [*source.comments, *_list_differences(recipe)]),
        "preprocessing = {  # fitted on the training set",
        *_indent(list(settings)),
        "}",
        *([f"keras.utils.set_random_seed({seed})"] if recipe.dropout else []),
        *(_list_cross_validation if source.has_folds else _list_single_split)(recipe, source, training),
    ]
    return "\n".join(lines)


def _list_single_split(recipe: Recipe, source: DataSource, training: list[str]) -> list[str]:
    weights = ", weights=data.get_weights(name)" if recipe.class_weight else ""
    scoring = ["x, y = data.get_set(name)", *_list_scoring(recipe), _format_print(recipe, "{title}", weights)]
    titles = json.dumps(source.set_titles)
    return [f"data = {source.expression}", *training, "", f"for name, title in {titles}.items():", *_indent(scoring)]


def _list_cross_validation(recipe: Recipe, source: DataSource, training: list[str]) -> list[str]:
    scoring = ['x, y = data.get_set("test")', *_list_scoring(recipe), "fold_scores.append(scores)"]
    return [
        "fold_scores = []",
        f"for data in {source.expression}:",
        *_indent([*training, "", *scoring]),
        "",
        "scores = np.concatenate(fold_scores)",
        _format_print(recipe, source.set_titles["test"]),
    ]


def _list_target_encoding(recipe: Recipe, name: str, output_dim: int) -> list[str]:
    if recipe.task is Task.REGRESSION:
        return [f"{name} = data.scale_target({name})"]
    if recipe.task is Task.MULTILABEL:
        divisor = f" / np.maximum({name}.sum(axis=1, keepdims=True), 1)" * (recipe.output == "softmax")
        return [f'{name} = {name}.astype("float32"){divisor}']
    return [f"{name} = keras.utils.to_categorical({name}, {output_dim})"] if needs_one_hot(recipe) else []


def _list_model(recipe: Recipe, model: keras.Sequential, input_dim: str, rate_changes: RateChanges) -> list[str]:
    named = getattr(model.optimizer, "exclude_layers", [])  # Muon identifies the layers that it excludes by name
    layers = [
        _format_call(each, "layers", **({"name": json.dumps(each.name)} if each.name in named else {}))
        for each in model.layers
    ]
    schedule_lines, optimiser_arguments = [], {}
    if rate_changes:
        last_steps, rates = [step - 1 for step, _ in rate_changes], [rate for _, rate in rate_changes]
        schedule_lines = [
            "# The learning rate was changed during the run. The first list has the last step index of each rate.",
            f"schedule = keras.optimizers.schedules.PiecewiseConstantDecay({last_steps}, "
            f"{[recipe.learning_rate, *rates]})",
        ]
        optimiser_arguments = {"learning_rate": "schedule"}
    arguments = {
        "optimizer": "None"
        if recipe.optimiser == "lbfgs"
        else _format_call(model.optimizer, "optimizers", **optimiser_arguments),
        "loss": _format_call(model.loss, "losses"),
        "loss_weights": model.get_compile_config()["loss_weights"],
        "metrics": _uses_periods(recipe) and json.dumps([_get_monitored_metric(recipe, model)]),
    }
    return [
        *schedule_lines,
        "model = keras.Sequential([",
        *_indent([f"keras.Input(({input_dim},)),", *(f"{layer}," for layer in layers)]),
        "])",
        "model.compile(",
        *_indent([f"{name}={value}," for name, value in arguments.items() if value]),
        ")",
    ]


def _list_fit(recipe: Recipe, model: keras.Sequential, row_count: int, output_dim: int, member: str) -> list[str]:
    period_count = min(recipe.periods, recipe.get_step_count(row_count)) if _uses_periods(recipe) else 1
    steps_per_period = math.ceil(recipe.get_step_count(row_count) / period_count)
    step_count, batch = (
        period_count * steps_per_period,
        "x[rows], y[rows]" + ", weights[rows]" * bool(recipe.class_weight),
    )
    lines = [
        f"step_count, batch_size = {step_count}, {recipe.get_batch_size(row_count)}",
        "epochs = [batches_rng.permutation(len(x)) for _ in range(0, step_count * batch_size, len(x))]",
        f"batches = (({batch}) for rows in np.resize(epochs, (step_count, batch_size)))",
    ]
    if not _uses_periods(recipe):
        return [*lines, "model.fit(batches, steps_per_epoch=step_count, shuffle=False, verbose=2)"]
    metric = json.dumps(f"val_{_get_monitored_metric(recipe, model)}")
    lines += [
        "",
        f"x_stopping, y_stopping = data.get_early_stopping_set({member})",
        *_list_target_encoding(recipe, "y_stopping", output_dim),
    ]
    callbacks = ["keras.callbacks.SwapEMAWeights(swap_on_epoch=True),"] if recipe.averaging else []
    if recipe.patience:
        options = f'patience={recipe.patience}, mode="min", restore_best_weights=True'
        callbacks.append(f"keras.callbacks.EarlyStopping({metric}, {options}),")
    if _has_fading_l1(recipe) and not recipe.l2:  # Keras's L1L2 cannot take a variable
        lines += [
            "regulariser = model.layers[0].kernel_regularizer  # its factor follows the unexplained variance",
            "max_l1, regulariser.l1 = regulariser.l1, keras.Variable(regulariser.l1, trainable=False)",
        ]
        update = f"regulariser.l1.assign(max_l1 * min(logs[{metric}] / y.var(), 1))"
        callbacks += ["keras.callbacks.LambdaCallback(", f"    on_epoch_end=lambda _, logs: {update}", "),"]
    return [
        *lines,
        "model.fit(",
        f"    batches, epochs={period_count}, steps_per_epoch={steps_per_period}, shuffle=False, verbose=2,",
        "    validation_data=(x_stopping, y_stopping), validation_batch_size=1024,",
        *_indent(["callbacks=[", *_indent(callbacks), "],"]),
        ")",
    ]


def _list_lbfgs(recipe: Recipe, row_count: int) -> list[str]:
    weights = ", weights" * bool(recipe.class_weight)
    return [
        "",
        "def set_weights(flat_weights):",
        "    arrays = np.split(flat_weights, np.cumsum([np.prod(each.shape) for each in model.weights]))",
        "    model.set_weights([array.reshape(each.shape) for array, each in zip(arrays, model.weights)])",
        "",
        "def flatten_arrays(arrays):",
        "    return np.concatenate([np.ravel(array) for array in arrays], dtype=float)",
        "",
        "def compute_loss_and_gradient(flat_weights):",
        "    set_weights(flat_weights)",
        "    with tf.GradientTape() as tape:",
        f"        loss = model.compute_loss(x, y, model(x){weights})",
        "    return float(loss), flatten_arrays(tape.gradient(loss, model.weights))",
        "",
        f'options = {{"maxiter": {10 * recipe.get_step_count(row_count)}, "ftol": 0}}',
        "initial_weights = flatten_arrays(model.get_weights())",
        "result = scipy.optimize.minimize(",
        '    compute_loss_and_gradient, initial_weights, jac=True, method="L-BFGS-B", options=options',
        ")",
        "set_weights(result.x)",
    ]


def _list_scoring(recipe: Recipe) -> list[str]:
    scores = {
        Task.REGRESSION: "(data.restore_target(outputs) - y) ** 2",
        Task.MULTICLASS: "outputs.argmax(axis=1) == y",
        Task.MULTILABEL: "((outputs > 0.5) == y).all(axis=1)",
    }
    lines = ["outputs = model.predict(x, batch_size=1024, verbose=0)"]
    if recipe.ensemble > 1:
        geometric_mean = "outputs.prod(axis=0) ** (1 / len(models))  # the geometric mean, which averages the logits"
        lines = [
            "outputs = np.array([model(x) for model in models], float)",
            f"outputs = {geometric_mean if _has_exponential_outputs(recipe) else 'outputs.mean(axis=0)'}",
        ]
    return [*lines, f"scores = {scores[recipe.task]}"]


def _format_print(recipe: Recipe, title: str, weights: str = "") -> str:
    mean = f"np.average(scores{weights})"
    metric = f"RMSE {{np.sqrt({mean}):.4g}}" if recipe.task is Task.REGRESSION else f"accuracy {{100 * {mean}:.2f}} %"
    return f'print(f"{title} {metric}")'


def _list_differences(recipe: Recipe) -> list[str]:
    averages_other_values = recipe.ensemble > 1 and recipe.output != "linear" and not _has_exponential_outputs(recipe)
    differences = {
        "draws other dropout masks": recipe.dropout,
        "averages the networks' logits, not their outputs": averages_other_values,
        "blends the networks with convex models, whereas this scores the networks alone": recipe.blend_parts,
        "whitens the inputs for L-BFGS; without that, this allows ten times as many iterations": recipe.optimiser
        == "lbfgs",
        "has its own early stopping, which may choose another step": recipe.patience and recipe.optimiser != "lbfgs",
        "uses early stopping": recipe.patience and recipe.optimiser == "lbfgs",
        "lowers the L1 factor as the loss falls": _has_fading_l1(recipe) and recipe.l2,
        f"samples {recipe.candidates} classes at each step, where this uses them all": recipe.candidates,
        "applies dropout to the Fourier features": recipe.fourier and recipe.fourier.dropout,
    }
    texts = [f"- {text}" for text, applies in differences.items() if applies]
    return ["The score can differ from denselab's, because denselab", *texts] if texts else []


def _has_exponential_outputs(recipe: Recipe) -> bool:
    return recipe.output_activation in ("softmax", "exponential") and recipe.task is not Task.MULTILABEL


def _has_fading_l1(recipe: Recipe) -> bool:
    return recipe.l1_fades and recipe.l1 > 0 and recipe.task is Task.REGRESSION


def _uses_periods(recipe: Recipe) -> bool:
    """Return whether the script must score a validation set between periods."""
    return (recipe.patience > 0 or _has_fading_l1(recipe)) and recipe.optimiser != "lbfgs"


def _get_monitored_metric(recipe: Recipe, model: keras.Sequential) -> str:
    """Keras's `val_loss` would include the penalties."""
    return "mean_squared_error" if recipe.task is Task.REGRESSION else model.loss.name


def _indent(lines: list[str]) -> list[str]:
    return ["\n".join(part and f"    {part}" for part in line.split("\n")) for line in lines]


def _format_call(component: Any, namespace: str, **overrides: str) -> str:
    """Return the constructor call of a Keras object, with the arguments that differ from their defaults."""
    config, arguments = component.get_config(), []
    for name, parameter in inspect.signature(type(component)).parameters.items():
        if name in config and name not in {*_OMITTED_ARGUMENTS, *overrides}:
            text = _format_value(config[name])
            if parameter.default is inspect.Parameter.empty:
                arguments.append(text)
            elif text != _format_value(parameter.default) and (name, text) != ("activation", '"linear"'):
                arguments.append(f"{name}={text}")
    arguments += [f"{name}={code}" for name, code in overrides.items()]
    return f"keras.{namespace}.{type(component).__name__}({', '.join(arguments)})"


def _format_value(value: Any) -> str:
    if isinstance(value, dict):  # a serialised Keras object
        if value["module"] == "keras.initializers":
            return json.dumps({"GlorotUniform": "glorot_uniform", "Zeros": "zeros"}[value["class_name"]])
        return _format_call(keras.saving.deserialize_keras_object(value), value["module"].removeprefix("keras."))
    if isinstance(value, float):
        return repr(float(f"{value:.6g}"))  # float32 turns 0.05 into 0.05000000075
    return json.dumps(value) if isinstance(value, str | list) else repr(value)
