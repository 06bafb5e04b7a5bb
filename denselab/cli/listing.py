"""`denselab listing`: a recipe as a complete Keras script, on its own dataset."""

from denselab.datasets.data_directory import DataDirectory
from denselab.datasets.registry import DatasetRegistry
from denselab.preprocessing.task import infer_task
from denselab.recipes.recipe import Recipe
from denselab.training.data import encode_split
from denselab.training.listing import generate_listing
from denselab.training.listing_sources import create_dataset_source


def generate_recipe_listing(recipe: Recipe, dataset: str) -> str:
    split = DatasetRegistry(directory := DataDirectory()).get_split(dataset)
    recipe, _ = infer_task(recipe, split.sets["train"][split.target])
    sizes = encode_split(recipe, split.without_test_set()).sizes
    return generate_listing(recipe, sizes, create_dataset_source(dataset, split.sets, 0, directory))
