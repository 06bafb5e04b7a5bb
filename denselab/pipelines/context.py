"""The context that a pipeline trains in, and the output that it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from denselab.datasets.data_directory import DataDirectory
from denselab.datasets.registry import DatasetRegistry
from denselab.datasets.split import Split
from denselab.evaluation.claims import Claim
from denselab.evaluation.experiment import Experiment, run_experiment
from denselab.evaluation.sweep import SweepResult, run_sweep
from denselab.recipes.grid import Grid, expand_grid
from denselab.recipes.recipe import Recipe, load_recipe
from denselab.report.charts import Figure
from denselab.report.results import Published, Table
from denselab.training.data import EncodedSplit, encode_split
from denselab.training.listing_sources import DataSource, create_dataset_source
from denselab.utils.terminal import show_progress

CHECKPOINT_STEPS = {"mnist_dnn": (10, 100)}  # by recipe; first_layer_weights plots these checkpoints


@dataclass
class PipelineOutput:
    title: str
    question: str
    experiments: list[Experiment] = field(default_factory=list)  # their records and models are saved
    controls: list[Experiment] = field(default_factory=list)  # only their records are saved
    claims: list[Claim] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    published: list[Published] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)


class PipelineContext:
    """Trains recipes over `seeds`, and caches the experiments so that pipelines share them."""

    def __init__(
        self, data_directory: DataDirectory, seeds: Sequence[int], recipes: Mapping[str, Recipe], ablation: bool = False
    ) -> None:
        self.data_directory, self.datasets = data_directory, DatasetRegistry(data_directory)
        self.seeds = list(seeds)
        self.ablation = ablation  # --ladder: beat_the_book trains every ablation step
        self._recipes = recipes
        self._experiments: dict[str, Experiment] = {}
        self._encoded_splits: dict[tuple[Split, str], EncodedSplit] = {}

    @cached_property
    def bundled_context(self) -> PipelineContext:
        """A context with the same seeds, but without the user's settings or files."""
        return PipelineContext(DataDirectory(), self.seeds, {})

    def get_recipe(self, name: str) -> Recipe:
        """Return the bundled recipe `name`, with the user's settings applied."""
        return self._recipes.get(name) or load_recipe(name)

    def is_changed(self, name: str) -> bool:
        return name in self._recipes and self._recipes[name] != load_recipe(name)

    def get_split(self, recipe: Recipe, seed: int = 0) -> Split:
        assert recipe.dataset is not None, "every pipeline's recipe sets dataset"
        return self.datasets.get_split(recipe.dataset, seed)

    def create_listing_source(self, experiment: Experiment) -> DataSource:
        recipe, seed = experiment.recipe, experiment.median_seed
        return create_dataset_source(str(recipe.dataset), self.get_split(recipe, seed).sets, seed, self.data_directory)

    def get_encoded_split(self, recipe: Recipe, split: Split | None = None) -> EncodedSplit:
        """Encode `split`, or by default the recipe's dataset. Encoded images are large, so only one is cached."""
        split = split or self.get_split(recipe)
        if (key := (split, recipe.encoding_key)) not in self._encoded_splits:
            self._encoded_splits.clear()
            self._encoded_splits[key] = encode_split(recipe, split)
        return self._encoded_splits[key]

    def train_recipe(
        self, recipe_name: str, run_name: str = "", seeds: Sequence[int] = (), **settings: Any
    ) -> Experiment:
        """Train a recipe with `settings` changed. `run_name` defaults to `recipe_name`, and `seeds` to all."""
        name, seeds = run_name or recipe_name, seeds or self.seeds
        recipe = self.get_recipe(recipe_name).with_settings(settings)
        if (key := f"{recipe.model_dump_json()} {seeds}") not in self._experiments:

            def encode_seed_split(seed: int) -> EncodedSplit:
                return encode_split(recipe, self.get_split(recipe, seed))

            data = encode_seed_split if recipe.dataset == "ex3" else self.get_encoded_split(recipe)
            checkpoint_steps = CHECKPOINT_STEPS.get(recipe_name, ())
            with show_progress(name, total=len(seeds)) as progress:
                self._experiments[key] = run_experiment(name, recipe, data, seeds, progress, checkpoint_steps)
        return replace(self._experiments[key], name=name)

    def sweep_recipe(self, recipe_name: str, grid: Grid) -> SweepResult:
        recipe = self.get_recipe(recipe_name)
        with show_progress(f"{recipe_name} sweep", total=len(expand_grid(grid)) * len(self.seeds)) as progress:
            return run_sweep(recipe, grid, lambda seed: self.get_split(recipe, seed), self.seeds, progress)
