"""A run's dataset, hyperparameters and learning rate history, and their encoding in the page's URL."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlencode

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from denselab.utils.errors import InputError

MAX_LAYERS, MAX_UNITS = 6, 256
COMPARISON_PREFIX, COLUMN_PREFIX = "rival.", "column."  # of query parameters; users have saved URLs with these
_DISPLAY_NAMES = {
    "rate": "learning rate",
    "batch": "batch size",
    "rows": "training rows",
    "noise": "label noise",
    "l2": "L2",
    "hidden": "hidden layers",
}
_REMEDIES = {
    "hidden": f"give up to {MAX_LAYERS} layer sizes from 1 to {MAX_UNITS}, such as 16, 16",
    "schedule": "give steps from 1, each with a learning rate, such as 100:0.1,500:0.01",
}

Normaliser = Literal["none", "linear", "zscore", "log", "clip"]


def parse_layer_sizes(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _parse_schedule(value: Any) -> Any:
    return [change.split(":") for change in value.split(",") if change] if isinstance(value, str) else value


UnitCount = Annotated[int, Field(ge=1, le=MAX_UNITS)]
LayerSizes = Annotated[tuple[UnitCount, ...], BeforeValidator(parse_layer_sizes), Field(max_length=MAX_LAYERS)]
LearningRate = Annotated[float, Field(ge=1e-6, le=100)]
Schedule = Annotated[
    tuple[tuple[Annotated[int, Field(ge=1, le=10**9)], LearningRate], ...],
    BeforeValidator(_parse_schedule),
    AfterValidator(lambda changes: tuple(sorted(dict(changes).items()))),
]


class Settings(BaseModel):
    """The field names are the URL's query parameters."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    data: Literal["location", "housing", "digits", "moons", "circles", "spirals", "xor", "upload"] = "location"
    rows: Annotated[int, Field(ge=10)] | None = None  # the size of the training set; None means all its rows
    noise: Annotated[float, Field(ge=0, le=0.5)] = 0  # the fraction of training rows that get a wrong target
    hidden: LayerSizes = (16, 16)
    initialiser: Literal["glorot", "zeros"] = "glorot"
    activation: Literal["relu", "tanh", "sigmoid", "silu", "linear"] = "tanh"
    optimiser: Literal["sgd", "adagrad", "rmsprop", "adam", "muon"] = "adam"
    rate: LearningRate = 0.01  # the initial learning rate
    schedule: Schedule = ()  # the run's history: numbers of completed steps, each with the learning rate after them
    batch: Annotated[int, Field(ge=1, le=1024)] = 64  # the batch size
    dropout: Annotated[float, Field(ge=0, le=0.9)] = 0
    l2: Annotated[float, Field(ge=0, le=1000)] = 0
    normaliser: Normaliser = "zscore"
    columns: Annotated[dict[str, Normaliser], Field(max_length=200)] = {}  # overrides of `normaliser`

    def replace_fields(self, **changes: Any) -> Self:
        """Return a validated copy."""
        try:
            return self.model_validate(self.model_dump() | changes)
        except ValidationError as error:
            details = error.errors()[0]
            name, remedy = str(details["loc"][0]), details["msg"].replace("Input should", "it should")
            value = str(changes[name] if name == "schedule" else details["input"])[:40]
            raise InputError(f"{name} cannot be {value!r}: {_REMEDIES.get(name, remedy)}") from None

    def get_rate(self, step: int) -> float:
        """Return the learning rate in effect once `step` steps are complete."""
        return next((rate for start, rate in reversed(self.schedule) if start <= step), self.rate)

    def change_rate(self, step: int, rate: float) -> Self:
        """Return the settings in which `rate` applies once `step` steps are complete, with no later change."""
        if step == 0:
            return self.replace_fields(rate=rate, schedule=())
        earlier = self.truncate_schedule(step)
        is_change = rate != earlier.get_rate(step)
        return earlier.replace_fields(schedule=(*earlier.schedule, (step, rate))) if is_change else earlier

    def truncate_schedule(self, step_count: int) -> Self:
        """Return the settings without the changes that have no effect on the first `step_count` steps."""
        return self.replace_fields(schedule=[change for change in self.schedule if change[0] < step_count])

    def describe_rates(self) -> str:
        """Return the learning rate history, such as "0.01, then 0.1 from step 200"."""
        changes = [f"{rate:g} from step {step:,}" for step, rate in self.schedule]
        shown = changes if len(changes) <= 2 else [f"{len(changes) - 1} other rates", changes[-1]]
        return ", then ".join([f"{self.rate:g}", *shown])

    def get_normaliser(self, column: str) -> Normaliser:
        return self.columns.get(column, self.normaliser)

    def find_differences(self, base: Settings) -> dict[str, str]:
        """Return the query parameters that turn `base` into these settings."""
        query, base_query = self._to_query(), base._to_query()
        removed_overrides = dict.fromkeys(base_query.keys() - query.keys(), self.normaliser)
        return {key: value for key, value in (removed_overrides | query).items() if base_query.get(key) != value}

    def describe_differences(self, base: Settings, exclude: tuple[str, ...] = ()) -> list[str]:
        differences = self.find_differences(base)
        if differences.pop("schedule", None) is not None or "rate" in differences:
            differences["rate"] = self.describe_rates()
        return [
            f"{_DISPLAY_NAMES.get(key, key)} {value or 'none'}"
            for key, value in differences.items()
            if key not in exclude
        ]

    def apply_query(self, query: Mapping[str, str]) -> Self:
        columns, fields = _split_by_prefix(query, COLUMN_PREFIX)
        changes: dict[str, Any] = {
            key: None if (key, value) == ("rows", "all") else value for key, value in fields.items()
        }
        return self.replace_fields(**changes, columns=self.columns | columns)

    def _to_query(self) -> dict[str, str]:
        query = {key: f"{value:g}" if isinstance(value, float) else str(value) for key, value in self}
        query["hidden"], query["rows"] = ",".join(map(str, self.hidden)), str(self.rows or "all")
        query["schedule"] = ",".join(f"{step}:{rate:g}" for step, rate in self.schedule)
        del query["columns"]
        return query | {COLUMN_PREFIX + name: value for name, value in self.columns.items()}


def build_url(settings: Settings, comparison: Settings | None) -> str:
    query = settings.find_differences(Settings())
    if comparison:  # it needs one parameter even if it equals `settings`
        differences = comparison.find_differences(settings) or {"data": comparison.data}
        query |= {COMPARISON_PREFIX + key: value for key, value in differences.items()}
    return "/?" + urlencode(query, safe=",:")


def parse_query(
    query: Mapping[str, str], settings: Settings | None = None, comparison: Settings | None = None
) -> tuple[Settings, Settings | None]:
    """Apply `query` to the settings of run A and of the comparison run. Unknown parameters are ignored."""
    known = {key: value for key, value in query.items() if _is_setting(key.removeprefix(COMPARISON_PREFIX))}
    comparison_query, main_query = _split_by_prefix(known, COMPARISON_PREFIX)
    settings = (settings or Settings()).apply_query(main_query)
    if not (comparison or comparison_query):
        return settings, None
    return settings, (comparison or settings).apply_query(comparison_query | {"data": settings.data})


def _is_setting(parameter: str) -> bool:
    return parameter.startswith(COLUMN_PREFIX) or parameter in Settings.model_fields.keys() - {"columns"}


def _split_by_prefix(query: Mapping[str, str], prefix: str) -> tuple[dict[str, str], dict[str, str]]:
    """Return the parameters that have `prefix`, with it removed, and the other parameters."""
    prefixed = {key.removeprefix(prefix): value for key, value in query.items() if key.startswith(prefix)}
    return prefixed, {key: value for key, value in query.items() if not key.startswith(prefix)}
