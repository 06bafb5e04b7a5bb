"""The registry of normalisers that a recipe can name. Each acts on an array of shape (rows, columns)."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from denselab.utils.arrays import cast_array, clip_array, get_namespace
from denselab.utils.errors import InputError
from denselab.utils.text import suggest_choice

CentreAndScale = tuple[np.ndarray, np.ndarray]


def _fit_min_max(values: np.ndarray) -> CentreAndScale:
    low, high = values.min(axis=0), values.max(axis=0)
    return (low + high) / 2, (high - low) / 2


def _fit_zscore(values: np.ndarray) -> CentreAndScale:
    # Rounding gives a constant column a standard deviation near 1e-17, which would amplify any later change.
    return values.mean(axis=0), values.std(axis=0) * (np.ptp(values, axis=0) > 0)


def _fit_robust(values: np.ndarray) -> CentreAndScale:
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
    # A column that is mostly one value has an interquartile range of 0.
    return median, np.where(upper > lower, upper - lower, _fit_zscore(values)[1])


def _fit_unit_mean(values: np.ndarray) -> CentreAndScale:
    return np.zeros(values.shape[1]), np.abs(values).mean(axis=0)


def _fit_power_of_ten(values: np.ndarray) -> CentreAndScale:
    centre, magnitude = _fit_unit_mean(values)
    return centre, 10 ** np.floor(np.log10(np.where(magnitude > 0, magnitude, 1) / 100))


def infer_max_pixel_value(pixels: np.ndarray) -> int:
    """Return 255 or 1. Resampling can take pixels on the 0 to 1 scale slightly above 1."""
    return 255 if pixels.max() > 2 else 1


def _fit_pixel_range(values: np.ndarray) -> CentreAndScale:
    return np.zeros(values.shape[1]), np.full(values.shape[1], infer_max_pixel_value(values), float)


# These fit a centre and a scale on the training set, and compute (x - centre) / scale.
SCALERS: dict[str, Callable[[np.ndarray], CentreAndScale]] = {
    "linear": _fit_min_max,
    "zscore": _fit_zscore,
    "robust": _fit_robust,
    "unit_mean": _fit_unit_mean,
    "hundreds": _fit_power_of_ten,
    "pixels": _fit_pixel_range,
}


@dataclass(frozen=True)
class Transform:
    """An element-wise function. Its arguments are the values, any results of `fit`, and then any in brackets."""

    forward: Callable[..., np.ndarray]
    inverse: Callable[..., np.ndarray] | None = None
    fit: Callable[[np.ndarray], Any] | None = None


TRANSFORMS: dict[str, Transform] = {
    "log": Transform(lambda x: get_namespace(x).log1p(x), lambda x: get_namespace(x).expm1(x)),
    "soft_log": Transform(lambda x: get_namespace(x).arcsinh(x), lambda x: get_namespace(x).sinh(x)),
    "clip": Transform(clip_array, clip_array),
    "threshold": Transform(lambda x, value: cast_array(x > np.array([value]), x.dtype)),
    "divide": Transform(lambda x, by: x / by, lambda x, by: x * by),
    "soft_clip": Transform(lambda x, limit: x / get_namespace(x).sqrt(1 + (x / limit) ** 2)),
}
BUILT_IN_NAMES = frozenset(SCALERS | TRANSFORMS)


@cache
def parse_normaliser(text: str) -> tuple[str, tuple[float, ...]]:
    """Parse "clip(0, 5)" into ("clip", (0.0, 5.0))."""
    name, *arguments = re.split(r"[(,]", text.strip().removesuffix(")"))
    try:
        return name.strip(), tuple(float(argument) for argument in arguments if argument.strip())
    except ValueError:
        raise InputError(f"the normaliser {text!r} needs numeric arguments, as in 'clip(0, 5)'") from None


def check_normaliser(text: str, *, invertible: bool = False) -> str:
    """Return `text`, or raise unless it is a registered normaliser with valid arguments."""
    name, arguments = parse_normaliser(text)
    if name in SCALERS:
        if arguments:
            raise InputError(f"the normaliser {name!r} takes no arguments; remove them from {text!r}")
        return text
    if name not in TRANSFORMS:
        remedy = suggest_choice(name, SCALERS | TRANSFORMS)
        raise InputError(f"unknown normaliser {name!r}: {remedy} (a custom one needs register_normaliser first)")
    if name in BUILT_IN_NAMES:
        parameters = list(inspect.signature(TRANSFORMS[name].forward).parameters)[1:]
        if len(arguments) != len(parameters) or list(arguments) != sorted(arguments):
            raise InputError(f"write {text!r} as {name}({', '.join(parameters)})")
    if invertible and TRANSFORMS[name].inverse is None:
        raise InputError(f"the normaliser {name!r} has no inverse, which a target needs; choose another")
    return text
