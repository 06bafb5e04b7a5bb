import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import TEST_DATA
from table_helpers import fit_linear_model, make_house_frame

from denselab.training.export import save_model

AWKWARD_NAMES = {"area": "area (m²/floor)", "age": "blend", "view": "self"}
SERVER = """
import json, sys
sys.modules["denselab"] = None  # which makes its import fail
import keras, numpy as np, tensorflow as tf
request = {"area (m²_floor)": np.array([100.0, np.nan]), "blend": np.array([10.0, 0]), "self": np.array(["sea", "?"])}
tensors = [tf.constant(each) for each in request.values()]
saved = tf.saved_model.load("saved")
outputs = [
    keras.saving.load_model("served.keras")(request),
    saved.serve(dict(zip(request, tensors))),
    saved.signatures["serving_default"](**dict(zip(["area__m__floor_", "blend", "self_"], tensors))),
]
print(json.dumps([each["prediction"].numpy().tolist() for each in outputs]))
"""


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    model = fit_linear_model(make_house_frame().rename(columns=AWKWARD_NAMES), "price")
    save_model(model, directory := tmp_path_factory.mktemp("model"))
    return directory


def test_both_formats_run_in_a_process_that_cannot_import_denselab(run_cli, model_directory, tmp_path):
    assert "area (m²_floor), blend" in run_cli("export", model_directory, "--out", tmp_path / "served.keras").out
    assert "self_" in run_cli("export", model_directory, "--format", "saved_model", "--out", tmp_path / "saved").out
    process = subprocess.run([sys.executable, "-c", SERVER], cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    predictions = np.array(json.loads(process.stdout))
    np.testing.assert_allclose(predictions[:, 0], 1500 * 100 - 500 * 10 + 90_000, rtol=1e-4)
    np.testing.assert_allclose(predictions[:, 1], predictions[0, 1], rtol=1e-5)


def test_export_replaces_only_its_own_file(run_cli, run_failing_cli, model_directory, tmp_path):
    assert [run_cli("export", model_directory, "--out", tmp_path / "a.keras").status for _ in range(2)] == [0, 0]
    (tmp_path / "mine.keras").write_text("mine")
    assert "mine.keras" in run_failing_cli("export", model_directory, "--out", tmp_path / "mine.keras")
    assert "network.keras" in run_failing_cli("export", model_directory, "--out", model_directory / "network.keras")
    assert (tmp_path / "mine.keras").read_text() == "mine"


def test_what_cannot_be_exported_is_named(run_failing_cli, model_directory, tmp_path):
    error = run_failing_cli("export", TEST_DATA / "format_3/directions/model", "--out", tmp_path / "saved")
    assert "cannot export deslant and directions" in error and not list(tmp_path.iterdir())
    assert ".keras" in run_failing_cli("export", model_directory, "--format", "keras", "--out", tmp_path / "a.h5")


@pytest.mark.parametrize("version", [1, 2])
def test_models_of_earlier_formats_export(run_cli, tmp_path, version):
    result = run_cli("export", TEST_DATA / f"format_{version}/model", "--out", tmp_path / "a.keras")
    assert result.status == 0 and "differs from predict by at most" in result.out, result.err
