from itertools import chain

import pytest

from denselab.pipelines.beat_the_book import HOUSING_STEPS, MNIST_STEPS
from denselab.recipes.recipe import load_recipe


@pytest.mark.parametrize(
    ("book_name", "best_name", "steps"),
    [("housing_mixed", "housing_best", HOUSING_STEPS), ("mnist_dnn", "mnist_best", MNIST_STEPS)],
)
def test_ablation_steps_cover_every_changed_setting(book_name, best_name, steps):
    book, best = load_recipe(book_name).model_dump(), load_recipe(best_name).model_dump()
    differences = {key for key in book if book[key] != best[key]}
    assert differences - set(chain(*steps.values())) == {"description", "ensemble"}
    assert all(differences & set(keys) for keys in list(steps.values())[:-1])
