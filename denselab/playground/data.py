"""The playground's datasets, and the conversion of its settings to a recipe."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_circles, make_moons

from denselab.datasets import housing
from denselab.datasets.data_directory import DataDirectory
from denselab.datasets.registry import DatasetRegistry
from denselab.datasets.split import Split, split_randomly
from denselab.evaluation.baselines import predict_linear
from denselab.model.scoring import compute_loss, convert_to_logits
from denselab.model_selection.schemes import create_tuning_split
from denselab.playground.settings import Normaliser, Settings
from denselab.preprocessing.loading import load_training_table
from denselab.preprocessing.preprocessor import Preprocessor
from denselab.recipes.recipe import IGNORE, OTHER_COLUMNS, Output, Recipe
from denselab.report.findings import describe_structure
from denselab.training.data import encode_split
from denselab.training.listing_sources import DataSource, format_arguments, format_literal
from denselab.utils.notes import Notes
from denselab.utils.threads import cached, limit_blas_threads

DATASET_TITLES = {
    "location": "Housing, by location",
    "housing": "Housing, all features",
    "digits": "Handwritten digits",
    "moons": "Synthetic: two moons",
    "circles": "Synthetic: two circles",
    "spirals": "Synthetic: two spirals",
    "xor": "Synthetic: XOR",
    "upload": "Upload a file",
}
SYNTHETIC_ROWS, MAX_SAMPLE_ROWS = 800, 5000
MAX_EVALUATION_ROWS = 1500  # of each set, in each frame
MAX_BASELINE_CELLS, MAX_BASELINE_CLASSES = 6_000_000, 100
OUTPUT_BY_TASK: dict[str, Output] = {"auto": "auto", "regression": "linear", "classification": "softmax"}
_registry = DatasetRegistry(DataDirectory())
_baseline_executor = ThreadPoolExecutor(1)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Scripts that users have exported use `split`, `sample_training_set` and the two loading functions."""

    title: str
    split: Split
    output: Output
    loading_code: str  # the Python expression that gives this dataset
    axis_units: tuple[str, str] = ("", "")
    notes: list[str] = field(default_factory=list)
    ignored_columns: Sequence[str] = ()
    missing_codes: Sequence[float] = ()
    file_name: str = ""  # of an upload

    @property
    def target_unit(self) -> str:
        return self.split.unit or f"units of {self.split.target}"

    @property
    def listing_source(self) -> DataSource:
        imports = [
            f"from denselab.playground.data import {self.loading_code.partition('(')[0]}",
            "from denselab.training.listing_data import PreprocessedData",
        ]
        comments = [f"Run this in the directory of {format_literal(self.file_name)}."] if self.file_name else []
        expression = f"PreprocessedData({self.loading_code}.split, preprocessing)"
        return DataSource(imports, expression, {"validation": "validation"}, comments)

    @cached_property
    def validation_key(self) -> tuple[str, int]:
        """Equal for datasets on which validation losses can be compared."""
        return self.output, int(pd.util.hash_pandas_object(self.split.sets["validation"][self.split.target]).sum())

    @cached_property
    def raw_preprocessor(self) -> Preprocessor:
        """Parses and imputes the features, but does not normalise them."""
        frame = self.split.sets["train"].drop(columns=self.split.target)
        return Preprocessor.fit(self._create_recipe({OTHER_COLUMNS: []}, steps=1), frame, self.split.column_types)

    @cached_property
    def linear_loss(self) -> Future[float | None]:
        """The validation loss of ridge or logistic regression. It can take seconds, so it has its own thread."""
        return _baseline_executor.submit(self._compute_linear_loss)

    @cached_property
    def numeric_sample(self) -> pd.DataFrame:
        """The first training rows of the numeric features. Pixels are excluded, since they share one scale."""
        names = [] if self.raw_preprocessor.pixel_layout else self.raw_preprocessor.numeric.numbers
        features = self.raw_preprocessor.transform(self.split.sets["train"].head(MAX_SAMPLE_ROWS))
        return pd.DataFrame(features[:, : len(names)], columns=names, dtype=float)

    @property
    def is_two_dimensional(self) -> bool:
        """Whether the features are exactly two numeric columns, so that predictions can be drawn as a map."""
        numeric_count = len(self.raw_preprocessor.numeric.source_columns)
        return self.numeric_sample.shape[1] == numeric_count == 2 and not self.raw_preprocessor.vocabularies

    def get_normaliser_chain(self, column: str, normaliser: Normaliser) -> list[str]:
        if normaliser == "clip" and column in self.numeric_sample:
            low, high = self.numeric_sample[column].quantile([0.01, 0.99])
            # With equal percentiles, clipping would make a rare indicator constant.
            return [f"clip({low:.6g}, {high:.6g})", "linear"] if low < high else ["linear"]
        if normaliser == "log" and (column not in self.numeric_sample or self.numeric_sample[column].min() <= -1):
            return ["zscore"]  # ln(1 + x) is undefined, as for a western longitude
        return {"none": [], "log": ["log", "zscore"], "clip": ["linear"]}.get(normaliser, [normaliser])

    def build_recipe(self, settings: Settings, step_count: int) -> Recipe:
        """Entries of `settings.columns` that are not in this dataset are ignored."""
        chains = {name: self.get_normaliser_chain(name, settings.get_normaliser(name)) for name in self.numeric_sample}
        has_pixels = self.raw_preprocessor.pixel_layout is not None
        default_chain = ["pixels"] if has_pixels else self.get_normaliser_chain(OTHER_COLUMNS, settings.normaliser)
        inputs = {name: chain for name, chain in chains.items() if chain != default_chain}
        return self._create_recipe(
            inputs | {OTHER_COLUMNS: default_chain},
            description="From the playground",
            target=["zscore"] if self.output == "linear" else [],
            hidden=list(settings.hidden),
            activation=settings.activation,
            initialiser="symmetric" if settings.initialiser == "zeros" and settings.hidden else settings.initialiser,
            dropout=settings.dropout,
            l2=settings.l2,
            optimiser=settings.optimiser,
            learning_rate=settings.rate,
            batch_size=settings.batch,
            steps=max(step_count, 1),
        )

    def sample_training_set(self, row_count: int | None = None, label_noise: float = 0) -> Dataset:
        """Keep `row_count` random training rows, and give the fraction `label_noise` of them a wrong target."""
        if not (row_count or label_noise):
            return self
        rng, train, target = np.random.default_rng(0), self.split.sets["train"], self.split.target
        labels, sample = train[target], train.iloc[rng.permutation(len(train))[:row_count]]
        noisy_count = round(label_noise * len(sample))
        if self.output == "linear":
            values = sample[target].to_numpy(copy=True)
            values[:noisy_count] = rng.choice(labels, noisy_count)
        else:  # a Categorical keeps the classes that the sample lacks
            classes = pd.Index(labels.unique()).sort_values()
            codes = classes.get_indexer(sample[target])
            codes[:noisy_count] += rng.integers(1, len(classes), noisy_count)
            values = pd.Categorical.from_codes(codes % len(classes), classes)
        sets = self.split.sets | {"train": sample.assign(**{target: values})}
        arguments = format_arguments(row_count=row_count, label_noise=label_noise).removeprefix(", ")
        code = f"{self.loading_code}.sample_training_set({arguments})"
        return replace(self, split=replace(self.split, sets=sets, groups=None), loading_code=code)

    def _create_recipe(self, inputs: dict[str, list[str]], **settings: Any) -> Recipe:
        inputs = {name: [IGNORE] for name in self.ignored_columns} | inputs
        return Recipe(inputs=inputs, gaps=list(self.missing_codes), output=self.output, **settings)

    @limit_blas_threads()
    def _compute_linear_loss(self) -> float | None:
        data = encode_split(recipe := self.build_recipe(Settings(), step_count=1), self.split)
        (input_dim, output_dim, _), validation = data.sizes, data.sets["validation"]
        train = data.sets["train"].sample_rows(MAX_BASELINE_CELLS // input_dim)
        if output_dim > MAX_BASELINE_CLASSES or not np.ptp(train.y_true):
            return None
        class_count = None if self.output == "linear" else output_dim
        predictions = predict_linear(train.inputs, train.y_true, validation.inputs, class_count)
        raw_predictions = convert_to_logits(self.output, predictions) if class_count else predictions
        return compute_loss(recipe, raw_predictions, validation.y_true)


@cached()
def load_bundled_dataset(name: str) -> Dataset:
    title, code = DATASET_TITLES[name], f"load_bundled_dataset({format_literal(name)})"
    if name == "digits":
        return Dataset(title, _limit_validation_set(_registry.get_split("mnist").without_test_set()), "softmax", code)
    if name in ("housing", "location"):
        columns = housing.COLUMNS if name == "housing" else ["longitude", "latitude", housing.TARGET]
        sets = {key: frame[columns] for key, frame in _registry.get_split("housing").without_test_set().sets.items()}
        split = _limit_validation_set(Split(housing.TARGET, sets, housing.UNIT))
        return Dataset(title, split, "linear", code, ("degrees east", "degrees north"))
    points, labels = {
        "moons": lambda: make_moons(SYNTHETIC_ROWS, noise=0.2, random_state=0),
        "circles": lambda: make_circles(SYNTHETIC_ROWS, noise=0.12, factor=0.45, random_state=0),
        "spirals": _make_spirals,
        "xor": _make_xor,
    }[name]()
    frame = pd.DataFrame(points, columns=["x1", "x2"]).assign(label=labels)
    return Dataset(title, split_randomly(frame, "label", seed=0, validation=SYNTHETIC_ROWS // 2), "softmax", code)


def load_uploaded_dataset(
    path: Path | str,
    target: str,
    task: str = "auto",
    ignored_columns: Sequence[str] = (),
    missing_codes: Sequence[float] = (),
    split_by: str | None = None,
) -> Dataset:
    """Load a file as `denselab train` does, with the same limits. `task` is a key of `OUTPUT_BY_TASK`."""
    path, notes = Path(path), Notes()
    inputs = {name: [IGNORE] for name in ignored_columns} | {OTHER_COLUMNS: ["zscore"]}
    recipe = Recipe(steps=1, output=OUTPUT_BY_TASK[task], inputs=inputs, gaps=list(missing_codes))
    table = load_training_table(path, target, recipe, notes, split_by=split_by)
    notes.add(*([] if split_by else describe_structure(table.structure)))
    options = format_arguments(
        task=task != "auto" and task, ignored_columns=ignored_columns, missing_codes=missing_codes, split_by=split_by
    )
    dataset = Dataset(
        f"{path.name}, predicting {table.target}",
        _limit_validation_set(create_tuning_split(table)),
        table.recipe.output,
        f"load_uploaded_dataset({format_literal(path.name)}, {format_literal(target)}{options})",
        notes=list(notes),
        ignored_columns=ignored_columns,
        missing_codes=missing_codes,
        file_name=path.name,
    )
    reasons = dataset.raw_preprocessor.ignored_columns
    dataset.notes.extend(f"{name} is ignored: {reasons[name]}." for name in reasons if name not in ignored_columns)
    return dataset


def _limit_validation_set(split: Split) -> Split:
    """Keep evenly spaced rows, which are few enough to score in every frame."""
    frame = split.sets["validation"]
    indices = np.linspace(0, len(frame) - 1, min(MAX_EVALUATION_ROWS, len(frame)), dtype=int)
    return replace(split, sets=split.sets | {"validation": frame.iloc[indices]})


def _make_xor() -> tuple[np.ndarray, np.ndarray]:
    points = np.random.default_rng(0).uniform(-1, 1, (SYNTHETIC_ROWS, 2))
    return points + 0.05 * np.sign(points), (points.prod(axis=1) < 0).astype(int)  # a margin separates the quadrants


def _make_spirals() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    labels, radii = np.arange(SYNTHETIC_ROWS) % 2, np.sqrt(rng.uniform(0.01, 1, SYNTHETIC_ROWS))
    angles = np.pi * (3 * radii + labels)
    points = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return points + rng.normal(0, 0.04, points.shape), labels
