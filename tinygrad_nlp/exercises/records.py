"""Records: the `.checks.json` files with which students check a teacher's tasks.

A record has the inputs, the right results, and the results of each known mistake, but no solution.
Of the code under "# Grading", it has only what is needed to run an answer.
"""

import ast
import json
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from tinygrad_nlp.exercises.marking import answer_key, hints_of, outcome, same
from tinygrad_nlp.exercises.plain_data import from_plain, to_plain
from tinygrad_nlp.exercises.source import read
from tinygrad_nlp.exercises.syllabus import TEACHERS_PART, Recorded, Syllabus
from tinygrad_nlp.exercises.task import Case, Task

RECORD = ".checks.json"  # after the name of the teacher's file
POSITIONS = {
    "Task": ["name", "cases", "run", "mistakes", "expect"],
    "op_task": ["name", "cases", "mistakes"],
}
LEFT_OUT = {"cases": "None", "mistakes": "()", "expect": "None"}


def record_of(syllabus: Syllabus, path: Path) -> str:
    """The text of the record of the teacher's file at `path`, which `syllabus` has read."""
    (file,) = syllabus.teachers_files
    tasks = [task for task in syllabus.tasks if syllabus.file_of(task.name) == file]
    grading = TEACHERS_PART.split(read(path), maxsplit=1)[1]
    record: dict[str, Any] = {
        "file": file,
        "blanks": syllabus.blanks()[file],
        "code": _only_runs(grading, tasks) if any(task.run for task in tasks) else "",
        "tasks": [],
    }
    for task in tasks:
        entry = {
            "name": task.name,
            "points": float(task.points),
            "seconds": float(task.seconds),
            "alone": task.alone,
            "may_call_package": task.may_call_package,
            "has_run": task.run is not None,
        }
        try:
            results = _results(syllabus, task)
            _try_out(syllabus, record | {"tasks": [entry | results]})
        except Exception as error:
            warnings.warn(f"students cannot check {task.name} themselves: {error}", stacklevel=3)
            results = {"key": to_plain([]), "hints": to_plain([])}
        record["tasks"].append(entry | results)
    return json.dumps(record)


def add_records(syllabus: Syllabus, paths: dict[str, Path]) -> list[str]:
    """Add the tasks of these records, and return notes on those that cannot be read."""
    notes = []
    for place, path in paths.items():
        try:
            record = json.loads(read(path))
            if record["file"] not in syllabus.teachers_files:
                _add(syllabus, record)
                syllabus.record_paths.append(path)
        except Exception:  # it may hold anything
            notes.append(f"{place} is damaged, so its tasks are left out. Ask for a new copy.")
    return notes


def _results(syllabus: Syllabus, task: Task) -> dict[str, Any]:
    key = answer_key(syllabus, task, seed=0)
    hints = hints_of(syllabus, task, [case for case, _ in key])
    given = [(hint, [gives(at) for at in range(len(key))]) for hint, gives in hints]
    return {"key": to_plain(key), "hints": to_plain(given)}


def _try_out(teachers: Syllabus, record: dict[str, Any]) -> None:
    """The solution must pass with the record alone, or a right answer would fail."""
    students = Syllabus()
    _add(students, json.loads(json.dumps(record)))
    task = students.tasks[-1]
    solution = teachers.solution(task.name)
    for case, right in students.recorded[task.name].key:
        if not same(right, outcome(task, solution, case)):
            raise ValueError("its `run` needs the solution, or its results change on each call")


def _add(syllabus: Syllabus, record: dict[str, Any]) -> None:
    @cache
    def runs() -> dict[str, Any]:
        """This code comes from a student's folder, so it runs only where their answers run."""
        return {t.name: t.run for t in syllabus.tasks_in(record["blanks"] + record["code"])}

    def run_of(name: str) -> Callable[..., Any]:
        return lambda work, /, **case: runs()[name](work, **case)

    tasks, recorded = [], {}
    for entry in record["tasks"]:
        name = entry["name"]
        key: list[tuple[Case, Any]] = [
            (dict(case), right) for case, right in from_plain(entry["key"])
        ]
        recorded[name] = Recorded(key, from_plain(entry["hints"]))
        task = Task(
            name,
            cases=lambda rng: {},  # they are in the key
            run=run_of(name) if entry["has_run"] else None,
            points=float(entry["points"]),
            seconds=float(entry["seconds"]),
            alone=bool(entry["alone"]),
            may_call_package=bool(entry["may_call_package"]),
        )
        tasks.append(task)
    syllabus.add(record["file"], record["blanks"], tasks)
    syllabus.recorded |= recorded


def _only_runs(grading: str, tasks: list[Task]) -> str:
    """The code that makes TASKS, without their cases, their mistakes and their `expect`."""
    tree = _WithoutSecrets(tasks).visit(ast.parse(grading))
    wanted, kept = ["TASKS", "*"], []
    for name in wanted:  # the list grows as we go
        for statement in tree.body:
            if statement not in kept and name in _names_set_by(statement):
                kept.append(statement)
                used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
                wanted += used.difference(wanted)
    return "\n".join(ast.unparse(statement) for statement in tree.body if statement in kept)


def _names_set_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    names = set()
    for node in ast.walk(statement):
        match node:
            case ast.alias(name, asname):
                names.add(asname or name.partition(".")[0])
            case ast.Name(name, ast.Store()) | ast.Subscript(ast.Name(name), ctx=ast.Store()):
                names.add(name)
            case ast.Attribute(ast.Name(name), "append" | "extend" | "insert" | "update"):
                names.add(name)
    return names


class _WithoutSecrets(ast.NodeTransformer):
    """Secrets are also found by their value, since a teacher's own function may make the tasks."""

    def __init__(self, tasks: list[Task]) -> None:
        edits = [code for task in tasks for mistake in task.mistakes for code in mistake[:2]]
        self.edits = {code for code in edits if not code.isidentifier()}
        expects = [task.expect for task in tasks if task.expect is not task.run]
        self.expects = {getattr(expect, "__name__", "") for expect in expects}

    def visit_Call(self, node: ast.Call) -> ast.AST:
        called = ast.unparse(node.func).rpartition(".")[2]
        for at, name in enumerate(POSITIONS.get(called, [])[: len(node.args)]):
            if name in LEFT_OUT:
                node.args[at] = ast.parse(LEFT_OUT[name], mode="eval").body
        for keyword in node.keywords:
            if keyword.arg in LEFT_OUT:
                keyword.value = ast.parse(LEFT_OUT[keyword.arg], mode="eval").body
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Constant("") if node.value in self.edits else node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        is_secret = node.id in self.expects and isinstance(node.ctx, ast.Load)
        return ast.Constant(None) if is_secret else node
