import numpy as np
import pytest

from denselab.playground import live_run
from denselab.playground.charts import build_loss_chart
from denselab.playground.presets import PRESETS
from denselab.playground.session import MAX_PINS, Session, State
from denselab.playground.settings import Settings
from denselab.training.ensemble import train_model

pytestmark = pytest.mark.xdist_group("playground_session")  # the tests share compiled programs

HOUSING, NOISY = PRESETS["high-learning-rate"].comparison, PRESETS["overfitting"].settings


def train_session(session, step_count, steps_per_frame=20):
    session.is_playing = False
    session.advance_frame()
    while (remaining := step_count - session.step) and session.state is not State.DIVERGED:
        session.pending_steps = min(remaining, steps_per_frame)
        assert session.advance_frame()
    return session


def flatten_weights(model):
    return np.concatenate([array.ravel() for layer in model.networks[0] for array in layer])


def test_live_run_matches_exported_recipe():
    settings = HOUSING.replace_fields(dropout=0.1, columns={"population": "clip", "households": "log"})
    (run,) = train_session(Session(settings), 90).runs
    result = train_model(run.dataset.build_recipe(run.settings, run.step), run.data, seed=0)
    np.testing.assert_array_equal(flatten_weights(result.model), flatten_weights(run.model))


def test_learning_rate_change_continues_and_is_replayed_from_history():
    session = train_session(Session(HOUSING), 20)
    previous_weights = flatten_weights(session.runs[0].model)
    session.change_settings(rate=1e-6)
    weights = flatten_weights(train_session(session, 50).runs[0].model)
    assert 0 < np.abs(weights - previous_weights).max() < 1e-4
    replay = train_session(Session(session.settings), 50, steps_per_frame=50)
    np.testing.assert_array_equal(flatten_weights(replay.runs[0].model), weights)
    session.change_settings(noise=0.1)
    assert (session.state, session.settings) == (State.LOADING, HOUSING.replace_fields(rate=1e-6, noise=0.1))
    assert session.advance_frame() and session.state is State.READY


def test_full_pins_are_never_evicted():
    session = Session(HOUSING)
    for step in range(1, MAX_PINS + 2):
        train_session(session, step).pin_run()
        session.pin_run()
    assert [pin.step for pin in session.pins.values()] == list(range(1, MAX_PINS + 1))


def test_new_programs_skip_xla_above_limit(monkeypatch):
    monkeypatch.setattr(live_run, "MAX_XLA_PROGRAMS", 0)
    (run,) = train_session(Session(Settings(data="moons", hidden=(5,))), 60).runs
    assert not run.trainer.loop.uses_xla
    assert run.latest.train_loss < 0.7 * run.initial.train_loss


@pytest.mark.parametrize(
    ("settings", "step_count", "expected_kind", "expected_remedy"),
    [
        (HOUSING.replace_fields(normaliser="none"), 100, "divergence", "Restart with z-scores"),
        (HOUSING.replace_fields(rate=10), 100, "divergence", "Restart with learning rate 0.03"),
        (NOISY.replace_fields(rate=0.3, noise=0, rows=None), 200, "dead_units", "Restart with learning rate 0.01"),
        (NOISY, 1000, "overfitting", "Restart with L2 of 1"),
        (PRESETS["symmetry"].settings, 200, "symmetry", "Restart with random weights"),
    ],
)
def test_remedy_resolves_diagnosis(settings, step_count, expected_kind, expected_remedy):
    session = train_session(Session(settings), step_count)
    assert (session.diagnoses[0].kind, session.diagnoses[0].remedy_label) == (expected_kind, expected_remedy)
    session.apply_remedy(0)
    (run,) = train_session(session, step_count).runs
    assert session.diagnoses == [None] and run.latest.validation_loss < 0.8 * run.constant_loss


@pytest.mark.parametrize("name", PRESETS)
def test_preset_matches_its_description(name):
    preset, step_count = PRESETS[name], 1000 if name == "overfitting" else 400
    run_a, run_b = runs = train_session(Session(preset.settings, preset.comparison), step_count).runs
    worse, better = (run_b, run_a) if name in ("feature-scaling", "xor") else (run_a, run_b)
    assert better.latest.validation_loss < 0.7 * better.constant_loss
    if name != "adagrad-vs-adam":  # which claims no winner
        assert worse.is_stopped or worse.latest.validation_loss > 1.2 * better.latest.validation_loss
    assert run_a.is_stopped == (name == "high-learning-rate")
    assert (build_loss_chart(runs, {}, None)["yAxis"]["type"] == "log") == (
        name in ("feature-scaling", "high-learning-rate")
    )
    if name == "vanishing-gradients":
        ratio_a, ratio_b = (run.initial.gradient_norms[0] / run.initial.gradient_norms[-1] for run in runs)
        assert ratio_a < 0.01 and ratio_b > 0.1
