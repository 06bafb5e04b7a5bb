"""The target of each task: encoding for the loss function, and decoding into the user's units or labels."""

from functools import cached_property
from typing import Annotated, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from denselab.parsing.categories import factorize_categories, format_category, lookup_categories
from denselab.parsing.numbers import NumberFormat, force_number_format
from denselab.preprocessing.normalisers import NormaliserChain
from denselab.recipes.recipe import Recipe
from denselab.recipes.task import Task
from denselab.utils.arrays import cast_array, clip_array
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes
from denselab.utils.schema import Array, Schema

MAX_CLASSES = 100_000
MAX_LABEL_CELLS = 500_000_000
MAX_ENCODED_CLASSES = 6  # for target encoding and tree bins
POSITIVE_LABELS = frozenset({"1", "true", "t", "yes", "y", "positive", "pos", "+"})
NEGATIVE_LABELS = frozenset({"0", "-1", "false", "f", "no", "n", "negative", "neg", "-"})


class RegressionTarget(Schema):
    task: Literal["regression"] = "regression"
    name: str
    unit: str = ""  # if it is known
    chain: NormaliserChain
    mean: float
    bounds: tuple[float, float] | None = None
    floor: float | None = None
    log_link: bool = False  # the network predicts the log of the normalised target
    number_format: NumberFormat

    output_dim: ClassVar[int] = 1

    def parse_column(self, column: pd.Series, notes: Notes | None = None) -> np.ndarray:
        """Return `y_true`, in the user's units."""
        return self.number_format.parse_column(column)[0]

    def encode_values(self, y_true: np.ndarray) -> np.ndarray:
        return self.chain.transform(y_true[:, None]).astype(np.float32)

    def decode_outputs(self, logits: np.ndarray) -> np.ndarray:
        return self.clip_values(self.chain.inverse_transform(cast_array(logits, "float64"))[:, 0])

    def clip_values(self, values: np.ndarray) -> np.ndarray:
        low, high = self.bounds or (self.floor, np.inf)
        return values if low is None else clip_array(values, np.array([low], float), np.array([high], float))


class MulticlassTarget(Schema):
    task: Literal["multiclass"] = "multiclass"
    name: str
    classes: list[bool] | list[int] | list[float] | list[str]  # in the order of the network's outputs
    class_priors: Array = np.empty(0)

    unit: ClassVar[str] = ""

    @property
    def output_dim(self) -> int:
        return len(self.classes)

    @cached_property
    def class_names(self) -> list[str]:
        return list(map(format_category, self.classes))

    @property
    def positive_index(self) -> int:
        """The positive one of two classes: the one that is named yes, true or 1, and otherwise the rarer."""
        is_positive = [name.casefold() in POSITIVE_LABELS for name in self.class_names]
        is_negative = [name.casefold() in NEGATIVE_LABELS for name in self.class_names]
        return is_positive.index(True) if any(is_positive) and any(is_negative) else 1 - int(self.class_priors.argmax())

    def parse_column(self, column: pd.Series, notes: Notes | None = None) -> np.ndarray:
        """Return each row's class index, or -1 for an unknown label."""
        return lookup_categories(self.class_names, column, notes)

    def encode_values(self, y_true: np.ndarray) -> np.ndarray:
        return y_true

    def decode_outputs(self, logits: np.ndarray) -> np.ndarray:
        return np.array(self.classes)[logits.argmax(axis=1)]


class MultilabelTarget(Schema):
    """Any number of labels in one cell, as in "3 7"."""

    task: Literal["multilabel"] = "multilabel"
    name: str
    class_names: list[str]
    separator: str
    class_priors: Array = np.empty(0)

    unit: ClassVar[str] = ""

    @property
    def output_dim(self) -> int:
        return len(self.class_names)

    def parse_column(self, column: pd.Series, notes: Notes | None = None) -> np.ndarray:
        """Return a boolean matrix of shape (rows, classes). Unknown labels are ignored."""
        codes, cells = factorize_categories(column)
        return np.array([np.isin(self.class_names, _split_labels(cell, self.separator)) for cell in cells])[codes]

    def encode_values(self, y_true: np.ndarray) -> np.ndarray:
        return y_true.astype(np.float32)

    def decode_outputs(self, probabilities: np.ndarray) -> np.ndarray:
        names = np.array(self.class_names)
        return np.array([self.separator.join(names[is_present]) for is_present in probabilities > 0.5])


Target = Annotated[RegressionTarget | MulticlassTarget | MultilabelTarget, Field(discriminator="task")]


def fit_target(
    recipe: Recipe,
    column: pd.Series,
    unit: str = "",
    number_format: NumberFormat | None = None,
    template: Target | None = None,
) -> Target:
    """Fit on the training set. `template` supplies the classes, some of which a fold may lack."""
    if recipe.task is Task.REGRESSION:
        return _fit_regression_target(recipe, column, unit, number_format or force_number_format(column))
    if isinstance(template, MulticlassTarget | MultilabelTarget):
        target = template.model_copy()
    elif recipe.task is Task.MULTILABEL:
        target = _create_multilabel_target(column, recipe.label_separator)
    else:
        target = MulticlassTarget(name=str(column.name), classes=_find_classes(column))
    y_true = target.parse_column(column)
    counts = y_true.sum(axis=0) if y_true.ndim == 2 else np.bincount(y_true, minlength=target.output_dim)
    target.class_priors = counts / len(column)
    return target


def standardise_targets(target: Target, y_true: np.ndarray) -> np.ndarray:
    """Return the target as a few columns of zero mean and unit variance, for the supervised encoders."""
    if isinstance(target, RegressionTarget):
        columns = target.encode_values(y_true)
    else:
        is_binary = target.task == Task.MULTICLASS and target.output_dim == 2
        classes = np.argsort(-target.class_priors, kind="stable")[: 1 if is_binary else MAX_ENCODED_CLASSES]
        columns = y_true[:, classes] if y_true.ndim == 2 else y_true[:, None] == classes
    return NormaliserChain.fit(["zscore"], [target.name] * columns.shape[1], columns.astype(float)).transform(columns)


def _fit_regression_target(
    recipe: Recipe, column: pd.Series, unit: str, number_format: NumberFormat
) -> RegressionTarget:
    name, values = str(column.name), number_format.parse_column(column)[0]
    target = RegressionTarget(
        name=name,
        unit=unit,
        chain=NormaliserChain.fit(recipe.target, [name], values[:, None]),
        mean=values.mean(),
        bounds=(values.min(), values.max()) if recipe.bounded is True else None,
        floor=0 if recipe.bounded == "sign" and values.min() >= 0 else None,
        log_link=recipe.loss == "poisson",
        number_format=number_format,
    )
    if target.log_link and target.encode_values(values).min() < 0:
        raise InputError(
            "loss='poisson' needs a non-negative target, with target=unit_mean; change the loss or the target"
        )
    return target


def _create_multilabel_target(column: pd.Series, separator: str) -> MultilabelTarget:
    labels = {label for cell in factorize_categories(column)[1] for label in _split_labels(cell, separator)}
    if len(labels) * len(column) > MAX_LABEL_CELLS:
        raise InputError(
            f"{column.name!r} has {len(labels):,} labels; rows times labels is limited to {MAX_LABEL_CELLS:,}"
        )
    return MultilabelTarget(name=str(column.name), class_names=sorted(labels), separator=separator)


def _find_classes(column: pd.Series) -> list[bool] | list[int] | list[float] | list[str]:
    # A Categorical can declare classes that have no rows.
    labels = pd.Index(column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column.unique())
    labels = labels.infer_objects()
    if labels.dtype.kind == "f" and (labels == np.round(labels)).all():
        labels = labels.astype(int)  # pandas stores integers as floats in a column that had missing values
    is_numeric = labels.dtype.kind in "biuf"
    classes = sorted(
        labels.tolist() if is_numeric else (x if isinstance(x, str) else format_category(x) for x in labels)
    )
    if len(classes) == 1:
        raise InputError(f"{column.name!r} has only one class, {classes[0]!r}; add rows of another")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{column.name!r} has {len(classes):,} classes, over the limit of {MAX_CLASSES:,}")
    return classes


def _split_labels(cell: str, separator: str) -> list[str]:
    return [label.strip() for label in cell.split(separator) if label.strip()]
