"""The name, unit, direction and display format of each metric."""

import math
from dataclasses import dataclass, replace

from denselab.utils.text import format_number

SET_NAMES = {"train": "training", "validation": "validation", "test": "test"}


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str | None = ""  # None means the target's unit
    higher_is_better: bool = False
    digits: int = 4

    @property
    def scale(self) -> int:
        """The factor from a recorded value to a displayed one: a fraction is displayed as a percentage."""
        return 100 if self.unit == "%" else 1

    @property
    def sign(self) -> int:
        """The factor after which a higher value is better."""
        return 1 if self.higher_is_better else -1

    @property
    def worst_value(self) -> float:
        """The value that a diverged run is given."""
        return 0 if self.higher_is_better else math.inf

    def format_value(self, value: float) -> str:
        if self.higher_is_better and not self.unit:  # a score whose maximum is 1
            return f"{value:z.{self.digits}f}"
        return f"{100 * value:.2f} %" if self.unit == "%" else format_number(value, self.digits)

    def format_difference(self, value: float) -> str:
        return f"{100 * value:.1f} percentage points" if self.unit == "%" else format_number(value, 2)

    def format_axis_label(self, target_unit: str, capitalise: bool = True) -> str:
        unit = target_unit if self.unit is None else self.unit
        return (self.name[0].upper() + self.name[1:] if capitalise else self.name) + (f" ({unit})" if unit else "")


_METRICS = {
    "rmse": Metric("RMSE", unit=None),
    "mae": Metric("MAE", unit=None),
    "r2": Metric("R²", higher_is_better=True, digits=3),
    "auc": Metric("AUC", higher_is_better=True, digits=3),
    "average_precision": Metric("average precision", higher_is_better=True, digits=3),
    "precision": Metric("precision", unit="%", higher_is_better=True),
    "recall": Metric("recall", unit="%", higher_is_better=True),
    "log_loss": Metric("log loss", unit="nats"),
    "accuracy": Metric("accuracy", unit="%", higher_is_better=True),
    "cost": Metric("cost", digits=6),
    "regularised_cost": Metric("regularised cost", digits=6),
}


def get_metric(key: str) -> Metric:
    """Look up a key of `results.json`, such as `rmse` or `validation_accuracy`."""
    set_name, _, name = key.partition("_")
    if set_name in SET_NAMES:
        return replace(_METRICS[name], name=f"{SET_NAMES[set_name]} {_METRICS[name].name}")
    return _METRICS[key]
