"""Recipes: the typed hyperparameters of a model, and ways to override them."""
