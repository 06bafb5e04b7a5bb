"""A column's type is that of its large majority of cells."""

import datetime

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score
from table_helpers import fit_linear_model, load_table, parse_new_rows, predict_new_rows

from denselab.parsing.numbers import infer_number_format


@pytest.mark.parametrize("name", ["unit_one_invalid", "time_of_day", "duration"])
def test_only_useful_column_is_a_number(cases_directory, name):
    path = cases_directory / f"{name}.csv"
    assert r2_score(pd.read_csv(path).y, predict_new_rows(fit_linear_model(path), path)[0]) > 0.98


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["15:37", "0:05", "23:59:30"], [56_220, 300, 86_370]),
        (["3:37 PM", "12:05 am", "9 a.m."], [56_220, 300, 32_400]),
        (["59:30", "1:02:30", "48:00.5", "1:10:00"], [3570, 3750, 2880.5, 4200]),
        (["15h 37m", "45 min", "1 hour and 5 seconds", "0"], [56_220, 2700, 3605, 0]),
        (["PT1H30M", "P1DT1S", "2 days 01:00:00", "-0:30"], [5400, 86_401, 176_400, -1800]),
        ([datetime.time(1, 2, 3), datetime.timedelta(days=-1, hours=23)], [3723, -3600]),
    ],
)
def test_times_and_durations_are_seconds(cells, seconds):
    column = pd.Series(cells, dtype=object)
    assert infer_number_format(column).parse_column(column)[0].tolist() == seconds


@pytest.mark.parametrize("seed", range(12))
def test_minority_of_invalid_cells_is_named_and_missing(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(1, 1400, 300)
    write = [str, "{} kW".format, lambda value: f"{value // 60}:{value % 60:02}"][seed % 3]
    is_invalid = rng.random(300) < rng.uniform(0.01, 0.18)
    invalid = [f"see note {index}" if index % 2 else f"{index}k" for index in range(300)]
    frame = pd.DataFrame(
        {"z": rng.random(300), "x": np.where(is_invalid, invalid, list(map(write, values))), "y": values}
    )
    table, notes = load_table(frame)
    np.testing.assert_array_equal(table.frame.x, np.where(is_invalid, np.nan, values * (60 if seed % 3 == 2 else 1)))
    assert f"x ({is_invalid.sum()} rows, such as {invalid[is_invalid.argmax()]!r})" in notes


def test_placeholder_date_is_missing_and_counted(cases_directory):
    path = cases_directory / "far_date.csv"
    assert "ends (1 row, such as '9999-12-31')" in load_table(path)[1]
    assert np.flatnonzero(np.isnan(parse_new_rows(fit_linear_model(path), path)[:, 1])).tolist() == [5]


def test_date_order_settles_ambiguous_dates():
    frame = pd.DataFrame(
        {"day": [f"{i % 12 + 1}/{i % 5 + 1}/{2000 + i}" for i in range(60)], "x": 1, "y": np.arange(60.5, 120)}
    )
    assert "set date_order" in load_table(frame)[0].column_types["day"].detail
    assert load_table(frame, settings={"date_order": "day_first"})[0].frame.day[6] == pd.Timestamp("2006-02-07")
    assert load_table(frame, settings={"date_order": "month_first"})[0].frame.day[6] == pd.Timestamp("2006-07-02")


def test_ignored_column_is_named_only_if_it_predicts_the_target():
    rng = np.random.default_rng(0)
    sizes, serials = rng.permutation(900).reshape(3, 300)[:2]
    frame = pd.DataFrame({"x": rng.random(300), "text": [f"about {size} wide" for size in sizes], "y": sizes + 0.5})
    notes = load_table(frame.assign(serial=[f"SN/{each}/x" for each in serials]))[1]
    assert "text predicts y, but is ignored" in notes and "serial" not in notes
