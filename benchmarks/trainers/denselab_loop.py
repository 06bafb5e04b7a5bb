import denselab.training.backend  # noqa: F401

# isort: split
import numpy as np
import pandas as pd

from benchmarks.trainers import LEARNING_RATE, Job, TrainFunction
from denselab.datasets.split import Split
from denselab.evaluation.experiment import run_experiment
from denselab.recipes.recipe import Recipe
from denselab.training.data import encode_split


def build_trainer(job: Job) -> TrainFunction:
    recipe = Recipe(
        inputs={"*": []},
        hidden=job.hidden,
        output="softmax" if job.is_classification else "linear",
        learning_rate=LEARNING_RATE,
        batch_size=job.batch_size,
        epochs=job.epochs,
        periods=1,
    )
    arrays = {"train": (job.X, job.y), "validation": (job.X_validation, job.y_validation)}
    sets = {name: pd.DataFrame(X, copy=False).add_prefix("x").assign(y=y) for name, (X, y) in arrays.items()}
    data = encode_split(recipe, Split("y", sets))

    def train_model() -> float:
        experiment = run_experiment("benchmark", recipe, data, range(job.seed_count))
        losses = experiment.get_values(f"validation_{recipe.task.loss_metric}")
        return float(np.mean(losses if job.is_classification else losses**2))

    return train_model
