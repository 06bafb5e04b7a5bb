import pytest

from denselab.io.tables import read_table
from denselab.utils.errors import InputError


@pytest.mark.parametrize(
    ("name", "column_count"),
    [("spaces.data", 3), ("spaces_label.data", 3), ("spaces_tab_name.data", 4), ("commented.arff", 3)],
)
def test_reads_uci_formats(cases_directory, name, column_count):
    path = cases_directory / name
    frame = read_table(path).frame
    assert (frame.shape[1], frame.iloc[0, :2].astype(float).tolist()) == (column_count, [8.8, 1.9])
    assert len(frame) == sum(line.lstrip()[:1].isdigit() for line in path.read_text().splitlines())


@pytest.mark.parametrize(
    ("name", "message"), [("t.json", "a .json file"), ("t.zip", "extract it"), ("t.parquet", "Parquet")]
)
def test_error_names_unreadable_format(read_content, name, message):
    with pytest.raises(InputError, match=message):
        read_content("a,b\n1,2\n", name)


def test_variables_require_mat_file(read_content):
    with pytest.raises(InputError, match=r"--variables X,y needs a \.mat file"):
        read_content("a,b\n1,2\n", variables=["X", "y"])
