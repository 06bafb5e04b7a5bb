import numpy as np
import pandas as pd
import pytest
from table_helpers import encode_table, load_table, make_house_frame

from denselab.parsing.table import ParsedTable
from denselab.preprocessing.task import find_target_column, infer_task
from denselab.recipes.recipe import Recipe
from denselab.utils.errors import InputError

AUTO_RECIPE = Recipe(steps=1)


@pytest.mark.parametrize(
    ("values", "output"),
    [
        ([0, 1] * 20, "softmax"),
        ([1.0, 2.0, np.nan] * 20, "softmax"),
        (["a", "b"] * 20, "softmax"),
        ([0.5, 1.5] * 20, "linear"),
        (list(range(30)) * 20, "linear"),
        ([100, 250, 300, 420, 500], "linear"),
        ([f"{mass} kg" for mass in range(100)], "linear"),
    ],
)
def test_infers_task_from_target(values, output):
    recipe, message = infer_task(AUTO_RECIPE, pd.Series(values))
    assert recipe.output == output
    assert ("by regression" if output == "linear" else "by classification") in message


def test_rejects_free_text_target():
    with pytest.raises(InputError, match="such as 'note 0'"):
        infer_task(AUTO_RECIPE, pd.Series([f"note {index}" for index in range(100)]))


def test_suggests_task_option_only_if_valid():
    assert "--task" not in infer_task(AUTO_RECIPE, pd.Series(["a", "b"] * 100))[1]
    assert "--task regression overrides" in infer_task(AUTO_RECIPE, pd.Series([0, 1, 2] * 100))[1]


def test_target_name_takes_precedence_over_index():
    table = ParsedTable(pd.DataFrame(columns=["Label", "0", "x"]))
    assert [find_target_column(table, text) for text in ("label", "0", "2", "-1")] == ["Label", "0", "x", "x"]


def test_parses_thousands_separator_in_target(cases_directory):
    table, _ = load_table(cases_directory / "de_target.csv", "miete")
    assert table.frame.miete[:3].tolist() == [1251, 2746, 1185]
    np.testing.assert_allclose(table.frame.miete, 20 * table.frame.m2, rtol=0.1)
    with pytest.raises(InputError, match=r"'1\.251' in column 'rent' could be 1251 or 1\.251"):
        load_table(b"m;rent\n62;1.251\n40;850\n", "rent")


def test_rejects_censored_target(cases_directory):
    with pytest.raises(InputError, match="not a plain number in 80 rows, such as '>275'"):
        load_table(cases_directory / "censored_target.csv")


def test_drops_rows_with_missing_target():
    frame = make_house_frame().astype({"price": object})
    frame.loc[3:6, "price"] = ["", "", "?", "NA"]
    table, notes = load_table(frame, "price")
    assert frame.index.difference(table.frame.index).tolist() == [3, 4, 5, 6]
    assert "target is missing: price (4 rows)" in notes


@pytest.mark.parametrize("labels", [["3.1", "3.10", "3.9"], ["01", "02", "10"]])
def test_keeps_numeric_codes_as_text_labels(labels):
    table, _ = load_table(make_house_frame().assign(code=labels * 100), "code", {"output": "softmax"})
    assert encode_table(table).target.classes == labels
