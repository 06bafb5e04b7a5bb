"""The fitted transformation from a table's columns to the network's feature matrix."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from denselab.images.directions import compute_direction_features
from denselab.images.encoder import ImageEncoder
from denselab.images.layout import PixelLayout
from denselab.parsing.categories import format_category, lookup_categories
from denselab.parsing.columns import ColumnType
from denselab.parsing.names import find_columns
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.column_specs import ColumnSpec, fit_column_specs, infer_column_types
from denselab.preprocessing.expansions import FourierFeatures, PiecewiseLinearEncoding
from denselab.preprocessing.normalisers import NormaliserChain
from denselab.preprocessing.numeric_features import NumericFeatures
from denselab.preprocessing.target_encoding import CategoryCodes, TargetEncoder, fit_target_encoders
from denselab.recipes.recipe import Recipe
from denselab.utils.arrays import cast_array, clip_array, get_namespace
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes
from denselab.utils.schema import Array, Schema
from denselab.utils.text import format_list

CELLS_PER_BLOCK = 2**16  # small enough for each intermediate array to stay in the CPU cache
MAX_BINNING_ROWS = 40_000  # more would barely move a bin edge
DAYS_PER_YEAR = 365
RANGE_MARGIN = 0.1  # of the training range, since new rows often lie slightly outside it
EXTRAPOLATION_MARGIN = 2.0  # of the training range, beyond which a z-score for a blend is clipped


class ParsedFeatures(NamedTuple):
    """A table that is parsed but not yet encoded. The encoded matrix can be ten times as wide."""

    numbers: np.ndarray
    codes: CategoryCodes
    target_encodings: list[np.ndarray]

    def select_rows(self, rows: slice) -> ParsedFeatures:
        codes = {name: each[rows] for name, each in self.codes.items()}
        return ParsedFeatures(self.numbers[rows], codes, [each[rows] for each in self.target_encodings])


class Preprocessor(Schema):
    """Its features are normalised numbers, missing indicators, one-hot, target encodings, z-scores and expansions."""

    column_specs: dict[str, ColumnSpec]
    numeric: NumericFeatures
    medians: Array  # the imputed value of each numeric feature
    missing_indicators: list[int]  # the numeric features that had missing values in training
    ranges: Array | None = None  # (2, numeric features): the training minimum and maximum
    chains: list[NormaliserChain]
    target_encoders: list[TargetEncoder] = []
    linear_chain: NormaliserChain | None = None  # for a blend's linear part, since `chains` may be non-linear
    piecewise_linear: PiecewiseLinearEncoding | None = None
    fourier: FourierFeatures | None = None
    pixel_layout: PixelLayout | None = None
    deslant: bool = False
    direction_means: Array | None = None  # set if gradient directions replace the pixels

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        frame: pd.DataFrame,
        column_types: Mapping[str, ColumnType] | None = None,
        targets: np.ndarray | None = None,
    ) -> Preprocessor:
        """Fit on the training set. Only `tree_bins` and `target_encoding` use `targets`, which are standardised."""
        table, targets = ParsedTable.from_frame(frame), np.zeros((len(frame), 1)) if targets is None else targets
        types = infer_column_types(recipe, table, column_types or {})
        specs = fit_column_specs(recipe, table, types)
        numeric = NumericFeatures.fit(recipe, table, specs, types)
        names, values = list(numeric.source_columns), numeric.parse_table(table, Notes()).astype(float, order="F")
        medians, indicators = _impute_medians(values, names)
        for name in numeric.dates:
            # Within one year, the season only duplicates the trend, and would reverse it at the next New Year.
            if np.ptp(values[:, names.index(f"{name} (day)")]) < DAYS_PER_YEAR:
                values[:, names.index(f"{name} (day of year)")] = 0  # a scaler maps a constant column to 0

        indices_by_chain = defaultdict(list)
        for index, source in enumerate(numeric.source_columns.values()):
            indices_by_chain[tuple(specs[source].normalisers)].append(index)
        chains = [
            NormaliserChain.fit(
                chain, [names[i] for i in indices], values if len(indices) == len(names) else values[:, indices]
            )
            for chain, indices in indices_by_chain.items()
        ]
        self = cls(column_specs=specs, numeric=numeric, medians=medians, missing_indicators=indicators, chains=chains)
        self.pixel_layout, self.deslant = PixelLayout.infer(values), recipe.deslant
        self.ranges = None if self.pixel_layout else np.stack([values.min(axis=0), values.max(axis=0)])
        if recipe.target_encoding:
            vocabularies = {
                name: categories
                for name, categories in self.vocabularies.items()
                if recipe.target_encoding is True or specs[name].one_hot_count is not None
            }
            self.target_encoders = fit_target_encoders(vocabularies, self._lookup_codes(table, Notes()), targets)
        if names and "linear" in recipe.blend_parts:
            self.linear_chain = NormaliserChain.fit(["pixels" if self.pixel_layout else "zscore"], names, values)
        if (names and recipe.bins) or recipe.fourier:
            sample = slice(None, None, len(values) // MAX_BINNING_ROWS + 1)
            normalised = self._normalise_numbers(values[sample]) if names else values
            self.piecewise_linear = PiecewiseLinearEncoding.fit(recipe, normalised, targets[sample], len(values))
            self.fourier = FourierFeatures.fit(recipe.fourier, normalised, names) if recipe.fourier else None
        if settings := [name for name in ("deslant", "directions", "distortion") if getattr(recipe, name)]:
            self._check_is_image(settings[0])
        if recipe.directions:
            images = self.image_encoder.prepare_images(values[:: len(values) // 1000 + 1])
            self.direction_means = compute_direction_features(images).mean(axis=0).astype(float)
        if not self.feature_names:
            reasons = format_list(f"{name} (ignored: {spec.detail})" for name, spec in specs.items())
            raise InputError(f"no column is usable as a feature: {reasons or 'the table holds only the target'}")
        return self

    @cached_property
    def feature_names(self) -> list[str]:
        return [name for names in self._feature_groups.values() for name in names]

    def get_feature_indices(self, *groups: str) -> np.ndarray:
        """Return the columns of the feature matrix that hold these kinds of feature."""
        return np.flatnonzero([group in groups for group, names in self._feature_groups.items() for _ in names])

    @cached_property
    def _feature_groups(self) -> dict[str, list[str]]:
        if self.direction_means is not None:
            return {"normalised": [f"gradient direction {index}" for index in range(len(self.direction_means))]}
        numbers = list(self.numeric.source_columns)
        return {
            "normalised": numbers,
            "missing": [f"{numbers[index]} is missing" for index in self.missing_indicators],
            "one_hot": [f"{name} = {each}" for name, values in self.one_hot_categories.items() for each in values],
            "target_encodings": [name for encoder in self.target_encoders for name in encoder.feature_names],
            "zscores": [f"{name} (z-score)" for name in numbers if self.linear_chain],
            "bins": self.piecewise_linear.get_feature_names(numbers) if self.piecewise_linear else [],
            "fourier": self.fourier.get_feature_names(numbers) if self.fourier else [],
        }

    @cached_property
    def vocabularies(self) -> dict[str, list[str]]:
        return {name: spec.categories for name, spec in self.column_specs.items() if spec.kind == "category"}

    @cached_property
    def one_hot_categories(self) -> dict[str, list[str]]:
        return {name: each[: self.column_specs[name].one_hot_count] for name, each in self.vocabularies.items()}

    @property
    def ignored_columns(self) -> dict[str, str]:
        """The reason why each is ignored."""
        return {name: spec.detail for name, spec in self.column_specs.items() if spec.kind == "ignored"}

    @property
    def image_encoder(self) -> ImageEncoder:
        assert self.pixel_layout is not None, "only a table of images has one"
        return ImageEncoder(self.pixel_layout, self.deslant, self.direction_means, self._normalise_numbers)

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        """Encode raw rows as the network's input.

        Args:
            frame: A DataFrame with the training table's columns, in any order.

        Returns:
            A float32 array of shape (rows, features), whose columns are named by `feature_names`.
        """
        parsed = self.parse_table(ParsedTable.from_frame(frame), Notes())
        return self.encode_features(parsed, np.empty((len(frame), len(self.feature_names)), np.float32))

    def parse_table(self, table: ParsedTable, notes: Notes, *, is_new: bool = False) -> ParsedFeatures:
        """Find and parse the columns as in training. With `is_new`, values unlike the training set's are noted."""
        if self._confirmed_layout:
            table = self._match_pixel_names(table, notes)
        numbers = self.numeric.parse_table(table, notes)
        if self._confirmed_layout:
            numbers = self._confirmed_layout.conform_rows(numbers, notes)
        if numbers.dtype.kind == "f" and not (is_finite := np.isfinite(numbers)).all():
            missing_counts = dict(zip(self.numeric.source_columns.values(), (~is_finite).sum(axis=0), strict=True))
            for name, count in missing_counts.items():
                notes.count_rows("Missing values were imputed with the training median", name, count)
        if is_new and self._valid_range is not None:
            is_outside = (numbers < self._valid_range[0]) | (numbers > self._valid_range[1])
            for name, count in (
                zip(self.numeric.source_columns, is_outside.sum(axis=0), strict=True) if is_outside.any() else ()
            ):
                notes.count_rows("Far outside the training range, so the prediction is an extrapolation", name, count)
        codes = self._lookup_codes(table, notes if is_new else Notes())
        return ParsedFeatures(numbers, codes, [encoder.transform(codes) for encoder in self.target_encoders])

    def encode_features(self, parsed: ParsedFeatures, out: np.ndarray) -> np.ndarray:
        """Fill `out`, of shape (rows, features), one block of rows at a time, and return it."""
        block_size = CELLS_PER_BLOCK // len(self.feature_names) + 1
        for start in range(0, len(out), block_size):
            rows = slice(start, start + block_size)
            block = parsed.select_rows(rows)
            block = block._replace(numbers=block.numbers.astype(float, order="C"))
            np.concatenate(self.encode_groups(block), axis=1, out=out[rows])
        return out

    def encode_groups(self, parsed: ParsedFeatures) -> list[np.ndarray]:
        """Return the features in blocks of columns. `parsed` holds NumPy arrays or Keras tensors."""
        one_hot = [
            get_namespace(codes := parsed.codes[name]).equal(codes[:, None], np.arange(len(categories)))
            for name, categories in self.one_hot_categories.items()
        ]
        if not self.chains:
            return [*one_hot, *parsed.target_encodings]
        is_finite = (xp := get_namespace(numbers := parsed.numbers)).isfinite(numbers)
        if xp is not np or not is_finite.all():
            numbers = xp.where(is_finite, numbers, self.medians)
        if self.deslant or self.direction_means is not None:
            return [self.image_encoder.encode_images(self.image_encoder.prepare_images(numbers))]
        normalised = self._normalise_numbers(numbers)
        missing = [~xp.take(is_finite, np.array(self.missing_indicators), axis=1)] if self.missing_indicators else []
        zscores = [self.linear_chain.transform(self._clip_numbers(numbers))] if self.linear_chain else []
        expanded = [expansion.transform(normalised) for expansion in self._expansions]
        return [normalised, *missing, *one_hot, *parsed.target_encodings, *zscores, *expanded]

    def _clip_numbers(self, numbers: np.ndarray) -> np.ndarray:
        """A linear model can then follow a trend, but a mistyped value has a bounded effect."""
        if self.ranges is None:
            return numbers
        return clip_array(numbers, *(self.ranges + EXTRAPOLATION_MARGIN * np.ptp(self.ranges, axis=0) * [[-1], [1]]))

    @property
    def _expansions(self) -> list[PiecewiseLinearEncoding | FourierFeatures]:
        return [each for each in (self.piecewise_linear, self.fourier) if each]

    @cached_property
    def _valid_range(self) -> np.ndarray | None:
        if self.ranges is None:
            return None
        spans = np.ptp(self.ranges, axis=0)
        return self.ranges + np.where(spans > 0, RANGE_MARGIN * spans, np.inf) * [[-1], [1]]

    @cached_property
    def _confirmed_layout(self) -> PixelLayout | None:
        return self.pixel_layout if self.pixel_layout and self.pixel_layout.matches_medians(self.medians) else None

    @cached_property
    def _chain_indices(self) -> list[np.ndarray]:
        indices = {name: index for index, name in enumerate(self.numeric.source_columns)}
        return [np.array([indices[name] for name in chain.columns]) for chain in self.chains]

    def _check_is_image(self, setting: str) -> None:
        is_uniform = len(self.chains) == 1 and all(step.is_same_for_all_columns for step in self.chains[0].steps)
        if not (self.pixel_layout and is_uniform) or self.vocabularies or self.missing_indicators or self._expansions:
            raise InputError(
                f"{setting} needs only the pixels of 28 x 28 or 20 x 20 images, all on one scale; set inputs.*=pixels"
            )

    def _lookup_codes(self, table: ParsedTable, notes: Notes) -> CategoryCodes:
        codes = {}
        for name, index in zip(self.vocabularies, find_columns(table, list(self.vocabularies)), strict=True):
            column = table.frame.iloc[:, index]
            codes[name] = lookup_categories(self.vocabularies[name], column, notes)
            if (is_unknown := codes[name] < 0).any():
                example = next(map(format_category, column[is_unknown].dropna()), "")
                notes.count_rows(
                    "Categories that are not in the vocabulary", str(column.name), is_unknown.sum(), example
                )
        return codes

    def _match_pixel_names(self, table: ParsedTable, notes: Notes) -> ParsedTable:
        """Files number their pixels from 0, from 1, or as 1x1, but all in the same order."""
        names = self.numeric.numbers
        if set(names) <= set(table.frame.columns):
            return table
        numbered = [name for name in table.frame.columns if str(name)[-1:].isdigit()]
        indices = [tuple(map(int, re.findall(r"\d+", str(name)))) for name in numbered]
        if len(numbered) != len(names) or indices != sorted(indices):
            return table
        notes.add(f"The pixels were matched by position: {numbered[0]} is the model's {names[0]}.")
        return replace(table, frame=table.frame.rename(columns=dict(zip(numbered, names, strict=True))))

    def _normalise_numbers(self, numbers: np.ndarray) -> np.ndarray:
        if len(self.chains) == 1:  # the usual case, which needs no column selection
            return cast_array(self.chains[0].transform(numbers), "float32")
        xp, pairs = get_namespace(numbers), zip(self.chains, self._chain_indices, strict=True)
        blocks = [cast_array(chain.transform(xp.take(numbers, each, axis=1)), "float32") for chain, each in pairs]
        return xp.take(xp.concatenate(blocks, axis=1), np.concatenate(self._chain_indices).argsort(), axis=1)


def _impute_medians(values: np.ndarray, names: list[str]) -> tuple[np.ndarray, list[int]]:
    """Impute in place. Return each column's median, and the indices of the columns that had missing values."""
    medians, indices = np.empty(len(names)), []
    for index, column in enumerate(values.T):  # one at a time, so that the table is not copied
        if not (is_finite := np.isfinite(column)).any():
            raise InputError(f"{names[index]} has no value in the training set; remove it from the recipe")
        medians[index] = np.median(column[is_finite], overwrite_input=True)
        if not is_finite.all():
            column[~is_finite] = medians[index]
            indices.append(index)
    return medians, indices
