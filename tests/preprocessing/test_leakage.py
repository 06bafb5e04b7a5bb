from helpers import make_toy_frame
from table_helpers import load_table

from denselab.preprocessing.leakage import find_leaking_columns


def test_finds_columns_that_determine_class():
    frame = make_toy_frame(300)
    features, labels = frame.assign(flag=frame.y > 0, name=frame.index.astype(str)), frame.y > 0
    assert find_leaking_columns(features, labels.map({True: "yes", False: "no"}), is_regression=False) == ["y", "flag"]


def test_finds_rescaled_regression_target():
    frame = make_toy_frame(300)
    features = frame.drop(columns="y").assign(cents=100 * frame.y)
    assert find_leaking_columns(features, frame.y, is_regression=True) == ["cents"]


def test_note_names_leaking_column(cases_directory):
    assert "leakage: result alone determines passed" in load_table(cases_directory / "target_twin.csv", "passed")[1]
