"""`Syllabus`: the course's solved files, parts and tasks, plus those of a teacher's file."""

import ast
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.exercises.checks import TASKS
from tinygrad_nlp.exercises.modules import Modules
from tinygrad_nlp.exercises.source import read, with_blanks
from tinygrad_nlp.exercises.task import Case, Mistake, Task
from tinygrad_nlp.support.files import PathLike, real_path, user_path

SOLVED = Path(__file__).parent / "course"
TEACHERS_PART = re.compile(r"^# Grading\s*$", re.MULTILINE)
FIRST_HALF = 5  # files. A teacher may use any name but theirs and those that they define.


class Recorded(NamedTuple):
    """A task as its record has it: (input, right result) pairs, and (hint, wrong results) pairs."""

    key: list[tuple[Case, Any]]
    hints: list[tuple[str, list[Any]]]


class Syllabus:
    """The course, and the tasks of a teacher's file if there is one."""

    def __init__(self, teachers_file: PathLike | None = None) -> None:
        # Here they are modules of a package, and in a student's folder they are plain files.
        self.solved = {
            path.name: read(path).replace("\nfrom .", "\nfrom ").replace("  # noqa: F401", "")
            for path in sorted(
                SOLVED.glob("part*.py"), key=lambda path: int(part_of(path.name)[4:])
            )
        }
        self.tasks = list(TASKS)
        self.homes = {task.name: _definer(task.name, self.solved) for task in TASKS}
        self.teachers_files: list[str] = []
        self.recorded: dict[str, Recorded] = {}
        self.record_paths: list[Path] = []
        self.teachers_path = None if teachers_file is None else real_path(user_path(teachers_file))
        if teachers_file is not None:
            self._read(user_path(teachers_file))

    def file_of(self, name: str) -> str:
        return self.homes.get(name) or _definer(name, self.solved)

    def named(self, name: str) -> list[Task]:
        """The task of this name, or the tasks of this part."""
        files = self._files_named(name)
        found = [task for task in self.tasks if task.name == name.strip()]
        found = found or [task for task in self.tasks if _plain(task.name) == _plain(name)]
        found = found or [task for task in self.tasks if self.file_of(task.name) in files]
        if not found:
            tasks = ", ".join(task.name for task in self.tasks)
            raise InputError(
                f"there is no task {name!r}. The tasks are {tasks}. The parts are {self._parts()}. "
                "For a teacher's own task, give its file with --tasks."
            )
        return found

    def files_for(self, parts: Iterable[str]) -> list[str]:
        """The files of these parts, the teacher's file, and the files that those import from."""
        files = list(self.teachers_files)
        for part in parts:
            if not self._files_named(part):
                raise InputError(f"there is no part {part!r}. The parts are {self._parts()}.")
            files += self._files_named(part)
        return [file for file in self.solved if file in self._with_imports(files)]

    def relied_on(self, task: Task) -> list[Task]:
        """The tasks that `task` may use in the student's version, so they are graded first."""
        files, home = list(self.solved), self.file_of(task.name)
        if not task.alone:
            files = files[: files.index(home) + 1]
        else:
            files = [home] if task.name in self.recorded else []  # there is no other version
        return [other for other in self.tasks if self.file_of(other.name) in files]

    def blanks(self) -> dict[str, str]:
        return {
            file: with_blanks(text, [name for name in self.homes if self.homes[name] == file])
            for file, text in self.solved.items()
        }

    def solution(self, name: str = "") -> SimpleNamespace:
        return Modules(self.solved).flat(self._seen_by(name))

    def with_mistake(self, name: str, mistake: Mistake) -> SimpleNamespace:
        file, (right, wrong, _) = self.file_of(name), mistake
        text = self.solved[file]
        (node,) = (n for n in ast.parse(text).body if getattr(n, "name", "") == name)
        before, found, after = (task := ast.get_source_segment(text, node) or "").rpartition(right)
        if not found:
            raise InputError(
                f"a mistake of {name} replaces {right!r}, which is not in its solution"
            )
        edited = self.solved | {file: text.replace(task, before + wrong + after)}
        return Modules(edited).flat(self._seen_by(name))

    def with_answers(
        self, work: Path | Mapping[str, Path], own: Sequence[str], failed: Collection[str] = ()
    ) -> SimpleNamespace:
        """For grading `own[0]`, from a folder or from the files of a hand-in.

        The tasks in `own` are the student's, and those in `failed` raise if they are used.
        """
        files = {file: work / file for file in self.solved} if isinstance(work, Path) else work
        homes = {task: self.file_of(task) for task in own}
        return Modules(self.solved, files, homes, failed, own[0]).flat(self._seen_by(own[0]))

    def all_answers(self, files: Mapping[str, Path]) -> SimpleNamespace:
        """The names of those files that the student has."""
        present = [file for file in self._seen_by("") if file in files]
        return Modules(self.solved, files, self.homes).flat(present)

    def add(self, file: str, text: str, tasks: list[Task]) -> None:
        """Add a teacher's file. A part after part 5 that uses one of its names is removed."""
        first_half = dict(list(self.solved.items())[:FIRST_HALF])
        if file in first_half or not file.endswith(".py"):
            raise InputError(
                f"{file}: a file of tasks needs a name that ends in .py, "
                "and that the course does not use"
            )
        for task in tasks:
            if _definer(task.name, first_half) or not _definer(task.name, {file: text}):
                raise InputError(
                    f"{file}: the task {task.name} must be a function or class above '# Grading', "
                    "with a name that the course does not use"
                )
        clashing = {file, *(self.homes.get(task.name) for task in tasks)}
        gone = {each for each in self.solved if clashing & self._with_imports([each])}
        self.solved = {each: self.solved[each] for each in self.solved if each not in gone}
        self.homes = {name: home for name, home in self.homes.items() if home not in gone}
        self.tasks = [task for task in self.tasks if task.name in self.homes] + tasks
        self.homes |= {task.name: file for task in tasks}
        self.solved[file] = text
        self.teachers_files.append(file)

    def tasks_in(self, code: str) -> list[Task]:
        """Run a teacher's code, which may import from the course's files."""
        names = vars(Modules(self.solved).blank_module("tasks"))
        exec(compile(code, "<tasks>", "exec"), names)
        return list(names["TASKS"])

    def _read(self, path: Path) -> None:
        handout, *rest = TEACHERS_PART.split(text := read(path), maxsplit=1)
        if not rest:
            raise InputError(
                f"{path}: a file of tasks must have the solutions, a line '# Grading', and then "
                "TASKS = [Task(...)]. See 'Add a task' in docs/teaching.md."
            )
        try:
            added = self.tasks_in(text)
            names = [task.name for task in added]
        except Exception as error:
            raise InputError(f"{path}: cannot read its TASKS: {error!r}") from error
        self.add(path.name, handout.rstrip() + "\n", added)
        for name, task in zip(names, added):  # a fault of the teacher's must not cost marks
            for mistake in task.mistakes:
                try:
                    self.with_mistake(name, mistake)
                except (SyntaxError, ValueError) as error:
                    raise InputError(f"{path}: {error}") from error

    def _seen_by(self, name: str) -> list[str]:
        """All files, ordered for the task `name`: if two define the same name, the later wins."""
        files = list(self.solved)
        if name in self.homes and self.homes[name] not in self.teachers_files:
            nearest = files[: files.index(self.homes[name]) + 1]
        else:
            nearest = files[:FIRST_HALF] + self.teachers_files
        return [file for file in files if file not in nearest] + nearest

    def _with_imports(self, files: list[str]) -> set[str]:
        found = list(files)
        for file in found:  # the list grows as we go
            modules = re.findall(r"^\s*(?:from|import) (\w+)", self.solved[file], re.MULTILINE)
            found += {f"{module}.py" for module in modules}.intersection(self.solved) - set(found)
        return set(found)

    def _files_named(self, name: str) -> list[str]:
        return [
            file
            for file in self.solved
            if _plain(name.removesuffix(".py")) in (_plain(part_of(file)), _plain(file[:-3]))
        ]

    def _parts(self) -> str:
        return ", ".join(dict.fromkeys(map(part_of, self.solved)))


def part_of(file: str) -> str:
    """Such as part2 for part2_engine.py. A file with no number is a part under its own name."""
    return match[0] if (match := re.match(r"part\d+", file)) else file.removesuffix(".py")


def _definer(name: str, files: Mapping[str, str]) -> str:
    definition = re.compile(rf"^(def|class) {re.escape(name)}\b", re.MULTILINE)
    return next((file for file, text in files.items() if definition.search(text)), "")


def _plain(name: str) -> str:
    return re.sub("[-_ ]", "", name).lower()
