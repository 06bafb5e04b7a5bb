import pytest

import denselab
from denselab.datasets.housing import load_housing


def test_run_returns_models_and_renders_figures(tmp_path):
    result = denselab.run("housing_location", seeds=2, settings={"hidden": [10, 10]}, out=tmp_path)
    assert result._repr_html_().count("data:image/png") == len(result.results.figures) == 3
    assert result.results.command.endswith("--seeds 2 --set 'hidden=[10,10]'")
    assert len(result.models["housing_location"].predict(load_housing().head())) == 5
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize(("factor", "is_users_experiment"), [(1, False), (2, True)])
def test_only_modified_data_makes_users_experiment(tmp_path, factor, is_users_experiment):
    frame = load_housing()
    frame["median_house_value"] *= factor
    frame.to_csv(tmp_path / "california_housing_train.csv")
    results = denselab.run("housing_location", seeds=1, data_dir=tmp_path).results
    assert results.is_users_experiment == is_users_experiment == (not results.claims)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("loss_curves", {}, "run `denselab curves`"),
        ("mnist_dn", {}, "did you mean 'mnist_dnn'"),
        ("mnist_dnn", {"seeds": 0}, "seeds=0 is invalid"),
        ("mnist_dnn", {"settings": {"dataset": "housing"}}, "another task"),
        ("mnist_dnn", {"settings": {"housing_adam.steps": 5}}, "do not train housing_adam"),
        ("ex3_forward", {"settings": {"hidden": [5, 5]}}, "set hidden to one number"),
    ],
)
def test_rejects_invalid_arguments(name, options, message):
    with pytest.raises(denselab.InputError, match=message):
        denselab.run(name, **options)
