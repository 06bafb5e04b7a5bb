"""What a release saved must open, complete, in every later one. Never regenerate the fixtures of a released format."""

import io
import json
import re
import shutil
import subprocess
import sys
import zipfile
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from helpers import TEST_DATA
from json_edits import generate_edits

from denselab.model.serialization import load_model, serialize_model
from denselab.recipes.recipe import load_recipe
from denselab.report.pages import render_chapter_page
from denselab.report.results import load_results
from denselab.utils.errors import InputError

FORMAT_1 = TEST_DATA / "format_1"
PREDICT_OPTIONS = {"default": ["--interval", "0.8"], "blend": ["--interval", "0.8"], "directions": ["--probabilities"]}


def list_fixtures(pattern):
    return [
        pytest.param(path.parent, id=path.parent.relative_to(TEST_DATA).as_posix())
        for path in sorted(TEST_DATA.glob(f"format_*/{pattern}"))
    ]


def is_subset(old, new):
    """Return whether everything in `old` is in `new`, which may have more keys."""
    if isinstance(old, dict):
        return all(key in new and is_subset(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(is_subset, old, new, strict=True))
    return new == old


def list_numbers(content):
    if isinstance(content, dict | list):
        return [
            number
            for each in (content.values() if isinstance(content, dict) else content)
            for number in list_numbers(each)
        ]
    return [content] if isinstance(content, float) else []


def update_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


@pytest.fixture
def model_directory(tmp_path):
    return shutil.copytree(FORMAT_1 / "model", tmp_path / "model")


@pytest.mark.parametrize("fixture", list_fixtures("**/predictions.csv"))
def test_saved_model_gives_its_original_predictions(run_cli, fixture):
    result = run_cli("predict", fixture / "model", fixture / "rows.csv", *PREDICT_OPTIONS.get(fixture.name, []))
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(result.out)), pd.read_csv(fixture / "predictions.csv"), rtol=1e-4
    )


@pytest.mark.parametrize("directory", list_fixtures("**/model.json"))
def test_saving_a_loaded_model_keeps_every_number(directory):
    original = json.loads((directory / "model.json").read_bytes())
    saved = json.loads(serialize_model(load_model(directory), (directory / "network.keras").read_bytes())["model.json"])
    assert saved["format"] == 3 and set(list_numbers(saved)) >= set(list_numbers(original))
    assert original["format"] < 3 or saved == original


@pytest.mark.parametrize(("dataset", "unit"), [("housing", "thousand dollars"), (None, "")])
def test_migration_records_the_unit_of_a_housing_model(model_directory, dataset, unit):
    update_json(
        model_directory / "model.json", recipe=load_model(model_directory).recipe.model_dump() | {"dataset": dataset}
    )
    assert load_model(model_directory).target.unit == unit


@pytest.mark.parametrize("fixture", list_fixtures("recipe.toml"))
def test_saved_recipe_keeps_its_meaning(fixture):
    recorded = json.loads((fixture / "model/model.json").read_bytes())["recipe"]
    assert is_subset(recorded, load_recipe(fixture / "recipe.toml").with_settings({"output": "linear"}).model_dump())


@pytest.mark.parametrize("directory", list_fixtures("**/results.json"))
def test_saved_results_load_completely(directory):
    original = json.loads((directory / "results.json").read_bytes())
    assert is_subset(original | {"format": 3}, json.loads(load_results(directory).to_json()))


@pytest.mark.parametrize("name", ["format_1/adagrad_vs_adam", "format_1/model", "format_2/default/model"])
def test_migrated_results_can_be_rendered(name, tmp_path):
    results = load_results(TEST_DATA / name)
    assert render_chapter_page(tmp_path, [results]).count(b"<img") == len(results.figures) > 1


@pytest.mark.parametrize("name", ["model.json", "network.keras"])
def test_truncated_file_is_named(run_failing_cli, model_directory, name):
    (model_directory / name).write_bytes((model_directory / name).read_bytes()[:500])
    message = run_failing_cli("predict", model_directory, FORMAT_1 / "rows.csv")
    assert name in message and "damaged" in message


@pytest.mark.parametrize("scale", [[float("nan")], [None], None, 2.0, {}, [10**400], [1.0, 2.0], [[[1.0]]], [-1.0]])
def test_invalid_scale_is_refused_at_load(run_failing_cli, model_directory, scale):
    content = json.loads((model_directory / "model.json").read_bytes())
    content["target"]["chain"]["steps"][-1]["scale"] = scale
    update_json(model_directory / "model.json", **content)
    assert "model.json is damaged" in run_failing_cli("predict", model_directory, FORMAT_1 / "rows.csv")


@pytest.mark.parametrize("name", ["format_1", "format_2/default"])
def test_edited_model_is_refused_in_one_line_or_predicts(tmp_path, name):
    directory, refusal_count = shutil.copytree(TEST_DATA / name / "model", tmp_path / "model"), 0
    rows = pd.read_csv(TEST_DATA / name / "rows.csv", nrows=10)
    for description, text in generate_edits((directory / "model.json").read_bytes(), 80):
        (directory / "model.json").write_text(text)
        try:
            assert np.isfinite(load_model(directory).predict(rows)).all(), description
        except InputError as error:
            assert "\n" not in str(error), description
            refusal_count += 1
    assert 0 < refusal_count < 80


def test_newer_format_asks_for_an_upgrade(run_failing_cli, model_directory):
    update_json(model_directory / "model.json", format=99)
    assert "upgrade denselab" in run_failing_cli("predict", model_directory, FORMAT_1 / "rows.csv")


@pytest.mark.parametrize(
    ("settings", "message"), [({"hidden": [7]}, "damaged"), ({"target": ["mine"]}, "register_normaliser")]
)
def test_recipe_that_cannot_be_restored_is_refused_with_its_cause(run_failing_cli, model_directory, settings, message):
    update_json(model_directory / "model.json", recipe=load_model(model_directory).recipe.model_dump() | settings)
    assert message in run_failing_cli("predict", model_directory, FORMAT_1 / "rows.csv")


def test_loading_runs_no_code_from_the_directory(run_cli, model_directory, tmp_path):
    marker, network = tmp_path / "executed", model_directory / "network.keras"
    call = {"module": "os", "class_name": "mkdir", "config": {"path": str(marker)}, "registered_name": None}
    with zipfile.ZipFile(FORMAT_1 / "model/network.keras") as old, zipfile.ZipFile(network, "w") as new:
        for name in old.namelist():
            new.writestr(name, json.dumps(call) if name == "config.json" else old.read(name))
    update_json(model_directory / "model.json", network_sha256=sha256(network.read_bytes()).hexdigest())
    assert run_cli("predict", model_directory, FORMAT_1 / "rows.csv").status == 0
    assert not marker.exists()


def test_predict_evaluate_and_a_loaded_estimator_do_not_import_tensorflow():
    program = """
import contextlib, sys, denselab.cli
model, rows = sys.argv[1:]

def print_imported(*names):
    print("imported:", [name for name in names if name in sys.modules])

with contextlib.suppress(SystemExit):
    denselab.cli.main(arguments=["predict", model, rows])
print_imported("pandas", "tensorflow", "keras", "scipy", "sklearn")
with contextlib.suppress(SystemExit):
    denselab.cli.main(arguments=["evaluate", model, rows])
print("count:", len(denselab.DenseRegressor.load(model).predict(sys.modules["pandas"].read_csv(rows))))
print_imported("tensorflow", "keras")
"""
    command = [sys.executable, "-c", program, FORMAT_1 / "model", FORMAT_1 / "rows.csv"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert re.findall("imported: (.*)", output) == ["['pandas']", "[]"]
    assert "RMSE" in output and "count: 60" in output
