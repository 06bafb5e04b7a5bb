import warnings
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchmarks.trainers import LEARNING_RATE, Job, TrainFunction


def create_mlp(is_classification: bool, hidden: list[int], batch_size: int, epochs: int) -> Any:
    """Return an MLP that runs Adam for exactly `epochs` epochs, with no regularisation."""
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    return (MLPClassifier if is_classification else MLPRegressor)(
        hidden_layer_sizes=hidden,
        alpha=0,
        batch_size=batch_size,
        learning_rate_init=LEARNING_RATE,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=0,
    )


def build_trainer(job: Job) -> TrainFunction:
    def compute_loss(model: Any, X: np.ndarray, y: np.ndarray) -> float:
        if job.is_classification:
            return -np.log(model.predict_proba(X)[np.arange(len(y)), y] + 1e-30).mean()
        return np.square(model.predict(X) - y).mean()

    def train_model() -> float:
        model = create_mlp(job.is_classification, job.hidden, job.batch_size, job.epochs).fit(job.X, job.y)
        compute_loss(model, job.X, job.y)
        return compute_loss(model, job.X_validation, job.y_validation)

    return train_model
