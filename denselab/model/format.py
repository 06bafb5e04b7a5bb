"""The schema of `model.json`, format 3.

It is declared apart from the runtime classes, so that renaming an attribute cannot change the format. The two are
converted by attribute name: after a rename, give the field here a `validation_alias`, and the runtime field another.
"""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from denselab.recipes.recipe import PartName, Recipe
from denselab.utils.schema import Array, Schema


class _Record(Schema):
    model_config = ConfigDict(allow_inf_nan=False)


class _NumberFormat(_Record):
    decimal_separator: Literal["", ".", ","]
    unit: str
    clock_fields: Literal["", "h:mm", "m:ss"]
    parses_limits: bool
    is_percentage: bool
    invalid_is_missing: bool


class _Normaliser(_Record):
    expression: str
    centre: Array | None
    scale: Array | None
    statistics: Array | None
    constant_columns: list[int]


class _Chain(_Record):
    columns: list[str]
    steps: list[_Normaliser]


class _RegressionTarget(_Record):
    task: Literal["regression"]
    name: str
    unit: str
    chain: _Chain
    mean: float
    bounds: tuple[float, float] | None
    floor: float | None
    log_link: bool
    number_format: _NumberFormat


class _MulticlassTarget(_Record):
    task: Literal["multiclass"]
    name: str
    classes: list[bool] | list[int] | list[float] | list[str]
    class_priors: Array


class _MultilabelTarget(_Record):
    task: Literal["multilabel"]
    name: str
    class_names: list[str]
    separator: str
    class_priors: Array


class _ColumnSpec(_Record):
    kind: Literal["number", "date", "category", "ignored"]
    normalisers: list[str]
    categories: list[str]
    one_hot_count: int | None
    detail: str


class _NumericFeatures(_Record):
    numbers: list[str]
    dates: dict[str, str]
    ratios: dict[str, list[str]]
    formats: dict[str, _NumberFormat]
    default_format: _NumberFormat
    missing_codes: list[float]
    dates_in_utc: bool


class _TargetEncoder(_Record):
    columns: list[str]
    keys: list[int]
    counts: Array
    sums: Array
    smoothing: float
    mean_log_count: float


class _PiecewiseLinear(_Record):
    column_indices: list[int]
    starts: Array
    widths: Array


class _Fourier(_Record):
    column_indices: list[int]
    frequencies: Array
    phases: Array


class _PixelLayout(_Record):
    side: int
    column_major: bool
    max_value: float
    is_handwriting: bool


class _Preprocessor(_Record):
    column_specs: dict[str, _ColumnSpec]
    numeric: _NumericFeatures
    medians: Array
    missing_indicators: list[int]
    ranges: Array | None
    chains: list[_Chain]
    target_encoders: list[_TargetEncoder]
    linear_chain: _Chain | None = None
    piecewise_linear: _PiecewiseLinear | None
    fourier: _Fourier | None
    pixel_layout: _PixelLayout | None
    deslant: bool
    direction_means: Array | None


class _TimeAxis(_Record):
    columns: dict[Literal["date", "counter", "year", "quarter", "month", "week", "day", "hour"], str]
    date_order: str


class _Horizon(_Record):
    time_axis: _TimeAxis
    last_time: float
    length: Annotated[float, Field(gt=0)]
    growth: Annotated[float, Field(ge=0)]


class _Calibrator(_Record):
    bin_centres: Array
    bin_scales: Array
    residuals: Array
    horizon: _Horizon | None


class _Part(_Record):
    name: PartName
    weight: Annotated[float, Field(ge=0, le=1)]
    hidden: list[int]


class SavedModel(_Record):
    format: Literal[3]
    network_sha256: str
    recipe: Recipe  # whose keys are public
    columns: list[str]
    target: Annotated[_RegressionTarget | _MulticlassTarget | _MultilabelTarget, Field(discriminator="task")]
    features: _Preprocessor
    calibrator: _Calibrator | None
    parts: list[_Part] = []
