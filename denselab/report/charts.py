"""The data of each figure. `results.json` stores it, and `denselab.report.figures` draws it.

Each `kind` and each alias is a key of `results.json`, and must not change.
"""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from denselab.utils.schema import Array, Schema


class LossCurves(Schema):
    """The learning curves of `runs`: one panel for each, or one for all if `together`."""

    kind: Literal["loss_curves"] = "loss_curves"
    runs: list[str]
    metric: str
    together: bool = False
    plain: bool = False  # with `together`: one panel, without the training set or individual seeds
    references: dict[str, float] = {}  # labelled values of the metric, such as a baseline's


class StripPlot(Schema):
    """A final metric of `runs`, with one point for each seed."""

    kind: Literal["dots"] = "dots"
    runs: list[str]
    metric: str
    references: dict[str, float] = {}


class Ablation(Schema):
    """A strip plot of a cumulative ablation, in which each run adds one change to the previous run."""

    model_config = ConfigDict(validate_by_name=True)

    kind: Literal["ladder"] = "ladder"
    runs: list[str]
    step_labels: list[str] = Field(alias="rungs")
    metric: str
    references: dict[str, float] = {}


class Lines(Schema):
    """Repeated measurements against one setting."""

    kind: Literal["lines"] = "lines"
    x: Array
    x_ticks: list[str] = []  # the labels of a categorical axis
    series: dict[str, Array]  # each is (seeds, len(x))
    x_label: str
    y_label: str
    log_x: bool = False
    log_y: bool = False
    y_limit: float | None = None
    spread_over: str = "seeds"  # what the first axis of a series repeats


class Histogram(Schema):
    edges: Array
    counts: Array
    x_label: str


class Histograms(Schema):
    kind: Literal["histograms"] = "histograms"
    y_label: str
    panels: dict[str, Histogram]


class ImageGrids(Schema):
    """Grids of small images, side by side."""

    model_config = ConfigDict(validate_by_name=True)

    kind: Literal["tiles"] = "tiles"
    grids: dict[str, Array]  # by title; each is (images, height, width)
    column_count: int = Field(alias="columns")
    labels: list[str] = []
    signed: bool = False  # the images are weights, on one diverging colour scale


class HeatMap(Schema):
    kind: Literal["heat_map"] = "heat_map"
    values: Array
    rows: list[str]
    columns: list[str]
    x_label: str
    y_label: str
    colour_label: str
    counts: Array | None = None  # annotates the cells instead of `values`
    decimals: int = 0  # of the annotations
    limits: tuple[float, float] | None = None


class Bars(Schema):
    kind: Literal["bars"] = "bars"
    groups: list[str]
    series: dict[str, Array]
    x_label: str
    y_label: str


class Residuals(Schema):
    model_config = ConfigDict(validate_by_name=True)

    kind: Literal["residuals"] = "residuals"
    target: str
    y_true: Array = Field(alias="truth")
    y_pred: Array = Field(alias="predicted")


class Ranking(Schema):
    kind: Literal["ranking"] = "ranking"
    names: list[str]
    values: Array
    x_label: str


class Calibration(Schema):
    kind: Literal["calibration"] = "calibration"
    event: str
    predicted: Array  # the mean predicted probability in each bin
    observed: Array  # the fraction of positives in each bin
    counts: Array


class TimeSeries(Schema):
    kind: Literal["time_series"] = "time_series"
    times: Array  # days since 1970 if `is_calendar`
    series: dict[str, Array]  # the true values, the model's, and then the baselines'
    cutoff: float  # the first held-out time
    is_calendar: bool
    x_label: str
    y_label: str


class Maps(Schema):
    kind: Literal["maps"] = "maps"
    longitude: Array
    latitude: Array
    panels: dict[str, Array]
    colour_label: str


RunChart = LossCurves | StripPlot | Ablation  # these take their data from `Results.runs`
Chart = Annotated[
    RunChart | Lines | Histograms | ImageGrids | HeatMap | Bars | Residuals | Ranking | Calibration | TimeSeries | Maps,
    Field(discriminator="kind"),
]


class Figure(Schema):
    name: str  # the stem of its file name
    title: str
    caption: str
    book_figures: str = ""  # the book's corresponding figures
    is_main: bool = False  # it opens its exercise, in type that is large enough for a projector
    chart: Chart
