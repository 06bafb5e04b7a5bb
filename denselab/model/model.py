"""A trained model, from raw rows to predictions in the user's units or labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from denselab.model.conformal import ConformalCalibrator
from denselab.model.forward import Layer, Network, compute_layer_outputs, compute_probabilities
from denselab.model.scoring import average_row_scores, compute_row_scores
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.preprocessor import Preprocessor
from denselab.preprocessing.targets import RegressionTarget, Target
from denselab.recipes.recipe import PartName, Recipe
from denselab.recipes.task import Task
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes
from denselab.utils.threads import parallel_map, raise_if_cancelled

NETWORKS = "networks"  # the name of the ensemble, as a part of a blend
VALUES_PER_BLOCK = 2**18  # in the widest layer, so that a block of rows stays in the CPU cache
MAX_SERIAL_BLOCKS = 30  # up to this many are scored faster without threads


class Part(NamedTuple):
    """A model that is blended with the ensemble. Its hidden layer, if it has one, is ReLU."""

    name: PartName
    weight: float
    network: Network

    @property
    def hidden(self) -> list[int]:
        return [len(layer.bias) for layer in self.network[:-1]]


@dataclass(frozen=True, eq=False)
class Model:
    recipe: Recipe
    columns: list[str]  # of the training table, including the target
    features: Preprocessor
    target: Target
    networks: list[Network]  # the members of the ensemble, whose logits are averaged
    calibrator: ConformalCalibrator | None = None
    parts: Sequence[Part] = ()

    @property
    def networks_weight(self) -> float:
        return 1 - sum(part.weight for part in self.parts)

    @property
    def all_networks(self) -> list[Network]:
        return [*self.networks, *(part.network for part in self.parts)]

    @property
    def task(self) -> Task:
        return self.recipe.task

    @cached_property
    def input_columns(self) -> pd.Index:
        return pd.Index([name for name in self.columns if name != self.target.name], dtype=object)

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """Predict from raw rows.

        Args:
            frame: A DataFrame with the training table's columns, in any order.

        Returns:
            An array of shape (rows,), of values in the target's unit or of labels.
        """
        return self.decode_logits(self.predict_logits(frame))

    def predict_raw(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the raw predictions that `scoring` takes."""
        return self.convert_to_raw(self.predict_logits(frame))

    def predict_logits(
        self, rows: pd.DataFrame | ParsedTable, notes: Notes | None = None, dtype: type = np.float32
    ) -> np.ndarray:
        """Encode and propagate one block of rows at a time, so that the whole feature matrix is never in memory."""
        table = rows if isinstance(rows, ParsedTable) else ParsedTable.from_frame(rows)
        parsed = self.features.parse_table(table, notes or Notes(), is_new=notes is not None)
        logits: np.ndarray = np.empty((len(table.frame), self.target.output_dim), dtype)

        def predict_block(block: slice) -> None:
            inputs: np.ndarray = np.empty((len(logits[block]), len(self.features.feature_names)), dtype)
            logits[block] = self._propagate_block(self.features.encode_features(parsed.select_rows(block), inputs))

        parallel_map(predict_block, self._split_into_blocks(len(logits)))
        if not np.isfinite(logits).all():
            row = np.isfinite(logits).all(axis=1).argmin()
            raise InputError(f"row {row + 1} holds a number too large for the network; correct it")
        return logits

    def compute_logits(self, inputs: np.ndarray) -> np.ndarray:
        """Return the logits of rows that are already encoded."""
        return np.concatenate([self._propagate_block(inputs[block]) for block in self._split_into_blocks(len(inputs))])

    def compute_probabilities(self, logits: np.ndarray) -> np.ndarray:
        return compute_probabilities(self.recipe.output, logits)

    def decode_logits(self, logits: np.ndarray) -> np.ndarray:
        return self.target.decode_outputs(
            self.compute_probabilities(logits) if self.task is Task.MULTILABEL else logits
        )

    def convert_to_raw(self, logits: np.ndarray) -> np.ndarray:
        return self.target.decode_outputs(logits) if self.task is Task.REGRESSION else logits

    def compute_intervals(self, predictions: np.ndarray, level: float, table: ParsedTable) -> np.ndarray:
        """Return intervals of shape (rows, 2), around the predictions for the rows of `table`."""
        if not isinstance(self.target, RegressionTarget):
            raise InputError(
                "a prediction interval needs a regression model, and this is a classifier; use probabilities"
            )
        if self.calibrator is None:
            raise InputError("this model has no held-out residuals for an interval; train it with a validation set")
        return self.target.clip_values(self.calibrator.compute_intervals(predictions, level, table))

    def score(
        self, inputs: np.ndarray, y_true: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> dict[str, float]:
        """Return `rmse` and `mae`, or `log_loss` and `accuracy`, on rows that are already encoded."""

        def score_block(block: slice) -> np.ndarray:
            raise_if_cancelled()
            with np.errstate(all="ignore"):
                raw_predictions = self.convert_to_raw(self._propagate_block(inputs[block]))
            return compute_row_scores(self.recipe, raw_predictions, y_true[block])

        blocks = self._split_into_blocks(len(y_true))
        scores = (
            parallel_map(score_block, blocks) if len(blocks) > MAX_SERIAL_BLOCKS else list(map(score_block, blocks))
        )
        return average_row_scores(self.task, np.hstack(scores), sample_weight)

    @cached_property
    def _float64_networks(self) -> list[Network]:
        return [
            [Layer(kernel.astype(float), bias.astype(float)) for kernel, bias in each] for each in self.all_networks
        ]

    @np.errstate(all="ignore")  # callers report an overflow
    def _propagate_block(self, inputs: np.ndarray) -> np.ndarray:
        networks = self._float64_networks if inputs.dtype == np.float64 else self.all_networks
        members, parts = networks[: len(self.networks)], networks[len(self.networks) :]
        first, *others = (compute_layer_outputs(each, self.recipe.activation, inputs)[-1] for each in members)
        logits = sum(others, first) / len(members) if others else first
        if isinstance(self.target, RegressionTarget) and self.target.log_link:
            logits = np.exp(logits.clip(max=80))
        weighted_parts = (
            part.weight * compute_layer_outputs(network, "relu", inputs)[-1]
            for part, network in zip(self.parts, parts, strict=True)
        )
        return sum(weighted_parts, self.networks_weight * logits) if parts else logits

    def _split_into_blocks(self, row_count: int) -> list[slice]:
        width = max(*(len(layer.bias) for layer in self.networks[0]), len(self.features.feature_names) // 16)
        size = 64 * max(VALUES_PER_BLOCK // (64 * width), 1)
        return [slice(start, start + size) for start in range(0, row_count, size)]
