"""scikit-learn estimators, with the same preprocessing, networks and training loop as the command line."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from denselab.io.frames import convert_to_pandas
from denselab.model.model import Model
from denselab.model.serialization import load_model
from denselab.model_selection.schemes import create_split
from denselab.parsing.categories import format_category
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.column_specs import NOT_IN_RECIPE
from denselab.preprocessing.identifiers import find_identifier_columns
from denselab.preprocessing.labels import find_missing_labels
from denselab.preprocessing.table import prepare_table
from denselab.preprocessing.targets import MulticlassTarget
from denselab.recipes.recipe import Recipe, load_recipe
from denselab.recipes.task import Task
from denselab.training.data import encode_split
from denselab.utils.errors import InputError
from denselab.utils.notes import Notes

if TYPE_CHECKING:  # methods import TensorFlow when they need it, so that a loaded model predicts without it
    import keras

_RECIPE_PARAMETERS = (
    "hidden",
    "activation",
    "optimiser",
    "learning_rate",
    "epochs",
    "batch_size",
    "dropout",
    "ensemble",
)

_SHARED_ARGUMENTS_DOC = """Args:
    hidden: The number of units in each hidden layer, such as (64, 64).
    activation: "relu", "sigmoid", "tanh", "silu" or "linear".
    optimiser: "sgd", "adagrad", "rmsprop", "adam", "adamw", "muon" or "lbfgs", which uses all rows in each step.
    learning_rate: The learning rate, or the peak of its schedule. "lbfgs" has none.
    epochs: The maximum number of passes over the training set.
    batch_size: The number of rows in each gradient step.
    dropout: The dropout rate after each hidden layer, from 0 to below 1.
    ensemble: The number of networks, whose logits are averaged.
    recipe: The name of a bundled recipe, or the path of a TOML file. It supplies each of the hyperparameters above
        that is left at its default of None. Defaults to "default".
    settings: A dict that overrides any other keys of the recipe, such as {"l2": 1.0}. Defaults to None.
    validation_fraction: The fraction of the rows that each network holds out for early stopping. With 0 there is
        no early stopping, no blend and no prediction interval. In a blend, each of n networks holds out 1 / n of
        the rows instead. Defaults to 0.1.
    random_state: An integer, a `numpy.random.RandomState`, or None for a new seed in each fit. Defaults to 0."""

_SHARED_ATTRIBUTES_DOC = """Attributes:
    model_: The fitted model. `model_.features.transform(frame)` gives the network's input.
    keras_model_: The fitted network, as a stock Keras model.
    loss_curve_: The training RMSE or log loss at each of `curve_steps_`.
    validation_loss_curve_: The same on the validation folds; empty if there are none.
    curve_steps_: The gradient steps at which the curves were recorded.
    notes_: Messages on ignored columns, imputed values and dropped rows.
    n_features_in_: The number of columns of `X`.
    feature_names_in_: Their names, if `X` had any."""


def _insert_shared_docs[Class: type](cls: Class) -> Class:
    cls.__doc__ = (cls.__doc__ or "").format(arguments=_SHARED_ARGUMENTS_DOC, attributes=_SHARED_ATTRIBUTES_DOC)
    return cls


class _DenseEstimator(BaseEstimator):
    _task: Task
    _model: Model
    _keras_model: keras.Model | None = None

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        activation: str | None = None,
        optimiser: str | None = None,
        learning_rate: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        dropout: float | None = None,
        ensemble: int | None = None,
        recipe: str | Path | Recipe = "default",
        settings: Mapping[str, Any] | None = None,
        validation_fraction: float = 0.1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.optimiser = optimiser
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.batch_size = batch_size
        self.dropout = dropout
        self.ensemble = ensemble
        self.recipe = recipe
        self.settings = settings
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Omit the Keras model, so that unpickling does not import TensorFlow."""
        state = super().__getstate__()
        return state if self._keras_model is None else state | {"_model": self.model_, "_keras_model": None}

    @property
    def model_(self) -> Model:
        """The fitted model, with the current weights of `keras_model_` if that has been accessed."""
        check_is_fitted(self)
        if self._keras_model is not None:
            from denselab.training.export import copy_keras_weights

            self._model = copy_keras_weights(self._model, self._keras_model)
        return self._model

    @property
    def keras_model_(self) -> keras.Model:
        """The fitted network as a stock Keras model, whose input is `model_.features.transform(frame)`."""
        from denselab.training.export import convert_to_keras

        if self._keras_model is None:
            self._keras_model = convert_to_keras(self.model_)
        return self._keras_model

    def save(self, directory: str | Path) -> None:
        """Write the model directory that `load` and `denselab predict` read.

        Args:
            directory: A new or empty directory, or one that holds a model, which is replaced atomically.
        """
        from denselab.training.export import save_model

        save_model(self.model_, Path(directory))

    @classmethod
    def load(cls, directory: str | Path) -> Self:
        """Load a fitted estimator, without importing TensorFlow.

        Args:
            directory: A directory that `save`, `denselab train` or a pipeline wrote.

        Returns:
            An estimator that is ready to predict.
        """
        model = load_model(directory)
        if model.task is not cls._task:
            raise InputError(f"{directory} holds a {model.task} model, which {cls.__name__} cannot load")
        estimator = cls(recipe=model.recipe)
        estimator._model = model
        estimator.feature_names_in_ = np.array(model.input_columns, dtype=object)
        estimator.n_features_in_ = len(model.input_columns)
        if isinstance(model.target, MulticlassTarget):
            estimator.classes_ = np.array(model.target.classes)
        return estimator

    @contextmanager
    def _restore_state_on_error(self) -> Iterator[None]:
        state = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = state
            raise

    def _fit_model(self, X: Any, y: Any, target_name: object, sample_weight: ArrayLike | None) -> None:
        from denselab.evaluation.forward import calibrate_forward
        from denselab.training.ensemble import train_model

        frame, weights = (
            self._convert_features(X, reset=True).reset_index(drop=True),
            _check_sample_weight(sample_weight),
        )
        check_consistent_length(frame, y, weights)
        if not 0 <= self.validation_fraction < 1:
            raise InputError(
                f"validation_fraction cannot be {self.validation_fraction}: it should be from 0 to below 1"
            )
        identifiers = (
            find_identifier_columns(frame.select_dtypes("number")) if hasattr(self, "feature_names_in_") else []
        )
        target = target_name if isinstance(target_name, str) else "target"
        while target in frame:
            target += "_"
        frame = pd.concat([frame, pd.Series(y, name=target)], axis=1)
        parsed, seed, notes = (
            ParsedTable.from_frame(frame if weights is None else frame[weights > 0]),
            self._draw_seed(),
            Notes(),
        )
        table = prepare_table(parsed, target, self._build_recipe(), notes, sample_weight=weights, keep_identifiers=True)
        data = encode_split(table.recipe, create_split(table, seed, self.validation_fraction))
        result = train_model(table.recipe, data, seed)
        self._model, self._keras_model = result.require_model(), None
        if table.structure.time_axis and self._model.calibrator:
            self._model = calibrate_forward(self._model, table, seed, self.validation_fraction)

        ignored = {f"{name} is ignored: {reason}": reason for name, reason in data.features.ignored_columns.items()}
        notes.add(*(message for message, reason in ignored.items() if reason != NOT_IN_RECIPE), *data.notes)
        notes.add(*(f"{name} looks like an identifier, but is used; drop it if it is one." for name in identifiers))
        self.notes_ = list(dict.fromkeys([*ignored, *notes]))
        notes.issue_warnings()
        self.curve_steps_ = result.curve_steps
        self.loss_curve_ = result.curves[f"train_{self._task.loss_metric}"]
        self.validation_loss_curve_ = result.curves.get(f"validation_{self._task.loss_metric}", [])

    def _build_recipe(self) -> Recipe:
        recipe = self.recipe if isinstance(self.recipe, Recipe) else load_recipe(self.recipe)
        parameters = {name: getattr(self, name, None) for name in (*_RECIPE_PARAMETERS, "class_weight")}
        if isinstance(weights := parameters["class_weight"], Mapping):
            parameters["class_weight"] = {format_category(label): float(weight) for label, weight in weights.items()}
        output = {"output": "linear" if self._task is Task.REGRESSION else "softmax"} if recipe.output == "auto" else {}
        overrides = {name: value for name, value in parameters.items() if value is not None}
        overrides |= {} if self.validation_fraction else {"blend": []}
        recipe = recipe.with_settings({**output, **(self.settings or {}), **overrides})
        if recipe.task is not self._task or recipe.output == "auto":
            raise InputError(
                f"{type(self).__name__} needs a {self._task} recipe, and this one has output={recipe.output!r} and "
                f"label_separator={recipe.label_separator!r}; change them, or use the other estimator"
            )
        return recipe

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        if self.random_state is None:  # scikit-learn would draw from NumPy's global generator
            return int(np.random.default_rng().integers(2**31))
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _convert_features(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """Named columns are matched by name, in any order, and all others by position."""
        if (frame := convert_to_pandas(X)) is not None:
            X = frame
        has_names = isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns.tolist())
        if has_names and not reset and hasattr(self, "feature_names_in_"):
            return X
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        elif X.empty or X.columns.has_duplicates:
            raise InputError(
                f"X has the shape {X.shape}; it needs at least one row and one column, and unique column names"
            )
        if reset or X.shape[1] != self.n_features_in_:
            validate_data(self, X, reset=reset, skip_check_array=True)
        if has_names and reset:
            return X
        names = [f"x{index}" for index in range(X.shape[1])] if reset else self._model.input_columns
        return X.set_axis(names, axis=1) if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=names, copy=False)

    def _predict_logits(self, X: Any) -> np.ndarray:
        notes = Notes()
        # scikit-learn requires a prediction to be independent of the row's position. float32 products are not.
        logits = self.model_.predict_logits(self._convert_features(X, reset=False), notes, dtype=np.float64)
        notes.issue_warnings()
        return logits

    def _check_target(self, y: ArrayLike | None, dtype: type | None) -> np.ndarray:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)


@_insert_shared_docs
class DenseRegressor(RegressorMixin, _DenseEstimator):
    """A small dense network for regression, on arrays or on DataFrames with text, dates and missing values.

    {arguments}

    {attributes}

    Example:
        >>> import numpy as np
        >>> from denselab import DenseRegressor
        >>> X = np.random.default_rng(0).normal(size=(400, 5))
        >>> regressor = DenseRegressor(hidden=(16,), ensemble=1).fit(X, X[:, 0] - 2 * X[:, 1])
        >>> regressor.predict(X[:3]).shape, regressor.predict_interval(X[:3], level=0.9).shape
        ((3,), (3, 2))
    """

    _task = Task.REGRESSION

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the preprocessing and train the networks.

        Args:
            X: The features, of shape (rows, columns): an array, or a pandas, polars or Arrow table.
            y: The finite target values, of shape (rows,).
            sample_weight: The non-negative weight of each row, of shape (rows,). Defaults to equal weights.

        Returns:
            This estimator.
        """
        with self._restore_state_on_error():
            self._fit_model(X, self._check_target(y, float), getattr(y, "name", None), sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target.

        Args:
            X: The features, of shape (rows, columns). Named columns are matched by name.

        Returns:
            The predictions in the target's unit, of shape (rows,).
        """
        logits = self._predict_logits(X)
        return self._model.decode_logits(logits)

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Return conformal prediction intervals, from the residuals on the validation folds.

        If the training set has a time column, they come from forward errors instead, and widen after its last time.

        Args:
            X: The features, of shape (rows, columns).
            level: The fraction of new rows whose target the interval should cover. Defaults to 0.9.

        Returns:
            The lower and upper bounds, of shape (rows, 2).
        """
        predictions = self.predict(X)
        return self._model.compute_intervals(predictions, level, ParsedTable(self._convert_features(X, reset=False)))


@_insert_shared_docs
class DenseClassifier(ClassifierMixin, _DenseEstimator):
    """A small dense network for classification, on arrays or on DataFrames with text, dates and missing values.

    {arguments}
        class_weight: "balanced", or a dict from label to its weight in the loss function. Defaults to None.

    {attributes}
        classes_: The sorted labels, of shape (classes,).

    Example:
        >>> import numpy as np
        >>> from denselab import DenseClassifier
        >>> X = np.random.default_rng(0).normal(size=(400, 5))
        >>> classifier = DenseClassifier(hidden=(16,), ensemble=1).fit(X, np.where(X[:, 0] > X[:, 1], "yes", "no"))
        >>> classifier.classes_.tolist(), classifier.predict_proba(X[:3]).shape
        (['no', 'yes'], (3, 2))
    """

    _task = Task.MULTICLASS

    # scikit-learn reads the parameters from the signature, so they are repeated here.
    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        activation: str | None = None,
        optimiser: str | None = None,
        learning_rate: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        dropout: float | None = None,
        ensemble: int | None = None,
        recipe: str | Path | Recipe = "default",
        settings: Mapping[str, Any] | None = None,
        validation_fraction: float = 0.1,
        random_state: int | np.random.RandomState | None = 0,
        class_weight: Mapping[Any, float] | str | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the preprocessing and train the networks.

        Args:
            X: The features, of shape (rows, columns): an array, or a pandas, polars or Arrow table.
            y: The labels, of shape (rows,).
            sample_weight: The non-negative weight of each row, of shape (rows,). Defaults to equal weights.

        Returns:
            This estimator.
        """
        labels = self._check_target(y, None)
        check_classification_targets(labels)
        # As a Categorical, a class keeps its output even if all its rows have the weight zero.
        with self._restore_state_on_error():
            self._fit_model(X, pd.Categorical(labels), getattr(y, "name", None), sample_weight)
        self.classes_ = np.array(self._target.classes).astype(labels.dtype)
        return self

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy. As in `fit`, spelling variants are one class, and a missing label is skipped.

        Args:
            X: The features, of shape (rows, columns).
            y: The labels, of shape (rows,).
            sample_weight: The weight of each row, of shape (rows,). Defaults to equal weights.

        Returns:
            The fraction of the labelled rows that are classified correctly.
        """
        y_pred, labels = self.predict_proba(X).argmax(axis=1), pd.Series(self._check_target(y, None))
        check_consistent_length(y_pred, labels, sample_weight)
        is_labelled = ~find_missing_labels(labels, self._target.class_names)
        weights = is_labelled * np.asarray(1 if sample_weight is None else sample_weight)
        return float(np.average(y_pred == self._target.parse_column(labels), weights=weights))

    @property
    def _target(self) -> MulticlassTarget:
        assert isinstance(self._model.target, MulticlassTarget)
        return self._model.target

    def predict(self, X: Any) -> np.ndarray:
        """Predict the most probable class.

        Args:
            X: The features, of shape (rows, columns). Named columns are matched by name.

        Returns:
            Labels from `classes_`, of shape (rows,).
        """
        indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[indices]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict class probabilities. One-vs-all sigmoids are rescaled to sum to 1, as in scikit-learn.

        Args:
            X: The features, of shape (rows, columns).

        Returns:
            An array of shape (rows, classes), in the order of `classes_`.
        """
        logits = self._predict_logits(X)
        probabilities = self._model.compute_probabilities(logits)
        return probabilities / probabilities.sum(axis=1, keepdims=True)


def _check_sample_weight(sample_weight: ArrayLike | None) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=float, ensure_non_negative=True, input_name="sample_weight"
    )
    if weights.ndim != 1 or not weights.any():
        raise InputError("sample_weight needs one weight for each row, and at least one that is not zero")
    return weights
