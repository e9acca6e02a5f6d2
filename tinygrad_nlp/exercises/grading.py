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
    """`status` is "passed", "failed" or "to do". `place` is the answer's file and line."""

    name: str
    place: str
    status: str
    score: float
    max_score: float
    output: str


@dataclass(frozen=True)
class Report:
    """A mark for each task, and `notes` on the hand-in as a whole, such as a renamed file."""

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
        """Gradescope's results.json."""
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
    """Write the files that `folder` lacks, and return them.

    `tasks` is a teacher's file. A record comes with it, by which students can check its tasks.
    `parts`, such as ["part1", "part2"], hands out only those and the parts that they import from.
    """
    syllabus, target, written = Syllabus(tasks), user_path(folder), []
    if target.exists() and not target.is_dir():
        raise InputError(f"{folder}: this is a file. Name a folder, new or old.")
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
    """A student's answers, and the given code, as attributes. It runs them in this process."""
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
    """Grade a folder, a zip or one file. This runs its code with your rights: it is no sandbox.

    `task` is a task, a part such as "part2", or several of them between commas. By default, all.
    `tasks` is a teacher's file. Without it, the records that `start` wrote for a teacher's tasks
    are used. A student can make those up, so give `handed_out=False` when the marks count.
    `seed` draws other inputs. `points` maps a task, or a part, to the points for each task.

    The code runs in a new process where one can be started. `in_process=True` runs it in this one:
    its lines are limited there too, but it is for you to stop an answer that sleeps.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"the seed must be a whole number from 0 up, not {seed!r}")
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
    """A task's own entry counts before its part's."""
    worth = {task.name: task.points for task in syllabus.tasks}
    for name in sorted(points, key=lambda name: (-len(syllabus.named(name)), name in worth)):
        value = points[name]
        if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
            raise InputError(f"the points for {name} must be a number from 0 up, not {value!r}")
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
