"""Small dense networks in TensorFlow/Keras. docs/api.md lists the public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from denselab.estimators import DenseClassifier, DenseRegressor
    from denselab.keras_fit.fit import fit
    from denselab.pipelines.api import run
    from denselab.pipelines.comparison import compare
    from denselab.preprocessing.normalisers import register_normaliser
    from denselab.utils.errors import InputError
    from denselab.utils.notes import DenselabWarning

__all__ = [
    "DenseClassifier",
    "DenseRegressor",
    "DenselabWarning",
    "InputError",
    "compare",
    "fit",
    "register_normaliser",
    "run",
]

_MODULES = {
    "DenseClassifier": "estimators",
    "DenseRegressor": "estimators",
    "DenselabWarning": "utils.notes",
    "InputError": "utils.errors",
    "compare": "pipelines.comparison",
    "fit": "keras_fit.fit",
    "register_normaliser": "preprocessing.normalisers",
    "run": "pipelines.api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that prediction does not import TensorFlow."""
    if name not in _MODULES:
        raise AttributeError(f"module 'denselab' has no attribute {name!r}")
    return getattr(import_module(f"denselab.{_MODULES[name]}"), name)
