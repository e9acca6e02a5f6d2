"""`Task`: the inputs that an answer is tested on, how it is run, and the hints for its mistakes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

Case: TypeAlias = Mapping[str, Any]
Mistake: TypeAlias = tuple[str, str, str]


@dataclass(frozen=True)
class Task:
    """One task: a function or class that the student writes. It must give the solution's results.

    - `name` is the name of the function or class in the solved file.
    - `cases(rng)` returns one random set of arguments, as a dict. It is called `count` times.
    - `run(work, **case)` runs an answer on one case, and returns a result or a dict of named
      results. `work` has every name of the course as an attribute. `run` may also fail an `assert`,
      whose message the student sees. By default, the function `name` is called with the case.
    - `mistakes` is a list of `(right code, wrong code, hint)`. The grader replaces the last
      occurrence of the right code in the solution. An answer that behaves like the changed solution
      gets the hint, however that answer is written.
    - `expect` is used instead of `run` to compute the right results, for example by finite
      differences.
    - `points` is what a passing answer earns.
    - `seconds` sets the limit on work: 2 million lines of Python for each second, for one input.
    - With `alone=True`, the answer uses the solutions of the other tasks. With `alone=False`, it
      uses the student's own versions.
    - `may_call_package=True` allows the answer to call functions of `tinygrad_nlp`.
    """

    name: str
    cases: Callable[[np.random.Generator], Case]
    run: Callable[..., Any] | None = None
    mistakes: Sequence[Mistake] = ()
    expect: Callable[..., Any] | None = None
    points: float = 1
    count: int = 40
    seconds: float = 3
    alone: bool = True
    may_call_package: bool = False
