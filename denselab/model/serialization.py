"""A model directory: `network.keras` has the stock layers, and `model.json` everything else. There is no pickle."""

import hashlib
import io
import zipfile
import zlib
from itertools import pairwise
from pathlib import Path

import h5py
from pydantic import TypeAdapter

from denselab.model.conformal import ConformalCalibrator
from denselab.model.directory import MODEL_FILE, NETWORK_FILE
from denselab.model.format import SavedModel
from denselab.model.forward import Layer, Network
from denselab.model.migrations import MIGRATIONS
from denselab.model.model import Model, Part
from denselab.model.validation import check_model
from denselab.preprocessing.preprocessor import Preprocessor
from denselab.preprocessing.targets import Target
from denselab.utils.errors import InputError
from denselab.utils.output import read_files_atomically
from denselab.utils.schema import FORMAT_VERSION, parse_versioned_json


def serialize_model(model: Model, network_file: bytes) -> dict[str, bytes]:
    """Return the files of the model's directory, given the one that Keras wrote."""
    names = ("recipe", "columns", "target", "features", "calibrator", "parts")
    fields = {name: getattr(model, name) for name in names}
    fields |= {"format": FORMAT_VERSION, "network_sha256": hashlib.sha256(network_file).hexdigest()}
    return {NETWORK_FILE: network_file, MODEL_FILE: SavedModel.model_validate(fields, from_attributes=True).to_json()}


def load_model(directory: str | Path) -> Model:
    directory = Path(directory)
    description, network_file = read_files_atomically(directory, [MODEL_FILE, NETWORK_FILE])
    if description is None:
        raise InputError(f"{directory} is not a saved model: it has no {MODEL_FILE}")
    saved = parse_versioned_json(directory / MODEL_FILE, description, SavedModel, MIGRATIONS)
    if network_file is None or hashlib.sha256(network_file).hexdigest() != saved.network_sha256:
        raise InputError(f"{directory / NETWORK_FILE} is missing or damaged; restore it, or train again")
    try:
        features = Preprocessor.model_validate(saved.features, from_attributes=True)
        target: Target = TypeAdapter(Target).validate_python(saved.target, from_attributes=True)
        layer_sizes = saved.recipe.get_layer_sizes(len(features.feature_names), target.output_dim)
        part_sizes = [[layer_sizes[0], *part.hidden, layer_sizes[-1]] for part in saved.parts]
        networks = _read_networks(network_file, [layer_sizes] * (count := saved.recipe.ensemble) + part_sizes)
        calibrator = saved.calibrator and ConformalCalibrator.model_validate(saved.calibrator, from_attributes=True)
    except (ValueError, LookupError, AttributeError, OSError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{directory} is damaged: its two files do not match; restore them, or train again") from error
    parts = [Part(part.name, part.weight, each) for part, each in zip(saved.parts, networks[count:], strict=True)]
    model = Model(saved.recipe, saved.columns, features, target, networks[:count], calibrator or None, parts)
    check_model(model, directory / MODEL_FILE)
    return model


def _read_networks(network_file: bytes, layer_sizes: list[list[int]]) -> list[Network]:
    """Read only the weights. Keras's loader takes seconds to import, and instantiates whatever the file names."""
    with zipfile.ZipFile(io.BytesIO(network_file)) as archive:
        weights_file = io.BytesIO(archive.read("model.weights.h5"))
    with h5py.File(weights_file) as file:
        count = len(layer_sizes)
        groups = [file] if count == 1 else [_get_layer_group(file, "sequential", i) for i in range(count)]
        return [
            [_read_layer(_get_layer_group(each, "dense", i)["vars"], shape) for i, shape in enumerate(pairwise(sizes))]
            for each, sizes in zip(groups, layer_sizes, strict=True)
        ]


def _get_layer_group(model: h5py.Group, layer_class: str, index: int) -> h5py.Group:
    """Keras names the groups by class: dense, dense_1, dense_2."""
    return model["layers"][f"{layer_class}_{index}" if index else layer_class]


def _read_layer(variables: h5py.Group, shape: tuple[int, int]) -> Layer:
    kernel, bias = variables["0"], variables["1"]
    # HDF5 can reference other files on the reader's disk, which Keras never does.
    is_external = any(each.external or each.is_virtual or each.file != variables.file for each in (kernel, bias))
    if is_external or (kernel.shape, bias.shape) != (shape, shape[1:]):
        raise ValueError(f"the layer's weights are external, or do not have the shape {shape}")
    return Layer(kernel.astype("float32")[()], bias.astype("float32")[()])
