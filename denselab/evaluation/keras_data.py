"""The arrays of `denselab.compare`: their validation, the task that they imply, and the metrics of predictions."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from denselab.model.scoring import average_row_scores, compute_row_scores, convert_to_logits
from denselab.recipes.recipe import Recipe
from denselab.utils.errors import InputError


class Dataset(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray | None = None

    def select_rows(self, indices: np.ndarray | slice) -> Dataset:
        weights = None if self.sample_weight is None else self.sample_weight[indices]
        return Dataset(self.x[indices], self.y[indices], weights)


def split_datasets(
    x: Any, y: Any, sample_weight: Any, validation_data: Any, validation_split: float
) -> tuple[Dataset, Dataset]:
    """Return the training and validation sets, split as `model.fit` splits them."""
    train = _convert_dataset({"x": x, "y": y, "sample_weight": sample_weight})
    if validation_data is not None:
        if not isinstance(validation_data, tuple | list) or len(validation_data) not in (2, 3):
            raise InputError(f"validation_data has the type {type(validation_data).__name__}; pass (x_val, y_val)")
        validation = _convert_dataset({f"validation_data[{i}]": array for i, array in enumerate(validation_data)})
        for name, first, second in zip("xy", train, validation, strict=False):
            if math.prod(first.shape[1:]) != math.prod(second.shape[1:]):  # type: ignore[union-attr]
                shapes = f"the shape {np.shape(second)}, but {name} has {np.shape(first)}"  # type: ignore[arg-type]
                raise InputError(f"validation_data has {name} of {shapes}; give both the same columns")
        return train, validation._replace(x=validation.x.reshape(-1, *train.x.shape[1:]))
    if not validation_split:
        raise InputError("compare needs a validation set; pass validation_data=(x_val, y_val) or validation_split=0.2")
    is_fraction = isinstance(validation_split, float) and 0 < validation_split < 1
    if not is_fraction or not 0 < (train_count := int(len(train.x) * (1 - validation_split))) < len(train.x):
        raise InputError(
            f"validation_split={validation_split!r} does not split {len(train.x):,} rows into two sets; "
            "pass a fraction such as 0.2"
        )
    return train.select_rows(slice(train_count)), train.select_rows(slice(train_count, None))


def _convert_dataset(arguments: dict[str, Any]) -> Dataset:
    """`arguments` has the features, the targets and optionally the sample weights, by their names in messages."""
    arrays: list[np.ndarray] = []
    for index, (name, value) in enumerate(arguments.items()):
        if value is None and index == 2:
            continue
        try:
            array = np.asarray(value)
            array = array if array.dtype.kind in "iuf" else array.astype("float32")
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} is not an array of numbers; pass one numeric array or DataFrame") from error
        if not array.ndim or not array.size:
            raise InputError(f"{name} has no rows (it is a {type(value).__name__}); pass an array of shape (rows, ...)")
        if not np.isfinite(array).all():
            raise InputError(f"{name} has NaN or infinite values; impute or drop them")
        if arrays and len(array) != len(arrays[0]):
            counts = f"{len(array):,} rows, but {next(iter(arguments))} has {len(arrays[0]):,}"
            raise InputError(f"{name} has {counts}; pass arrays of equal length")
        arrays.append(array[:, None] if array.ndim == 1 and not arrays else array)  # one feature is one column
    return Dataset(*arrays)


@dataclass(frozen=True)
class Scorer:
    """Computes the report's metrics, which are comparable between models with different losses or penalties."""

    class_count: int | None  # None for regression

    @classmethod
    def infer(cls, name: str, output_shape: tuple[int, ...], targets: np.ndarray) -> Scorer:
        """Infer the task from the shape of one row's output of the model `name`, and `targets` as (rows, columns)."""
        output_dim, is_binary = math.prod(output_shape), np.isin(targets, (0, 1)).all()
        if targets.shape[1] == 1 and output_dim == 1:
            return cls(2 if is_binary else None)
        is_index = targets.shape[1] == 1 and np.isin(targets, range(output_dim)).all()
        is_one_hot = targets.shape[1] == output_dim and is_binary and (targets.sum(axis=1) == 1).all()
        if is_index or is_one_hot:
            return cls(output_dim)
        raise InputError(
            f"models[{name!r}] has {output_dim} output units, and y has {targets.shape[1]} column(s) with values from "
            f"{targets.min():g} to {targets.max():g}; use one unit for a number or a binary label, "
            "and one unit per class for class indices from 0 or one-hot labels"
        )

    @property
    def metric_names(self) -> tuple[str, str]:
        """The first is the default."""
        return ("accuracy", "log_loss") if self.class_count else ("rmse", "mae")

    def convert_targets(self, y: np.ndarray) -> np.ndarray:
        """Return values or class indices, of shape (rows,)."""
        y = y.reshape(len(y), -1)
        return (y[:, 0] if y.shape[1] == 1 else y.argmax(axis=1)).astype(int if self.class_count else float)

    def compute_metrics(self, outputs: np.ndarray, dataset: Dataset, from_logits: bool = False) -> dict[str, float]:
        outputs = outputs.reshape(len(outputs), -1).astype(float)
        if not self.class_count:
            outputs = outputs[:, 0]
        else:
            if outputs.shape[1] == 1:
                outputs = np.hstack([np.zeros_like(outputs) if from_logits else 1 - outputs, outputs])
            outputs = outputs if from_logits else convert_to_logits("softmax", outputs)
        row_scores = compute_row_scores(self._recipe, outputs, self.convert_targets(dataset.y))
        return average_row_scores(self._recipe.task, row_scores, dataset.sample_weight)

    @cached_property
    def _recipe(self) -> Recipe:
        return Recipe(steps=1, output="softmax" if self.class_count else "linear")
