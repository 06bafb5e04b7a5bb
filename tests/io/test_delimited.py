import csv
import io

import numpy as np
import pandas as pd
import pytest

from denselab.io.layout import MAX_SAMPLE_ROWS
from denselab.io.tables import read_table
from denselab.parsing.numbers import has_leading_zero_codes, infer_number_format
from denselab.parsing.table import Dialect
from denselab.utils.errors import InputError

CSV = "size,rooms,kind\n1.5,3,flat\n20.25,4,None\n-3.0,5,NA\n"


def parse_columns(table):
    """Return the cells as training parses them: a numeric column as numbers, and any other as stripped text."""

    def parse_column(column):
        number_format = infer_number_format(column, table.dialect)
        if number_format and not has_leading_zero_codes(column):
            return number_format.parse_column(column, table.dialect)[0]
        return column.str.strip()

    return {name: [None if pd.isna(cell) else cell for cell in parse_column(table.frame[name])] for name in table.frame}


CSV_VARIANTS = {
    "plain": CSV,
    "tabs": CSV.replace(",", "\t"),
    "pipes": CSV.replace(",", "|"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "spaces around cells": CSV.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()),
    "trailing delimiter": CSV.replace("\n", ",\n"),
    "trailing delimiter on the header": CSV.replace("\n", ",\n", 1),
    "trailing delimiter on the rows": CSV.replace("\n", ",\n").replace("kind,", "kind"),
    "title": "Houses, by size\n\n" + CSV,
    "padded title": "Houses,,\n,,\n" + CSV,
    "export metadata": "Exported,2024-01-02\nRows,3\n" + CSV,
    "Excel sep directive": "sep=;\n" + CSV.replace(",", ";"),
    "empty rows": "\n" + CSV.replace("\n", "\n\n,,\n  \n"),
    "quoted empty row": CSV + '"","",""\n',
    "no final newline": CSV.strip(),
    "unit row": CSV.replace("kind\n", "kind\nm²,count,\n"),
    "sparse unit row": CSV.replace("kind\n", "kind\n$,-,\n"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_csv_variants_give_same_table(read_content, variant):
    table = read_content(CSV_VARIANTS[variant])
    assert parse_columns(table) == {"size": [1.5, 20.25, -3], "rooms": [3, 4, 5], "kind": ["flat", "None", "NA"]}
    assert table.has_header


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("6,0,0\n5,0,7\n", [[6, 0, 0], [5, 0, 7]]),
        ("6,0,0", [[6, 0, 0]]),
        ("6,0,\n5,1,\n", [[6, 0], [5, 1]]),
        ("5.1,3.5,setosa\n4.9,3,virginica\n", [[5.1, 3.5, "setosa"], [4.9, 3, "virginica"]]),
        ("?,1,a\n2,3,b\n", [[None, 1, "a"], [2, 3, "b"]]),
        (",,7\n2,3,4\n", [[None, None, 7], [2, 3, 4]]),
        ("0,1\n1,0\n", [[0, 1], [1, 0]]),
        ("1,5;2,5\n3,5;4,5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("p,x\ne,x\np,b\n", [["p", "x"], ["e", "x"], ["p", "b"]]),
        (" 1.5 2.5 3\n4  5\t6\n", [[1.5, 2.5, 3], [4, 5, 6]]),
        ("red,,,\nblue,1,2,3\nblue,4,5,6\n", [["red", None, None, None], ["blue", 1, 2, 3], ["blue", 4, 5, 6]]),
        ("1\nNA\n3\n", [[1], [None], [3]]),
        ("Digits\n6,0,0\n5,0,7\n", [[6, 0, 0], [5, 0, 7]]),
    ],
)
def test_headerless_file_keeps_every_row(read_content, text, rows):
    table = read_content(text)
    assert parse_columns(table) == {str(index): list(column) for index, column in enumerate(zip(*rows, strict=True))}
    assert not table.has_header


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,1,2\n7,8,9\n", {"0": [7], "1": [8], "2": [9]}),
        ("0,1\n0.5,8\n", {"0": [0.5], "1": [8]}),
        (",0,1\n0,8,9\n", {"Unnamed: 0": [0], "0": [8], "1": [9]}),
        (",a\n0,8\n1,9\n", {"Unnamed: 0": [0, 1], "a": [8, 9]}),
        ("0,1,2,kind\n7,8,9,a\n", {"0": [7], "1": [8], "2": [9], "kind": ["a"]}),
        ("a,a,a.1\n1,2,3\n", {"a": [1], "a.2": [2], "a.1": [3]}),
        ("a,,b\n1,,3\n", {"a": [1], "b": [3]}),
        ("a,b\n1,\n", {"a": [1], "b": [None]}),
        ("By,Ann\n\na,b\n1,2\n", {"a": [1], "b": [2]}),
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        ("city\nNew York\nParis\n", {"city": ["New York", "Paris"]}),
        ('a,b\n"x,\n\ny",1\n,\n5" disk,2\n', {"a": ["x,\n\ny", '5" disk'], "b": [1, 2]}),
        ("a,b\n1,2\n?,NA\ninf,#N/A\n", {"a": [1, None, None], "b": [2, None, None]}),
        ("a,b\ntrue,2024-01-02\nFALSE,\n", {"a": [1, 0], "b": ["2024-01-02", None]}),
        ('a,b\n"$1,200",5%\n"1,300",10%\n', {"a": [1200, 1300], "b": [0.05, 0.1]}),
        ("a;b\n1.200;0,5\n1.300;1,250\n", {"a": [1200, 1300], "b": [0.5, 1.25]}),
    ],
)
def test_parses_names_and_values(read_content, text, expected):
    assert parse_columns(read_content(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a;b\n1,5;2\n", Dialect(frozenset(","), ";")), ("a,b\n1,2\n", Dialect(frozenset("."), ","))],
)
def test_detects_dialect(read_content, text, expected):
    assert read_content(text).dialect == expected


@pytest.mark.parametrize("first_row", ["red,<70", "red,unknown"])
def test_first_row_with_text_is_not_unit_row(read_content, first_row):
    assert len(read_content(f"c,w\n{first_row}\nblue,100\nblue,200\ngreen,250\n").frame) == 4


@pytest.mark.parametrize(
    "text", ["15/02/2023,red\n16/03/2023,blue\n", "1.5 kg,red\n2 kg,blue\n", "red,<70\nblue,100\n"]
)
def test_dates_units_and_censored_values_are_not_header(read_content, text):
    assert len(read_content(text).frame) == 2


def test_reports_empty_rows_unless_trailing(read_content):
    assert read_content("a,b\n1,2\n,\n3,4\n\n,\n").notes == ["Skipped 1 empty row."]


def test_text_columns_are_verbatim(read_content):
    table = read_content("a,n\n3.10,3.10\nNA,2\n", select_text_columns=lambda names, has_header: [0])
    assert table.frame.to_dict("list") == {"a": ["3.10", "NA"], "n": [3.1, 2]}
    assert read_content("zip\n" + "99950\n" * 500 + "01942\n").frame.zip.iloc[-1] == "01942"


def test_text_after_sample_keeps_earlier_cells_verbatim(read_content):
    frame = read_content("a,b\n" + "01,1\nNA,2\n" * 300 + "x,3\n").frame
    assert frame["a"].value_counts().to_dict() == {"01": 300, "NA": 300, "x": 1}


@pytest.mark.parametrize("text", ["Köln −1", "Vaë Tôtä-Giçbömö", "Safi 👨‍🔬 ✅", "模型", "m²"])
def test_detects_utf8(read_content, text):
    assert read_content(f"{CSV}1,2,{text}\n").frame["kind"].iloc[-1] == text


@pytest.mark.parametrize("seed", range(40))
def test_detects_utf8_in_random_words(read_content, seed):
    rng = np.random.default_rng(seed)
    letters = list(rng.choice(["aeiotbdëôéçâäñß", "abcéÉøØ°µ²", "ab模型价格", "ab가격도시", "abцена"]))
    words = ["".join(rng.choice(letters, rng.integers(3, 12))) for _ in range(rng.integers(2, 40))]
    assert read_content("n,kind\n" + "".join(f"1,{word}\n" for word in words)).frame["kind"].tolist() == words


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_decodes_non_ascii_at_end_of_large_file(read_content, encoding):
    frame = read_content(("n,city\r\n" + "1,Paris\r\n" * 130_000 + "2,Köln\r\n").encode(encoding)).frame
    assert frame["city"].value_counts().to_dict() == {"Paris": 130_000, "Köln": 1}


@pytest.mark.parametrize(
    ("header", "encoding"),
    [("面积,房龄,楼层,价格", "gbk"), ("Höhe,Breite,Tiefe,Preis", "cp1252"), ("Año,Mes,Día,Total", "cp1252")],
)
def test_detects_and_reports_windows_encoding(read_content, header, encoding):
    table = read_content(f"{header}\r\n".encode(encoding) + b"82,40,16,865\r\n" * 200)
    assert list(table.frame) == header.split(",")
    assert "not UTF-8" in table.notes[0]


def test_detects_encoding_of_short_file(read_content):
    assert list(read_content("면적,방수,가격\n1,2,3\n".encode("cp949")).frame) == ["면적", "방수", "가격"]


def test_detects_encoding_with_currency_sign_in_every_row(read_content):
    rows = "".join(f"2.{index},{index + 100} €\r\n" for index in range(200))
    frame = read_content(f"Größe,Preis\r\n{rows}".encode("cp1252")).frame
    assert frame.loc[0].to_dict() == {"Größe": 2, "Preis": "100 €"}


def test_explicit_encoding(read_content):
    content = "面积,价格\n1,2\n".encode("gbk")
    table = read_content(content, encoding="gbk")
    assert (list(table.frame), table.encoding) == (["面积", "价格"], "gbk")
    with pytest.raises(InputError, match="not utf-8 text"):
        read_content(content, encoding="utf-8")
    with pytest.raises(InputError, match="--encoding 'klingon' is unknown"):
        read_content(CSV, encoding="klingon")


@pytest.mark.parametrize("seed", range(5))
def test_late_rows_with_quotes_match_the_csv_module(read_content, seed):
    """The rows follow the sample from which the layout is detected."""
    rng, cells = np.random.default_rng(seed), ['"a"', "b", '"c,d"', '"e""f"', '5" g', '"h\ni"', '"j"k', '""']
    for _ in range(6):
        text = "".join(",".join(rng.choice(cells, rng.choice([2, 2, 2, 2, 1, 3]))) + "\n" for _ in range(2))
        rows = [row for row in csv.reader(io.StringIO(text)) if any(row)]
        content = '"first","second"\n' + '"x","y"\n' * (MAX_SAMPLE_ROWS + 1) + text
        if all(len(row) == 2 for row in rows):
            assert read_content(content).frame[MAX_SAMPLE_ROWS + 1 :].fillna("").to_numpy().tolist() == rows
        else:
            with pytest.raises(InputError, match="expected 2 cells"):
                read_content(content)


@pytest.mark.parametrize("row", ['"\t",""', '"\xa0",""', "\t,", '"",""'])
def test_skips_late_row_of_white_space(read_content, row):
    frame = read_content("a,b\n" + "1,2\n" * (MAX_SAMPLE_ROWS + 1) + row + "\n5,6\n", encoding="utf-8").frame
    assert frame.tail(2).to_numpy().tolist() == [[1, 2], [5, 6]]


def test_rejects_short_row_cancelled_by_long_row(read_content):
    with pytest.raises(InputError, match="line 100002"):
        read_content("a,b\n" + "1,2\n" * 100_000 + "3\n4,5,6\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "no rows"),
        ("a,b,c\n", "no rows"),
        (CSV + "1,2", "line 5: expected 3 cells but found 2"),
        (CSV + '"1,2",x\n', "line 5: expected 3 cells but found 2"),
        (CSV + "1,2,3,x\n", "line 5: expected 3 cells but found 4"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2: expected 2 cells but found 3"),
        ("1,2\n3,4,5\n6,7,8\n", "line 1: expected 3 cells but found 2"),
        ("a,b\n" + "1,2\n" * 500 + "3\n", "line 502"),
        (CSV + '1,2,"x\n1,2,y\n', "not closed"),
        ("a;b\n1;2\n1,234;5\n", "'1,234' in column 'a' could be 1234 or 1.234"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "is not a text file"),
        ('"\n0', "not closed"),
        ("<!DOCTYPE html><html>", "web page"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_invalid_content_raises_one_line_error(read_content, content, message):
    with pytest.raises(InputError, match=message) as error:
        parse_columns(read_content(content))
    assert "\n" not in str(error.value)


def test_plain_csv_matches_pandas(originals_directory):
    path = originals_directory / "housing.csv"
    frame = read_table(path).frame
    pd.testing.assert_frame_equal(frame, pd.read_csv(path, dtype={"ocean_proximity": object}))
    assert np.isnan(frame["total_bedrooms"]).sum() == 207
