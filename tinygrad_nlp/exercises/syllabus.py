"""The solved files and their tasks, and modules made of them with some of a student's answers."""

import ast
import builtins
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.exercises.checks import TASKS
from tinygrad_nlp.exercises.source import Statement, needed_for, statements, with_blanks
from tinygrad_nlp.exercises.task import Mistake, Task
from tinygrad_nlp.support.files import PathLike, user_path

SOLVED = Path(__file__).parent / "course"
TEACHERS_PART = re.compile(r"^# Grading\s*$", re.MULTILINE)


class Syllabus:
    """The course, and the tasks of a teacher's file if there is one."""

    def __init__(self, teachers_file: PathLike | None = None) -> None:
        # Here they are modules of a package, and in a student's folder they are plain files.
        self.solved = {
            path.name: read(path).replace("\nfrom .", "\nfrom ").replace("  # noqa: F401", "")
            for path in sorted(SOLVED.glob("part*.py"))
        }
        self.tasks = list(TASKS)
        if teachers_file is not None:
            self._add(user_path(teachers_file))

    def file_of(self, name: str) -> str:
        definition = re.compile(rf"^(def|class) {name}\b", re.MULTILINE)
        return next((file for file, text in self.solved.items() if definition.search(text)), "")

    def blanks(self) -> dict[str, str]:
        names = {task.name for task in self.tasks}
        return {file: with_blanks(text, names) for file, text in self.solved.items()}

    def solution(self) -> SimpleNamespace:
        return _Modules(self.solved).flat()

    def with_mistake(self, name: str, mistake: Mistake) -> SimpleNamespace:
        file, (right, wrong, _) = self.file_of(name), mistake
        text = self.solved[file]
        (node,) = (n for n in ast.parse(text).body if getattr(n, "name", "") == name)
        before, found, after = (task := ast.get_source_segment(text, node) or "").rpartition(right)
        if not found:
            raise InputError(f"a mistake of {name} edits {right!r}, which its solution lacks")
        return _Modules(self.solved | {file: text.replace(task, before + wrong + after)}).flat()

    def with_answers(
        self, folder: Path, own: Collection[str], failed: Collection[str] = ()
    ) -> SimpleNamespace:
        """The tasks in `own` are the student's, and those in `failed` raise if they are used."""
        return _Modules(self.solved, folder, {n: self.file_of(n) for n in own}, failed).flat()

    def _add(self, path: Path) -> None:
        handout, *rest = TEACHERS_PART.split(text := read(path), maxsplit=1)
        if not rest or path.name in self.solved or path.suffix != ".py":
            raise InputError(
                f"{path}: a file of tasks has a new name that ends in .py, the solutions, a line "
                "'# Grading', and then TASKS = [Task(...)]"
            )
        names = vars(_Modules(self.solved).blank_module("tasks"))
        try:
            exec(compile(text, str(path), "exec"), names)
            added: list[Task] = list(names["TASKS"])
            taken = [task.name for task in added if self.file_of(task.name)]
        except Exception as error:
            raise InputError(f"{path}: cannot read its TASKS: {error!r}") from error
        self.solved[path.name] = handout.rstrip() + "\n"
        if strays := taken or [task.name for task in added if not self.file_of(task.name)]:
            raise InputError(
                f"{path}: the task {strays[0]} must be a function or class above '# Grading', "
                "with a name that the course does not use"
            )
        self.tasks += added
        for task in added:  # a fault of the teacher's must not cost a student marks
            for mistake in task.mistakes:
                self.with_mistake(task.name, mistake)


def read(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")


def students_statements(path: Path) -> list[Statement]:
    return statements(read(path), str(path)) if path.is_file() else []


class Unmet(Exception):
    """An answer is not there, or it uses one that does not pass."""


class _Modules:
    """The course's files as modules that import one another, and stay out of `sys.modules`."""

    def __init__(
        self,
        solved: Mapping[str, str],
        folder: Path | None = None,
        own: Mapping[str, str] | None = None,
        failed: Collection[str] = (),
    ) -> None:
        self.solved, self.folder, self.own, self.failed = solved, folder, own or {}, failed
        self.loaded: dict[str, ModuleType] = {}

    def flat(self) -> SimpleNamespace:
        modules = [self._import(file.removesuffix(".py")) for file in self.solved]
        return SimpleNamespace(**{k: v for module in modules for k, v in vars(module).items()})

    def blank_module(self, name: str) -> ModuleType:
        module = ModuleType(name)
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        return module

    def _import(self, name: str, *args: Any, **kwargs: Any) -> ModuleType:
        file = f"{name}.py"
        if file not in self.solved:
            return builtins.__import__(name, *args, **kwargs)
        if name in self.loaded:
            return self.loaded[name]
        module = self.loaded[name] = self.blank_module(name)
        names, given = vars(module), statements(self.solved[file], f"<solved {file}>")
        known = {name for statement in given for name in statement.defines}
        theirs = students_statements(self.folder / file) if self.folder else []

        def take(wanted: str, missing: Callable[[str], Exception] = AttributeError) -> Any:
            for statement in needed_for(wanted, theirs, known):
                _run(statement, names)
            if wanted not in names:
                raise missing(f"{file} does not define {wanted}")
            return names[wanted]

        names["__getattr__"] = take  # for a helper that another of the student's files imports
        for statement in given:
            task = next((n for n in statement.defines if self.own.get(n) == file), None)
            if task is None:
                _run(statement, names)
            elif task in self.failed:
                names[task] = _failed(task)
            else:
                take(task, Unmet)
        return module


def _run(statement: Statement, names: dict[str, Any]) -> None:
    if isinstance(statement.code, SyntaxError):
        raise statement.code
    exec(statement.code, names)


def _failed(task: str) -> type:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise Unmet(f"It uses your {task}, which does not pass yet")

    return type(task, (), {"__new__": refuse})  # a class, since another may inherit from it
