"""Feature expansions of normalised numbers, with which a small network can fit sharp changes."""

from functools import cached_property

import numpy as np

from denselab.recipes.recipe import FourierSettings, Recipe
from denselab.utils.arrays import cast_array, get_namespace
from denselab.utils.errors import InputError
from denselab.utils.schema import Array, Schema
from denselab.utils.text import suggest_choice
from denselab.utils.threads import parallel_map

# For each kind of bin, over all columns: a wide or long table gets fewer for each column, and images get none.
MAX_BINS, MAX_BIN_CELLS = 384, 150_000_000
MIN_SPLIT_GAIN = 6  # in variances of the target; a split on pure noise rarely gains more


class PiecewiseLinearEncoding(Schema):
    """One feature for each bin of a column, which rises linearly from -0.5 to 0.5 across that bin."""

    column_indices: list[int]
    starts: Array
    widths: Array

    @classmethod
    def fit(
        cls, recipe: Recipe, values: np.ndarray, targets: np.ndarray, row_count: int
    ) -> PiecewiseLinearEncoding | None:
        """`values` and `targets` are a sample of a table of `row_count` rows."""
        limit = min(MAX_BINS, MAX_BIN_CELLS // row_count) // max(values.shape[1], 1)
        quantile_bins, tree_bins = min(recipe.bins, limit), min(2 * recipe.bins * recipe.tree_bins, limit)

        def find_edges(index: int) -> np.ndarray:
            edges = np.quantile(values[:, index], np.linspace(0, 1, max(quantile_bins, 1) + 1), method="nearest")
            return np.union1d(edges, _find_tree_edges(values[:, index], targets, tree_bins) if tree_bins > 1 else edges)

        indices, starts, widths = [], [], []
        for index, edges in enumerate(parallel_map(find_edges, range(values.shape[1] if limit > 1 else 0))):
            if len(edges) > 2:  # a single bin would only duplicate the column
                indices += [index] * (len(edges) - 1)
                starts += edges[:-1].tolist()
                widths += np.diff(edges).tolist()
        return cls(column_indices=indices, starts=starts, widths=widths) if indices else None

    def get_feature_names(self, column_names: list[str]) -> list[str]:
        bins = zip(self.column_indices, self.starts, strict=True)
        return [f"{column_names[index]} from {start:g}" for index, start in bins]

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        centres = self.starts + self.widths / 2
        return np.array(self.column_indices), centres.astype(np.float32), self.widths.astype(np.float32)

    def transform(self, values: np.ndarray) -> np.ndarray:
        indices, centres, widths = self._arrays
        features = (xp := get_namespace(values)).take(values, indices, axis=1)
        features -= centres
        features /= widths
        return xp.clip(features, -0.5, 0.5)


def _find_tree_edges(column: np.ndarray, targets: np.ndarray, bin_count: int) -> np.ndarray:
    """Return the thresholds of a decision tree on this column alone."""
    from sklearn.tree import DecisionTreeRegressor  # slow to import, and not needed for prediction

    tree = DecisionTreeRegressor(
        max_leaf_nodes=bin_count,
        min_samples_leaf=10,
        min_impurity_decrease=MIN_SPLIT_GAIN / len(column),
        random_state=0,
    )
    nodes = tree.fit(column[:, None], targets).tree_
    return nodes.threshold[nodes.feature >= 0].astype(np.float32)


class FourierFeatures(Schema):
    """Random Fourier features: cosines of random projections of some columns, from low to high frequencies."""

    column_indices: list[int]
    frequencies: Array  # (columns, features)
    phases: Array

    @classmethod
    def fit(cls, settings: FourierSettings, values: np.ndarray, column_names: list[str]) -> FourierFeatures:
        folded_names = [name.casefold() for name in column_names]
        for name in settings.columns:
            if name.casefold() not in folded_names:
                raise InputError(
                    f"fourier.columns: {name!r} is not a numeric input: {suggest_choice(name, column_names)}"
                )
        indices = [folded_names.index(name.casefold()) for name in settings.columns]
        rng = np.random.default_rng(0)
        frequencies = rng.normal(size=(len(indices), settings.count)) * np.geomspace(
            settings.scales[0], settings.scales[1], settings.count
        )
        deviations = values[:, indices].std(axis=0, dtype=float)[:, None]
        frequencies /= np.where(deviations, deviations, np.inf)
        return cls(column_indices=indices, frequencies=frequencies, phases=rng.uniform(0, 2 * np.pi, settings.count))

    def get_feature_names(self, column_names: list[str]) -> list[str]:
        return [f"Fourier feature {index}" for index in range(len(self.phases))]

    def transform(self, values: np.ndarray) -> np.ndarray:
        xp = get_namespace(values)
        columns = cast_array(xp.take(values, np.array(self.column_indices), axis=1), "float64")
        return xp.cos(cast_array(xp.matmul(columns, self.frequencies) + self.phases, "float32"))
