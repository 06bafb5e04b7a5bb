import gzip
from pathlib import Path

import pandas as pd
import pytest
import sklearn
from sklearn.externals import _arff as reference_arff

from denselab.io.tables import read_table
from denselab.utils.errors import InputError

OPENML_SAMPLES = sorted(Path(sklearn.__file__).parent.glob("datasets/tests/data/openml/*/*.arff.gz"))


def format_arff(attributes, *rows):
    return "\n".join(["@relation two words", *(f"@attribute\t{each}" for each in attributes), "@DATA", *rows])


def list_rows(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize("path", OPENML_SAMPLES, ids=lambda path: path.parent.name)
def test_openml_samples_match_scikit_learn(path):
    expected, frame = reference_arff.loads(gzip.decompress(path.read_bytes()).decode()), read_table(path).frame
    assert list(frame) == [name for name, _ in expected["attributes"]]
    assert list_rows(frame) == expected["data"]


def test_reads_quoted_values(cases_directory):
    assert read_table(cases_directory / "quoted_values.arff").frame.city[:3].tolist() == ["Hull", "New York", "Orléans"]


def test_attributes_keep_their_types(read_content):
    attributes = ["'a b' {1,2,3}", "id numeric", "n INTEGER [0, 9]", "note string % comment", "flag{ x , y }"]
    content = format_arff(attributes, r"1, 1234567890123456789, 2.5, 'it\'s, 5%', x", "% comment", "3,?,1e-05,'?',?")
    frame = read_content(content, "t.arff").frame
    assert list_rows(frame) == [["1", 1234567890123456789, 2.5, "it's, 5%", "x"], ["3", None, 1e-05, "?", None]]
    assert frame["a b"].cat.categories.tolist() == ["1", "3"]


def test_omitted_sparse_values_are_zero_or_the_first_category(read_content):
    frame = read_content(format_arff(["x real", "y {1,0}"], "{0 2.5}", "{1 0}", "{}"), "t.arff").frame
    assert list_rows(frame) == [[2.5, "1"], [0, "0"], [0, "1"]]


@pytest.mark.parametrize(
    ("date_format", "cell"),
    [
        ("", "2024-03-01T21:05:00"),
        ("\"yyyy-MM-dd'T'HH:mm:ssZ\"", "2024-03-01T21:05:00+0900"),
        ("'dd/MM/yy HH:mm'", "'01/03/24 21:05'"),
        ('"MMM d, yyyy h:mm a"', '"Mar 1, 2024 9:05 PM"'),
    ],
)
def test_dates_follow_the_declared_format(read_content, date_format, cell):
    frame = read_content(format_arff([f"time date {date_format}"], cell, "?"), "t.arff").frame
    assert frame["time"].tolist() == [pd.Timestamp("2024-03-01 21:05"), pd.NaT]


def test_extra_cells_are_refused_with_the_line_number(cases_directory):
    with pytest.raises(InputError, match="line 5: expected 2 cells"):
        read_table(cases_directory / "extra_cells.arff")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (format_arff(["x real", "y real"], "1,2", "3"), "line 6: expected 2 cells"),
        (format_arff(["x real"], "{4 1}"), "line 4: expected 1 cell"),
        (format_arff(["x real"], "abc"), "line 4: .*'abc'"),
        (format_arff(["x {a,b}"], "5%"), "line 4: .*5% not found"),
        (format_arff(["x date"], "soon"), "line 4: .*'soon'"),
        (format_arff(["x string"], "'open"), "line 4"),
        (format_arff(["x relational"], "1"), "line 2: the type 'relational'"),
        (format_arff(["x real", "x real"], "1,2"), "line 3"),
        (format_arff(["x real"]), "no rows"),
        ("a,b\n1,2\n", "no @data line"),
    ],
    ids=lambda value: value[-16:],
)
def test_invalid_content_raises_one_line_error(read_content, content, message):
    with pytest.raises(InputError, match=message) as error:
        read_content(content, "t.arff")
    assert "\n" not in str(error.value) and "%d" not in str(error.value)
