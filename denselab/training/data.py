"""A split that is encoded once, and shared by all the seeds and hyperparameters that train on it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from denselab.datasets.split import Split
from denselab.model.forward import Network
from denselab.model.model import Model
from denselab.model_selection.folds import assign_fold_ids, assign_fold_keys, assign_time_keys, select_fold
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.preprocessor import ParsedFeatures, Preprocessor
from denselab.preprocessing.table import check_target_is_not_feature
from denselab.preprocessing.targets import Target, fit_target, standardise_targets
from denselab.preprocessing.weights import compute_sample_weights
from denselab.recipes.recipe import Recipe
from denselab.recipes.task import Task
from denselab.utils.arrays import allocate_padded, copy_padded
from denselab.utils.notes import Notes
from denselab.utils.threads import parallel_map

MAX_CURVE_ROWS = 20_000  # of each set, for a point on a loss curve; final metrics use all rows
MAX_CURVE_CELLS, MIN_CURVE_ROWS = 2_000_000, 2500  # a wide training set uses fewer rows
MIN_STOPPING_ROWS, MAX_STOPPING_ROWS = 2, 5000  # in each network's own validation fold
TARGET_ENCODING_FOLDS = 10
ROWS_PER_THREAD = 5000


@dataclass(frozen=True)
class EncodedSet:
    padded_inputs: np.ndarray  # the only copy, which both training and scoring read
    y_true: np.ndarray
    sample_weight: np.ndarray | None = None

    @property
    def inputs(self) -> np.ndarray:
        return self.padded_inputs[: len(self)]

    def __len__(self) -> int:
        return len(self.y_true)

    def sample_rows(self, max_count: int, mask: np.ndarray | None = None) -> EncodedSet:
        """Return evenly spaced rows, from all or from `mask`, so that a sorted table is covered from end to end."""
        if mask is None and len(self) <= max_count:
            return self
        indices = np.arange(len(self)) if mask is None else np.flatnonzero(mask)
        indices = indices[np.linspace(0, len(indices) - 1, min(max_count, len(indices)), dtype=int)]
        sample_weight = None if self.sample_weight is None else self.sample_weight[indices]
        return EncodedSet(copy_padded(self.inputs[indices]), self.y_true[indices], sample_weight)


@dataclass(frozen=True)
class EncodedSplit:
    features: Preprocessor
    target: Target
    sets: dict[str, EncodedSet]
    notes: Notes
    columns: list[str]  # of the table, including the target
    augmented_row_count: int  # the augmented copies follow the training set, in the same order
    fold_keys: np.ndarray | None = None  # of the training rows, if each network holds out its own validation fold
    validation_fraction: float = 0.0

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The input dimension, the output dimension, and the training set's row count."""
        return len(self.features.feature_names), self.target.output_dim, len(self.sets["train"])

    def create_model(self, recipe: Recipe, networks: list[Network]) -> Model:
        return Model(recipe, self.columns, self.features, self.target, networks)

    def get_validation_mask(self, member_index: int) -> np.ndarray | None:
        """Return the training rows that this member of the ensemble holds out, if it holds out any."""
        return None if self.fold_keys is None else select_fold(self.fold_keys, member_index, self.validation_fraction)

    def get_validation_masks(self, member_count: int) -> list[np.ndarray]:
        return [mask for mask in map(self.get_validation_mask, range(member_count)) if mask is not None]

    def get_training_rows(self, member_index: int) -> np.ndarray:
        """Return the indices of the rows that this member trains on, including their augmented copies."""
        mask, row_count = self.get_validation_mask(member_index), len(self.sets["train"])
        is_training_row = np.ones(row_count, bool) if mask is None else ~mask
        return np.flatnonzero(np.tile(is_training_row, self.augmented_row_count // row_count))

    def get_evaluation_sets(self, validation_mask: np.ndarray | None = None) -> dict[str, EncodedSet]:
        """Return the rows that are scored after each period."""
        if validation_mask is None:
            return self._shared_evaluation_sets
        train = self.sets["train"]
        return {
            "train": train.sample_rows(1000, ~validation_mask),
            "validation": train.sample_rows(MAX_STOPPING_ROWS, validation_mask),
        }

    @cached_property
    def _shared_evaluation_sets(self) -> dict[str, EncodedSet]:
        limits = {
            "train": min(max(MAX_CURVE_CELLS // self.sizes[0], MIN_CURVE_ROWS), MAX_CURVE_ROWS),
            "validation": MAX_CURVE_ROWS,
        }
        return {name: each.sample_rows(limits[name]) for name, each in self.sets.items() if name in limits}

    @cached_property
    def divergence_sample(self) -> EncodedSet:
        """The rows on which the initial and final losses are compared. On different rows, an outlier would mislead."""
        return self.sets["train"].sample_rows(500)

    @cached_property
    def target_deviation(self) -> float:
        return float(self.sets["train"].y_true.std()) or 1.0

    @cached_property
    def network_input_mask(self) -> np.ndarray:
        """False for a blend's z-scores, whose outliers a network would amplify. Their weights stay at zero."""
        return ~np.isin(np.arange(self.sizes[0]), self.features.get_feature_indices("zscores"))

    @cached_property
    def training_tables(self) -> dict[str, np.ndarray]:
        """The training set, as the compiled loop takes it."""
        train = self.sets["train"]
        rows = np.arange(self.augmented_row_count) % len(train)
        tables = {"inputs": train.padded_inputs, "targets": copy_padded(self.target.encode_values(train.y_true)[rows])}
        if self.features.linear_chain:
            tables["inputs"] = copy_padded(train.inputs * self.network_input_mask)
        if train.sample_weight is not None:
            tables["weights"] = copy_padded(train.sample_weight[rows], np.float32)
        return tables


def encode_split(recipe: Recipe, split: Split, target_template: Target | None = None) -> EncodedSplit:
    """Fit the preprocessing on the training set, and encode every set. `target_template` supplies the classes."""
    check_target_is_not_feature(recipe, split.target)
    train, notes, target_type = split.sets["train"], Notes(), split.column_types.get(split.target)
    target = fit_target(
        recipe, train[split.target], split.unit, target_type.number_format if target_type else None, target_template
    )
    y_true = {name: target.parse_column(frame[split.target], notes) for name, frame in split.sets.items()}
    weights = compute_sample_weights(recipe, target, y_true, split.sample_weight)
    targets = (
        standardise_targets(target, y_true["train"]) if recipe.tree_bins or recipe.target_encoding else np.empty(0)
    )
    features = Preprocessor.fit(recipe, train.drop(columns=split.target), split.column_types, targets)
    groups = np.arange(len(train)) if split.groups is None else split.groups

    sets, copy_count = {}, recipe.copies if recipe.distortion else 0
    for name, frame in split.sets.items():
        parsed = features.parse_table(ParsedTable(frame), notes)
        if name == "train" and features.target_encoders:
            fold_ids = assign_fold_ids(groups, TARGET_ENCODING_FOLDS)
            encodings = [
                each.transform_out_of_fold(parsed.codes, targets, fold_ids) for each in features.target_encoders
            ]
            parsed = parsed._replace(target_encodings=encodings)
        inputs = _encode_rows(features, parsed, copy_count if name == "train" else 0, recipe.distortion)
        sets[name] = EncodedSet(inputs, y_true[name], weights.get(name))
    data = EncodedSplit(features, target, sets, notes, list(train.columns), (1 + copy_count) * len(train))

    # A blend needs an out-of-fold prediction for every row.
    fraction = 1 / recipe.ensemble if recipe.blend_parts else split.validation_fraction
    classes = y_true["train"] if recipe.task is Task.MULTICLASS else None
    for keys in _iterate_fold_keys(recipe, split, groups, classes) if fraction else ():
        fold_sizes = [select_fold(keys, index, fraction).sum() for index in range(recipe.ensemble)]
        if MIN_STOPPING_ROWS <= min(fold_sizes) <= max(fold_sizes) < len(train):
            return replace(data, fold_keys=keys, validation_fraction=fraction)
    return data


def _iterate_fold_keys(
    recipe: Recipe, split: Split, groups: np.ndarray, classes: np.ndarray | None
) -> Iterator[np.ndarray]:
    """Yield the best assignment first. A few distinct times or groups cannot give each network a validation fold."""
    if recipe.blend_parts and split.times is not None:  # random folds would favour the part that interpolates best
        yield assign_time_keys(split.times)
    yield assign_fold_keys(groups, classes, split.seed)
    yield assign_fold_keys(np.arange(len(groups)), classes, split.seed)


def score_sets(model: Model, sets: Mapping[str, EncodedSet]) -> dict[str, float]:
    """Return metrics with names such as `validation_rmse`."""
    return {
        f"{name}_{metric}": value
        for name, each in sets.items()
        for metric, value in model.score(each.inputs, each.y_true, each.sample_weight).items()
    }


def _encode_rows(features: Preprocessor, parsed: ParsedFeatures, copy_count: int, distortion: float) -> np.ndarray:
    row_count = len(parsed.numbers)
    inputs = allocate_padded(((1 + copy_count) * row_count, len(features.feature_names)), np.float32)
    blocks = [slice(start, min(start + ROWS_PER_THREAD, row_count)) for start in range(0, row_count, ROWS_PER_THREAD)]
    parallel_map(lambda block: features.encode_features(parsed.select_rows(block), inputs[block]), blocks)
    if copy_count:
        copies = inputs[row_count : (1 + copy_count) * row_count].reshape(copy_count, row_count, -1)
        features.image_encoder.encode_augmented(parsed.numbers, distortion, copies)
    return inputs
