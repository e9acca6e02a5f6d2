"""Comparing one answer with the solution, and explaining the smallest input where they differ."""

import copy
import textwrap
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tinygrad_nlp.autograd.guard import RuleEditedArguments
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.exercises.modules import Unmet
from tinygrad_nlp.exercises.source import is_students
from tinygrad_nlp.exercises.syllabus import Syllabus
from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.testing.suite import ATOL, RTOL

Outcome = Mapping[str, Any] | BaseException


class Trial(NamedTuple):
    case: Case
    expected: Mapping[str, Any]
    got: Outcome
    printed: str


def cases_of(task: Task, seed: int = 0) -> list[Case]:
    """The smallest first. With the same seed, the same work always gets the same marks."""
    rng = np.random.default_rng(seed)
    return sorted((task.cases(rng) for _ in range(task.count)), key=_size)


def answer_key(syllabus: Syllabus, task: Task, seed: int) -> list[tuple[Case, Any]]:
    """Each input with its right result. If the teacher's code fails, this raises `InputError`."""
    if task.name in syllabus.recorded:
        return syllabus.recorded[task.name].key
    try:
        solution, cases = syllabus.solution(task.name), cases_of(task, seed)
    except Exception as error:
        raise InputError(f"the cases of {task.name} cannot be drawn: {error!r}") from error
    expected = [outcome(task, solution, case, task.expect) for case in cases]
    for right in expected:
        if isinstance(right, BaseException):
            raise InputError(f"the solution of {task.name} fails on its own cases: {right!r}")
    return list(zip(cases, expected))


def outcome(task: Task, work: Any, case: Case, run: Callable[..., Any] | None = None) -> Outcome:
    run = run or task.run or (lambda work, **given: getattr(work, task.name)(*given.values()))
    lent = copy.deepcopy(case)
    try:
        with np.errstate(all="ignore"):
            result = run(work, **lent)
        for name, before in case.items():
            # Records in students' folders store this message and "The result": keep the wording.
            assert _agree(lent[name], before, 1e-12, 0), (
                f"It edits its argument {name}, which the caller still needs. Work on a copy."
            )
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # sys.exit() too
        return error
    return result if isinstance(result, dict) and task.run else {"The result": result}


def explain(syllabus: Syllabus, task: Task, folder: Path, trials: list[Trial]) -> str | None:
    """What is wrong with an answer, or None."""
    wrong = [at for at, trial in enumerate(trials) if not same(trial.expected, trial.got)]
    if not wrong:
        return None
    case, expected, got, printed = trials[wrong[0]]
    lines = [f"    {name} = {_shown(value, len(name) + 7)}" for name, value in case.items()]
    lines = ["The smallest input that fails:", *lines] if lines else []
    if isinstance(got, BaseException):
        lines.append(describe(got, folder))
    else:
        lines += _difference(expected, got)
    if printed:
        lines += ["It printed:", textwrap.indent(printed.rstrip(), "    ")]

    def likeness(gives: Callable[[int], Outcome]) -> int:
        if not same(gives(wrong[0]), got):
            return 0
        return sum(same(gives(at), trials[at].got) for at in wrong)

    hints = list(hints_of(syllabus, task, [trial.case for trial in trials]))
    likenesses = [likeness(gives) for _, gives in hints]
    if 2 * max(likenesses, default=0) >= len(wrong):
        lines.append(f"Hint: {hints[likenesses.index(max(likenesses))][0]}")
    return "\n".join(lines)


def hints_of(
    syllabus: Syllabus, task: Task, cases: list[Case]
) -> Iterator[tuple[str, Callable[[int], Outcome]]]:
    """Each hint, with a function that says what its mistake gives for cases[at]."""

    def gives(work: Any, at: int) -> Outcome:
        return outcome(task, work, cases[at])

    if task.name in syllabus.recorded:
        for hint, outcomes in syllabus.recorded[task.name].hints:
            yield hint, outcomes.__getitem__
    for mistake in task.mistakes:
        yield mistake[2], partial(gives, syllabus.with_mistake(task.name, mistake))


def describe(error: BaseException, folder: Path) -> str:
    """With the student's own line, and none of the grader's."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if is_students(frame.filename, folder)]
    if isinstance(error, SyntaxError):
        place = f"{Path(error.filename or '').name}, line {error.lineno}"
        return f"Python cannot read {place}: {error.msg}\n    {(error.text or '').strip()}".strip()
    if isinstance(error, Unmet):
        return f"{error}."
    if isinstance(error, RuleEditedArguments) or (isinstance(error, AssertionError) and not own):
        return str(error)
    lines = [f"It raised {type(error).__name__}: {error!s:.300}".removesuffix(": ")]
    if own:
        lines.append(f"    {Path(own[-1].filename).name}, line {own[-1].lineno}: {own[-1].line}")
    if isinstance(error, ModuleNotFoundError):
        lines.append("Hint: The course needs only NumPy. Also hand in your own helper files.")
    if isinstance(error, RecursionError):
        lines.append(
            "Hint: Python allows only 1,000 nested calls. Use a loop and a list, not recursion."
        )
    return "\n".join(lines)


def _difference(expected: Mapping[str, Any], got: Mapping[str, Any]) -> Iterator[str]:
    name = next(name for name in expected if not _agree(expected[name], got.get(name)))
    wrong: Any
    right, wrong = expected[name], got.get(name)
    yield f"{name}:"
    in_shape = _is_numeric(right) and _is_numeric(wrong) and np.shape(right) != np.shape(wrong)
    for title, value in ("expected", right), ("got     ", wrong):
        shape = f"  of shape {np.shape(value)}" if in_shape else ""
        yield f"    {title} {_shown(value, 13)}{shape}"
    if wrong is None and "gradient" not in name:
        yield "Hint: A function with no `return` gives None."


def same(a: Outcome, b: Outcome) -> bool:
    if isinstance(a, BaseException) or isinstance(b, BaseException):
        return repr(a) == repr(b)
    return _agree(a, b)


def _agree(a: Any, b: Any, atol: float = ATOL, rtol: float = RTOL) -> bool:
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_agree(a[key], b[key], atol, rtol) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(_agree(x, y, atol, rtol) for x, y in zip(a, b))
    if _is_numeric(a) and _is_numeric(b):
        return np.shape(a) == np.shape(b) and np.allclose(a, b, rtol, atol, equal_nan=True)
    return type(a) is type(b) and bool(np.all(a == b))


def _is_numeric(value: Any) -> bool:
    is_number = isinstance(value, np.ndarray | np.generic | int | float)
    return is_number and np.asarray(value).dtype.kind in "biuf"


def _size(value: Any) -> int:
    if isinstance(value, Mapping | list | tuple):
        return 1 + sum(map(_size, value.values() if isinstance(value, Mapping) else value))
    if isinstance(value, np.ndarray):  # a huge number is harder to follow by hand
        return value.size + value.ndim + 20 * bool(np.any(np.abs(value) > 100))
    return len(value) if isinstance(value, str) else 1


def _shown(value: Any, indent: int) -> str:
    if _is_numeric(value) and not isinstance(value, int):
        formats: Any = {"float_kind": "{:.7g}".format}
        text = np.array2string(np.asarray(value), separator=", ", formatter=formats, threshold=60)
    else:
        text = textwrap.shorten(repr(value), 400)
    return text.replace("\n\n", "\n").replace("\n", "\n" + " " * indent)
