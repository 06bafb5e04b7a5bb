"""The verdict on a claim, from one measurement for each seed, or from one exact value."""

import math
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from denselab.model.metrics import get_metric
from denselab.utils.schema import Array, Schema

if TYPE_CHECKING:  # reading saved claims must not import TensorFlow
    from denselab.evaluation.experiment import Experiment

CONFIDENCE_LEVEL = 0.95
MIN_SEED_COUNT = 6  # with fewer, even the range of the values has less confidence
SEED_VARIATION = "weight initialisation and batch order, on one fixed split of the data"
TIMING_VARIATION = "timing noise on this machine"

Verdict = Literal["supported", "contradicted", "inconclusive"]
Source = Literal["book", "blog", "notebooks", "denselab"]


class Claim(Schema):
    """An entry of `claims` in `results.json`."""

    text: str
    verdict: Verdict
    source: Source | None  # None if it was saved in format 1, or is a user's own
    is_hedged: bool = False  # its source says only that it may hold
    threshold_is_ours: bool = False
    printed_value: float | None = None  # the source's rounded number; `above` is the least value that rounds to it
    is_exact: bool = False  # it depends on no seed, so it has one value and no interval
    figure: str = ""  # the name of the figure that shows the evidence
    measure: str  # what `values` are
    unit: str = ""
    above: float | None = None  # the claim is that their median is above this
    below: float | None = None  # and below this
    effect: float | None = None  # their median
    low: float | None = None  # its confidence interval; null if there are too few seeds, or runs diverged
    high: float | None = None
    n: int
    covers: str  # the sources of variation that the interval accounts for
    values: Array


def evaluate_claim(
    source: Source | None,
    text: str,
    measure: str,
    values: np.ndarray | float,
    unit: str,
    *,
    above: float = -math.inf,
    below: float = math.inf,
    covers: str = SEED_VARIATION,
    is_hedged: bool = False,
    threshold_is_ours: bool = False,
    printed_precision: float = 0,
    figure: str = "",
) -> Claim:
    """Test the claim that the median of `values` is above one bound, below another, or between them.

    The confidence interval comes from order statistics, so it is distribution-free and robust to an outlying run.
    It does not exist for fewer than six seeds. A scalar `values` is exact, and is compared with the bounds directly.
    If the source printed `above` rounded to a multiple of `printed_precision`, any value that rounds to it suffices.
    """
    from scipy.stats import quantile_test  # slow to import

    printed_value, above = above if printed_precision else math.nan, round(above - printed_precision / 2, 12)
    is_exact, values = not np.ndim(values), np.atleast_1d(values)
    values = values[~np.isnan(values)]  # both runs of a pair diverged
    effect = low = high = math.nan
    if len(values):
        with np.errstate(invalid="ignore"):  # the two middle values may be opposite infinities
            effect = float(np.median(values))
        low, high = (effect, effect) if is_exact else quantile_test(values).confidence_interval(CONFIDENCE_LEVEL)

    verdict: Verdict = "inconclusive"
    if (low > above or low == above == -math.inf) and (high < below or high == below == math.inf):
        verdict = "supported"
    elif (high < above or low > below or (is_exact and len(values))) and not is_hedged:
        verdict = "contradicted"
    numbers = {"effect": effect, "above": above, "below": below, "printed_value": printed_value}
    numbers |= {} if is_exact else {"low": low, "high": high}
    return Claim(
        text=text,
        verdict=verdict,
        source=source,
        is_hedged=is_hedged,
        threshold_is_ours=threshold_is_ours,
        is_exact=is_exact,
        figure=figure,
        measure=measure,
        unit=unit,
        n=len(values),
        covers="" if is_exact else covers,
        values=values,
        **{name: float(value) for name, value in numbers.items() if math.isfinite(value)},
    )


def compare_experiments(
    source: Source,
    text: str,
    experiments: dict[str, Experiment],
    metric_key: str,
    **options: Any,
) -> Claim:
    """Test the claim that the first of two experiments is better, paired by seed. The keys name them in the text."""
    values = {name: experiment.get_values(metric_key) for name, experiment in experiments.items()}
    target_unit = next(iter(experiments.values())).model.target.unit
    return compare_scores(source, text, values, metric_key, target_unit, **options)


def compare_scores(
    source: Source | None,
    text: str,
    scores: dict[str, np.ndarray],
    metric_key: str,
    target_unit: str = "",
    **options: Any,
) -> Claim:
    """Test the claim that the first of two predictors is better. The keys of `scores` name them in the text.

    Each has a value for each seed, with NaN where it diverged. The second may be a scalar, if it has no seed.
    `options` are passed to `evaluate_claim`.
    """
    metric, (first_name, second_name) = get_metric(metric_key), scores
    first, second = (np.where(np.isnan(values), metric.worst_value, values) for values in scores.values())
    with np.errstate(invalid="ignore"):
        improvements = metric.sign * metric.scale * (first - second)
    change = "increase" if metric.higher_is_better else "reduction"
    pairing = "paired by seed, " if second.ndim else ""
    measure = f"{pairing}the {change} in {metric.name} from {second_name} to {first_name}"
    unit = {None: target_unit, "%": "percentage points"}.get(metric.unit, metric.unit or "")
    return evaluate_claim(source, text, measure, improvements, unit, above=0, **options)
