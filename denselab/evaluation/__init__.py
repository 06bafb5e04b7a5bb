"""Evaluation: cross-validation, baselines, feature importance, multi-seed experiments, sweeps and claims."""
