import gzip
import io

import numpy as np
import pandas as pd
import pytest
from helpers import make_toy_frame
from table_helpers import encode_table, load_table, make_house_frame

from denselab.utils.errors import InputError


def test_file_formats_give_same_training_set():
    frame, workbook = make_house_frame(), io.BytesIO()
    frame.to_excel(workbook, index=False)
    european = frame.to_csv(index=False, sep=";", decimal=",", lineterminator="\n").replace("\n", ";\r\n")
    files = {
        "clean.csv": frame.to_csv(index=False).encode(),
        "european.csv": ("\ufeffHouses sold in 2024\r\n\r\n" + european + ";;;;\r\n").encode(),
        "tabs.tsv.gz": gzip.compress(frame.to_csv(index=False, sep="\t").encode()),
        "book.xlsx": workbook.getvalue(),
    }
    first, *others = (load_table(content, "price", name=name)[0] for name, content in files.items())
    for table in others:
        assert table.recipe == first.recipe
        np.testing.assert_array_equal(table.groups, first.groups)
        np.testing.assert_equal(encode_table(table).training_tables, encode_table(first).training_tables)


@pytest.mark.parametrize(("encoding", "header"), [("gbk", "面积 房龄 景观 价格"), ("cp949", "면적 연식 전망 가격")])
def test_explicit_encoding(encoding, header):
    names = header.split()
    content = make_house_frame().set_axis(names, axis=1).to_csv(index=False).encode(encoding)
    assert list(load_table(content, names[-1], encoding=encoding)[0].frame) == names
    with pytest.raises(InputError, match=r"the columns are .*read as"):
        load_table(content, names[-1], encoding="latin-1")


def test_reports_ignored_mat_variables(cases_directory):
    assert "Used X and y, and ignored Xval, yval, Xtest, ytest" in load_table(cases_directory / "three_splits.mat")[1]


@pytest.mark.parametrize(
    ("name", "column", "kind", "expected"),
    [
        ("ampm", "d", "date", pd.to_datetime(["2020-01-01 00:00", "2020-01-01 07:00", "2020-01-01 14:00"]).tolist()),
        ("yy", "d", "date", pd.date_range("2020-01-01", periods=3).tolist()),
        ("lod", "w", "number", [63.7, 26.98, 12]),
    ],
)
def test_formatted_column_is_not_free_text(cases_directory, name, column, kind, expected):
    table, _ = load_table(cases_directory / f"{name}.csv")
    assert encode_table(table).features.column_specs[column].kind == kind
    assert table.frame[column][:3].tolist() == expected
    assert table.frame[column].notna().all()


def test_rejects_target_as_input():
    with pytest.raises(InputError, match="is the target"):
        load_table(make_house_frame(), "price", {"ratios.cost": ["price", "area"]})


@pytest.mark.parametrize("label", ["", "Summe", "Total"])
def test_rejects_row_of_totals(label):
    frame = make_toy_frame().abs()
    with_totals = pd.concat([frame.assign(name="a"), frame.sum().to_frame().T.assign(name=label)])
    for rows in (with_totals, pd.concat([with_totals, pd.DataFrame({"name": ["Source: a survey"]})])):
        with pytest.raises(InputError, match=f"row 201 of {len(rows)} holds the totals"):
            load_table(rows)
    assert len(load_table(frame)[0].frame) == 200
