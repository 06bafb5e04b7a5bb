"""Cross-validation of a recipe on a user's table, beside a linear and a constant baseline."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from denselab.evaluation.baselines import predict_linear_baseline
from denselab.evaluation.naive_forecasts import predict_naive_forecasts
from denselab.model.model import Model
from denselab.model.scoring import compute_loss, compute_metrics, compute_row_scores, predict_constant
from denselab.model_selection.schemes import FOLD_COUNT, ValidationScheme, create_split
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.targets import MulticlassTarget, fit_target
from denselab.recipes.task import Task
from denselab.training.data import EncodedSplit, encode_split
from denselab.training.ensemble import TrainingResult, train_model
from denselab.training.trainer import Progress, ignore_progress

MAX_PREDICTION_CELLS = 20_000_000  # rows times classes, in one fold
TIME_BLOCKS = 6


@dataclass(frozen=True)
class Fold:
    model: Model  # trained without these rows
    rows: pd.DataFrame
    y_true: np.ndarray
    raw_predictions: dict[str, np.ndarray]  # of "model", and of each baseline
    part_predictions: dict[str, np.ndarray] = field(default_factory=dict)  # of each part of a blend, alone


@dataclass(frozen=True)
class CrossValidation:
    final_model: Model  # trained on all rows
    scheme: ValidationScheme
    folds: list[Fold]

    @cached_property
    def y_true(self) -> np.ndarray:
        return np.concatenate([fold.y_true for fold in self.folds])

    def get_raw_predictions(self, predictor: str = "model") -> np.ndarray:
        """Return the out-of-fold predictions, pooled over the folds."""
        return np.concatenate([fold.raw_predictions[predictor] for fold in self.folds])

    @cached_property
    def scores(self) -> dict[str, dict[str, float]]:
        """The metrics of each predictor that every fold has."""
        predictors = [
            name for name in self.folds[0].raw_predictions if all(name in fold.raw_predictions for fold in self.folds)
        ]
        target = self.final_model.target
        scores = {
            name: compute_metrics(self.final_model.recipe, target, self.get_raw_predictions(name), self.y_true)
            for name in predictors
        }
        if "auc" in scores["constant"]:  # the folds' constants differ slightly, which would appear to rank the rows
            scores["constant"]["auc"] = 0.5
        if "average_precision" in scores["constant"] and isinstance(target, MulticlassTarget):
            scores["constant"]["average_precision"] = float(np.mean(self.y_true == target.positive_index))
        return scores

    def compute_part_losses(self) -> dict[str, float]:
        return {
            name: compute_loss(
                self.final_model.recipe,
                np.concatenate([fold.part_predictions[name] for fold in self.folds]),
                self.y_true,
            )
            for name in self.folds[0].part_predictions
        }

    def compute_rmse_with_outliers(self) -> float | None:
        """Include the dropped rows that a fold would have held. No model was trained on them."""
        table, outliers, row_count = self.scheme.table, self.scheme.table.outliers, len(self.scheme.table.frame)
        if axis := table.structure.time_axis:
            outliers = outliers[axis.compute_times(ParsedTable(outliers)) >= table.times[self.scheme.folds[0]].min()]
            row_count = len(self.y_true)
        if outliers.empty:
            return None
        squared_errors = np.square(self.folds[0].model.predict(outliers) - outliers[table.target].to_numpy(float))
        total = row_count * self.scores["model"]["rmse"] ** 2 + squared_errors.sum()
        return float(np.sqrt(total / (row_count + len(outliers))))

    def compute_margin_of_error(self) -> float | None:
        """Return two standard errors of the RMSE or the accuracy, or None if there is only one independent row."""
        row_count, metrics = len(self.y_true), self.scores["model"]
        if not self._clusters.any():
            return None
        squared_errors, is_correct = compute_row_scores(
            self.final_model.recipe, self.get_raw_predictions(), self.y_true
        )
        if self.final_model.task is Task.REGRESSION:  # by the delta method
            return self._compute_standard_error(squared_errors) / (metrics["rmse"] or 1)
        accuracy = (metrics["accuracy"] * row_count + 2) / (row_count + 4)  # Agresti-Coull, which is not 0 at 100 %
        return 2 * max(self._compute_standard_error(is_correct), (accuracy * (1 - accuracy) / (row_count + 4)) ** 0.5)

    def _compute_standard_error(self, values: np.ndarray) -> float:
        """Return the cluster-robust standard error of the mean."""
        sums = np.bincount(self._clusters, values - values.mean())
        return float(np.sqrt(np.square(sums).sum() * len(sums) / (len(sums) - 1)) / len(values))

    @cached_property
    def _clusters(self) -> np.ndarray:
        """Errors are correlated within a group, and within a block of consecutive times."""
        table = self.scheme.table
        indices = table.frame.index.get_indexer(np.concatenate([fold.rows.index for fold in self.folds]))
        if not table.structure.time_axis:
            return pd.factorize(table.groups[indices])[0]
        times, ranks = np.unique(table.times[indices], return_inverse=True)
        return pd.factorize(ranks * TIME_BLOCKS // len(times) if len(times) > 1 else table.groups[indices])[0]


def reuse_blend_folds(result: TrainingResult, data: EncodedSplit, scheme: ValidationScheme) -> CrossValidation | None:
    """Score the folds that the blend was trained on, unless they would leak targets or break the scheme."""
    model, table, train = result.require_model(), scheme.table, data.sets["train"]
    masks = [fold.mask for fold in result.blend_folds]
    if len(masks) != FOLD_COUNT or not scheme.folds or table.structure.time_axis or "linear" not in model.recipe.blend:
        return None
    divides_groups = any(np.isin(table.groups[mask], table.groups[~mask]).any() for mask in masks)
    if divides_groups or model.recipe.tree_bins or model.features.target_encoders:
        return None
    folds = []
    for fold in result.blend_folds:
        parts = {name: model.convert_to_raw(logits) for name, logits in fold.part_logits.items()}
        target = fit_target(model.recipe, table.frame[table.target][~fold.mask], template=model.target)
        predictions = {
            "model": model.convert_to_raw(fold.model.compute_logits(train.inputs[fold.mask])),
            "linear": parts["linear"],
            "constant": predict_constant(target, model.recipe.output, fold.mask.sum()),
        }
        folds.append(Fold(fold.model, table.frame[fold.mask], train.y_true[fold.mask], predictions, parts))
    return CrossValidation(model, ValidationScheme(table, masks), folds)


def cross_validate(
    final_model: Model,
    scheme: ValidationScheme,
    seed: int,
    validation_fraction: float,
    progress: Progress = ignore_progress,
) -> CrossValidation:
    """Repeat the preprocessing and early stopping inside each fold, so that neither sees the rows that are scored."""
    recipe, target = final_model.recipe, final_model.target

    def evaluate_fold(mask: np.ndarray) -> Fold:
        split = create_split(scheme.table, seed, validation_fraction, test=mask)
        rows = split.sets["test"].iloc[:: int(mask.sum()) * target.output_dim // MAX_PREDICTION_CELLS + 1]
        model = train_model(
            recipe, encode_split(recipe, split.without_test_set(), target), seed, progress
        ).require_model()
        naive_forecasts = {}
        if scheme.table.structure.time_axis and model.task is Task.REGRESSION:
            naive_forecasts = predict_naive_forecasts(
                scheme.table, scheme.table.frame[split.target].to_numpy(float), mask
            )
        predictions = {
            "model": model.predict_raw(rows),
            "linear": predict_linear_baseline(model, split, rows),
            **naive_forecasts,
            "constant": predict_constant(model.target, recipe.output, len(rows)),
        }
        available = {name: each for name, each in predictions.items() if each is not None}
        return Fold(model, rows, target.parse_column(rows[split.target]), available)

    return CrossValidation(final_model, scheme, list(map(evaluate_fold, scheme.folds)))
