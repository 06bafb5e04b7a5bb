import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from denselab.io.frames import convert_to_pandas

IDENTIFIER = 1234567890123456789


@pytest.mark.parametrize(
    "convert",
    [pa.table, pa.RecordBatch.from_pandas, pl.from_pandas, lambda frame: pl.from_pandas(frame).lazy()],
    ids=["table", "batch", "polars", "lazy"],
)
def test_round_trip_keeps_types_and_values(convert):
    expected = pd.DataFrame(
        {
            "time": pd.to_datetime(["2024-03-01 23:30", None, "2024-07-01 01:00"]).tz_localize("Asia/Tokyo"),
            "kind": pd.Categorical(["b", None, "a"], ["b", "a"]),
            "id": pd.array([IDENTIFIER, None, 1], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "duration": pd.to_timedelta(["1h", None, "36h"]),
            "size": np.array([0.1, np.nan, 2], "float32"),
            "name": ["x", None, "y"],
        }
    )
    pd.testing.assert_frame_equal(convert_to_pandas(convert(expected)), expected)


def test_dictionary_may_have_unsigned_indices_null_entries_and_several_chunks():
    indices = pa.array([0, 1, None], pa.uint8())
    chunks = [pa.DictionaryArray.from_arrays(indices, values) for values in (["b", None], ["a", "b"])]
    column = convert_to_pandas(pa.table({"kind": pa.chunked_array(chunks)}))["kind"]
    assert column.dtype == "category" and column.astype(object).fillna("-").tolist() == list("b--ab-")


@pytest.mark.parametrize("create_frame", [pa.table, pl.DataFrame])
def test_dates_times_and_decimals_become_numpy_types(create_frame):
    columns = {"day": [datetime.date(9999, 12, 31)], "time": [datetime.time(9, 30)], "price": [Decimal("1.251")]}
    frame = convert_to_pandas(create_frame(columns))
    assert [dtype.kind for dtype in frame.dtypes] == ["M", "m", "f"]
    assert frame.iloc[0].tolist() == [datetime.datetime(9999, 12, 31), datetime.timedelta(hours=9.5), 1.251]


@pytest.mark.parametrize("data", [np.eye(2), [[1, 2]], {"a": [1]}, pd.Series([1]), pl.Series([1]), pa.array([1]), None])
def test_other_data_gives_none(data):
    assert convert_to_pandas(data) is None
