"""The kind of prediction problem, and the metrics that go with it."""

from enum import StrEnum


class Task(StrEnum):
    REGRESSION = "regression"
    MULTICLASS = "multiclass"  # one class for each row, which includes binary classification
    MULTILABEL = "multilabel"

    @property
    def loss_metric(self) -> str:
        """The metric that training minimises and early stopping monitors."""
        return "rmse" if self is Task.REGRESSION else "log_loss"

    @property
    def headline_metric(self) -> str:
        """The metric by which models are reported and ranked."""
        return "rmse" if self is Task.REGRESSION else "accuracy"
