"""Target encoding: each value of a high-cardinality column becomes the mean target of its training rows."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations, islice

import numpy as np
import pandas as pd

from denselab.utils.arrays import cast_array, get_namespace
from denselab.utils.schema import Array, Schema

MAX_LOW_CARDINALITY = 12  # one-hot encoding suffices up to this many categories
MAX_PAIRS = 12
MAX_PAIR_KEYS = 50_000  # because the model stores them all
MIN_SUM_STEP = 0.1  # standard deviations of the target; sums are rounded to the noise in one row, or to this

CategoryCodes = dict[str, np.ndarray]  # for each categorical column, each row's index in its vocabulary, or -1
Lookup = Callable[[list[int], np.ndarray], np.ndarray]  # each value's index in a vocabulary, counted from 1, or else 0


class TargetEncoder(Schema):
    """Encodes the values of one column, or the pairs of values of two."""

    columns: list[str]
    keys: list[int]
    counts: Array
    sums: Array  # (keys, targets), of standardised targets
    smoothing: float  # the number of pseudo-rows at the overall mean, which shrinks rare values towards it
    mean_log_count: float

    @classmethod
    def fit(cls, columns: list[str], codes: CategoryCodes, targets: np.ndarray) -> TargetEncoder:
        indices, keys = pd.factorize(_combine_codes(columns, codes))
        counts, sums = _sum_by_index(indices, targets)
        # Empirical Bayes: the smoothing is the variance within values over the variance between them.
        squared_residuals = np.square(targets - (sums / counts[:, None])[indices]).mean(axis=1)
        within = squared_residuals.sum() / max(len(indices) - len(keys), 1)
        # Exact sums would reveal one row's target: directly, or as the difference between two encoders' sums.
        is_stored, step = counts > 1, max(within**0.5, MIN_SUM_STEP)
        return cls(
            columns=columns,
            keys=keys[is_stored].tolist(),
            counts=counts[is_stored],
            sums=((sums[is_stored] / step).round() * step).round(4),
            smoothing=np.clip(within / max(1 - within, 1e-9), 0.01, 50),
            mean_log_count=np.log(counts[indices]).mean(),
        )

    @property
    def feature_names(self) -> list[str]:
        prefix = " and ".join(self.columns)
        return [*(f"{prefix}: mean target {index}" for index in range(self.sums.shape[1])), f"{prefix}: count"]

    @cached_property
    def _lookup_table(self) -> tuple[pd.Index, np.ndarray]:
        unseen = self._compute_features(np.zeros(1), np.zeros((1, self.sums.shape[1])))
        return pd.Index(self.keys), np.vstack([unseen, self._compute_features(self.counts, self.sums)])

    def transform(self, codes: CategoryCodes, lookup: Lookup | None = None) -> np.ndarray:
        """Keras tensors need a `lookup`."""
        (known_keys, features), keys = self._lookup_table, _combine_codes(self.columns, codes)
        indices = lookup(self.keys, keys) if lookup else known_keys.get_indexer(keys) + 1
        return get_namespace(keys).take(features, indices, axis=0)

    def transform_out_of_fold(self, codes: CategoryCodes, targets: np.ndarray, fold_ids: np.ndarray) -> np.ndarray:
        """Encode each training row without its own fold, which would leak its target."""
        indices = pd.factorize(_combine_codes(self.columns, codes))[0]
        cells = pd.factorize(indices * (fold_ids.max() + 1) + fold_ids)[0]
        (counts, sums), (fold_counts, fold_sums) = _sum_by_index(indices, targets), _sum_by_index(cells, targets)
        return self._compute_features(counts[indices] - fold_counts[cells], sums[indices] - fold_sums[cells])

    def _compute_features(self, counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
        means = sums / (counts[:, None] + self.smoothing)
        return np.column_stack([2 * means, (np.log1p(counts) - self.mean_log_count) / 4]).astype(np.float32)


def fit_target_encoders(
    vocabularies: dict[str, list[str]], codes: CategoryCodes, targets: np.ndarray
) -> list[TargetEncoder]:
    """Encode each high-cardinality column, and pairs of them for interactions such as user and item."""
    names = [name for name in vocabularies if len(vocabularies[name]) > MAX_LOW_CARDINALITY]
    names.sort(key=lambda name: -len(vocabularies[name]))
    pairs = (
        pair for pair in combinations(names[:10], 2) if len(pd.unique(_combine_codes(pair, codes))) <= MAX_PAIR_KEYS
    )
    encoders = (
        TargetEncoder.fit(list(columns), codes, targets) for columns in (*zip(names), *islice(pairs, MAX_PAIRS))
    )
    return [encoder for encoder in encoders if encoder.keys]


def _combine_codes(columns: Sequence[str], codes: CategoryCodes) -> np.ndarray:
    """Return one integer key for each row. A column has fewer than 2 ** 31 categories."""
    first, *second = (cast_array(codes[name], "int64") + 1 for name in columns)
    return first + second[0] * 2**31 if second else first


def _sum_by_index(indices: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.bincount(indices), np.column_stack([np.bincount(indices, column) for column in targets.T])
