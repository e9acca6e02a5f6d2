"""Writing the course into a folder, and grading that folder."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL
from types import SimpleNamespace
from typing import Any

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.exercises.syllabus import Syllabus, read, students_statements
from tinygrad_nlp.exercises.task import Task
from tinygrad_nlp.support.files import PathLike, real_path, replacing, user_path
from tinygrad_nlp.support.frames import PACKAGE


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
    """The result of grading a course folder: a mark for each task."""

    marks: list[Mark]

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
        return {"score": self.score, "tests": [{k: vars(m)[k] for k in keys} for m in self.marks]}


def start(folder: PathLike, solutions: bool = False, tasks: PathLike | None = None) -> list[Path]:
    """Write the files that `folder` lacks, and return them. `tasks` is a teacher's file."""
    syllabus, target, written = Syllabus(tasks), user_path(folder), []
    if target.exists() and not target.is_dir():
        raise InputError(f"{folder}: this is a file. Name a folder, new or old.")
    target.mkdir(parents=True, exist_ok=True)
    for name, text in (syllabus.solved if solutions else syllabus.blanks()).items():
        if not os.path.lexists(target / name):
            with replacing(target / name) as file:
                file.write(text.encode())
            written.append(target / name)
    return written


def load(folder: PathLike, tasks: PathLike | None = None) -> SimpleNamespace:
    """A student's answers, and the given code, as attributes. It runs them in this process."""
    syllabus = Syllabus(tasks)
    return syllabus.with_answers(_work_in(folder, syllabus), [t.name for t in syllabus.tasks])


def grade(folder: PathLike, task: str | None = None, tasks: PathLike | None = None) -> Report:
    """Grade all tasks, or one. This runs the student's code with your rights: it is no sandbox."""
    syllabus = Syllabus(tasks)
    work, names = _work_in(folder, syllabus), [each.name for each in syllabus.tasks]
    wanted = [t for t in syllabus.tasks if task is None or _plain(task) == _plain(t.name)]
    if not wanted:
        raise InputError(f"there is no task {task!r}. The tasks are {', '.join(names)}.")
    needed = wanted if all(each.alone for each in wanted) else syllabus.tasks
    results = _run_workers(work, sorted(needed, key=lambda each: not each.alone), tasks)
    marks = []
    for each in wanted:
        (status, output), file = results[each.name], syllabus.file_of(each.name)
        lines = [s.line for s in students_statements(work / file) if each.name in s.defines]
        place = f"{file}:{lines[-1]}" if lines else file
        score = each.points * (status == "passed")
        marks.append(Mark(each.name, place, status, score, each.points, output))
    return Report(marks)


def _plain(name: str) -> str:
    return re.sub("[-_ ]", "", name).lower()


def _work_in(folder: PathLike, syllabus: Syllabus) -> Path:
    work = real_path(user_path(folder))
    if not any((work / file).is_file() for file in syllabus.solved):
        raise InputError(
            f"{folder}: not a folder with {next(iter(syllabus.solved))} or another of the course's "
            "files. Write them with: tinygrad-nlp exercises start DIR"
        )
    return work


def _run_workers(folder: Path, tasks: list[Task], file: PathLike | None) -> dict[str, list[str]]:
    """The status and the output of each task."""
    paths = [str(Path(PACKAGE).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONBREAKPOINT": "0"}
    names = [task.name for task in tasks]
    with tempfile.TemporaryDirectory() as scratch:
        results, trace, log = (Path(scratch, name) for name in ("results", "trace", "log"))
        results.touch()
        job = {"names": names, "folder": folder, "tasks": file, "results": results, "trace": trace}
        # -P: a student's file must not hide a module of the same name.
        worker = [sys.executable, "-PBm", f"{__package__}.worker", json.dumps(job, default=str)]
        while True:
            with log.open("w") as errors:
                subprocess.run(worker, env=env, stdin=DEVNULL, stdout=DEVNULL, stderr=errors)
            done = [json.loads(line) for line in results.read_text().splitlines()]
            if len(done) == len(tasks):
                return dict(zip(names, done))
            if not trace.exists():
                last_words = read(log).strip().rpartition("\n")[2]
                raise InputError(f"cannot grade {names[len(done)]}: {last_words}")
            with results.open("a") as lines:
                ending = _why_it_ended(tasks[len(done)], read(trace), folder)
                print(json.dumps(["failed", ending]), file=lines)
            trace.unlink()


def _why_it_ended(task: Task, trace: str, folder: Path) -> str:
    if not trace:
        return "It ended the whole process, or ran out of memory."
    frames = re.findall(r'File ".*?([^/\\]+)", line (\d+)', trace)
    own = [f" It was at {file}, line {line}." for file, line in frames if (folder / file).exists()]
    return f"It ran for over {task.seconds:g} seconds: is there an endless loop?{''.join(own[:1])}"
