"""The preset experiments, and the settings that suit each dataset."""

from collections.abc import Mapping
from typing import NamedTuple

from denselab.playground.settings import Settings, parse_query
from denselab.utils.errors import InputError
from denselab.utils.text import suggest_choice


class Preset(NamedTuple):
    title: str
    description: str
    settings: Settings
    comparison: Settings
    steps_per_frame: int = 3


DIGITS_SETTINGS = Settings(data="digits", hidden=(36,), activation="relu", rate=0.001)
_HOUSING = Settings(data="housing", hidden=(10, 10), activation="relu")
_XOR, _CIRCLES = Settings(data="xor", hidden=(8,)), Settings(data="circles", hidden=(8,))
_NOISY = Settings(data="moons", rows=100, noise=0.2, activation="relu")
_SIGMOIDS = Settings(data="circles", hidden=(4,), activation="sigmoid", rate=0.03)
_DEEP = Settings(data="circles", hidden=(8,) * 6, optimiser="sgd", rate=0.1)
PRESETS = {  # by the URL parameter `preset`, which the lessons use
    "feature-scaling": Preset(
        "Feature scaling",
        "Run B's features are not normalised. Its loss oscillates, because the largest features dominate the gradient.",
        _HOUSING.replace_fields(normaliser="linear", rate=0.003),
        _HOUSING.replace_fields(normaliser="none", rate=0.003),
    ),
    "adagrad-vs-adam": Preset(
        "AdaGrad vs Adam",
        "Both runs have the same initial weights. Compare how fast their losses fall, and which ends lower.",
        _HOUSING.replace_fields(normaliser="linear", optimiser="adagrad", rate=0.1),
        _HOUSING.replace_fields(normaliser="linear", optimiser="adam", rate=0.01),
    ),
    "high-learning-rate": Preset(
        "High learning rate",
        "Run A overshoots the minimum further at every step, so its gradients explode. Only run B's rate differs.",
        _HOUSING.replace_fields(optimiser="sgd", rate=1, activation="silu"),
        _HOUSING.replace_fields(optimiser="sgd", rate=0.03, activation="silu"),
    ),
    "no-activation": Preset(
        "No activation",
        "Without an activation function the network is linear, so run A's decision boundary is a straight line.",
        _CIRCLES.replace_fields(activation="linear"),
        _CIRCLES,
    ),
    "xor": Preset(
        "XOR",
        "No straight line separates XOR, so the linear run B fails. Run A combines the lines of its hidden units.",
        _XOR,
        _XOR.replace_fields(hidden=()),
    ),
    "overfitting": Preset(
        "Overfitting",
        "Of the 100 training rows, 20 have a wrong label. Run A fits them, so its validation loss rises. "
        "Run B's L2 penalty keeps its boundary smooth.",
        _NOISY,
        _NOISY.replace_fields(l2=1),
        steps_per_frame=10,
    ),
    "vanishing-gradients": Preset(
        "Vanishing gradients",
        "A sigmoid's slope is at most 1/4, so run A's gradient shrinks in each layer of backpropagation, and the first "
        "layers barely learn. Run B uses tanh, whose slope reaches 1.",
        _DEEP.replace_fields(activation="sigmoid"),
        _DEEP,
    ),
    "symmetry": Preset(
        "Symmetry",
        "Run A's weights start at zero, and run B's at random values. Compare the hidden units of the two networks.",
        _SIGMOIDS.replace_fields(initialiser="zeros"),
        _SIGMOIDS,
    ),
}


def find_preset_name(settings: Settings, comparison: Settings | None) -> str | None:
    return next(
        (name for name, each in PRESETS.items() if (each.settings, each.comparison) == (settings, comparison)), None
    )


def parse_preset_query(query: Mapping[str, str]) -> Preset:
    """Return the preset that `query` names, with its other parameters applied."""
    if (name := query["preset"]) not in PRESETS:
        raise InputError(f"preset cannot be {name[:40]!r}: {suggest_choice(name, PRESETS)}")
    settings, comparison = parse_query(query, PRESETS[name].settings, PRESETS[name].comparison)
    assert comparison is not None
    return PRESETS[name]._replace(settings=settings, comparison=comparison)
