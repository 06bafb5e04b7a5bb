import pandas as pd
import pytest

from denselab.parsing.dates import (
    convert_dates_to_days,
    convert_dates_to_seconds,
    extract_date_parts,
    infer_date_orders,
    infer_number_date_format,
    parse_dates,
)


@pytest.mark.parametrize(
    "date_format",
    [
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%y/%m/%d",
        "%Y年%m月%d日",
        "%Y%m%d",
        "%A, %B %-dth, %Y",
        "%d%b%Y",
        "%a %b %d 00:00:00 UTC %Y",
        "%Y-%b-%d",
        "%d/%m/%Y 12:00 AM EST",
        "%FT00:00:00.000+0530",
    ],
)
def test_formats_give_same_dates(date_format):
    cells = pd.Series(pd.date_range("2020-01-01", periods=100, freq="5D")).dt.strftime(date_format)
    (order,) = infer_date_orders(cells)
    assert convert_dates_to_days(parse_dates(cells, order)).tolist() == list(range(18262, 18762, 5))


def test_compact_dates_must_all_be_valid():
    assert infer_number_date_format(pd.Series([20210130, 20210131]))
    assert not infer_number_date_format(pd.Series([20210131, 20210132]))


def test_date_parts_agree_with_pandas():
    dates = pd.Series([*pd.date_range("1599-12-01", "2101-02-01", freq="23h"), pd.NaT])
    expected = pd.concat([dates.dt.day_of_year, dates.dt.day_of_week, dates.dt.hour], axis=1)
    assert pd.DataFrame(extract_date_parts(convert_dates_to_seconds(dates))[:, 1:]).equals(expected.astype(float))


@pytest.mark.parametrize("form", ["%d %B %Y %H:%M:%S", "%b %d, %Y at %I:%M:%S %p", "%a, %d/%m/%Y %I:%M:%S%p"])
def test_timestamps_round_trip(form):
    dates = pd.Series(pd.date_range("2023-12-25", periods=500, freq="11111s"))
    assert (parse_dates(dates.dt.strftime(form), "day first") == dates).all()
