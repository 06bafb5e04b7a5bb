import pytest

from denselab.keras_fit import epochs, step_loop


@pytest.fixture(autouse=True)
def always_use_loop(monkeypatch):
    """These tests take too few steps for the loop to pay."""
    monkeypatch.setattr(epochs, "MIN_LOOP_STEPS", 0)


@pytest.fixture
def created_loops(monkeypatch):
    loops, get_loop = [], step_loop._get_loop

    def record_loop(*arguments):
        loops.append((result := get_loop(*arguments))[0])
        return result

    monkeypatch.setattr(step_loop, "_get_loop", record_loop)
    return loops
