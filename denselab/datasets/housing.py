"""California housing: one row for each district of the 1990 census."""

from pathlib import Path

import pandas as pd

from denselab.io.tables import read_table
from denselab.parsing.names import find_columns
from denselab.utils.errors import InputError
from denselab.utils.resources import get_bundled_directory
from denselab.utils.text import format_count

TARGET = "median_house_value"
COLUMNS = [
    "longitude",
    "latitude",
    "housing_median_age",
    "total_rooms",
    "total_bedrooms",
    "population",
    "households",
    "median_income",
    TARGET,
]
UNIT = "thousand dollars"  # of the target in the splits
DATASETS = ("housing", "housing_regions")  # the values of a recipe's `dataset` that use this table


def load_housing(path: Path | None = None) -> pd.DataFrame:
    """Load the California housing dataset.

    Args:
        path (Path | None): A file with the same nine columns, such as the course's
            `california_housing_train.csv`. Defaults to None, which loads the 20,640 bundled districts.

    Returns:
        A float64 DataFrame of shape (district_count, 9). The features are `longitude`, `latitude`,
        `housing_median_age`, `total_rooms`, `total_bedrooms`, `population`, `households` and `median_income`.
        The last column is the target, `median_house_value`, in dollars.

    Raises:
        InputError: If `path` cannot be read, lacks a column, or has a missing target.

    Example:
        >>> from denselab.datasets.housing import load_housing
        >>> districts = load_housing()
        >>> X, y = districts.drop(columns="median_house_value"), districts["median_house_value"]
        >>> X.shape, y.shape
        ((20640, 8), (20640,))
    """
    path = path or get_bundled_directory("data") / "california_housing.csv.xz"
    table = read_table(path)
    frame = table.frame.take(find_columns(table, COLUMNS), axis=1).set_axis(COLUMNS, axis=1)
    frame = frame.apply(pd.to_numeric, errors="coerce").astype(float)
    if missing_count := frame[TARGET].isna().sum():
        raise InputError(f"{path} has {format_count(missing_count)} with a missing {TARGET}; use the original file")
    return frame
