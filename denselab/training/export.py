"""Conversion between a trained model and stock Keras layers, and saving."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from itertools import batched, islice, starmap
from pathlib import Path
from typing import Any

import numpy as np

from denselab.model.directory import NETWORK_FILE, check_model_directory
from denselab.model.forward import Layer, Network
from denselab.model.model import Model
from denselab.model.serialization import serialize_model
from denselab.training.backend import convert_memory_errors, keras
from denselab.training.builders import build_layers, use_float32_on_cpu
from denselab.utils.errors import InputError
from denselab.utils.output import write_files_atomically


@use_float32_on_cpu()
def convert_to_keras(model: Model) -> keras.Model:
    """Return a Keras model whose input is `model.features.transform(frame)`."""
    input_dim, activation_name = len(model.features.feature_names), model.recipe.output_activation
    # Zeros are the fastest initialiser, and the trained weights replace them.
    recipe = model.recipe.model_copy(update={"output": "linear", "loss": "squared", "initialiser": "zeros"})

    def convert_network(network: Network, name: str, **settings: Any) -> keras.Sequential:
        layers = build_layers(recipe.model_copy(update=settings), input_dim, model.target.output_dim, name=name)
        layers.set_weights([array for layer in network for array in layer])
        return layers

    members = [convert_network(network, f"network_{index}") for index, network in enumerate(model.networks)]
    activation = keras.layers.Activation(activation_name, name=activation_name)
    if len(members) == 1:
        members[0].add(activation)
        return members[0]
    inputs = keras.Input((input_dim,))
    outputs = keras.layers.Average()([member(inputs) for member in members])
    has_log_link = activation_name == "exponential"  # the parts have no log link, so they are added after it
    outputs = activation(outputs) if has_log_link else outputs
    if model.parts:
        terms = [keras.layers.Rescaling(model.networks_weight, name="networks_weight")(outputs)]
        for part in model.parts:
            layers = convert_network(
                part.network, f"{part.name}_part", hidden=part.hidden, activation="relu", dropout=0
            )
            terms.append(keras.layers.Rescaling(part.weight, name=f"{part.name}_weight")(layers(inputs)))
        outputs = keras.layers.Add(name="blend")(terms)
    return keras.Model(inputs, outputs if has_log_link else activation(outputs))


def copy_keras_weights(model: Model, keras_model: keras.Model) -> Model:
    """Return `model` with the current weights of `keras_model`, which `convert_to_keras` built from it."""
    old_weights = [array for network in model.all_networks for layer in network for array in layer]
    new_weights = keras_model.get_weights()
    # Only a single network is a Sequential, to which layers can be added.
    has_other_output = len(model.networks) == 1 and keras_model.layers[-1].name != model.recipe.output_activation
    if has_other_output or list(map(np.shape, new_weights)) != list(map(np.shape, old_weights)):
        raise InputError("the layers of keras_model_ were changed; predict with that Keras model, or call fit again")
    if all(map(np.array_equal, new_weights, old_weights, strict=True)):
        return model
    layers = starmap(Layer, batched(new_weights, 2, strict=True))
    networks = [list(islice(layers, len(network))) for network in model.networks]
    parts = [part._replace(network=list(islice(layers, len(part.network)))) for part in model.parts]
    # The calibrator's residuals were those of the old weights.
    return replace(model, networks=networks, parts=parts, calibrator=None)


@convert_memory_errors()
def create_model_files(model: Model) -> dict[str, bytes]:
    """Return the content of each file in the model's directory."""
    with tempfile.TemporaryDirectory() as directory:
        convert_to_keras(model).save(path := Path(directory, NETWORK_FILE))
        return serialize_model(model, path.read_bytes())


def save_model(model: Model, directory: Path, extra_files: Mapping[str, bytes] | None = None) -> None:
    check_model_directory(directory)
    write_files_atomically(directory, {**create_model_files(model), **(extra_files or {})}, "model", delete_stale=True)
