import csv

import numpy as np
import pandas as pd
import pytest
from format_writers import WRITERS, write_rows

from denselab.io.tables import read_table
from denselab.utils.errors import InputError

ROWS = "".join(f"{index}.5,{'ab'[index % 2]}\n" for index in range(300))


@pytest.mark.parametrize("file_format", WRITERS)
@pytest.mark.parametrize(
    ("name", "note"),
    [("extra_header_rows", "Hours of study"), ("subheader_row", "Response"), ("repeated_header", "1 repeated header")],
)
def test_header_rows_are_not_data(cases_directory, tmp_path, file_format, name, note):
    rows = list(csv.reader((cases_directory / f"{name}.csv").read_text().splitlines()))
    table = read_table(write_rows(tmp_path, file_format, rows))
    assert (list(table.frame), len(table.frame), set(table.frame["y"])) == (rows[0], 300, {"No", "Yes"})
    assert note in "".join(table.notes)


@pytest.mark.parametrize("row_count", [10, 300], ids=["within the sample", "after the sample"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("x,y\n", "x,y\n"),
        ("x,y\n", '\n\ufeff"X", y\n'),
        ("x,y\nkg,\n", "x,y\nkg,\n"),
        ("Export,\nx,y\n", "Export,\nx,y\n"),
    ],
)
def test_joined_files_equal_one_file(read_content, first, second, row_count):
    rows = "".join(ROWS.splitlines(keepends=True)[:row_count])
    table = read_content(first + rows + second + rows)
    pd.testing.assert_frame_equal(table.frame, read_content("x,y\n" + 2 * rows).frame)
    assert "repeated header row" in table.notes[-1]


def test_rejects_joined_files_with_another_column_order(read_content):
    with pytest.raises(InputError, match="row 301: the header is repeated with its columns in another order"):
        read_content(f"x,y\n{ROWS}y,x\na,1.5\n")


@pytest.mark.parametrize("subheader", ["1. How many hours?,Did you pass?", "Open-Ended Response,Response"])
def test_subheader_above_one_number_and_one_category(read_content, subheader):
    pd.testing.assert_frame_equal(read_content(f"x,y\n{subheader}\n{ROWS}").frame, read_content(f"x,y\n{ROWS}").frame)


@pytest.mark.parametrize(
    "content",
    [
        "y\n" + "n\ny\n" * 20,
        "x,y\n" + "o,n\nx,y\nx,n\no,y\n" * 10,
        "colour,size\nmauve,small\n" + "red,small\nblue,large\n" * 20,
        "colour,size\nmauve,tiny\nred,small\nblue,large\nred,small\n",
        "name,city\nfirst,town\n" + "".join(f"name {index},city {index}\n" for index in range(40)),
        "x,y\nunknown,a\n" + ROWS,
        "x,y\n,rare\n" + ROWS,
    ],
    ids=lambda content: content[:22],
)
def test_unusual_data_rows_are_kept(read_content, content):
    table = read_content(content)
    assert (len(table.frame) + table.has_header, table.notes) == (content.count("\n"), [])


def test_random_categorical_tables_keep_every_row(read_content):
    rng = np.random.default_rng(0)
    for _ in range(60):
        cells = rng.zipf(2, (rng.integers(20, 200), rng.integers(1, 5))).clip(max=12)
        frame = pd.DataFrame(np.array(list("-abcdefghijkl"))[cells]).add_prefix("column ")
        assert len(read_content(frame.to_csv(index=False)).frame) == len(frame)


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
def test_sparse_header_above_a_subheader_is_named(tmp_path, file_format):
    rows = [["Habits", None, None, None, "y"], ["a", "b", "c", "d", "Response"], *[[1, 2, 3, 4, "No"]] * 5]
    table = read_table(write_rows(tmp_path, file_format, rows))
    assert "'Habits y'" in table.notes[0] and "'Habits y'" in table.header_hint
