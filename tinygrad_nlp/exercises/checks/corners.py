"""Corner cases. They are tested with every seed, so that no wrong answer passes by luck."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.ops import Array
from tinygrad_nlp.testing import samplers as s


def with_corners(tasks: Sequence[Task], corners: Mapping[str, Sequence[Case]]) -> list[Task]:
    """The tasks, each with the corner cases under its name as well as its random ones."""
    return [_with_cases(task, corners[task.name]) for task in tasks]


def numbers(*shape: int) -> Array:
    """Numbers of both signs, which are the same each time for the same shape."""
    return s.values(np.random.default_rng(shape), shape).round(2)


def _with_cases(task: Task, corners: Sequence[Case]) -> Task:
    last_rng = None
    waiting: list[Case] = []

    def cases(rng: s.Rng) -> Case:
        nonlocal last_rng, waiting
        if rng is not last_rng:  # each grading draws all its cases from a new generator
            last_rng = rng
            waiting = list(corners)
        return waiting.pop(0) if waiting else task.cases(rng)

    return replace(task, cases=cases, count=task.count + len(corners))
