import numpy as np
import pandas as pd
import pytest
from table_helpers import encode_table, load_table

from denselab.recipes.task import Task


def find_classes(labels):
    table, _ = load_table(pd.DataFrame({"x": np.arange(60) % 7, "y": np.resize(labels, 60)}))
    return encode_table(table).target.classes


@pytest.mark.parametrize(("name", "note"), [("label_case", "Merged with"), ("label_na", "such as 'NA'")])
def test_case_has_two_classes_and_a_count(cases_directory, name, note):
    table, notes = load_table(cases_directory / f"{name}.csv")
    assert sorted(map(str.lower, encode_table(table).target.classes)) == ["no", "yes"] and note in notes


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["cat", "cat", "Cat", "CAT ", "dog.", "dog", "dog"], ["cat", "dog"]),
        (["Y", "Y", "y", "N", "N", "n"], ["N", "Y"]),
        (["YES", "NO", "NA", "n/a", "#N/A", "null"], ["NO", "YES"]),
        (["a", "A", "b", "B"], ["A", "B", "a", "b"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["EU", "NA", "APAC"], ["APAC", "EU", "NA"]),
        (["None", "mild", "+", "-"], ["+", "-", "None", "mild"]),
    ],
)
def test_merges_only_variants_and_drops_only_missing_labels(labels, classes):
    assert find_classes(labels) == classes


def test_merges_spellings_of_a_feature_too():
    towns = ["Köln", "Köln", "Köln", "KÖLN", "Ko\u0308ln", "Ulm", "Ulm", "Ｕｌｍ"] * 5
    table, _ = load_table(pd.DataFrame({"town": towns, "y": np.arange(40) + 0.5}))
    assert encode_table(table).features.vocabularies == {"town": ["Köln", "Ulm"]}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("mean", [0.15, 0.4, 1, 3, 7])
def test_poisson_counts_are_regression(seed, mean):
    frame = pd.DataFrame({"x": np.arange(1000) % 7, "y": np.random.default_rng(seed).poisson(mean, 1000)})
    assert load_table(frame)[0].recipe.task is Task.REGRESSION


def test_counts_case_is_regression(cases_directory):
    assert load_table(cases_directory / "counts.csv")[0].recipe.task is Task.REGRESSION


@pytest.mark.parametrize(
    ("first", "frequencies"),
    [
        (0, [50] * 10),
        (1, [20, 40, 100, 200, 140]),
        (3, [5, 20, 300, 300, 90, 8]),
        (0, [300, 150, 50]),
        (0, [250, 245, 5]),
    ],
)
def test_ratings_and_class_numbers_are_classes(first, frequencies):
    labels = np.repeat(first + np.arange(len(frequencies)), frequencies)
    assert load_table(pd.DataFrame({"x": np.arange(len(labels)) % 7, "y": labels}))[0].recipe.task is Task.MULTICLASS
