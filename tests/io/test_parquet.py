import datetime
import uuid

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from denselab.io.tables import read_table
from denselab.utils.errors import InputError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.parquet"


@pytest.mark.parametrize("write_table", [pq.write_table, lambda table, path: pl.DataFrame(table).write_parquet(path)])
def test_names_nested_and_binary_columns(path, write_table):
    unusable = {"tags": [[1], []], "point": [{"x": 1}, None], "blob": [b"\xff", b""]}
    write_table(pa.table({"x": [1.5, 2], **unusable, "day": [datetime.date(2024, 1, 2), None], "s": ["a", "b"]}), path)
    table = read_table(path)
    assert table.frame.to_dict("list") == {"x": [1.5, 2], "day": [pd.Timestamp("2024-01-02"), pd.NaT], "s": ["a", "b"]}
    assert table.frame["day"].dtype.kind == "M" and table.frame["s"].dtype == "str"
    assert all(f"{name} (" in table.notes[0] for name in unusable)


@pytest.mark.parametrize(
    ("transform", "expected_names"),
    [
        (lambda frame: frame.set_index("id", drop=False), ["y", "id"]),
        (lambda frame: frame.set_index("id"), ["id", "y"]),
        (lambda frame: frame.set_index(["id", "y"]), ["id", "y"]),
        (lambda frame: frame.set_axis([9, 2, 4]), ["y", "id"]),
    ],
)
@pytest.mark.parametrize("identifiers", [[7, 3, 5], range(3)])
def test_named_index_is_one_column(path, transform, expected_names, identifiers):
    frame = pd.DataFrame({"y": [0.5, 1, 2], "id": identifiers})
    transform(frame).to_parquet(path)
    pd.testing.assert_frame_equal(read_table(path).frame, frame[expected_names])


def test_keeps_categories_and_converts_periods(path):
    frame = pd.DataFrame({"grade": [1, 2, 1], "kind": ["a", None, "b"]}, dtype="category")
    frame.assign(month=pd.period_range("2024-01", periods=3, freq="M")).to_parquet(path)
    result = read_table(path).frame
    pd.testing.assert_frame_equal(result[["grade", "kind"]], frame)
    assert result["month"].tolist() == pd.date_range("2024-01", periods=3, freq="MS").tolist()


def test_reads_uuids_null_columns_and_duplicate_names(path):
    key = uuid.UUID(int=5)
    pq.write_table(pa.table([pa.array([key.bytes], pa.uuid()), [None], [1], [2]], ["key", "none", "x", "x"]), path)
    assert read_table(path).frame.to_dict("list") == {"key": [str(key)], "none": [None], "x": [1], "x.1": [2]}


@pytest.mark.parametrize(
    ("column", "message"), [(pa.array([], pa.string()), "no rows"), ([[1]], "only nested or binary columns: x")]
)
def test_rejects_table_without_usable_cells(path, column, message):
    pq.write_table(pa.table({"x": column}), path)
    with pytest.raises(InputError, match=message):
        read_table(path)
