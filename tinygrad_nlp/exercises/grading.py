"""Writing the course into a folder, and grading that folder."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.exercises.hand_ins import HandIn, contents, opened, recognised
from tinygrad_nlp.exercises.records import RECORD, add_records, record_of
from tinygrad_nlp.exercises.running import Result, Runner
from tinygrad_nlp.exercises.source import students_statements
from tinygrad_nlp.exercises.syllabus import Syllabus
from tinygrad_nlp.exercises.task import Task
from tinygrad_nlp.support.files import PathLike, replacing, user_path


@dataclass(frozen=True)
class Mark:
    """The result of grading one task.

    `name` is the task's name, and `place` is the answer's file and line. `status` is `"passed"`,
    `"failed"` or `"to do"`. `score` is the points earned, out of `max_score`. `output` explains why
    the task did not pass.
    """

    name: str
    place: str
    status: str
    score: float
    max_score: float
    output: str


@dataclass(frozen=True)
class Report:
    """The result of `grade`: a `Mark` for each task, and `notes`, such as on a renamed file."""

    marks: list[Mark]
    notes: list[str] = field(default_factory=list)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"notes": []} | state)  # a pickled report may have no notes

    @property
    def score(self) -> float:
        """The points earned in all tasks."""
        return sum(mark.score for mark in self.marks)

    @property
    def max_score(self) -> float:
        """The points that all tasks together are worth."""
        return sum(mark.max_score for mark in self.marks)

    def to_dict(self) -> dict[str, Any]:
        """Return the report in the format of Gradescope's `results.json`."""
        keys = "name", "score", "max_score", "output"
        tests = [{key: vars(mark)[key] for key in keys} for mark in self.marks]
        notes = {"output": "\n".join(self.notes)} if self.notes else {}
        return {"score": self.score, **notes, "tests": tests}


def start(
    folder: PathLike,
    solutions: bool = False,
    tasks: PathLike | None = None,
    *,
    parts: Iterable[str] | None = None,
) -> list[Path]:
    """Write the course's files, with blanks, into `folder`. Return the paths that were written.

    A file that already exists is never overwritten.

    - `solutions=True` writes the solutions instead of blanks.
    - `tasks` is a teacher's file of extra tasks. A `.checks.json` file is written with it, so that
      students can check those tasks without the solutions.
    - `parts`, such as `["part1", "part2"]`, selects these parts and those that they import from.
    """
    syllabus, target, written = Syllabus(tasks), user_path(folder), []
    if target.exists() and not target.is_dir():
        raise InputError(f"{folder}: this is a file. Give the name of a new or existing folder.")
    texts = syllabus.solved if solutions else syllabus.blanks()
    if parts is not None:
        names = parts.split(",") if isinstance(parts, str) else parts
        texts = {file: texts[file] for file in syllabus.files_for(names)}
    if tasks is not None:
        path = user_path(tasks)
        texts = texts | {path.stem + RECORD: record_of(syllabus, path)}
    target.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        if not os.path.lexists(target / name):
            with replacing(target / name) as file:
                file.write(text.encode())
            written.append(target / name)
    return written


def load(folder: PathLike, tasks: PathLike | None = None) -> SimpleNamespace:
    """Return the student's answers in `folder`, and the course's given code, as attributes.

    For example, `load("course").Adam` is the student's optimizer. `tasks` is a teacher's file of
    extra tasks. This runs the student's code in this process.
    """
    syllabus = Syllabus(tasks)
    with opened(folder, syllabus) as hand_in:
        if not hand_in.files:
            raise InputError(f"{folder}: {' '.join(hand_in.notes)}")
        return syllabus.all_answers(hand_in.files)


def grade(
    folder: PathLike,
    task: str | None = None,
    tasks: PathLike | None = None,
    *,
    seed: int = 0,
    points: Mapping[str, float] | None = None,
    in_process: bool | None = None,
    handed_out: bool = True,
) -> Report:
    """Grade a student's folder, zip or single file, and return a `Report`.

    This runs the student's code with your permissions. It is not a sandbox.

    - `task` is a task, a part such as `"part2"`, or a comma-separated list. The default is all.
    - `tasks` is a teacher's file of extra tasks.
    - `seed` is the seed of the random inputs.
    - `points` maps a task's name to its points, or a part's name to the points for each task.
    - `in_process=True` runs the code in this process. The number of lines that it may run is still
      limited, but you must stop an answer that sleeps. By default, a new process is used if one can
      be started.
    - `handed_out=True` grades a teacher's tasks by the `.checks.json` files in the folder, unless
      you give `tasks`. A student can change those files, so pass `False` when the marks count.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"the seed must be an integer, 0 or more, not {seed!r}")
    syllabus = Syllabus(tasks)
    with contents(folder) as (everything, notes):
        if handed_out and tasks is None:
            records = {place: path for place, path in everything.items() if place.endswith(RECORD)}
            notes += add_records(syllabus, records)
            if seed and syllabus.recorded:
                notes.append("The seed does not change the recorded inputs of a teacher's tasks.")
        hand_in = recognised(everything, notes, syllabus)
        wanted = syllabus.tasks
        if task is not None:
            names = {each.name for name in task.split(",") for each in syllabus.named(name)}
            wanted = [each for each in wanted if each.name in names]
        worth = _points(syllabus, points or {})
        results = _run(Runner(syllabus, hand_in, int(seed)), wanted, in_process)
        marks = []
        for name in (each.name for each in wanted):
            status, output = results[name]
            place = _place(name, syllabus.file_of(name), hand_in)
            score = worth[name] * (status == "passed")
            marks.append(Mark(name, place, status, score, worth[name], output))
    return Report(marks, hand_in.notes)


def _points(syllabus: Syllabus, points: Mapping[str, float]) -> dict[str, float]:
    """The points for each task. A task's entry overrides its part's entry."""
    worth = {task.name: task.points for task in syllabus.tasks}
    for name in sorted(points, key=lambda name: (-len(syllabus.named(name)), name in worth)):
        value = points[name]
        if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
            raise InputError(f"the points for {name} must be a number, 0 or more, not {value!r}")
        worth |= {task.name: value for task in syllabus.named(name)}
    return worth


def _run(runner: Runner, wanted: list[Task], in_process: bool | None) -> dict[str, Result]:
    syllabus, files = runner.syllabus, runner.hand_in.files
    present = [task for task in wanted if syllabus.file_of(task.name) in files]
    names = {task.name for task in wanted}
    names |= {other.name for task in present for other in syllabus.relied_on(task)}
    needed = [task for task in syllabus.tasks if task.name in names]
    needed.sort(key=lambda task: not task.alone)
    if present and not in_process:
        try:
            from tinygrad_nlp.exercises.worker import run_in_workers

            return run_in_workers(runner, needed)
        except (OSError, ImportError):  # a browser's Python has no processes
            if in_process is not None:
                raise
    results: dict[str, Result] = {}
    for task in needed:
        results[task.name] = runner.run(task, results)
    return results


def _place(name: str, file: str, hand_in: HandIn) -> str:
    lines = [s.line for s in students_statements(hand_in.files.get(file)) if name in s.defines]
    place = hand_in.places.get(file, file)
    return f"{place}:{lines[-1]}" if lines else place
