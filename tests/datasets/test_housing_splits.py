import shutil

import pandas as pd
import pytest

from denselab.datasets.data_directory import DataDirectory
from denselab.datasets.housing import UNIT
from denselab.datasets.housing_splits import REGION_DEGREES
from denselab.datasets.registry import DatasetRegistry


@pytest.mark.parametrize("subsets", [[], ["train"], ["test"], ["train", "test"]])
def test_sets_are_disjoint_with_any_original_files(subsets, request, tmp_path):
    for subset in subsets:
        shutil.copy(request.getfixturevalue("originals_directory") / f"california_housing_{subset}.csv", tmp_path)
    split = DatasetRegistry(DataDirectory(tmp_path if subsets else None)).get_split("housing")
    assert [len(frame) for frame in split.sets.values()] == [12_000, 5_000, 3_000 if "test" in subsets else 3_640]
    assert not pd.concat(split.sets.values()).round(4).duplicated().any()
    assert (split.sets["train"].median_house_value.std(), split.unit) == (pytest.approx(116, abs=2), UNIT)


def test_each_region_is_in_one_set(dataset_registry):
    split = dataset_registry.get_split("housing_regions")
    frames = split.sets.values()
    regions = [set(map(tuple, frame[["latitude", "longitude"]].to_numpy() // REGION_DEGREES)) for frame in frames]
    assert sum(map(len, regions)) == len(set.union(*regions))
    assert sum(map(len, frames)) == 20_640 and min(map(len, frames)) > 2000
    assert split.unit == UNIT
