"""Sample weights, from the user's weights and the recipe's class weights."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from denselab.parsing.categories import lookup_categories
from denselab.preprocessing.targets import MulticlassTarget, Target
from denselab.recipes.recipe import Recipe
from denselab.utils.errors import InputError
from denselab.utils.text import format_list


def compute_sample_weights(
    recipe: Recipe, target: Target, y_true: Mapping[str, np.ndarray], sample_weight: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Return weights for the sets that need any. Their training mean is 1, and the test set is never weighted."""
    if not (recipe.class_weight and isinstance(target, MulticlassTarget)):
        return {} if sample_weight is None else {"train": sample_weight / sample_weight.mean()}
    if recipe.class_weight == "balanced":  # as in scikit-learn: by total weight, and not by row count
        totals = np.bincount(y_true["train"], sample_weight, target.output_dim)
        class_weights = 1 / np.where(totals > 0, totals, np.inf)
    else:
        class_weights = _lookup_class_weights(recipe.class_weight, target)
    weights = {name: class_weights[labels] for name, labels in y_true.items() if name != "test"}
    weights["train"] = weights["train"] * (1 if sample_weight is None else sample_weight)
    if not (mean := weights["train"].mean()):
        raise InputError(f"class_weight={recipe.class_weight} gives every row the weight 0; make one weight positive")
    return {name: each / mean for name, each in weights.items()}


def _lookup_class_weights(weights_by_label: Mapping[str, float], target: MulticlassTarget) -> np.ndarray:
    indices = lookup_categories(target.class_names, pd.Series(list(weights_by_label), dtype=object))
    is_known = indices >= 0
    # As in scikit-learn, an unknown label is allowed if every class has a weight, since a fold may lack a class.
    if not is_known.all() and is_known.sum() < target.output_dim:
        label = list(weights_by_label)[is_known.argmin()]
        raise InputError(f"class_weight names {label!r}, but the classes are {format_list(target.class_names)}")
    class_weights = np.ones(target.output_dim)
    class_weights[indices[is_known]] = np.array(list(weights_by_label.values()))[is_known]
    return class_weights
