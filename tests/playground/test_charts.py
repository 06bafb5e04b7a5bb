"""The data behind the playground's charts, images and network diagram."""

import base64
import io

import numpy as np
import pandas as pd
import pytest
from helpers import make_toy_data
from PIL import Image
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix, root_mean_squared_error

from denselab.model.forward import compute_layer_outputs
from denselab.playground import charts, images, network
from denselab.playground.data import load_bundled_dataset, load_uploaded_dataset
from denselab.playground.gradients import compute_gradient_norms
from denselab.playground.live_run import LiveRun
from denselab.playground.settings import Settings
from denselab.training.backend import tf
from denselab.training.builders import build_model
from denselab.training.data import encode_split
from denselab.training.trainer import initialise_network


@pytest.fixture(scope="module")
def three_class_run(tmp_path_factory):
    path, rng = tmp_path_factory.mktemp("upload") / "table.csv", np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=300), "rare": np.arange(300) % 150 == 0})
    frame.assign(y=pd.qcut(frame.a + rng.normal(size=300), 3, labels=False)).to_csv(path, index=False)
    return LiveRun(load_uploaded_dataset(path, "y"), Settings(hidden=(), columns={"absent": "log"}))


def test_clipping_preserves_rare_indicator(three_class_run):
    dataset = three_class_run.dataset
    assert dataset.get_normaliser_chain("rare", "clip") == ["linear"] != dataset.get_normaliser_chain("a", "clip")


def test_each_class_has_distinct_colour(three_class_run):
    logits = np.resize(np.eye(3), (images.GRID_SIZE**2, 3))
    data_url = images.FeatureGrid(three_class_run).render_predictions(three_class_run, logits)
    assert len(Image.open(io.BytesIO(base64.b64decode(data_url.split(",")[1]))).convert("RGB").getcolors()) == 3


def test_confusion_matrix_shows_most_frequent_classes(three_class_run, monkeypatch):
    monkeypatch.setattr(charts, "MAX_CLASSES", 2)
    chart, validation = charts.build_prediction_chart(three_class_run), three_class_run.evaluation_sets["validation"]
    y_pred = three_class_run.model.compute_logits(validation.inputs).argmax(axis=1)
    expected = confusion_matrix(validation.y_true, y_pred, labels=list(map(int, chart["xAxis"]["data"])))
    assert expected.shape == (2, 2) and expected.any()
    assert chart["series"][0]["data"] == [[x, y, count] for (y, x), count in np.ndenumerate(expected) if count]


@pytest.mark.parametrize("output", ["linear", "softmax"])
@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid", "silu", "linear"])
def test_gradient_norms_match_tensorflow(activation, output):
    recipe, data = make_toy_data(3 * (output == "softmax"), hidden=[6, 4], activation=activation)
    layers, train = initialise_network(recipe, *data.sizes[:2], np.random.default_rng(0)), data.sets["train"]
    keras_model = build_model(recipe, *data.sizes)
    keras_model.set_weights([array for layer in layers for array in layer])
    with tf.GradientTape() as tape:
        loss = keras_model.loss(data.target.encode_values(train.y_true), keras_model(train.inputs))
    expected = list(map(np.linalg.norm, tape.gradient(loss, keras_model.weights[::2])))
    outputs = compute_layer_outputs(layers, activation, train.inputs)
    norms = compute_gradient_norms(data.create_model(recipe, [layers]), train.inputs, outputs, train.y_true)
    assert norms == pytest.approx(expected, rel=1e-4)


def test_diagram_has_sign_and_size_of_each_weight(three_class_run):
    kernel = three_class_run.model.networks[0][0].kernel.ravel()
    inputs, outputs = network.build_diagram_props(three_class_run, None)["layers"]
    assert (inputs["names"], outputs["names"]) == (["a", "rare"], ["0", "1", "2"])
    levels = np.array(outputs["weights"])
    assert (levels * kernel >= 0).all() and len(set(np.abs(levels))) > 1
    assert (np.diff(np.abs(levels)[np.abs(kernel).argsort()]) >= 0).all()


def test_linear_baseline_matches_least_squares():
    dataset = load_bundled_dataset("location")
    train, validation = (frame.to_numpy(float) for frame in dataset.split.sets.values())
    y_pred = LinearRegression().fit(train[:, :2], train[:, 2]).predict(validation[:, :2])
    assert dataset.linear_loss.result() == pytest.approx(root_mean_squared_error(validation[:, 2], y_pred), rel=1e-3)


@pytest.mark.parametrize("name", ["xor", "location"])
def test_label_noise_changes_only_training_targets(name):
    dataset = load_bundled_dataset(name)
    target, sets, sample = dataset.split.target, dataset.split.sets, dataset.sample_training_set(50, 0.2).split.sets
    differences = sample["train"].astype(float) != sets["train"].loc[sample["train"].index]
    assert (len(differences), differences[target].sum(), differences.sum().sum()) == (50, 10, 10)
    assert sample["validation"].equals(sets["validation"])


def test_small_training_set_keeps_every_class(tmp_path):
    pd.DataFrame({"a": np.arange(600) % 7, "b": np.arange(600) % 11, "y": list("abcdefghijkl") * 50}).to_csv(
        tmp_path / "t.csv", index=False
    )
    dataset = load_uploaded_dataset(tmp_path / "t.csv", "y").sample_training_set(10)
    data = encode_split(dataset.build_recipe(Settings(), 1), dataset.split)
    assert data.sizes[1:] == (12, 10) and data.sets["validation"].y_true.min() == 0
