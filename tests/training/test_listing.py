"""A Keras listing is tested by running it. tests/playground/test_page.py runs the playground's."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import flatten_network, make_toy_frame, parse_metrics, run_script

import denselab
from denselab.datasets.split import split_randomly
from denselab.recipes.recipe import Recipe, list_bundled_recipes, load_recipe
from denselab.training.backend import keras
from denselab.training.builders import build_model
from denselab.training.data import encode_split
from denselab.training.ensemble import train_model
from denselab.training.listing import generate_listing
from denselab.training.listing_data import PreprocessedData
from denselab.training.listing_sources import DataSource, format_literal

SOURCE = DataSource([], "PreprocessedData(split, preprocessing)", {"validation": "validation"})


@pytest.mark.parametrize(
    ("class_count", "settings"),
    [
        (0, {"optimiser": "muon", "loss": "huber", "weight_decay": 0.1, "schedule": "one_cycle", "target": "zscore"}),
        (3, {"optimiser": "sgd", "momentum": 0.9, "output": "sigmoid", "l1": 1.0, "l2": 2.0, "label_separator": ";"}),
        (3, {"optimiser": "adamw", "label_smoothing": 0.1, "clip_norm": 0.5, "class_weight": {"0": 3.0}}),
    ],
)
def test_listing_trains_the_same_weights_as_the_recipe(class_count, settings, capsys):
    defaults = {"output": "softmax" if class_count else "linear", "hidden": [8], "steps": 25, "batch_size": 20}
    recipe = Recipe(**defaults | settings, learning_rate=0.01, activation="silu")
    split = split_randomly(make_toy_frame(250, class_count), "y", seed=0, validation=50)
    result = train_model(recipe, encode_split(recipe, split), seed=3)
    namespace = {"PreprocessedData": PreprocessedData, "split": split}
    exec(generate_listing(recipe, result.sizes, SOURCE, seed=3), namespace)
    weights = flatten_network([namespace["model"].get_weights()])
    np.testing.assert_allclose(weights, flatten_network(result.model.networks[0]), atol=5e-4)
    expected = 100 * result.metrics["validation_accuracy"] if class_count else result.metrics["validation_rmse"]
    assert list(parse_metrics(capsys.readouterr().out).values()) == [pytest.approx(expected, rel=1e-3)]


def test_lbfgs_listing_reaches_the_same_minimum(capsys):
    recipe = Recipe(output="softmax", optimiser="lbfgs", steps=30, l2=2.0, class_weight={"0": 3.0})
    split = split_randomly(make_toy_frame(250, 3), "y", seed=0, validation=50)
    result = train_model(recipe, encode_split(recipe, split), seed=3)
    namespace = {"PreprocessedData": PreprocessedData, "split": split}
    exec(generate_listing(recipe, result.sizes, SOURCE, seed=3), namespace)
    np.testing.assert_allclose(namespace["model"].get_weights()[0], result.model.networks[0][0].kernel, atol=0.01)
    expected = pytest.approx(100 * result.metrics["validation_accuracy"], abs=0.01)
    assert list(parse_metrics(capsys.readouterr().out).values()) == [expected]


@pytest.mark.slow
def test_command_prints_script_with_score_of_recipe(run_cli, dataset_registry, tmp_path):
    recipe = load_recipe("housing_adagrad").with_settings({"steps": 100})
    metrics = train_model(recipe, encode_split(recipe, dataset_registry.get_split("housing")), seed=0).metrics
    printed = run_script(run_cli("listing", "housing_adagrad", "--set", "steps=100").out, tmp_path)
    expected = {"training": "train", "validation": "validation", "test": "test"}
    assert printed == pytest.approx(
        {f"{title} RMSE": metrics[f"{key}_rmse"] for title, key in expected.items()}, rel=2e-3
    )


@pytest.mark.slow
def test_pipeline_script_prints_score_of_median_seed(tmp_path):
    record = denselab.run("mnist_linear", seeds=3).results.runs["mnist_linear"]
    median_index = record.metrics["validation_log_loss"].argsort()[1]
    assert f"denselab's seed {record.seeds[median_index]}" in record.listing
    printed = run_script(record.listing, tmp_path)
    for name in ("validation", "test"):
        assert printed[f"{name} accuracy"] == pytest.approx(
            100 * record.metrics[f"{name}_accuracy"][median_index], abs=0.1
        )


@pytest.mark.slow
def test_model_report_script_prints_held_out_score(run_cli, tmp_path, monkeypatch):
    """The default recipe is made smaller, but keeps its ensemble, encoders, averaging and early stopping."""
    frame = make_toy_frame(400).rename(columns={"y": 'the "y"\\'})
    frame.assign(date=pd.date_range("2020-01-01", periods=400)).to_csv(tmp_path / "it's.csv", index=False)
    monkeypatch.chdir(tmp_path)
    settings = [f"--set={each}" for each in ("hidden=8", "ensemble=2", "steps=120", "periods=4", "optimiser=adam")]
    settings.append("--set=blend=none")  # a listing trains only the networks
    assert (
        run_cli("train", "it's.csv", "--target", 'the "y"\\', "--split-by", "date", "--out", "m", *settings).status == 0
    )
    record = json.loads((tmp_path / "m/results.json").read_text(encoding="utf-8"))["runs"]["model"]
    expected = {"held-out RMSE": record["metrics"]["test_rmse"][0]}
    assert run_script(record["listing"], tmp_path) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("value", ["a\nb", "'\"\\", "it's", {"é": [1.5, "\\"], "x" * 90: {"a": None}}])
def test_literal_evaluates_to_its_value(value):
    assert eval(format_literal(value)) == value


def remove_names_and_seeds(config):
    if isinstance(config, dict):
        return {key: remove_names_and_seeds(value) for key, value in config.items() if key not in ("name", "seed")}
    return pytest.approx(config, rel=1e-5) if isinstance(config, float) else config


@pytest.mark.parametrize("name", list_bundled_recipes())
def test_listing_of_bundled_recipe_builds_its_model(name):
    recipe = load_recipe(name).with_settings({"ensemble": 1})
    recipe = recipe.with_settings({"output": "linear"}) if recipe.output == "auto" else recipe
    listing = generate_listing(recipe, (5, 3, 1000), SOURCE)
    compile(listing, name, "exec")
    exec(re.search(r"preprocessing = .*?\n}\n", listing, re.DOTALL)[0], namespace := {"keras": keras})
    assert Recipe(steps=1, **namespace["preprocessing"]).encoding_key == recipe.encoding_key
    exec(re.search(r"model = keras.*?\n\)\n", listing, re.DOTALL)[0], namespace)
    listed, built = namespace["model"], build_model(recipe, 5, 3, 1000)
    assert listed.get_compile_config()["loss_weights"] == built.get_compile_config()["loss_weights"]
    pairs = [*zip(listed.layers, built.layers, strict=True), (listed.loss, built.loss)]
    for actual, expected in pairs + [(listed.optimizer, built.optimizer)] * (recipe.optimiser != "lbfgs"):
        assert type(actual) is type(expected)
        assert remove_names_and_seeds(actual.get_config()) == remove_names_and_seeds(expected.get_config())
