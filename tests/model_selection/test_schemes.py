import numpy as np
import pandas as pd
import pytest
from helpers import make_toy_frame
from table_helpers import load_table, make_daily_frame, make_patient_frame

from denselab.model_selection.schemes import choose_scheme, create_folds, create_tuning_split
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.table import prepare_table
from denselab.recipes.recipe import Recipe
from denselab.report.findings import describe_scheme, describe_scored_rows
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes


def prepare_frame(frame, output="softmax", split_by=None):
    return prepare_table(ParsedTable.from_frame(frame), "y", Recipe(steps=1, output=output), Notes(), split_by)


@pytest.mark.parametrize("seed", range(10))
def test_folds_are_stratified_partition_without_singleton_class(seed):
    class_sizes = np.random.default_rng(seed).integers(2, 200, size=seed + 1)
    labels = np.repeat(np.arange(len(class_sizes) + 1), [*class_sizes, 1])
    folds = create_folds(prepare_frame(pd.DataFrame({"x": np.arange(len(labels)), "y": labels})), seed)
    assert np.sum(folds, axis=0).tolist() == [1] * class_sizes.sum() + [0]
    for fold in folds:
        np.testing.assert_allclose(np.bincount(labels[fold], minlength=len(class_sizes)), class_sizes / 5, atol=1)


def test_folds_keep_groups_whole():
    frame = make_patient_frame()
    scheme = choose_scheme(prepare_frame(frame), seed=0)
    assert np.sum(scheme.folds, axis=0).tolist() == [1] * len(frame)
    assert all(set(frame.patient[fold]).isdisjoint(frame.patient[~fold]) for fold in scheme.folds)
    assert "grouped by patient" in describe_scheme(scheme)


@pytest.mark.parametrize(
    ("split_by", "message"),
    [
        ("y", "is the target"),
        ("country", r"\(1 group\) gives no validation fold"),
        ("ward", "no column 'ward'"),
        ("site", "each class occurs in only one group"),
    ],
)
def test_rejects_invalid_split_column(split_by, message):
    frame = make_toy_frame(300, class_count=3)
    with pytest.raises(InputError, match=message):
        choose_scheme(prepare_frame(frame.assign(country="A", site=frame.y), split_by=split_by), seed=0)


@pytest.mark.parametrize(("date_format", "name", "cutoff"), [("%Y%m%d", "day", "2021-08-29"), (None, "year", "2008")])
def test_holds_out_latest_compact_dates_or_years(date_format, name, cutoff):
    frame = make_daily_frame()
    times = frame.pop("day").dt.strftime(date_format) if date_format else 2000 + np.arange(300) // 30
    scheme = choose_scheme(load_table(frame.assign(**{name: times}), split_by=name)[0], seed=0)
    (fold,) = scheme.folds
    assert np.flatnonzero(fold).tolist() == list(range(240, 300))
    assert describe_scored_rows(scheme) == f"latest rows by {name}"
    assert f"before {name} {cutoff}" in describe_scheme(scheme)


def test_event_dates_are_most_recent_date_column():
    frame = make_daily_frame()
    frame.insert(0, "opened", frame.day.sample(frac=1, random_state=0).to_numpy() - pd.Timedelta(days=9000))
    assert load_table(frame)[0].structure.time_axis.name == "day"


def test_tuning_split_keeps_groups_whole():
    sets = create_tuning_split(prepare_frame(make_patient_frame())).sets
    assert set(sets["train"].patient).isdisjoint(sets["validation"].patient) and len(sets["validation"]) == 120


def test_tuning_split_validates_on_later_dates():
    sets = create_tuning_split(prepare_frame(make_daily_frame(), "linear")).sets
    assert (sets["train"].index.max(), *sets["validation"].index[[0, -1]]) == (191, 192, 239)
