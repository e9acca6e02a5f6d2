"""What a task is: inputs to try, a way to run an answer on them, and the usual mistakes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

Case: TypeAlias = Mapping[str, Any]
Mistake: TypeAlias = tuple[str, str, str]


@dataclass(frozen=True)
class Task:
    """The function or class `name` of a solved file. An answer must give the same results.

    `cases(rng)` draws one set of arguments, by name. It is called `count` times.
    `run(work, **case)` gives a result, or a dict of named ones. `work` has every name of the course
    as an attribute. By default it calls the task. It may also fail an `assert`, with a message.
    `expect` takes the place of `run` for the solution, such as to use finite differences.

    A mistake is (right code, wrong code, hint). The grader makes that edit in the solution, and
    gives the hint to an answer that behaves as the edited solution does, however it is written.
    """

    name: str
    cases: Callable[[np.random.Generator], Case]
    run: Callable[..., Any] | None = None
    mistakes: Sequence[Mistake] = ()
    expect: Callable[..., Any] | None = None
    points: float = 1
    count: int = 40
    seconds: float = 3  # scales the allowed work: each is 2 million lines of Python for one input
    alone: bool = True  # or with the student's own versions of the other tasks
    may_call_package: bool = False
