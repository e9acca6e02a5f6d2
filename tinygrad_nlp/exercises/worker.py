"""The process that runs a student's code. The grader starts another if an answer ends this one."""

import faulthandler
import inspect
import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from types import FrameType
from typing import Any

from tinygrad_nlp.exercises.marking import Trial, cases_of, describe, explain, outcome
from tinygrad_nlp.exercises.syllabus import SOLVED, Syllabus, students_statements
from tinygrad_nlp.exercises.task import Task
from tinygrad_nlp.ops import Op
from tinygrad_nlp.support.frames import PACKAGE

GRADER = str(Path(__file__).parent)  # an answer calls it to print and to import
MOST_PRINTED = 600


def main(job: dict[str, Any]) -> None:
    """Add a line to the job's results for each of its tasks that has none yet."""
    syllabus, folder, results = Syllabus(job["tasks"]), Path(job["folder"]), Path(job["results"])
    sys.path.append(str(folder))  # for helpers in files of their own
    by_name = {task.name: task for task in syllabus.tasks}
    done = [json.loads(line) for line in results.read_text().splitlines()]
    for name in job["names"][len(done) :]:
        passed = {name for name, (status, _) in zip(job["names"], done) if status == "passed"}
        failed = by_name.keys() - passed - {name}
        status, output = _grade(syllabus, by_name[name], folder, failed, Path(job["trace"]))
        if status == "failed":
            output += _stray_syntax_errors(folder / syllabus.file_of(name))
        done.append([status, output])
        with results.open("a") as file:
            print(json.dumps(done[-1]), file=file)


def _grade(
    syllabus: Syllabus, task: Task, folder: Path, failed: set[str], trace: Path
) -> tuple[str, str]:
    solution, expected = syllabus.solution(), []
    for case in cases_of(task):
        if isinstance(right := outcome(task, solution, case, task.expect), BaseException):
            sys.exit(f"the solution of {task.name} fails on its own cases: {right!r}")
        expected.append((case, right))

    own = [task.name] if task.alone else [each.name for each in syllabus.tasks]
    printed, trials, borrowed = _Printed(), [], list[str]()
    with _time_limit(task.seconds, trace), redirect_stdout(printed), redirect_stderr(printed):
        try:
            with _noting_calls(folder, borrowed):
                work = syllabus.with_answers(folder, own, failed)
                for case, right in expected:
                    printed.truncate(printed.seek(0))
                    trials.append(Trial(case, right, outcome(task, work, case), printed.getvalue()))
        except BaseException as error:
            return "failed", describe(error, folder)
    if any(isinstance(trial.got, NotImplementedError) for trial in trials):
        return "to do", "It still raises NotImplementedError."
    borrowed += _inherited(getattr(work, task.name))
    if borrowed and not task.may_call_package:
        return (
            "failed",
            f"It uses the package's {borrowed[0]}, which earns nothing. Write your own.",
        )
    explanation = explain(syllabus, task, folder, trials)
    return ("passed", "") if explanation is None else ("failed", explanation)


def _stray_syntax_errors(file: Path) -> str:
    """Those outside any definition, such as a `return` that lost its indent, may be the cause."""
    return "".join(
        f"\nAlso: {describe(statement.code, file.parent)}"
        for statement in students_statements(file)
        if isinstance(statement.code, SyntaxError) and not statement.defines
    )


@contextmanager
def _time_limit(seconds: float, trace: Path) -> Iterator[None]:
    """A thread in C, which no loop can hold up, writes the calls to `trace` and ends the process.

    That file exists only while an answer runs, so the grader can tell whose fault an end was.
    """
    with trace.open("w") as file:
        faulthandler.dump_traceback_later(seconds, exit=True, file=file)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            file.close()
            trace.unlink()


@contextmanager
def _noting_calls(folder: Path, borrowed: list[str]) -> Iterator[None]:
    """Note the package's functions that the student's files call."""

    def on_call(frame: FrameType, *_: object) -> None:
        file, caller = frame.f_code.co_filename, frame.f_back
        is_grader = file.startswith(GRADER) and not file.startswith(str(SOLVED))
        is_package = file.startswith(PACKAGE) and not is_grader
        if is_package and caller and Path(caller.f_code.co_filename).parent == folder:
            borrowed.append(frame.f_code.co_qualname)

    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(None)


def _inherited(answer: Any) -> list[str]:
    """The package's functions that an answer is, or has as methods."""
    members = [answer, *(member for _, member in inspect.getmembers(answer))]
    codes = [f.__code__ for f in members if inspect.isfunction(f) and f not in vars(Op).values()]
    return [code.co_qualname for code in codes if code.co_filename.startswith(PACKAGE)]


class _Printed(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(MOST_PRINTED - self.tell(), 0)])
        return len(text)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
