"""Detection of divergence, symmetry, dead units and overfitting, each with the settings that remedy it."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from denselab.playground.live_run import SMOOTHING_WINDOW, LiveRun

MIN_DEAD_FRACTION = 0.5  # of a layer's units; the warning then stays down to half of this
OVERFITTING_FACTOR = 1.1  # times the minimum validation loss; the warning then stays down to half of the excess
MAX_SCALED_FEATURE = 100
STABLE_RATES = {"sgd": 0.03, "adagrad": 0.1, "rmsprop": 0.003, "adam": 0.01, "muon": 0.01}
_RATE_ADVICE = "Lower the learning rate, which restarts from the initial weights."


class Diagnosis(NamedTuple):
    kind: Literal["divergence", "symmetry", "dead_units", "overfitting"]
    message: str
    remedy_label: str
    remedy: dict[str, Any]  # the settings to change

    @property
    def needs_restart(self) -> bool:
        """Whether a lower learning rate cannot recover from the current weights."""
        return self.kind in ("divergence", "dead_units")


def diagnose_run(run: LiveRun, previous: Diagnosis | None = None) -> Diagnosis | None:
    """`previous` is the run's diagnosis in the last frame. Its threshold is lowered, so that it does not flicker."""
    previous_kind = previous and previous.kind
    return (
        _detect_divergence(run)
        or _detect_symmetry(run)
        or _detect_dead_units(run, MIN_DEAD_FRACTION / (2 if previous_kind == "dead_units" else 1))
        or _detect_overfitting(run, (OVERFITTING_FACTOR - 1) / (2 if previous_kind == "overfitting" else 1))
    )


def _detect_divergence(run: LiveRun) -> Diagnosis | None:
    if not (point := run.divergence):
        return None
    ratio = point.train_loss / max(run.initial.train_loss, 1e-12)
    factor = f"{ratio:,.{1 if ratio < 10 else 0}f}" if ratio < 1e6 else "over a million"
    loss = "NaN" if math.isnan(ratio) else f"{factor} times its initial value"
    message = f"Training diverged: at step {point.step:,} the training loss was {loss}"
    if run.max_abs_feature > MAX_SCALED_FEATURE and run.settings.normaliser == "none":
        remedy = {"normaliser": "zscore", "columns": {}, "rate": min(run.rate, STABLE_RATES[run.settings.optimiser])}
        cause = f"features of magnitude up to {run.max_abs_feature:,.0f} give huge gradients. Choose a normaliser."
        return Diagnosis("divergence", f"{message}, because {cause}", "Restart with z-scores", remedy)
    sentences = f"{message}, because the updates overshoot the minimum.", _describe_dead_units(run, MIN_DEAD_FRACTION)
    return Diagnosis("divergence", " ".join([*filter(None, sentences), _RATE_ADVICE]), *_suggest_lower_rate(run))


def _detect_symmetry(run: LiveRun) -> Diagnosis | None:
    kernel = run.model.networks[0][0].kernel
    if not run.settings.hidden or kernel.shape[1] == 1 or np.ptp(kernel, axis=1).max() > 0.01 * np.abs(kernel).max():
        return None
    message = "The units of layer 1 are identical: equal weights get equal gradients, so the layer acts as one unit."
    return Diagnosis("symmetry", message, "Restart with random weights", {"initialiser": "glorot"})


def _detect_dead_units(run: LiveRun, min_fraction: float) -> Diagnosis | None:
    if not (message := _describe_dead_units(run, min_fraction)):
        return None
    if _get_peak_rate(run) > STABLE_RATES[run.settings.optimiser] and run.step:
        return Diagnosis("dead_units", f"{message} {_RATE_ADVICE}", *_suggest_lower_rate(run))
    advice = "Add units, or choose an activation whose slope is not 0."
    return Diagnosis("dead_units", f"{message} {advice}", "Restart with SiLU", {"activation": "silu"})


def _describe_dead_units(run: LiveRun, min_fraction: float) -> str:
    for layer_number, is_dead in enumerate(run.dead_masks, 1):
        if is_dead.mean() >= min_fraction:
            count = f"{is_dead.sum()} of layer {layer_number}'s {len(is_dead)} units"
            return f"{count} are dead: they output 0 for every row, so their gradient is 0."
    return ""


def _detect_overfitting(run: LiveRun, min_excess: float) -> Diagnosis | None:
    if len(run.curve) < 3 * SMOOTHING_WINDOW:
        return None
    windows = np.lib.stride_tricks.sliding_window_view([point[:3] for point in run.curve], SMOOTHING_WINDOW, axis=0)
    points = np.sort(windows)[..., SMOOTHING_WINDOW // 2]  # the moving median
    best_step, train_loss_at_best, best_loss = points[points[:, 2].argmin()]
    _, train_loss, validation_loss = points[-1]
    # A loss near 0 varies by a large fraction of itself, so the rise must also be large beside a constant's loss.
    if (
        validation_loss - best_loss <= min_excess * max(best_loss, run.constant_loss / 2)
        or train_loss >= train_loss_at_best
    ):
        return None
    message = (
        f"The network is overfitting: the validation loss is {validation_loss / best_loss - 1:.0%} above its minimum "
        f"at step {best_step:,.0f}, while the training loss has decreased. Add dropout or L2, or use fewer units."
    )
    l2 = min(max(10 * run.settings.l2, 1), 1000)
    return Diagnosis("overfitting", message, f"Restart with L2 of {l2:g}", {"l2": l2})


def _get_peak_rate(run: LiveRun) -> float:
    return max([run.settings.rate, *(rate for step, rate in run.settings.schedule if step < run.step)])


def _suggest_lower_rate(run: LiveRun) -> tuple[str, dict[str, Any]]:
    rate = float(f"{max(min(_get_peak_rate(run) / 10, STABLE_RATES[run.settings.optimiser]), 1e-6):g}")
    return f"Restart with learning rate {rate:g}", {"rate": rate}
