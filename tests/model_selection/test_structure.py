"""The validation scheme is inferred from the table."""

import numpy as np
import pandas as pd
import pytest
from table_helpers import fit_linear_model, load_table, make_daily_frame, make_house_frame, predict_new_rows

from denselab.model_selection.schemes import choose_scheme

MONTHS = pd.Series(pd.date_range("2000-01-01", periods=240, freq="MS"))
TREND = np.arange(240) + np.random.default_rng(0).normal(0, 20, 240)
SECONDS = (MONTHS - pd.Timestamp(0)).dt.total_seconds().astype(int)


def find_held_out_rows(frame, **options):
    (fold,) = choose_scheme(load_table(frame, **options)[0], seed=0).folds
    return sorted(frame.index[fold])


def make_visit_frame(name, identifiers, row_count=5):
    rng, column = np.random.default_rng(0), np.repeat(identifiers, row_count)
    return pd.DataFrame({"x": rng.normal(size=len(column)), name: column, "y": rng.normal(size=len(column))})


@pytest.mark.parametrize(
    "columns",
    [
        *({"when": MONTHS.dt.strftime(each)} for each in ("%F", "%Y%m", "%Y/%m", "%Y %b", "%b-%y", "%-m/%-d/%Y")),
        {"when": MONTHS.dt.strftime("%Y/%m/%d 9:05:07 PM GMT+8")},
        {"date": SECONDS},
        {"createdAt": 1000 * SECONDS},
        {"Order Date": SECONDS // 86_400 + 25_569},
        {"year": MONTHS.dt.year, "month": MONTHS.dt.month},
        {"Month": MONTHS.dt.strftime("%B"), "Year": MONTHS.dt.year},
        {"MoSold": MONTHS.dt.month, "YearBuilt": 1950 + np.arange(240) % 7, "YrSold": MONTHS.dt.year},
        {"year": MONTHS.dt.year, "quarter": "Q" + MONTHS.dt.quarter.astype(str)},
        {"quarter": MONTHS.dt.to_period("Q").astype(str)},
        {"time": 2000 + np.arange(240) / 12},
        {"period": np.arange(1, 241)},
        {"born": MONTHS[::-1].to_numpy() + pd.Timedelta(days=9000), "seen": MONTHS},
    ],
    ids=lambda columns: " ".join(f"{name}={next(iter(values))}" for name, values in columns.items()),
)
def test_holds_out_latest_fifth_of_shuffled_rows(columns):
    frame = pd.DataFrame(columns).assign(y=TREND).sample(frac=1, random_state=0)
    assert find_held_out_rows(frame) == list(range(192, 240))


def test_rows_without_a_date_are_never_held_out():
    dates = MONTHS.dt.strftime("%F").mask(MONTHS.index % 6 == 0, "unknown")
    assert find_held_out_rows(pd.DataFrame({"date": dates, "y": TREND})) == [i for i in range(192, 240) if i % 6]


def test_ignored_date_still_orders_rows():
    assert find_held_out_rows(make_daily_frame(), settings={"inputs.day": "ignore"}) == list(range(240, 300))


def test_row_number_is_time_only_if_unsorted_target_follows_it():
    frame = pd.DataFrame({"obs": np.arange(1, 241), "x": np.arange(240) % 7, "y": TREND})
    table, _ = load_table(frame)
    assert table.structure.time_axis.name == "obs" and table.column_types["obs"].kind == "number"
    table, notes = load_table(frame.assign(y=np.sort(TREND)))
    assert table.structure.time_axis is None and "obs predicts y, but is ignored" in notes


@pytest.mark.parametrize(
    "columns",
    [
        {"year": np.random.default_rng(0).integers(1995, 2020, 300)},  # a used car's
        {"month": np.arange(300) // 25 + 1},
        {"time": np.random.default_rng(0).exponential(100, 300).round()},  # a survival time
        {"birth_date": pd.date_range("1970-01-01", periods=300)},
        {"exported": ["2024-01-01"] * 30 + ["2024-01-02"] * 270},
        {"category_id": np.arange(300) % 40},
        {"store_id": np.arange(300) % 4},
        {"subject": ["maths", "physics", "art"] * 100},
        {"id": np.arange(300)},
        {"day": np.arange(300) % 30 + 1},
        {"YearsAtCompany": np.arange(300) % 35},
        {"company": [f"firm {index % 90}" if index % 3 == 0 else "none" for index in range(300)]},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_attribute_gives_random_folds(columns):
    structure = load_table(make_house_frame().assign(**columns), "price")[0].structure
    assert (structure.time_axis, structure.group_column) == (None, None)


@pytest.mark.parametrize(
    ("name", "identifiers", "is_shuffled"),
    [
        ("id", np.arange(8), True),
        ("PatientID", 7 * np.arange(40) + 1000, True),
        ("customer", [f"{index:x}-ab" for index in range(40)], True),
        ("order_id", np.arange(40), True),
        ("Proband", np.arange(1, 41), False),
        ("tag", [f"K{index:03}" for index in range(40)], False),
    ],
)
def test_repeated_identifier_defines_groups_and_is_no_feature(name, identifiers, is_shuffled):
    frame = make_visit_frame(name, identifiers)
    frame = frame.sample(frac=1, random_state=0) if is_shuffled else frame
    scheme = choose_scheme(load_table(frame)[0], seed=0)
    assert all(set(frame[name][fold]).isdisjoint(frame[name][~fold]) for fold in scheme.folds)
    assert len(scheme.folds) == 5 and scheme.table.column_types[name].kind == "ignored"


def test_random_split_can_be_requested():
    frame = make_visit_frame("patient", [f"P{index}" for index in range(60)]).assign(day=make_daily_frame().day)
    table, _ = load_table(frame, split_by="random")
    assert table.groups.max() == 299 and table.column_types["patient"].kind == "category"
    assert len(choose_scheme(table, seed=0).folds) == 5


def test_panel_is_split_by_time_and_study_by_subject():
    frame = make_visit_frame("store_id", np.arange(30), 10).assign(year=np.tile(np.arange(2000, 2010), 30))
    panel = load_table(frame := frame.sample(frac=1, random_state=0))[0]
    assert panel.structure.time_axis.name == "year" and panel.column_types["store_id"].kind == "category"
    for study in (frame.rename(columns={"store_id": "patient_id"}), frame.assign(y=frame.store_id % 2)):
        structure = load_table(study)[0].structure
        assert structure.time_axis is None and structure.group_column.endswith("_id")


def test_unique_numbers_as_split_column_give_an_order():
    frame = pd.DataFrame({"x": TREND[::-1], "odometer": np.arange(240) ** 2, "y": TREND})
    assert find_held_out_rows(frame, split_by="odometer") == list(range(192, 240))


@pytest.mark.parametrize("name", ["iso", "period", "unix", "us", "year_month"])
def test_monthly_cases_are_split_by_time_and_keep_their_trend(cases_directory, name):
    path, future = (cases_directory / f"monthly_{name}{suffix}.csv" for suffix in ("", "_future"))
    assert np.flatnonzero(choose_scheme(load_table(path)[0], seed=0).folds[0]).tolist() == list(range(192, 240))
    trend = np.polyval(np.polyfit(np.arange(240), pd.read_csv(path).y, 1), np.arange(240, 276))
    assert predict_new_rows(fit_linear_model(path), future)[0].mean() == pytest.approx(trend.mean(), rel=0.01)
