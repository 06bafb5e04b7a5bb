"""The linear baseline: scikit-learn's ridge or logistic regression, with a cross-validated penalty."""

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeCV

from denselab.datasets.split import Split
from denselab.model.model import Model
from denselab.model.scoring import convert_to_logits
from denselab.preprocessing.preprocessor import Preprocessor
from denselab.recipes.recipe import CATEGORY, IGNORE, OTHER_COLUMNS, Recipe
from denselab.recipes.task import Task
from denselab.utils.threads import limit_blas_threads

MAX_ROWS, MAX_CELLS = 100_000, 20_000_000  # a linear model's few weights converge well before this
MAX_CLASSES = 100
RIDGE_PENALTIES = np.logspace(-6, 5, 23)  # leave-one-out selects among them at almost no cost
LOGISTIC_PENALTIES = np.logspace(3, -2, 6)
PENALTY_FOLDS, MAX_TUNING_CELLS = 3, 500_000


def predict_linear_baseline(model: Model, split: Split, new_rows: pd.DataFrame) -> np.ndarray | None:
    """Fit on z-scores and one-hot categories of the training set, and return raw predictions for `new_rows`."""
    target, features, train = model.target, model.features, split.sets["train"]
    if model.task is Task.MULTILABEL or target.output_dim > MAX_CLASSES:
        return None
    inputs = {
        name: [IGNORE] for name in features.ignored_columns if name in train and name not in features.numeric.ratios
    }
    inputs |= {name: [CATEGORY] for name in features.vocabularies} | {
        OTHER_COLUMNS: ["pixels" if features.pixel_layout else "zscore"]
    }
    recipe = Recipe(steps=1, inputs=inputs, ratios=features.numeric.ratios, gaps=model.recipe.gaps)
    feature_count = len(features.numeric.source_columns) + sum(map(len, features.one_hot_categories.values()))
    if len(train) > (max_rows := min(MAX_ROWS, MAX_CELLS // feature_count)):
        train = train.sample(max_rows, random_state=0)
    preprocessor, y_true = (
        Preprocessor.fit(recipe, train.drop(columns=target.name), split.column_types),
        target.parse_column(train[target.name]),
    )
    x_train, x_new = (preprocessor.transform(rows).astype(float) for rows in (train, new_rows))
    if model.task is Task.REGRESSION:
        return predict_linear(x_train, y_true, x_new)
    if not np.ptp(y_true):
        return None
    return convert_to_logits(model.recipe.output, predict_linear(x_train, y_true, x_new, target.output_dim))


@limit_blas_threads()  # L-BFGS alternates between NumPy's BLAS and SciPy's, whose idle threads slow each other
def predict_linear(
    x_train: np.ndarray, y_train: np.ndarray, x_new: np.ndarray, class_count: int | None = None
) -> np.ndarray:
    """Return ridge predictions or, with `class_count`, logistic probabilities of shape (rows, classes)."""
    if class_count is None:
        return RidgeCV(RIDGE_PENALTIES).fit(x_train, y_train).predict(x_new)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the predictions are stable by then
        penalty = _select_logistic_penalty(x_train, y_train, class_count)
        classifier = LogisticRegression(alpha=penalty, max_iter=200).fit(x_train, y_train)
    probabilities = np.zeros((len(x_new), class_count))
    probabilities[:, classifier.classes_] = classifier.predict_proba(x_new)
    return probabilities


def _select_logistic_penalty(x: np.ndarray, y: np.ndarray, class_count: int) -> float:
    """The penalty is a prior's precision, so the best one on a sample of the rows suits them all."""
    rows = np.random.default_rng(0).permutation(len(y))[: np.clip(MAX_TUNING_CELLS // x.shape[1], 500, 2000)]
    rows = rows[np.bincount(y[rows], minlength=class_count)[y[rows]] >= PENALTY_FOLDS]
    if len(np.unique(y[rows])) < 2:
        return 1.0
    search = LogisticRegressionCV(alphas=LOGISTIC_PENALTIES, cv=PENALTY_FOLDS, scoring="neg_log_loss", tol=1e-3)
    return float(search.fit(x[rows], y[rows]).alpha_)
