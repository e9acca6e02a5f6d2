"""Building the course's modules from the solutions, with some of a student's answers swapped in."""

import builtins
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

from tinygrad_nlp.exercises.source import Statement, needed_for, statements, students_statements


class Unmet(Exception):
    """A task is not defined, or it uses another task that does not pass."""


class Modules:
    """The course's files as modules that import one another, and stay out of `sys.modules`."""

    def __init__(
        self,
        solved: Mapping[str, str],
        files: Mapping[str, Path] | None = None,
        own: Mapping[str, str] | None = None,
        failed: Collection[str] = (),
        graded: str | None = None,
    ) -> None:
        self.solved = solved
        self.files = files or {}
        self.own = own or {}
        self.failed = failed
        self.graded = graded
        self.loaded: dict[str, ModuleType] = {}

    def flat(self, files: Iterable[str]) -> SimpleNamespace:
        modules = [self._import(file.removesuffix(".py")) for file in files]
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
        theirs = students_statements(self.files.get(file))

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
                try:
                    take(task, Unmet)
                except Exception:
                    if self.graded in (None, task):
                        raise
                    names[task] = _failed(task)  # it costs the graded task only if that uses it
        return module


def _run(statement: Statement, names: dict[str, Any]) -> None:
    if isinstance(statement.code, SyntaxError):
        raise statement.code
    exec(statement.code, names)


def _failed(task: str) -> type:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise Unmet(f"It uses your {task}, which does not pass yet")

    return type(task, (), {"__new__": refuse})  # a class, since another may inherit from it
