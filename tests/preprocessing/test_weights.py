import numpy as np
import pandas as pd
import pytest
from sklearn.utils.class_weight import compute_class_weight
from table_helpers import encode_table, load_table

from denselab.datasets.split import Split
from denselab.recipes.recipe import Recipe
from denselab.training.data import encode_split
from denselab.training.ensemble import train_model
from denselab.utils.errors import InputError

IMBALANCED_FRAME = pd.DataFrame({"a": np.arange(400) % 2, "y": np.repeat(["no", "yes"], [300, 100])})


def test_balanced_weights_match_sklearn():
    pytest.importorskip("sklearn", minversion="1.7")
    labels, weights = np.repeat([0, 1, 2], [30, 10, 5]), np.random.default_rng(0).random(45)
    expected = compute_class_weight("balanced", classes=np.arange(3), y=labels, sample_weight=weights)[labels] * weights
    split = Split("y", {"train": pd.DataFrame({"x": weights, "y": labels})}, sample_weight=weights)
    data = encode_split(Recipe(steps=1, output="softmax", class_weight="balanced"), split)
    np.testing.assert_allclose(data.sets["train"].sample_weight, expected / expected.mean())


@pytest.mark.parametrize(
    ("settings", "expected"), [({"class_weight": "balanced"}, 0.5), ({"class_weight.yes": 9}, 0.75)]
)
def test_class_weight_shifts_probabilities(settings, expected):
    table, _ = load_table(IMBALANCED_FRAME, "y", settings)
    model = train_model(table.recipe, encode_table(table), seed=0).require_model()
    probabilities = model.compute_probabilities(model.predict_logits(IMBALANCED_FRAME))
    assert probabilities[:, 1].mean() == pytest.approx(expected, abs=0.03)
    assert model.recipe.with_settings({"class_weight": "none"}).class_weight is None


def test_rejects_unknown_class_and_regression():
    with pytest.raises(InputError, match="names 'ja', but the classes are no, yes"):
        encode_table(load_table(IMBALANCED_FRAME, "y", {"class_weight.ja": 2})[0])
    with pytest.raises(InputError, match="class_weight needs"):
        Recipe(steps=1).with_settings({"output": "linear", "class_weight": "balanced"})
