import doctest

import numpy as np
import pytest
from course_helpers import get_tasks

from denselab import InputError, checks
from denselab.course.diagrams import draw_network


def test_every_task_has_a_public_check():
    assert {*get_tasks(), "WrongAnswer", "set_language"} == set(checks.__all__)


@pytest.mark.parametrize("public_object", [*(getattr(checks, name) for name in checks.__all__), draw_network])
def test_docstring_example_runs(public_object):
    example = doctest.DocTestParser().get_doctest(public_object.__doc__, {"np": np, "checks": checks}, "", None, None)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted and not results.failed


def test_adagrad_needs_no_epsilon_by_default(capsys):
    """The notebooks of version 0.3 have this solution."""

    def adagrad_step(w, g, s, rate):
        s = s + g**2
        return w - rate * g / np.sqrt(s), s

    checks.adagrad_step(adagrad_step)
    assert capsys.readouterr().out == "adagrad_step is correct.\n"


def test_seed_selects_the_inputs():
    def record_inputs(seed):
        inputs = []
        checks.tanh(lambda z: inputs.append(z.tobytes()) or np.tanh(z), seed)
        return inputs

    assert record_inputs(0) == record_inputs(0)
    assert len({*record_inputs(0), *record_inputs(1)}) == 10


def test_messages_follow_the_language(capsys):
    checks.set_language("zh")
    try:
        checks.tanh(np.tanh)
        with pytest.raises(checks.WrongAnswer) as error:
            checks.log_scale(np.log)
        assert error.value._render_traceback_() == ["不正确：log 计算的是 ln(x)，它在 0 处没有定义。请先加 1。"]
    finally:
        checks.set_language("en")
    checks.tanh(np.tanh)
    assert capsys.readouterr().out == "tanh 正确。\ntanh is correct.\n"
    with pytest.raises(InputError, match="language 'fr' is not available; use one of: en, zh"):
        checks.set_language("fr")
