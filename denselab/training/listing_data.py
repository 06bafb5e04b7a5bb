"""The data that a Keras listing loads. Users' copies of listings import these names, so they must stay stable."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from denselab.datasets.data_directory import DataDirectory
from denselab.datasets.registry import DatasetRegistry
from denselab.datasets.split import Split
from denselab.model_selection.schemes import choose_scheme, create_split
from denselab.preprocessing.loading import ReadOptions, load_training_table
from denselab.preprocessing.targets import RegressionTarget, Target, fit_target
from denselab.recipes.recipe import Recipe
from denselab.training.data import encode_split
from denselab.utils.notes import Notes

Arrays = tuple[np.ndarray, np.ndarray]


class PreprocessedData:
    """A split as arrays: `x` holds float32 features, and `y` values in the target's unit or class indices.

    Args:
        split: The rows. The preprocessing is fitted on its training set.
        preprocessing: The recipe's settings for the features and the target.
        target_template: Supplies the classes, some of which a fold may lack.

    Example:
        >>> data = load_dataset("housing", {"output": "linear", "target": ["zscore"]})
        >>> x, y = data.get_training_set()
        >>> bool(np.allclose(data.restore_target(data.scale_target(y)), y))
        True
    """

    def __init__(self, split: Split, preprocessing: Mapping[str, Any], target_template: Target | None = None) -> None:
        self._data = encode_split(Recipe(steps=1, **preprocessing), split, target_template)

    def get_set(self, name: str) -> Arrays:
        """Return `x` and `y` of the "train", "validation" or "test" set."""
        return self._data.sets[name].inputs, self._data.sets[name].y_true

    def get_weights(self, name: str) -> np.ndarray | None:
        """Return the weight of each row of a set, if the classes are weighted."""
        return self._data.sets[name].sample_weight

    def get_training_set(self, member_index: int = 0) -> tuple[np.ndarray, ...]:
        """Return `x`, `y` and any weights. They include augmented copies, and exclude the member's validation fold."""
        train, rows = self._data.sets["train"], self._data.get_training_rows(member_index)
        per_row = [each[rows % len(train)] for each in (train.y_true, train.sample_weight) if each is not None]
        return train.padded_inputs[rows], *per_row

    def get_early_stopping_set(self, member_index: int = 0) -> Arrays:
        """Return `x` and `y` of the member's own validation fold, or else of the validation set or the training set."""
        sets = self._data.get_evaluation_sets(self._data.get_validation_mask(member_index))
        rows = sets.get("validation", sets["train"])
        return rows.inputs, rows.y_true

    def scale_target(self, y: np.ndarray) -> np.ndarray:
        """Apply the `target` normalisers. The result has shape (rows, 1)."""
        return self._data.target.encode_values(y)

    def restore_target(self, outputs: np.ndarray) -> np.ndarray:
        """Convert a network's outputs, of shape (rows, 1), to values in the target's unit."""
        target = self._data.target
        assert isinstance(target, RegressionTarget), "only a regression target is scaled"
        return target.clip_values(target.chain.inverse_transform(outputs.astype(float))[:, 0])


def load_dataset(
    name: str, preprocessing: Mapping[str, Any], seed: int = 0, data_directory: str | None = None
) -> PreprocessedData:
    """Load the dataset `name` as the pipelines do. Course files in `data_directory` replace the bundled data."""
    registry = DatasetRegistry(DataDirectory(Path(data_directory) if data_directory else None))
    return PreprocessedData(registry.get_split(name, seed), preprocessing)


def load_folds(
    path: str,
    target: str,
    preprocessing: Mapping[str, Any],
    seed: int = 0,
    split_by: str | None = None,
    validation_fraction: float = 0.0,
    **read_options: Any,
) -> Iterator[PreprocessedData]:
    """Yield the folds on which `denselab train` scores a file. Without any, the test set is the training set."""
    recipe = Recipe(steps=1, **preprocessing)
    table = load_training_table(Path(path), target, recipe, Notes(), ReadOptions(**read_options), split_by)
    scheme = choose_scheme(table, seed)
    template = fit_target(recipe, table.frame[table.target])
    splits = [create_split(table, seed, validation_fraction, test=mask) for mask in scheme.folds]
    for split in splits or [create_split(table, seed, validation_fraction).with_test_set(table.frame)]:
        yield PreprocessedData(split, preprocessing, template)
