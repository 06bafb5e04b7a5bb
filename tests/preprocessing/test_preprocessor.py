import numpy as np
import pandas as pd
import pytest
from table_helpers import (
    encode_table,
    fit_linear_model,
    load_table,
    make_daily_frame,
    make_house_frame,
    make_identity_recipe,
    parse_new_rows,
    predict_new_rows,
)

from denselab.datasets.split import Split
from denselab.preprocessing.preprocessor import Preprocessor
from denselab.recipes.recipe import Recipe
from denselab.report.columns import build_columns_table
from denselab.training.data import encode_split
from denselab.utils.errors import InputError


def describe_columns(model):
    return dict(build_columns_table(model).rows)


def test_imputes_and_counts_missing_values():
    frame = make_house_frame().astype({"area": object})
    frame.loc[:2, "area"] = ["", "?", "inf"]
    model = fit_linear_model(frame, "price", {"ratios.per_year": ["area", "age"]})
    features = model.features
    assert features.column_specs["area"].kind == "number"
    assert features.medians[0] == frame.area[3:].median()
    assert "area divided by age" in describe_columns(model)["per_year"]
    imputed = features.transform(frame.assign(area=features.medians[0]))[0, 0]
    assert features.transform(frame.head(3))[:, 0].tolist() == [imputed] * 3

    predictions, notes = predict_new_rows(model, frame.head(3).assign(age=0, view="sea"))
    assert predictions == pytest.approx([predictions[0]] * 3, rel=1e-5)  # float32 rounding depends on the row's index
    assert "area (3 rows), per_year (3 rows)" in notes


def test_none_and_na_are_categories_and_unknown_category_is_reported():
    model = fit_linear_model(make_house_frame(), "price")
    frame = pd.DataFrame({"area": 100, "age": 10, "view": ["None", "NA", "sea", "lake"]})
    predictions, notes = predict_new_rows(model, frame)
    np.testing.assert_allclose(predictions[:3], [145_000, 185_000, 235_000], rtol=1e-4)
    assert 145_000 < predictions[3] < 235_000
    assert "view (1 row, such as 'lake')" in notes
    assert predict_new_rows(model, frame.iloc[[1]])[0] == pytest.approx([185_000], rel=1e-4)


def test_identifiers_free_text_and_dates_are_not_one_hot_encoded():
    frame = make_house_frame().assign(
        HouseId=np.random.default_rng(0).permutation(10**6)[:300],
        code=[f"H-{index}" for index in range(300)],
        remarks=[f"lovely home, number {index}" for index in range(300)],
        sold=pd.date_range("2020-01-01", periods=300).strftime("%d/%m/%Y"),
        listed=["01/02/2024", "03/04/2024"] * 150,
    )
    model = fit_linear_model(frame.to_csv().encode(), "price")
    assert list(model.features.ignored_columns) == ["Unnamed: 0", "HouseId", "code", "remarks", "listed"]
    assert len(model.features.feature_names) == 2 + 4 + 3
    descriptions = describe_columns(model)
    assert "row identifier" in descriptions["Unnamed: 0, HouseId"]
    assert "most of its values are unique" in descriptions["remarks"]
    assert "date (day first)" in descriptions["sold"]
    assert "or month first" in descriptions["listed"]
    assert parse_new_rows(model, frame.assign(sold="01/02/2020"))[0, 2:].tolist() == [18293, 32, 5, 0]


def test_one_hot_encodes_only_most_frequent_categories():
    frame = make_house_frame(3000).assign(town=[f"town {index % 400}" for index in range(3000)])
    model = fit_linear_model(frame, "price")
    one_hot = model.features.one_hot_categories["town"]
    assert len(one_hot) == 30 and (frame.town.value_counts()[one_hot] == 8).all()
    assert "400 categories, one-hot encoded for the 30 most frequent" in describe_columns(model)["town"]


def test_constant_columns_do_not_affect_features():
    frame = make_house_frame().assign(tax=0.1, country="US")
    features = encode_table(load_table(frame, "price")[0]).features
    np.testing.assert_array_equal(features.transform(frame.assign(tax=9e9, country="NZ")), features.transform(frame))


def test_postcodes_are_categories_and_match_without_leading_zeros(cases_directory):
    path = cases_directory / "postcodes.csv"
    as_text, as_integers = pd.read_csv(path, dtype={"zip": str}), pd.read_csv(path)
    model = fit_linear_model(path, "rent")
    assert np.std(predict_new_rows(model, path)[0] - as_text.rent) < 35
    for features in (model.features, Preprocessor.fit(Recipe(steps=1), as_text[["zip", "rooms"]])):
        assert features.column_specs["zip"].kind == "category"
        np.testing.assert_array_equal(features.transform(as_integers), features.transform(as_text))


def test_weekday_and_hour_use_local_time():
    times = pd.Series(pd.date_range("2024-01-01 07:00", periods=30, freq="7D", tz="Asia/Shanghai"), name="t")
    for column in (times, times.astype(str), times.dt.strftime("%m/%d/%Y %I:%M %p")):
        frame = column.to_frame()
        assert Preprocessor.fit(make_identity_recipe(), frame).transform(frame)[0, 2:].tolist() == [0, 7]


def test_compact_dates_equal_timestamps():
    frame = make_daily_frame()
    compact = frame.day.dt.strftime("%Y%m%d")
    features = encode_table(load_table(frame.assign(day=compact))[0]).features
    assert features.column_specs["day"].kind == "date"
    np.testing.assert_array_equal(
        features.transform(frame.assign(day=compact.astype(float))), features.transform(frame)
    )


def test_normalises_no_break_space_and_strips_unit():
    frame = pd.DataFrame({"city": ["New York", "New\xa0York", "Hull"] * 10, "mass": [f"{kg} kg" for kg in range(30)]})
    features = Preprocessor.fit(make_identity_recipe(), frame)
    assert features.vocabularies == {"city": ["New York", "Hull"]}
    assert features.transform(frame.assign(mass=["12kg", "12", " 12 kg"] * 10))[:, 0].tolist() == [12] * 30


def test_rejects_percentage_without_sign():
    features = Preprocessor.fit(make_identity_recipe(), pd.DataFrame({"p": ["5.0%", "30%"]}))
    np.testing.assert_allclose(features.transform(pd.DataFrame({"p": ["15 %", "0.15"]})), 0.15)
    with pytest.raises(InputError, match="'15' in column 'p', where training had a number with a % sign"):
        features.transform(pd.DataFrame({"p": [15]}))


def test_tree_bins_find_discontinuity_and_ignore_noise():
    frame = pd.DataFrame({"a": np.arange(1000.0), "noise": np.random.default_rng(0).random(1000)})
    recipe = Recipe(steps=1, output="linear", inputs={"*": []}, bins=1, tree_bins=True)
    split = Split("y", {"train": frame.assign(y=1.0 * (frame.a > 936))})
    encoding = encode_split(recipe, split).features.piecewise_linear
    assert (encoding.column_indices, encoding.starts.tolist()) == ([0, 0], [0, 936.5])
