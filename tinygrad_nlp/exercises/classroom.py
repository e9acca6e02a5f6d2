"""Grading all the hand-ins of a class, several at a time."""

import os
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.exercises.exports import hand_ins_in
from tinygrad_nlp.exercises.grading import Report, grade
from tinygrad_nlp.exercises.hand_ins import opened
from tinygrad_nlp.exercises.likeness import likenesses
from tinygrad_nlp.exercises.source import read
from tinygrad_nlp.exercises.syllabus import Syllabus
from tinygrad_nlp.recipes.progress import progress_bar
from tinygrad_nlp.support.browser import refuse_in_browser
from tinygrad_nlp.support.files import PathLike

Result = TypeVar("Result")


@dataclass(frozen=True)
class Graded:
    """The result for one student: the `name` of their file or folder, and their `Report`.

    `look_at` lists the files whose answers are the same as the solution, or as another student's.
    It is a hint for the teacher, and not proof of copying. It changes no mark.
    """

    name: str
    report: Report
    look_at: list[str]


def grade_class(
    hand_ins: PathLike,
    task: str | None = None,
    tasks: PathLike | None = None,
    *,
    seed: int = 0,
    points: Mapping[str, float] | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> list[Graded]:
    """Grade a whole class, and return a `Graded` for each hand-in (one student's submission).

    `hand_ins` is a folder or a zip. Each folder, zip or file in it is one hand-in. A hand-in that
    cannot be graded gets no points, and the notes of its report give the reason. This runs the
    students' code with your permissions. It is not a sandbox.

    `task`, `tasks`, `seed` and `points` are the same as in `grade`. `jobs` hand-ins are graded at a
    time, by default one on each CPU core. `progress=True` shows a progress bar.
    """
    refuse_in_browser("grading a class", "processes")
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}")
    syllabus = Syllabus(tasks)
    zeros = no_marks(task, tasks, seed=seed, points=points)
    files = {syllabus.file_of(mark.name) for mark in zeros.marks}
    # Each has a process of its own, so a thread only waits.
    grade_one = partial(
        grade, task=task, tasks=tasks, seed=seed, points=points, in_process=False, handed_out=False
    )

    def examine(path: Path) -> tuple[Report, dict[str, str]]:
        try:
            with opened(path, syllabus) as hand_in:
                texts = {file: read(at) for file, at in hand_in.files.items() if file in files}
            return grade_one(path), texts
        except Exception as error:  # one hand-in must not stop the others
            return because(zeros, error), {}

    with hand_ins_in(hand_ins, syllabus.solved) as paths:
        results = _in_threads(examine, paths, jobs or os.cpu_count() or 1, progress)
    alike = likenesses({name: texts for name, (_, texts) in results.items()}, syllabus)
    return [Graded(name, report, alike[name]) for name, (report, _) in results.items()]


def no_marks(
    task: str | None, tasks: PathLike | None, *, seed: int, points: Mapping[str, float] | None
) -> Report:
    """The report for an empty hand-in. It raises an error if the teacher's arguments are wrong."""
    with tempfile.TemporaryDirectory() as folder:
        return grade(folder, task, tasks, seed=seed, points=points)


def because(zeros: Report, error: Exception) -> Report:
    """The report for a hand-in whose grading raised `error`."""
    why = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    marks = [replace(mark, status="to do", score=0, output="") for mark in zeros.marks]
    return Report(marks, [f"It could not be graded. {why}"])


def _in_threads(
    work: Callable[[Path], Result], paths: Mapping[str, Path], jobs: int, progress: bool
) -> dict[str, Result]:
    threads = ThreadPoolExecutor(jobs)
    try:
        futures = {name: threads.submit(work, path) for name, path in paths.items()}
        with progress_bar("Grading", len(futures), progress) as advance:
            for _ in as_completed(futures.values()):
                advance()
    finally:
        threads.shutdown(cancel_futures=True)  # after Ctrl-C, start no more of them
    return {name: future.result() for name, future in futures.items()}
