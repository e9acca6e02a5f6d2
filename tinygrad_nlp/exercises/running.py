"""Running a student's answers on their inputs, in this process."""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

from tinygrad_nlp.exercises.hand_ins import HandIn
from tinygrad_nlp.exercises.limits import Meter
from tinygrad_nlp.exercises.marking import Trial, answer_key, describe, explain, outcome
from tinygrad_nlp.exercises.modules import Unmet
from tinygrad_nlp.exercises.source import students_statements
from tinygrad_nlp.exercises.surroundings import Printed, surroundings
from tinygrad_nlp.exercises.syllabus import Syllabus, part_of
from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.ops import Op
from tinygrad_nlp.support.frames import PACKAGE


class Result(NamedTuple):
    status: str
    output: str


@dataclass
class Runner:
    """Grades tasks. The student's code runs inside `backstop(task)`, which limits its time."""

    syllabus: Syllabus
    hand_in: HandIn
    seed: int
    backstop: Callable[[Task], AbstractContextManager[Any]] = nullcontext

    def run(self, task: Task, earlier: dict[str, Result]) -> Result:
        """Grade one task. `earlier` has the results of the tasks that it may use."""
        file = self.syllabus.file_of(task.name)
        is_there = file in self.hand_in.files
        # A teacher's broken solution must show at once, even if nobody has handed that file in.
        needs_key = is_there or file in self.syllabus.teachers_files
        key = answer_key(self.syllabus, task, self.seed) if needs_key else []
        if not is_there:
            return Result("to do", self._how_to_get(file))
        if not key and task.name in self.syllabus.recorded:
            return Result("to do", "Only your teacher can check this task.")
        folder = self.hand_in.files[file].parent
        failed = {name for name, result in earlier.items() if result.status != "passed"}
        home = "" if task.alone else str(self.hand_in.files[file])
        meter = Meter(task.seconds, self.hand_in.owns, home)
        printed = Printed(meter)
        with surroundings(self.hand_in, printed):
            try:
                status, output = self._try(task, key, failed, meter, printed)
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                status = "failed"
                output = meter.explanation() if meter.place else describe(error, folder)
        if status == "failed":
            output += self._stray_syntax_errors(file)
        return Result(status, output)

    def _try(
        self,
        task: Task,
        key: list[tuple[Case, Any]],
        failed: set[str],
        meter: Meter,
        printed: Printed,
    ) -> Result:
        own = [task.name, *(each.name for each in self.syllabus.relied_on(task))]
        with self.backstop(task), meter.counting():
            work = self.syllabus.with_answers(self.hand_in.files, own, failed)
        trials = []
        for case, right in key:
            printed.truncate(printed.seek(0))
            with self.backstop(task), meter.counting():
                got = outcome(task, work, case)
            is_waiting = isinstance(got, Unmet) and self._has_a_blank(task)
            if is_waiting or isinstance(got, NotImplementedError):
                return Result("to do", "It still raises NotImplementedError.")
            if isinstance(got, Unmet):  # whatever the input was
                return Result("failed", f"{got}.")
            trials.append(Trial(case, right, got, printed.getvalue()))
        borrowed = meter.borrowed + _inherited(getattr(work, task.name))
        if borrowed and not task.may_call_package:
            return Result(
                "failed",
                f"It uses {borrowed[0]} from tinygrad_nlp, so it gets no points. Write your own.",
            )
        with self.backstop(task):  # to compare and to show a result may run the student's code
            folder = self.hand_in.files[self.syllabus.file_of(task.name)].parent
            explanation = explain(self.syllabus, task, folder, trials)
        return Result("passed", "") if explanation is None else Result("failed", explanation)

    def _has_a_blank(self, task: Task) -> bool:
        path = self.hand_in.files[self.syllabus.file_of(task.name)]
        own = [each for each in students_statements(path) if task.name in each.defines]
        return any("NotImplementedError" in each.uses for each in own)

    def _how_to_get(self, file: str) -> str:
        if file in self.syllabus.teachers_files:
            return f"{file} is not in the hand-in. Your teacher hands it out."
        return (
            f"{file} is not in the hand-in. If you do not have it yet, get it with: "
            f"tinygrad-nlp exercises start DIR --parts {part_of(file)}"
        )

    def _stray_syntax_errors(self, file: str) -> str:
        """A syntax error outside all definitions, such as an unindented `return`, may be why."""
        path = self.hand_in.files[file]
        return "".join(
            f"\nAlso: {describe(statement.code, path.parent)}"
            for statement in students_statements(path)
            if isinstance(statement.code, SyntaxError) and not statement.defines
        )[:1000]


def _inherited(answer: Any) -> list[str]:
    """The package's functions that an answer is, or has as methods."""
    members = [answer, *(member for _, member in inspect.getmembers(answer))]
    codes = [f.__code__ for f in members if inspect.isfunction(f) and f not in vars(Op).values()]
    return [code.co_qualname for code in codes if code.co_filename.startswith(PACKAGE)]
