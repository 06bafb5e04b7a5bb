from itertools import pairwise

import torch

from benchmarks.trainers import LEARNING_RATE, Job, TrainFunction


def build_trainer(job: Job) -> TrainFunction:
    torch.set_flush_denormal(True)  # Adam's moments decay into subnormal numbers, which are slow
    X, y, X_validation, y_validation = map(torch.from_numpy, (job.X, job.y, job.X_validation, job.y_validation))

    def compute_loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        if job.is_classification:
            return torch.nn.functional.cross_entropy(outputs, targets)
        return torch.nn.functional.mse_loss(outputs[:, 0], targets)

    def train_model() -> float:
        layers = [torch.nn.Linear(input_dim, output_dim) for input_dim, output_dim in pairwise(job.layer_sizes)]
        for layer in layers:
            torch.nn.init.xavier_uniform_(layer.weight)
            torch.nn.init.zeros_(layer.bias)
        modules = [module for layer in layers for module in (layer, torch.nn.ReLU(inplace=True))]
        model = torch.nn.Sequential(*modules[:-1])
        optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
        for indices in torch.from_numpy(job.sample_batches(0)):
            optimiser.zero_grad()
            compute_loss(model(X.index_select(0, indices)), y.index_select(0, indices)).backward()
            optimiser.step()
        with torch.inference_mode():
            compute_loss(model(X), y)
            return float(compute_loss(model(X_validation), y_validation))

    return train_model
