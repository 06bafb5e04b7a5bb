"""The examples in the docs and docstrings run, and the reference tables are complete."""

import doctest
import inspect
import re
import shlex

import pandas as pd
import pytest
from helpers import PROJECT_ROOT

import denselab
from denselab.cli.listing import generate_recipe_listing
from denselab.datasets.housing import load_housing
from denselab.datasets.mnist import load_mnist
from denselab.pipelines.registry import PIPELINES
from denselab.recipes import normalisers
from denselab.recipes.recipe import Recipe, load_recipe

pytestmark = pytest.mark.filterwarnings("ignore::denselab.DenselabWarning")

PUBLIC_OBJECTS = {f"denselab.{name}": getattr(denselab, name) for name in denselab.__all__} | {
    f"{each.__module__}.{each.__name__}": each for each in (load_housing, load_mnist)
}
PUBLIC_METHODS = {
    f"{cls.__name__}.{name}": getattr(cls, name)
    for cls, names in (
        (denselab.DenseRegressor, ["fit", "predict", "predict_interval", "save", "load"]),
        (denselab.DenseClassifier, ["fit", "predict", "predict_proba", "save", "load"]),
    )
    for name in names
}


def read_page(name):
    return (PROJECT_ROOT / name).read_text(encoding="utf-8")


def extract_code_blocks(name):
    return re.findall(r"^```(\w+)\n(.*?)^```", read_page(name), re.MULTILINE | re.DOTALL)


def extract_python(name):
    (code,) = (code for language, code in extract_code_blocks(name) if language == "python")
    return code


def list_parameters(public_object):
    if inspect.isclass(public_object) and issubclass(public_object, Exception):
        return []
    return [each for each in inspect.signature(public_object).parameters.values() if each.name != "self"]


def format_reference_row(name, public_object):
    parameters = [
        each.name + ("" if each.default is each.empty else f"={each.default!r}")
        for each in list_parameters(public_object)
    ]
    signature = f"{name}({', '.join(parameters)})" if parameters else name
    return f"| `{signature}` | {inspect.getdoc(public_object).splitlines()[0]} |"


@pytest.fixture(autouse=True)
def restore_normalisers():
    registered = dict(normalisers.TRANSFORMS)
    yield
    normalisers.TRANSFORMS.clear()
    normalisers.TRANSFORMS.update(registered)


def test_api_reference_matches_the_signatures_and_docstrings():
    rows = [line for line in read_page("docs/api.md").splitlines() if line.startswith("| `")]
    assert rows == [format_reference_row(*item) for item in (PUBLIC_OBJECTS | PUBLIC_METHODS).items()]


@pytest.mark.parametrize("name", PUBLIC_OBJECTS | PUBLIC_METHODS)
def test_docstring_describes_every_parameter(name):
    public_object = (PUBLIC_OBJECTS | PUBLIC_METHODS)[name]
    documented = re.findall(r"^    (\w+)(?: \(.*\))?: ", inspect.getdoc(public_object), re.MULTILINE)
    assert {each.name for each in list_parameters(public_object)} <= set(documented)


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_docstring_example_runs(name):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC_OBJECTS[name]), {}, name, None, None)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted and not results.failed


def run_page(name, run_cli):
    """Run the page's examples in order. Return their variables, and the result of the last command."""
    namespace = {}
    for language, code in extract_code_blocks(name):
        if language == "python":
            exec(code, namespace)
            continue
        for line in code.splitlines():
            result = run_cli(*shlex.split(line, comments=True)[1:])
            assert result.status == 0, (line, result.err)
    return namespace, result


def test_export_page_answers_its_request(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace, _ = run_page("docs/export.md", run_cli)
    (expected,) = denselab.DenseRegressor.load("model").predict(pd.DataFrame(namespace["record"]))
    for name in ("answer", "same_answer"):
        assert namespace[name]["prediction"].numpy() == pytest.approx([expected], rel=1e-5)


@pytest.mark.slow
def test_own_data_page_runs_from_top_to_bottom(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace, result = run_page("docs/own-data.md", run_cli)
    assert result.out.splitlines() == ["file,prediction", "seven.png,7"]
    assert namespace["search"].best_score_ > 0.6
    assert len(run_cli("predict", "tuned", "new_houses.csv").out.splitlines()) == 501


def test_recipes_page_has_every_setting_and_working_examples(tmp_path):
    rows = set(re.findall(r"^\| `(\w+)", read_page("docs/recipes.md"), re.MULTILINE))
    assert rows >= {*Recipe.model_fields, *normalisers.BUILT_IN_NAMES}
    (_, toml), (_, python) = extract_code_blocks("docs/recipes.md")
    (tmp_path / "mine.toml").write_text(toml)
    assert load_recipe(tmp_path / "mine.toml").hidden == [32, 32]
    exec(python, namespace := {})
    assert namespace["model"]._build_recipe().target == ["cube_root", "zscore"]


def test_exercises_page_has_every_pipeline_and_a_working_example(capsys):
    assert not [name for name in PIPELINES if name not in read_page("docs/exercises.md")]
    exec(extract_python("docs/exercises.md"), {})
    assert capsys.readouterr().out.endswith("['housing_location']\n")


def test_links_lead_to_files():
    for page in [*PROJECT_ROOT.glob("*.md"), *PROJECT_ROOT.glob("d*/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), (page, link)


def test_keras_page_runs():
    namespace = {}
    for language, code in extract_code_blocks("docs/keras.md"):
        if language == "python":
            exec(code, namespace)
    assert namespace["comparison"].claims[0].verdict == "supported"
    assert namespace["history"].history["val_accuracy"][-1] > 0.9


def test_readme_example_is_the_mnist_listing_and_runs():
    code = extract_python("README.md")
    listing = generate_recipe_listing(load_recipe("mnist_dnn"), "mnist")
    assert re.search(r"model = keras.*?\n\)\n", listing, re.DOTALL)[0] in code
    exec(code, namespace := {})
    assert (namespace["model"](namespace["x"]).numpy().argmax(axis=1) == namespace["y"]).mean() > 0.97
