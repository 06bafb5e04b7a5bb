import numpy as np
import pandas as pd
from table_helpers import encode_table, load_table

from denselab.datasets.split import Split
from denselab.preprocessing.target_encoding import TargetEncoder
from denselab.recipes.recipe import Recipe
from denselab.training.data import encode_split


def test_training_encoding_excludes_own_row_and_duplicates():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.integers(500, size=1500), "b": rng.integers(40, size=1500), "y": rng.random(1500)})
    recipe = Recipe(steps=1, output="linear", inputs={"*": ["category"]}, target_encoding=True)
    data = encode_split(recipe, Split("y", {"train": pd.concat([frame] * 3)}, groups=np.tile(np.arange(1500), 3)))
    for name in ("a", "a and b"):
        index = data.features.feature_names.index(f"{name}: mean target 0")
        assert abs(np.corrcoef(data.sets["train"].inputs[:1500, index], frame.y)[0, 1]) < 0.1
        assert np.corrcoef(data.features.transform(frame)[:, index], frame.y)[0, 1] > 0.45


def test_model_stores_no_value_that_occurs_once(cases_directory):
    counts = pd.read_csv(path := cases_directory / "unique_names.csv").name.value_counts()
    data = encode_table(load_table(path)[0])
    stored = data.features.to_json().decode() + " ".join(data.notes)
    assert [name for name in counts.index if name in stored] == counts.index[counts > 1].tolist()
    assert data.features.target_encoders[0].counts.min() > 1


def test_difference_of_stored_sums_does_not_give_a_target():
    """Each value of `a` has three rows, and two of them share a value of `b`."""
    targets = np.random.default_rng(0).normal(size=(300, 1))
    codes = {"a": np.arange(300) // 3, "b": (np.arange(300) % 3 == 2).astype(int)}
    single, pair = (TargetEncoder.fit(columns, codes, targets) for columns in (["a"], ["a", "b"]))
    assert (single.sums - pair.sums - targets[2::3]).std() > 0.3
