import numpy as np
import pytest

from denselab.pipelines.registry import load_pipeline_recipes
from denselab.recipes.overrides import parse_overrides
from denselab.recipes.recipe import Recipe, list_bundled_recipes, load_recipe
from denselab.utils.errors import InputError


def override_settings(*assignments):
    return load_recipe("housing_mixed").with_settings(parse_overrides(assignments))


@pytest.mark.parametrize("name", list_bundled_recipes())
def test_bundled_recipe_round_trips_through_json(name):
    recipe = load_recipe(name)
    assert recipe.description
    assert Recipe.model_validate_json(recipe.to_json()) == recipe


@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        ("hidden=20,5", [20, 5]),
        ("hidden=[20, 5]", [20, 5]),
        ("hidden=20", [20]),
        ("hidden=[]", []),
        ("learning_rate=.5", 0.5),
        ("learning_rate=1", 1.0),
        ("learning_rate = 1e-3", 0.001),
        ("optimiser=adam", "adam"),
        ('optimiser="adam"', "adam"),
        ("batch_size=all", "all"),
        ("target=clip(0, 5),linear", ["clip(0, 5)", "linear"]),
    ],
)
def test_parses_shell_style_values(assignment, expected):
    assert getattr(override_settings(assignment), assignment.split("=")[0].strip()) == expected


def test_dotted_key_sets_one_table_entry():
    inputs = override_settings("inputs.population=log").inputs
    assert (inputs["population"], inputs["latitude"]) == (["log"], ["linear"])


def test_epochs_replace_steps():
    assert override_settings("epochs=30").get_step_count(row_count=12_000) == 30 * 240


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("optimizer=adam", "unknown setting 'optimizer': did you mean 'optimiser'"),
        ("optimiser=lion", "optimiser cannot be 'lion': it should be 'sgd', 'adagrad', 'rmsprop', "),
        ("optimiser=momentum", "set optimiser=sgd and momentum=0.9"),
        ("momentum=0.9", "momentum is for sgd and rmsprop"),
        ("learning_rate=-1", "learning_rate cannot be -1: it should be greater than 0"),
        ("learning_rate=nan", "learning_rate cannot be nan"),
        ("steps=true", "steps cannot be True"),
        ("hidden=10,0", "hidden cannot be 0"),
        ("batch_size=0", "batch_size cannot be 0"),
        ("inputs.population=logg", "inputs.population: unknown normaliser 'logg': did you mean 'log'"),
        ("inputs.population=clip(5)", r"as clip\(low, high\)"),
        ("inputs.population=clip(5, 0)", r"as clip\(low, high\)"),
        ("target=threshold(3)", "no inverse"),
        ("initialiser=zeros", "identical"),
        ("steps", "write KEY=VALUE"),
    ],
)
def test_invalid_setting_is_named_with_its_remedy(assignment, message):
    with pytest.raises(InputError, match=message):
        override_settings(assignment)


def test_loads_file_with_byte_order_mark_and_crlf(tmp_path):
    (tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbfsteps = 5\r\nhidden = [3]\r\n")
    assert load_recipe(tmp_path / "mine.toml").hidden == [3]


def test_syntax_error_names_file_and_line(tmp_path):
    (tmp_path / "mine.toml").write_text("steps = 5\noptimiser = adam\n")
    with pytest.raises(InputError, match=r"mine\.toml.*line 2"):
        load_recipe(tmp_path / "mine.toml")


def test_prefixed_override_applies_to_one_recipe():
    recipes = load_pipeline_recipes(["adagrad_vs_adam"], {"housing_adam.learning_rate": 0.2, "steps": 7})
    assert [(each.learning_rate, each.steps) for each in recipes.values()] == [(0.5, 7), (0.2, 7)]


@pytest.mark.parametrize(("text", "separator"), [(" ", " "), (",", ","), ('","', ","), ('", "', ", "), ("|", "|")])
def test_parses_any_label_separator(text, separator):
    assert (
        load_recipe("default").with_settings(parse_overrides([f"label_separator={text}"])).label_separator == separator
    )


def test_none_clears_a_table_and_numpy_integers_are_accepted():
    recipe = load_recipe("default").with_settings(parse_overrides(["classification=none", "hidden=4"]))
    assert (recipe.classification, recipe.hidden) == ({}, [4])
    assert load_recipe("housing_best").with_settings(parse_overrides(["fourier=none"])).fourier is None
    assert recipe.with_settings({"hidden": (np.int64(8),)}).hidden == [8]


@pytest.mark.parametrize(
    ("settings", "changes_encoding", "changes_program"),
    [
        ({"learning_rate": 0.5, "steps": 3, "l2": 2.0}, False, False),
        ({"l2": 0.0}, False, True),
        ({"hidden": [3]}, False, True),
        ({"bins": 4}, True, False),
        ({"loss": "poisson"}, True, True),
        ({"output": "softmax"}, True, True),
    ],
)
def test_cache_keys_follow_each_fields_scope(settings, changes_encoding, changes_program):
    recipe = Recipe(steps=1, output="linear", l2=1.0)
    other = recipe.with_settings(settings)
    assert (other.encoding_key != recipe.encoding_key) == changes_encoding
    assert (other.program_key != recipe.program_key) == changes_program
