"""Normalisers fitted on the training set, chains of them, and the registration of custom ones."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from denselab.recipes.normalisers import BUILT_IN_NAMES, SCALERS, TRANSFORMS, Transform, parse_normaliser
from denselab.utils.errors import InputError
from denselab.utils.schema import Array, Schema


def register_normaliser(
    name: str,
    function: Callable[..., np.ndarray],
    inverse: Callable[..., np.ndarray] | None = None,
    fit: Callable[[np.ndarray], Any] | None = None,
) -> None:
    """Register a custom normaliser, so that recipes can name it. Register it again before loading a saved model.

    Args:
        name: The name in recipes. It must be a Python identifier, and not a built-in normaliser.
        function: An element-wise function `function(values, *statistics, *arguments)` of an array of shape
            (rows, columns). The statistics come from `fit`, and the arguments from brackets, as in "name(0, 5)".
        inverse: The inverse of `function`, with the same parameters. A target needs it. Defaults to None.
        fit: A function from one column's training values, of shape (rows,), to the statistics, which are saved with
            the model. Defaults to None, for a normaliser without statistics.

    Raises:
        InputError: If `name` is taken, a result depends on the other rows, or `inverse` does not invert `function`.

    Example:
        >>> import numpy as np, denselab
        >>> denselab.register_normaliser("cube_root", np.cbrt, inverse=lambda values: values**3)
        >>> regressor = denselab.DenseRegressor(settings={"target": ["cube_root", "zscore"]})
    """
    if name in BUILT_IN_NAMES or not name.isidentifier():
        raise InputError(f"name={name!r} is built in or is not an identifier; give the normaliser another name")
    TRANSFORMS[name] = Transform(function, inverse, fit)
    try:
        Normaliser.fit(name, np.array([[0.2], [0.5], [0.9], [3.0], [7.0]]))
    except InputError:
        del TRANSFORMS[name]
        raise
    except TypeError, ValueError:
        pass  # it needs arguments or other values; training checks it again on the real data


class Normaliser(Schema):
    """One normaliser, with the statistics that it fitted on the training set."""

    expression: str  # such as "clip(0, 5)"
    centre: Array | None = None
    scale: Array | None = None
    statistics: Array | None = None  # from a custom `fit`, as (statistics, columns)
    constant_columns: list[int] = []  # on which a custom `fit` is degenerate

    @classmethod
    def fit(cls, expression: str, values: np.ndarray) -> Normaliser:
        name, normaliser = parse_normaliser(expression)[0], cls(expression=expression)
        if name in SCALERS:
            normaliser.centre, normaliser.scale = SCALERS[name](values)
        elif name not in BUILT_IN_NAMES:
            if fit_column := TRANSFORMS[name].fit:
                normaliser.statistics = np.array([np.ravel(fit_column(column)) for column in values.T], float).T
                normaliser.constant_columns = np.flatnonzero(np.ptp(values, axis=0) == 0).tolist()
            normaliser._check_custom_transform(values[:: len(values) // 100 + 1])
        return normaliser

    @property
    def is_same_for_all_columns(self) -> bool:
        parameters = (self.centre, self.scale, self.statistics)
        return all(each is None or not np.ptp(each, axis=-1).any() for each in parameters)

    def transform(self, values: np.ndarray) -> np.ndarray:
        if self.centre is not None and self.scale is not None:
            # A column that was constant in training maps to 0, whatever it holds later.
            return (values - self.centre) / np.where(self.scale > 0, self.scale, np.inf)
        result = self._transform.forward(values, *self._arguments)
        return (
            np.where(np.isin(range(values.shape[1]), self.constant_columns), 0, result)
            if self.constant_columns
            else result
        )

    def inverse_transform(self, values: np.ndarray) -> np.ndarray:
        if self.centre is not None and self.scale is not None:
            return values * self.scale + self.centre
        assert self._transform.inverse is not None, "a recipe rejects such a normaliser on the target"
        return self._transform.inverse(values, *self._arguments)

    @property
    def _transform(self) -> Transform:
        return TRANSFORMS[parse_normaliser(self.expression)[0]]

    @property
    def _arguments(self) -> list[Any]:
        return [*([] if self.statistics is None else self.statistics), *parse_normaliser(self.expression)[1]]

    @np.errstate(all="ignore")
    def _check_custom_transform(self, values: np.ndarray) -> None:
        """Reject a function that would silently give wrong predictions."""
        name, batch_result = parse_normaliser(self.expression)[0], self.transform(values.copy())
        row_results = np.vstack([self.transform(row[None].copy()) for row in values])
        if np.shape(batch_result) != values.shape or not np.allclose(row_results, batch_result, equal_nan=True):
            raise InputError(
                f"the result of {name!r} depends on the other rows; compute its statistics in fit, as in "
                "register_normaliser(name, lambda v, low, high: (v - low) / (high - low), "
                "fit=lambda v: (v.min(), v.max()))"
            )
        if self._transform.inverse:
            restored = self.inverse_transform(batch_result)
            # A function that clips has no exact inverse, but a round trip must give the same result.
            is_correct = np.isclose(restored, values) | np.isclose(self.transform(restored), batch_result)
            if not (is_correct | ~np.isfinite(batch_result)).all():
                raise InputError(f"the inverse of {name!r} does not restore its input; correct the inverse")


class NormaliserChain(Schema):
    """Normalisers that are applied in order to the same columns."""

    columns: list[str]
    steps: list[Normaliser]

    @classmethod
    def fit(cls, expressions: Sequence[str], columns: list[str], values: np.ndarray) -> NormaliserChain:
        chain = cls(columns=columns, steps=[])
        for expression in expressions:
            is_stateless = parse_normaliser(expression)[0] in BUILT_IN_NAMES - SCALERS.keys()
            chain.steps.append(Normaliser.fit(expression, values if is_stateless else chain.transform(values)))
        return chain

    def transform(self, values: np.ndarray) -> np.ndarray:
        for step in self.steps:
            with np.errstate(all="ignore"):
                inputs, values = values, step.transform(values)
            if isinstance(values, np.ndarray) and not np.isfinite(values).all():
                row, column = np.argwhere(~np.isfinite(values))[0]
                raise InputError(
                    f"{step.expression!r} is undefined for {inputs[row, column]:g} in column "
                    f"{self.columns[column]!r}; clip the column first, or choose another normaliser"
                )
        return values

    @property
    def custom_names(self) -> list[str]:
        return [name for step in self.steps if (name := parse_normaliser(step.expression)[0]) not in BUILT_IN_NAMES]

    def inverse_transform(self, values: np.ndarray) -> np.ndarray:
        for step in reversed(self.steps):
            values = step.inverse_transform(values)
        return values
