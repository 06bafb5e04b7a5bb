"""The typed, validated hyperparameters of a model. docs/recipes.md explains each setting."""

import math
import re
import tomllib
from collections.abc import Mapping
from enum import Enum, auto
from functools import partial
from itertools import pairwise, product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from denselab.recipes.normalisers import check_normaliser
from denselab.recipes.task import Task
from denselab.utils.errors import InputError
from denselab.utils.resources import get_bundled_directory
from denselab.utils.schema import Schema
from denselab.utils.text import format_list, suggest_choice

MAX_WEIGHTS = 100_000_000
MAX_SAMPLED_BATCH_SIZE = 4096
OTHER_COLUMNS = "*"
CATEGORY, IGNORE = "category", "ignore"  # either can replace a column's normalisers
IGNORED_BY_LBFGS = ("learning_rate", "schedule", "batch_size", "clip_norm", "weight_decay", "averaging")
_CONDITIONAL_TABLES = ("classification", "small_table")
_UNION_BRANCH = re.compile(r"constrained-|(literal|dict)\[|bool$")  # how pydantic names a union's members in an error


class Scope(Enum):
    """Which cache a setting invalidates. A field without a scope invalidates both, which is always safe."""

    ENCODING = auto()  # the encoded data; the compiled program depends only on the resulting shapes
    PROGRAM = auto()
    PROGRAM_SWITCH = auto()  # the program depends only on whether it is zero; its value is passed in as data
    RUN = auto()  # neither


ENCODING, PROGRAM, PROGRAM_SWITCH, RUN = Scope


def _convert_to_list(value: object) -> object:
    """Accept `hidden = 10` for `hidden = [10]`."""
    if isinstance(value, str | int | float):
        return [value]
    return list(value) if isinstance(value, tuple) else value


def _check_input_normalisers(names: list[str]) -> list[str]:
    return names if names in ([CATEGORY], [IGNORE]) else list(map(check_normaliser, names))


Dataset = Literal["housing", "housing_regions", "mnist", "mnist_whole", "ex3", "ex3_whole", "digit_pairs", "digit_sets"]
Output = Literal["auto", "linear", "softmax", "sigmoid"]
PartName = Literal["linear", "additive", "smooth"]
Count = Annotated[int, Field(gt=0, le=10**9)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
AsList = BeforeValidator(_convert_to_list)
OrNone = BeforeValidator(lambda value: None if value in ("none", "None") else value)  # TOML has no null
OrEmpty = BeforeValidator(lambda value: [] if value in ("none", "None") else value)
InputNormalisers = Annotated[list[str], AsList, AfterValidator(_check_input_normalisers)]
TargetNormaliser = Annotated[str, AfterValidator(partial(check_normaliser, invertible=True))]


class _Settings(Schema):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)


class FourierSettings(_Settings):
    columns: Annotated[list[str], AsList, Field(min_length=1)]
    count: Annotated[int, Field(gt=0, le=4096)] = 128
    scales: Annotated[list[Positive], Field(min_length=2, max_length=2)] = [1.0, 100.0]
    dropout: Fraction = 0.0


class Recipe(_Settings):
    description: Annotated[str, RUN] = ""
    dataset: Annotated[Dataset | None, RUN] = None

    # Preprocessing
    inputs: Annotated[dict[str, InputNormalisers], Field(min_length=1), ENCODING] = {OTHER_COLUMNS: ["zscore"]}
    ratios: Annotated[dict[str, Annotated[list[str], Field(min_length=2, max_length=2)]], ENCODING] = {}
    gaps: Annotated[list[float], AsList, ENCODING] = []
    date_order: Annotated[Literal["auto", "day_first", "month_first", "year_first"], ENCODING] = "auto"
    bins: Annotated[int, Field(ge=0, le=256), ENCODING] = 0
    tree_bins: Annotated[bool, ENCODING] = False
    target_encoding: Annotated[bool | Literal["auto"], ENCODING] = False
    fourier: Annotated[FourierSettings | None, OrNone, ENCODING] = None
    deslant: Annotated[bool, ENCODING] = False
    directions: Annotated[bool, ENCODING] = False
    distortion: Annotated[float, Field(ge=0, le=10), ENCODING] = 0.0
    copies: Annotated[int, Field(gt=0, le=1000), ENCODING] = 10
    target: Annotated[list[TargetNormaliser], AsList, ENCODING] = []
    bounded: Annotated[bool | Literal["sign"], ENCODING] = False
    drop_wild_targets: Annotated[bool, ENCODING] = False
    label_separator: str = ""

    # Architecture
    hidden: Annotated[list[Count], AsList, Field(max_length=100), PROGRAM] = []
    activation: Annotated[Literal["relu", "sigmoid", "tanh", "silu", "linear"], PROGRAM] = "relu"
    output: Annotated[Output, PROGRAM] = "auto"  # the encoding depends on it only through `task`
    initialiser: Annotated[Literal["glorot", "zeros", "symmetric"], RUN] = "glorot"
    dropout: Annotated[Fraction, PROGRAM_SWITCH] = 0.0
    ensemble: Annotated[int, Field(gt=0, le=100), ENCODING] = 1
    blend: Annotated[list[PartName], AsList, OrEmpty, ENCODING] = []

    # Loss function
    loss: Literal["squared", "huber", "poisson", "auto"] = "squared"
    class_weight: Annotated[Literal["balanced"] | dict[str, NonNegative] | None, OrNone, ENCODING] = None
    reduction: Annotated[Literal["mean", "sum"], PROGRAM] = "mean"
    l1: Annotated[NonNegative, PROGRAM_SWITCH] = 0.0
    l1_fades: Annotated[bool, RUN] = False
    l2: Annotated[NonNegative, PROGRAM_SWITCH] = 0.0
    label_smoothing: Annotated[Fraction, PROGRAM] = 0.0
    candidates: Annotated[int, Field(ge=0, le=4096), PROGRAM] = 0

    # Optimisation
    optimiser: Annotated[Literal["sgd", "adagrad", "rmsprop", "adam", "adamw", "muon", "lbfgs"], PROGRAM] = "adam"
    momentum: Annotated[Fraction, PROGRAM] = 0.0
    learning_rate: Annotated[Positive, RUN] = 0.001
    schedule: Annotated[Literal["constant", "one_cycle"], RUN] = "constant"
    weight_decay: Annotated[NonNegative, PROGRAM_SWITCH] = 0.0
    clip_norm: Annotated[NonNegative, PROGRAM] = 0.0
    averaging: Annotated[Fraction, PROGRAM_SWITCH] = 0.0
    batch_size: Annotated[Annotated[int, Field(gt=0, le=10**6)] | Literal["all", "auto"], RUN] = 32
    steps: Annotated[Count | None, RUN] = None
    epochs: Annotated[Count | None, RUN] = None
    min_steps: Annotated[Count | None, RUN] = None
    periods: Annotated[int, Field(gt=0, le=10_000), RUN] = 10
    patience: Annotated[int, Field(ge=0), RUN] = 0

    classification: Annotated[dict[str, Any], RUN] = {}  # overrides that apply once the task is known to be that
    small_table: Annotated[dict[str, Any], RUN] = {}  # likewise, once a user's table is known to be small

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.steps is None and self.epochs is None:
            raise InputError("the recipe has no training length; add steps or epochs")
        if self.initialiser == "zeros" and self.hidden:
            raise InputError(
                "initialiser='zeros' keeps all hidden units identical; set it to 'glorot', or 'symmetric' to see that"
            )
        if self.momentum and self.optimiser not in ("sgd", "rmsprop"):
            raise InputError(f"momentum is for sgd and rmsprop, and optimiser={self.optimiser!r}; change one")
        varying_losses = {
            "dropout=0": self.dropout and self.hidden,
            "fourier.dropout=0": self.fourier and self.fourier.dropout,
            "candidates=0": self.candidates,
            "l1_fades=false": self.l1_fades,
        }
        if self.optimiser == "lbfgs" and (remedies := [text for text, is_set in varying_losses.items() if is_set]):
            raise InputError(
                f"optimiser='lbfgs' needs the same loss function at each step; set {format_list(remedies)}"
            )
        if self.candidates and self.output not in ("softmax", "auto"):
            raise InputError(f"candidates needs output='softmax', not {self.output!r}; change one")
        for key in ("label_separator", "label_smoothing", "l1", "l2", "averaging"):
            if self.candidates and getattr(self, key):
                raise InputError(f"candidates cannot be combined with {key}={getattr(self, key)!r}; turn one off")
        if self.candidates and self.get_batch_size(10**9) > MAX_SAMPLED_BATCH_SIZE:
            raise InputError(
                f"candidates needs a batch_size of at most {MAX_SAMPLED_BATCH_SIZE}, not {self.batch_size!r}; lower it"
            )
        if self.label_separator and self.output == "linear":
            raise InputError("label_separator is for classification, and output='linear'; set output to 'sigmoid'")
        if self.class_weight and self.task is not Task.MULTICLASS:
            raise InputError(f"class_weight needs one class for each row, and the task is {self.task}; remove it")
        return self

    @property
    def blend_parts(self) -> list[PartName]:
        """The parts of `blend`, unless another setting asks for a model that they would not respect."""
        has_plain_loss = self.output in ("linear", "softmax") and self.loss != "huber" and not self.label_separator
        has_plain_inputs = not (self.deslant or self.directions or self.distortion)
        can_blend = self.ensemble > 1 and self.hidden and has_plain_loss and has_plain_inputs
        return list(dict.fromkeys(self.blend)) if can_blend else []

    @property
    def task(self) -> Task:
        """The task. It is provisional while `output` is "auto"."""
        if self.output == "linear":
            return Task.REGRESSION
        return Task.MULTILABEL if self.label_separator else Task.MULTICLASS

    @property
    def output_activation(self) -> str:
        """The Poisson loss needs a positive prediction, so its network has a log link."""
        return "exponential" if (self.task, self.loss) == (Task.REGRESSION, "poisson") else self.output

    @property
    def encoding_key(self) -> str:
        """Equal for recipes that encode a table into the same features and targets."""
        return f"{self.task} {self.blend_parts} {self._serialize_scope(ENCODING)}"

    @property
    def program_key(self) -> str:
        """Equal for recipes that can share a compiled program, given equal shapes."""
        switches = [bool(value) for name, value in self if PROGRAM_SWITCH in Recipe.model_fields[name].metadata]
        return f"{switches} {self._serialize_scope(PROGRAM)}"

    @property
    def preprocessing_settings(self) -> dict[str, Any]:
        """The settings that determine the networks' data, other than those at their defaults."""
        return self.model_dump(include={"output", *self._list_fields(ENCODING)} - {"blend"}, exclude_defaults=True)

    def _serialize_scope(self, scope: Scope) -> str:
        return self.model_dump_json(include=self._list_fields(scope))

    @staticmethod
    def _list_fields(scope: Scope) -> set[str]:
        other_scopes = [each for each in Scope if each is not scope]
        fields = Recipe.model_fields.items()
        return {name for name, field in fields if not any(each in field.metadata for each in other_scopes)}

    def get_layer_sizes(self, input_dim: int, output_dim: int) -> list[int]:
        sizes = [input_dim, *self.hidden, output_dim]
        weight_count = self.ensemble * sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(sizes))
        if weight_count > MAX_WEIGHTS:
            raise InputError(
                f"hidden={self.hidden} gives {weight_count:,} weights, over the limit of {MAX_WEIGHTS:,}; reduce it"
            )
        return sizes

    def count_kernel_weights(self, input_dim: int, output_dim: int) -> int:
        return sum(map(math.prod, pairwise(self.get_layer_sizes(input_dim, output_dim))))

    def get_batch_size(self, row_count: int) -> int:
        if self.batch_size == "all" or self.optimiser == "lbfgs":
            return row_count
        if self.batch_size == "auto":  # a power of two, so that tables of similar size share a compiled program
            return 1024 if row_count > 200_000 else min(max(2 ** (row_count.bit_length() - 4), 32), 512)
        return self.batch_size

    def get_step_count(self, row_count: int) -> int:
        """Training ends after `steps` or `epochs`, whichever comes first, but not before `min_steps`."""
        steps_in_epochs = self.epochs and self.epochs * math.ceil(row_count / self.get_batch_size(row_count))
        return max(min(limit for limit in (self.steps, steps_in_epochs) if limit), self.min_steps or 1)

    def for_small_table(self) -> Recipe:
        """Apply `small_table`, unless it names a blend that the other settings rule out."""
        recipe = _validate_settings(self.model_dump() | self.small_table | {"small_table": {}})
        return self if recipe.blend and not recipe.blend_parts else recipe

    def with_settings(self, overrides: Mapping[str, Any]) -> Recipe:
        """Return a validated copy with other settings. A key such as `inputs.latitude` sets one entry of a table."""
        settings = self.model_dump()
        if overrides.keys() & {"steps", "epochs"}:  # or the old limit would truncate the new one
            overrides = {"steps": None, "epochs": None, "min_steps": None, **overrides}
        if overrides.get("optimiser") == "lbfgs":  # it would reject the values that suit the recipe's own optimiser
            overrides = {"dropout": 0.0, "l1_fades": False, "momentum": 0.0, **overrides}
        for key, table in product(overrides, _CONDITIONAL_TABLES):
            settings[table].pop(key, None)  # the user's value applies to every task and table
        for key, value in overrides.items():
            table, dot, entry = key.partition(".")
            if table == "class_weight" and dot and settings[table] == "balanced":
                settings[table] = None
            if dot and isinstance(settings.get(table, 0), dict | None):
                settings[table] = {**(settings[table] or {}), entry: _convert_numpy_values(value)}
            else:
                settings[key] = {} if key in _CONDITIONAL_TABLES and value == "none" else _convert_numpy_values(value)
        return _validate_settings(settings)


def _convert_numpy_values(value: Any) -> Any:
    """A grid search passes NumPy scalars, which strict validation would reject."""
    if isinstance(value, list | tuple):
        return list(map(_convert_numpy_values, value))
    return value.tolist() if hasattr(value, "tolist") else value


def list_bundled_recipes() -> list[str]:
    return sorted(path.stem for path in get_bundled_directory("models").glob("*.toml"))


def load_recipe(name_or_path: str | Path) -> Recipe:
    """Load a bundled recipe by name, or a TOML file by path."""
    path = Path(name_or_path)
    if name_or_path in list_bundled_recipes():
        path = get_bundled_directory("models") / f"{name_or_path}.toml"
    elif not path.is_file():
        remedy = suggest_choice(path.stem, list_bundled_recipes())
        raise InputError(f"the recipe {str(name_or_path)!r} is neither a file nor a bundled recipe: {remedy}")
    try:
        return _validate_settings(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid UTF-8 TOML: {error}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _validate_settings(settings: dict[str, Any]) -> Recipe:
    try:
        recipe = Recipe.model_validate(settings)
        if recipe.small_table:
            Recipe.model_validate(settings | recipe.small_table)
        if recipe.classification:
            for_classification = Recipe.model_validate(settings | recipe.classification | {"classification": {}})
            return for_classification if recipe.output in ("softmax", "sigmoid") else recipe
        return recipe
    except ValidationError as error:
        # A mistyped key causes further errors, so it is reported first.
        raise InputError(
            _format_error(min(error.errors(), key=lambda each: each["type"] != "extra_forbidden"))
        ) from None


def _format_error(detail: Mapping[str, Any]) -> str:
    path = [part for part in detail["loc"] if isinstance(part, str) and not _UNION_BRANCH.match(part)]
    key = ".".join(path)
    if detail["type"] == "extra_forbidden":
        choices = (Recipe if len(path) == 1 else FourierSettings).model_fields
        return f"unknown setting {key!r}: {suggest_choice(path[-1], choices)}"
    if detail["type"] == "value_error":
        return f"{key}: {detail['ctx']['error']}" if key else str(detail["ctx"]["error"])
    if (key, detail["input"]) == ("optimiser", "momentum"):
        return "momentum is a separate setting: set optimiser=sgd and momentum=0.9"
    if detail["type"] == "missing":
        return f"the setting {key!r} is missing; add it"
    return f"{key} cannot be {detail['input']!r}: {detail['msg'].replace('Input should', 'it should')}"
