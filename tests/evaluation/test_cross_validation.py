"""The cross-validated score must hold on new rows."""

import numpy as np
import pandas as pd
import pytest
from helpers import make_toy_frame
from table_helpers import OVERFITTING_SETTINGS, cross_validate_table, load_table, make_patient_frame

from denselab.evaluation.importance import compute_permutation_importances
from denselab.report.findings import describe_scheme, describe_validation


def test_duplicate_rows_do_not_inflate_accuracy():
    frame = make_toy_frame(200).assign(y=np.random.default_rng(0).integers(2, size=200))
    repeated = pd.concat([frame] * 5).assign(name=[f"row {index}" for index in range(1000)])
    validation = cross_validate_table(load_table(repeated, "y", OVERFITTING_SETTINGS)[0])
    assert "800 duplicate rows in the same fold" in describe_scheme(validation.scheme)
    training_rows = validation.scheme.table.frame[~validation.scheme.folds[0]]
    assert np.mean(validation.folds[0].model.predict(training_rows) == training_rows.y) > 0.9
    assert validation.scores["model"]["accuracy"] < 0.6


def test_grouped_folds_remove_group_leakage():
    rng = np.random.default_rng(0)
    patients = rng.integers(60, size=900)
    frame = pd.DataFrame({"patient": patients, "y": rng.normal(size=60)[patients]})
    frame = frame.assign(height=rng.normal(size=60)[patients], pulse=rng.normal(size=900))
    assert cross_validate_table(load_table(frame, "y", {"inputs.patient": "category"})[0]).scores["model"]["r2"] > 0.9
    assert cross_validate_table(load_table(frame)[0]).scores["model"]["r2"] < 0.2


def test_margin_of_error_counts_groups():
    table, _ = load_table(make_patient_frame(), "y", OVERFITTING_SETTINGS | {"inputs.patient": "ignore"})
    validation = cross_validate_table(table)
    margin = validation.compute_margin_of_error()
    assert 0.12 < margin <= 2 * 0.5 / 19**0.5  # as for 20 Bernoulli trials; 600 would give 0.04
    assert f"± {100 * margin:.1f} percentage points" in describe_validation(validation)[-1]


@pytest.mark.parametrize("row_count", [12, 19, 25, 47])
def test_ensemble_trains_on_few_rows_and_groups(row_count):
    frame = make_toy_frame(row_count, class_count=2).assign(site=np.arange(row_count) % 2)
    table, _ = load_table(frame, "y", {"ensemble": 6, "steps": 6}, split_by="site")
    assert len(cross_validate_table(table).y_true) == row_count


def test_singleton_class_is_in_every_training_set():
    validation = cross_validate_table(load_table(make_toy_frame(300).assign(y=["rare"] + ["a"] * 150 + ["b"] * 149))[0])
    assert validation.final_model.target.classes == ["a", "b", "rare"]
    assert np.bincount(validation.y_true).tolist() == [150, 149]


def test_permutation_importances_rank_informative_columns():
    frame = make_toy_frame(600).assign(town=[f"town {index % 150}" for index in range(600)])
    validation = cross_validate_table(load_table(frame)[0])
    importances = pd.Series(compute_permutation_importances(validation))
    assert list(importances.index[:3]) == ["a", "b", "c"]
    assert importances.iloc[3:].abs().max() < 0.1 * importances["c"]
    # Permuting `a`, whose coefficient is 3, adds an error of variance 2 * 3 ** 2.
    assert importances["a"] + validation.scores["model"]["rmse"] == pytest.approx(3 * np.sqrt(2), rel=0.15)
