"""The housing splits: random, as in the book, and grouped by region."""

from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from denselab.datasets.housing import TARGET, UNIT, load_housing
from denselab.datasets.split import Split, split_randomly
from denselab.utils.errors import InputError

TRAIN_SIZE, VALIDATION_SIZE = 12_000, 5_000
# The shuffle alone changes validation RMSE by about 1. Of the seeds 0 to 14, this one gives the median RMSE for a
# least-squares fit, so the results are comparable with runs that used an unseeded shuffle.
SPLIT_SEED = 4
REGION_DEGREES = 0.25  # about 25 km
REGION_FOLD_COUNTS = {"train": 10, "validation": 4, "test": 3}  # equal folds, so about the random split's fractions


def split_housing(train_file: Path | None = None, test_file: Path | None = None, seed: int = SPLIT_SEED) -> Split:
    """Return 12,000 training, 5,000 validation and the remaining test rows, with the target in thousands of dollars."""
    districts = _load_in_thousands(train_file)
    if len(districts) < TRAIN_SIZE + VALIDATION_SIZE:
        raise InputError(f"{train_file} has {len(districts):,} rows, and the split needs 17,000; use the original file")
    test = _load_in_thousands(test_file) if test_file else None
    if test is not None and not train_file:  # the bundled table includes the test districts, which would leak
        districts = _exclude_rows(districts, test)
    test_size = max(len(districts) - TRAIN_SIZE - VALIDATION_SIZE, 0)
    if test is None and not test_size:  # only the course's training file: test on the districts that it lacks
        test = _exclude_rows(_load_in_thousands(None), districts)
    split = split_randomly(districts, TARGET, seed, UNIT, validation=VALIDATION_SIZE, test=test_size)
    return split if test is None else split.with_test_set(test)


def split_by_region(random_split: Split) -> Split:
    """Divide the same districts into sets of about the same sizes, with each grid cell entirely in one set."""
    districts = pd.concat(random_split.sets.values(), ignore_index=True)
    regions = districts.groupby([districts[name] // REGION_DEGREES for name in ("latitude", "longitude")]).ngroup()
    folds = [fold for _, fold in GroupKFold(sum(REGION_FOLD_COUNTS.values())).split(districts, groups=regions)]
    shuffled_folds = (folds[index] for index in np.random.default_rng(0).permutation(len(folds)))
    indices = {name: np.concatenate([*islice(shuffled_folds, count)]) for name, count in REGION_FOLD_COUNTS.items()}
    return Split(TARGET, {name: districts.take(np.sort(rows)) for name, rows in indices.items()}, UNIT)


def _load_in_thousands(path: Path | None) -> pd.DataFrame:
    districts = load_housing(path)
    return districts.assign(**{TARGET: districts[TARGET] / 1000})


def _exclude_rows(districts: pd.DataFrame, excluded: pd.DataFrame) -> pd.DataFrame:
    hashes, excluded_hashes = (pd.util.hash_pandas_object(rows.round(4), index=False) for rows in (districts, excluded))
    return districts[~hashes.isin(excluded_hashes)]
