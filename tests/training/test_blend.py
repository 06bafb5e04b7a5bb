import numpy as np
import pandas as pd
import pytest
from helpers import make_toy_frame
from table_helpers import encode_table, load_table, make_daily_frame, make_house_frame, make_patient_frame

from denselab import DenseClassifier, DenseRegressor
from denselab.evaluation.cross_validation import reuse_blend_folds
from denselab.model_selection.schemes import choose_scheme
from denselab.recipes.recipe import load_recipe
from denselab.recipes.task import Task
from denselab.report.blend import build_blend_tables, compute_coefficients
from denselab.training.blend import fit_weights
from denselab.training.ensemble import train_model

BLEND_SETTINGS = {"ensemble": 5, "steps": 60}


def train_blend(frame, target="y", split_by=None, **settings):
    table, _ = load_table(frame, target, BLEND_SETTINGS | settings, split_by=split_by)
    result = train_model(table.recipe, data := encode_table(table), seed=0)
    return result, reuse_blend_folds(result, data, choose_scheme(table, seed=0))


def test_weights_recover_a_known_mixture():
    logits = np.random.default_rng(0).normal(size=(3, 4000, 1))
    y = 0.7 * logits[0] + 0.3 * logits[1] + np.random.default_rng(1).normal(0, 0.1, (4000, 1))
    np.testing.assert_allclose(fit_weights(Task.REGRESSION, logits, y, np.ones(4000)), [0.7, 0.3, 0], atol=0.01)
    np.testing.assert_array_equal(fit_weights(Task.REGRESSION, logits, logits[2], np.ones(4000)), [0, 0, 1])


def test_class_weights_recover_a_known_mixture():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, (2, 4000, 3))
    y = (0.8 * logits[0] + 0.2 * logits[1] + rng.gumbel(size=(4000, 3))).argmax(axis=1)
    np.testing.assert_allclose(fit_weights(Task.MULTICLASS, logits, y, np.ones(4000)), [0.8, 0.2], atol=0.03)


def test_linear_target_gives_its_coefficients_in_the_users_units():
    result, validation = train_blend(make_house_frame(), "price")
    names, kernel, bias, _ = compute_coefficients(result.model)
    coefficients = dict(zip(names, kernel[:, 0], strict=True))
    assert [coefficients["area"], coefficients["age"]] == pytest.approx([1500, -500], rel=1e-3)
    assert coefficients["view = sea"] + bias[0] == pytest.approx(9e4, rel=1e-3)
    parts, table = build_blend_tables(result.model, validation)
    assert ["linear", "100 %"] in [row[:2] for row in parts.rows] and ["area", "1,500"] in table.rows
    assert validation.scores["model"]["rmse"] < 1


def test_coefficients_of_two_classes_are_log_odds_of_the_positive_one():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(50, 10, 2000), "b": rng.normal(size=2000)})
    frame["y"] = np.where(0.2 * (frame.a - 50) - frame.b + rng.logistic(size=2000) > 0, "yes", "no")
    _, kernel, bias, _ = compute_coefficients(train_blend(frame, blend="linear")[0].model)
    assert [*kernel[:, 0], *bias] == pytest.approx([0.2, -1, -10], rel=0.15)


def test_interaction_gives_no_weight_to_the_linear_part():
    frame = make_toy_frame(400).assign(y=lambda rows: rows.a * rows.b)
    result, validation = train_blend(frame)
    assert {part.name: part.weight for part in result.model.parts}.get("linear", 0) < 0.05
    assert [table.name for table in build_blend_tables(result.model, validation)] == ["blend"]
    assert validation.scores["model"]["r2"] > 0.8 > 0.1 > validation.scores["linear"]["r2"]


@pytest.mark.parametrize("seed", range(3))
def test_reused_folds_find_no_signal_in_noise(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(150, 41))).add_prefix("x").rename(columns={"x0": "y"})
    frame["shop"] = [f"s{each}" for each in rng.permutation(150) % 30]
    _, validation = train_blend(frame, split_by="random", steps=300, periods=15, bins=4)
    assert len(validation.y_true) == 150 and validation.scores["model"]["r2"] < 0.05


def test_fold_models_predict_raw_rows_as_they_were_scored():
    for fold in train_blend(make_toy_frame(200, class_count=3))[1].folds:
        np.testing.assert_allclose(fold.model.predict_raw(fold.rows), fold.raw_predictions["model"], atol=1e-4)


def test_folds_are_not_reused_if_that_would_leak():
    assert train_blend(make_toy_frame(200), tree_bins=True, bins=4)[1] is None
    assert train_blend(make_patient_frame(), split_by="random", target_encoding=True)[1] is None
    assert train_blend(make_patient_frame(patient_count=4), split_by="patient")[1] is None
    for fold in train_blend(frame := make_patient_frame())[1].folds:
        assert not set(fold.rows.patient) & set(frame.patient.drop(index=fold.rows.index))


def test_blend_follows_a_trend_past_the_training_set():
    frame = make_daily_frame(400)
    result, validation = train_blend(frame[:300])
    assert validation is None  # the score is that of the latest rows
    assert np.abs(result.model.predict(frame[300:]) - frame.y[300:]).max() < 3


@pytest.mark.filterwarnings("ignore::denselab.DenselabWarning")
def test_mistyped_value_has_a_bounded_effect():
    model, row = train_blend(make_house_frame(), "price")[0].model, make_house_frame()[:1]
    assert model.predict(row.assign(area=1e9))[0] < 1e6


@pytest.mark.parametrize("settings", [{"ensemble": 1}, {"hidden": []}, {"loss": "huber"}, {"blend": "none"}])
def test_settings_that_turn_the_blend_off(settings):
    assert load_recipe("default").with_settings({"output": "linear"}).for_small_table().blend_parts
    assert not load_recipe("default").with_settings({"output": "linear"} | settings).for_small_table().blend_parts


def test_users_settings_override_those_for_small_tables():
    recipe = load_recipe("default").with_settings({"output": "linear", "hidden": [7], "epochs": 2}).for_small_table()
    assert (recipe.hidden, recipe.get_step_count(1280), recipe.ensemble) == ([7], 20, 5)


@pytest.mark.parametrize("kind", ["skewed", "classes"])
def test_blend_is_a_stock_keras_model_and_survives_saving(kind, tmp_path):
    frame = make_toy_frame(200, class_count=3 * (kind == "classes"))
    X, y = frame.drop(columns="y"), frame.y if kind == "classes" else np.exp(frame.a).clip(upper=5) + frame.b.abs()
    estimator = (DenseClassifier if kind == "classes" else DenseRegressor)([2], optimiser="adam").fit(X, y)
    model, method = estimator.model_, "predict_proba" if kind == "classes" else "predict"
    assert model.parts and (kind == "classes" or model.target.log_link)
    outputs, expected = estimator.keras_model_(model.features.transform(X)).numpy(), getattr(estimator, method)(X)
    np.testing.assert_allclose(
        outputs if kind == "classes" else model.target.decode_outputs(outputs), expected, atol=1e-3
    )
    estimator.save(tmp_path)
    np.testing.assert_array_equal(getattr(type(estimator).load(tmp_path), method)(X), expected)
    kernel = estimator.keras_model_.get_layer(f"{model.parts[-1].name}_part").weights[0]
    kernel.assign(2 * kernel)
    np.testing.assert_array_equal(estimator.model_.parts[-1].network[0].kernel, 2 * model.parts[-1].network[0].kernel)
