"""An exported model must give `predict`'s answers for raw records."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from table_helpers import encode_table, fit_linear_model, load_table, make_daily_frame, make_house_frame

import denselab
from denselab.model.model import Part
from denselab.training import serving_files
from denselab.training.backend import keras, tf
from denselab.training.serving import assign_unique_names, build_serving_model
from denselab.training.trainer import initialise_network
from denselab.utils.errors import InputError

ROW_COUNT = 400
COLUMN_GENERATORS = {
    "number": lambda rng: rng.lognormal(2, 1, ROW_COUNT),
    "large": lambda rng: 1e12 + rng.integers(1000, size=ROW_COUNT) / 8,
    "with gaps": lambda rng: rng.choice([np.nan, -999.1, *rng.uniform(0, 9, 30)], ROW_COUNT),
    "flag": lambda rng: rng.integers(2, size=ROW_COUNT).astype(float),
    "色": lambda rng: rng.choice(["红", "Dark blue", "[UNK]", "NA", ""], ROW_COUNT),
    "shop": lambda rng: np.strings.add("s", rng.integers(130, size=ROW_COUNT).astype(str)),
    "item": lambda rng: np.strings.add("i", rng.integers(14, size=ROW_COUNT).astype(str)),
    "born": lambda rng: rng.choice(["", *rng.integers(-30_000, 20_000, 50).astype("M8[D]").astype(str)], ROW_COUNT),
    "seen": lambda rng: rng.integers(-(10**9), 2 * 10**9, ROW_COUNT).astype("M8[s]").astype(str),
}
TASKS = [
    ({}, lambda rng: rng.normal(100, 9, ROW_COUNT)),
    ({}, lambda rng: rng.lognormal(3, 1, ROW_COUNT)),  # which gets the Poisson loss
    ({"target": ["log", "zscore"], "bounded": True}, lambda rng: rng.uniform(1, 9, ROW_COUNT)),
    ({}, lambda rng: rng.choice(["猫", "dog", "[UNK]"], ROW_COUNT)),
    ({}, lambda rng: rng.choice([-1, 7], ROW_COUNT)),
    ({"label_separator": " ", "output": "sigmoid"}, lambda rng: rng.choice(["a", "a b", "c"], ROW_COUNT)),
]
NUMBER_SETTINGS = [
    {"bins": 4},
    {"inputs.number": ["log", "linear"], "fourier": {"columns": ["number"], "count": 4}},
    {"inputs.number": ["clip(2.1, 30.1)", "divide(0.3)", "soft_clip(9)"], "ratios": {"r": ["number", "number"]}},
    {"inputs.number": ["threshold(7.1)"], "bins": 3},
]


def create_random_model(frame, settings, rng):
    """The weights are random, so every feature affects the prediction."""
    table, _ = load_table(frame, settings={"ensemble": 2, "hidden": [5], **settings}, split_by="random")
    data = encode_table(table)
    first, second, third = (initialise_network(table.recipe, *data.sizes[:2], rng) for _ in range(3))
    parts = [Part("smooth", 0.4, third)] if table.recipe.blend_parts else []
    return replace(data.create_model(table.recipe, [first, second]), parts=parts)


def convert_to_request(frame):
    return {name: tf.constant(column.to_numpy()) for name, column in frame.items()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXPORT_SEEDS", len(TASKS)))))
def test_saved_keras_model_agrees_with_predict(seed, tmp_path):
    rng, (settings, draw_target) = np.random.default_rng(seed), TASKS[seed % len(TASKS)]
    names = [name for name in COLUMN_GENERATORS if rng.random() < 0.6] or ["色"]
    frame, new_rows = (pd.DataFrame({name: COLUMN_GENERATORS[name](rng) for name in names}) for _ in range(2))
    settings = settings | {"gaps": [-999.1], "target_encoding": [True, "auto"][seed % 2]}
    settings |= NUMBER_SETTINGS[seed % len(NUMBER_SETTINGS)] if "number" in names else {}
    model = create_random_model(frame.assign(y=draw_target(rng)), settings, rng)
    files, _ = serving_files.create_serving_files(model, "keras", "model.keras")
    (tmp_path / "model.keras").write_bytes(files["model.keras"])
    outputs = keras.saving.load_model(tmp_path / "model.keras")(convert_to_request(new_rows))
    prediction, logits = outputs["prediction"].numpy(), model.predict_logits(new_rows)
    if model.task == "regression":
        np.testing.assert_allclose(prediction, model.predict(new_rows), rtol=1e-4, atol=1e-4)
        return
    np.testing.assert_allclose(outputs["probabilities"], model.compute_probabilities(logits), atol=1e-5)
    if model.task == "multilabel":
        prediction = [b" ".join(outputs["classes"].numpy()[0][row]) for row in prediction]
    assert [each.decode() if isinstance(each, bytes) else each for each in prediction] == list(model.predict(new_rows))


@pytest.fixture(scope="module")
def dated_model():
    model = fit_linear_model(make_daily_frame(), settings={"inputs.x": ["clip(-0.5, 9)", "log"]})
    return model, build_serving_model(model)


@pytest.mark.parametrize("date", ["2024-02-29", "2000-12-31T23:59:59", "1900-03-01 00:00:01", "", "9999-12-31"])
def test_valid_date(dated_model, date):
    (model, served), rows = dated_model, pd.DataFrame({"day": [date], "x": [1.0]})
    assert served(convert_to_request(rows))["prediction"].numpy() == pytest.approx(model.predict(rows), rel=1e-5)


@pytest.mark.parametrize(
    "date", ["31/01/2024", "2023-02-29", "2024-13-01", "2024-01-00", "2024-01-31T24:00:00", "2024-01-31T10:00:00Z", "x"]
)
def test_invalid_date_fails_the_request(dated_model, date):
    with pytest.raises(tf.errors.InvalidArgumentError, match="OOV"):
        dated_model[1](convert_to_request(pd.DataFrame({"day": [date], "x": [1.0]})))


def test_value_outside_a_normalisers_domain_fails_the_request():
    served = build_serving_model(fit_linear_model(make_house_frame(), "price", {"inputs.area": "log"}))
    with pytest.raises(tf.errors.InvalidArgumentError, match="features_must_be_finite"):
        served.predict(convert_to_request(make_house_frame(2).drop(columns="price").assign(area=-5.0)), verbose=0)


def test_category_in_another_case_matches():
    model, rows = (
        fit_linear_model(make_house_frame(), "price"),
        pd.DataFrame({"area": 100.0, "age": 0.0, "view": ["SEA"]}),
    )
    assert build_serving_model(model)(convert_to_request(rows))["prediction"].numpy() == pytest.approx(
        240_000, rel=1e-4
    )


def test_integer_category_matches_with_and_without_a_decimal_point():
    frame = make_house_frame().assign(view=lambda rows: rows.view.map({"NA": 1.0, "sea": 2.0}))
    served = build_serving_model(fit_linear_model(frame, "price", {"inputs.view": "category"}))
    request = convert_to_request(pd.DataFrame({"area": 100.0, "age": 0.0, "view": ["2", "2.0"]}))
    assert served(request)["prediction"].numpy() == pytest.approx([240_000] * 2, rel=1e-4)


def test_saved_model_has_columns_that_differ_only_in_case():
    model = fit_linear_model(make_house_frame().rename(columns={"area": "X", "age": "x"}), "price")
    assert serving_files.get_signature_names(model.features) == {"X": "x_", "x": "x", "view": "view"}
    assert serving_files.create_serving_files(model, "saved_model", "")[1] < 1e-4


def test_custom_normaliser_is_named():
    denselab.register_normaliser("export_root", np.cbrt)
    with pytest.raises(InputError, match="cannot export the custom normaliser 'export_root'"):
        build_serving_model(fit_linear_model(make_house_frame(), "price", {"inputs.area": "export_root"}))


def test_parity_check_rejects_a_different_model(monkeypatch):
    model, other = (fit_linear_model(make_house_frame().eval(f"price = price + {k} * age"), "price") for k in (0, 50))
    monkeypatch.setattr(serving_files, "build_serving_model", lambda _: build_serving_model(other))
    with pytest.raises(InputError, match="nothing was exported"):
        serving_files.create_serving_files(model, "keras", "model.keras")


def test_replaced_names_stay_unique():
    assert assign_unique_names(["a/b", "a_b", "a_b_"], lambda name: name.replace("/", "_")) == {
        "a/b": "a_b__",
        "a_b": "a_b",
        "a_b_": "a_b_",
    }
