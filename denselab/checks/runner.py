"""Calls a student's function, and explains how it failed."""

import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from denselab.checks.messages import _
from denselab.checks.values import convert_to_array, is_close, iterate_parts

type Answer = Callable[..., Any]
type Arguments = Mapping[str, Any]  # by name, for messages; they are passed by position

TRIAL_COUNT = 5


class WrongAnswer(AssertionError):
    """A task's function failed its check. The message gives the mistake and the remedy.

    Example:
        >>> import numpy as np
        >>> from denselab import checks
        >>> def log_scale(rows):
        ...     return np.log10(1 + rows)
        >>> try:
        ...     checks.log_scale(log_scale)
        ... except checks.WrongAnswer as error:
        ...     print(error)
        log_scale uses base 10. Use the natural logarithm.
    """

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines instead of a traceback through the check."""
        return _("Incorrect: {message}", message=self).splitlines()


def run_trials(answer: Answer, seed: int) -> Iterator[np.random.Generator]:
    """Yield a generator for each trial's inputs. If the caller rejects no trial, print the confirmation."""
    yield from np.random.default_rng(seed).spawn(TRIAL_COUNT)
    print(_("{name} is correct.", name=_get_name(answer)))


def draw_sizes(rng: np.random.Generator, count: int) -> list[int]:
    """Return distinct dimensions, so that a missing transpose cannot go unnoticed."""
    return rng.choice(np.arange(3, 10), count, replace=False).tolist()


def reject_answer(answer: Answer, diagnosis: str) -> NoReturn:
    raise WrongAnswer(f"{_get_name(answer)} {diagnosis}") from None


def call_answer(answer: Answer, arguments: Arguments) -> Any:
    """Return the result of `answer`. Reject it if it raises, modifies an argument or returns nothing."""
    copies = deepcopy(dict(arguments))
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):  # nbgrader fails a cell that warns
            result = answer(*copies.values())
    except NotImplementedError:  # nbgrader's placeholder
        reject_answer(answer, _("is not written yet. Replace `raise NotImplementedError()` with your code."))
    except Exception as error:
        reject_answer(answer, _describe_error(answer, arguments, error))
    for name, value in arguments.items():
        if isinstance(value, np.ndarray | pd.DataFrame | list) and not is_close(copies[name], value, 1e-12):
            message = _(
                "modifies its argument `{name}`, which the caller still needs. Build a new array, or work on a copy.",
                name=name,
            )
            reject_answer(answer, message)
    if result is None:
        reject_answer(answer, _("returns None. Write its body, and end it with `return`."))
    return result


def call_array_answer(answer: Answer, arguments: Arguments, shape: tuple[int, ...]) -> np.ndarray:
    """Return the result of an `answer` whose values are not prescribed. It must be a finite array of `shape`."""
    result, template = call_answer(answer, arguments), np.zeros(shape)
    is_table = any(isinstance(value, pd.DataFrame) for value in arguments.values())
    if problem := _find_format_problem("result", result, template) or (
        not is_table and _find_type_problem(result, template)
    ):
        reject_answer(answer, problem)
    return np.asarray(result, dtype=float)


def verify_result(
    answer: Answer,
    arguments: Arguments,
    expected: Any,
    mistakes: Mapping[str, Any],
    *,
    alternatives: Sequence[Any] = (),
    default_diagnosis: str = "",
    allows_array_like: bool = False,
) -> None:
    """Reject `answer` unless it returns `expected`, or one of `alternatives`.

    `mistakes` maps a diagnosis to the result that it explains. `allows_array_like` is for a task whose lesson converts
    the result with `np.asarray`; any other needs NumPy arrays, so that whatever passes also works in the lesson.
    """
    actual = call_answer(answer, arguments)
    if any(is_close(actual, each) for each in (expected, *alternatives)):
        if not allows_array_like and (problem := _find_type_problem(actual, expected)):
            reject_answer(answer, problem)
        return
    known_mistake = next((diagnosis for diagnosis, result in mistakes.items() if is_close(actual, result)), "")
    reject_answer(answer, known_mistake or default_diagnosis or _diagnose_result(answer, arguments, actual, expected))


def _get_name(answer: Answer) -> str:
    return getattr(answer, "__name__", type(answer).__name__)


def _describe_error(answer: Answer, arguments: Arguments, error: Exception) -> str:
    """Give the student's own error and lines, without the frames of the check or of any library."""
    lines = [_("raised {error}", error=f"{type(error).__name__}: {error}")]
    frames = zip(traceback.walk_tb(error.__traceback__), traceback.extract_tb(error.__traceback__), strict=True)
    for (frame, number), summary in frames:
        if frame.f_globals is getattr(answer, "__globals__", None):
            lines.append(
                "  " + _("in {name}, line {number}: {code}", name=summary.name, number=number, code=summary.line)
            )
    if arguments:
        descriptions = (f"{name}: {_describe_value(value)}" for name, value in arguments.items())
        lines.append(_("The check's arguments were {arguments}.", arguments="; ".join(descriptions)))
    return "\n".join(lines)


def _describe_value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_describe_value, value))}]"
    if isinstance(value, int | float):
        return f"{value:.3g}"
    return f"{type(value).__name__} {value.shape}" if hasattr(value, "shape") else type(value).__name__


def _diagnose_result(answer: Answer, arguments: Arguments, actual: Any, expected: Any) -> str:
    """Explain a result that matches no known mistake."""
    if isinstance(expected, tuple) and is_close(actual, expected[::-1]):
        return _("returns its results in the reverse order. Follow the order in the task.")
    wrong_parts = [part for part in iterate_parts(actual, expected) if not is_close(*part[1:])]
    for part in wrong_parts:
        if problem := _find_format_problem(*part):
            return problem
    if not isinstance(expected, int) and (name := _find_ignored_argument(answer, arguments, actual)):
        return _("ignores its argument `{name}`. Use it in place of any constant or global variable.", name=name)
    path, values, expected_values = (
        wrong_parts[0][0],
        *(np.asarray(each, float).ravel() for each in wrong_parts[0][1:]),
    )
    factor = values @ expected_values / (expected_values @ expected_values or 1)
    if len(values) > 1 and is_close(values, factor * expected_values):
        return _(
            "returns a `{path}` that is {factor:.3g} times the expected one. Check its sign and its constant factors.",
            path=path,
            factor=factor,
        )
    index = np.abs(values - expected_values).argmax()
    return _(
        "returns incorrect values: `{path}` has {actual:.6g} where {expected:.6g} is expected. "
        "Compare your code with the formula, term by term.",
        path=path,
        actual=values[index],
        expected=expected_values[index],
    )


def _find_format_problem(path: str, actual: Any, expected: Any) -> str:
    if isinstance(expected, tuple | list):
        return _("must return {count} values in `{path}`, as a tuple or a list.", count=len(expected), path=path)
    if (array := convert_to_array(actual)) is None:
        return _("returns a `{path}` of type {type}, which is not numeric.", path=path, type=type(actual).__name__)
    if array.shape != np.shape(expected):
        return _(
            "returns a `{path}` of shape {actual}, but the expected shape is {expected}.",
            path=path,
            actual=array.shape,
            expected=np.shape(expected),
        )
    if not np.isfinite(array).all():
        return _(
            "returns NaN or infinity in `{path}`. Look for a division by 0, an overflow or a logarithm of 0.", path=path
        )
    return ""


def _find_type_problem(actual: Any, expected: Any) -> str:
    for path, part, expected_part in iterate_parts(actual, expected):
        if np.ndim(expected_part) and type(part) is not np.ndarray:
            return _(
                "returns a `{path}` of type {type}, but the lesson needs a NumPy array. Convert it with `np.asarray`.",
                path=path,
                type=type(part).__name__,
            )
    return ""


def _find_ignored_argument(answer: Answer, arguments: Arguments, actual: Any) -> str:
    """Return the name of a floating-point argument that can change without changing the result."""
    for name, value in arguments.items():
        if isinstance(value, float | pd.DataFrame) or (isinstance(value, np.ndarray) and value.dtype == float):
            with suppress(WrongAnswer):
                if is_close(call_answer(answer, {**arguments, name: value**2 + 0.37}), actual, 1e-12):
                    return name
    return ""
