"""Limiting how many lines of Python an answer runs. Unlike time, this is equal on all machines."""

import dis
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from tinygrad_nlp.exercises.syllabus import SOLVED
from tinygrad_nlp.support.frames import PACKAGE

LINES_FOR_A_SECOND = 2_000_000  # for each input, and each of a task's `seconds`
LINES_FOR_A_PRINT = 100  # printing an array is as slow as hundreds of plain lines
FOR_OTHER_PARTS = 4  # times as many again, for a task that trains on the student's earlier parts
GRADER = str(Path(__file__).parent)  # an answer calls it to print and to import
SLOW_OR_ENDLESS = "It may be right but too slow, or a loop may never end."


class TooMuchWork(BaseException):
    """An answer has run all the lines that it may. `except Exception` does not catch this."""


class Meter:
    """Counts the lines that run in the student's files and in the course's.

    Lines in libraries differ from version to version, so they do not count.
    Lines outside the file `home`, if one is given, have a larger allowance of their own.
    `borrowed` lists the package's functions that the student's files call.
    """

    def __init__(self, seconds: float, owns: Callable[[str], bool], home: str = "") -> None:
        self.home = home
        self.allowed = round(seconds * LINES_FOR_A_SECOND)
        self.lines = 0
        self.lines_elsewhere = 0
        self.owns = cache(owns)
        self.borrowed: list[str] = []
        self.place = ""

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Raises TooMuchWork if the block runs too many lines, even if the answer catches it."""
        before = sys.gettrace()
        self.lines = 0
        self.lines_elsewhere = 0
        sys.settrace(self.on_call)
        try:
            yield
        finally:
            sys.settrace(before)
        if self.place:
            raise TooMuchWork

    def explanation(self) -> str:
        limit = self.allowed * (1 if self.lines > self.allowed else FOR_OTHER_PARTS)
        return (
            f"It was stopped after {limit:,} lines of Python for one input, {self.place}.\n"
            f"{SLOW_OR_ENDLESS} "
            "To run fewer lines, use NumPy on whole arrays, or a set instead of a list."
        )

    def on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        file, caller = frame.f_code.co_filename, frame.f_back
        if self.owns(file):
            if _jumps_to_itself(frame.f_code):
                frame.f_trace_opcodes = True
            return self.on_line
        if file.startswith("<solved "):
            return self.on_line
        if file.startswith(PACKAGE) and caller and self.owns(caller.f_code.co_filename):
            is_grader = file.startswith(GRADER) and not file.startswith(str(SOLVED))
            if not is_grader and not self.borrowed:
                self.borrowed.append(frame.f_code.co_qualname)
        return None

    def on_line(self, frame: FrameType, event: str, arg: Any) -> Any:
        if event == "line" or (
            event == "opcode" and frame.f_lasti in _jumps_to_itself(frame.f_code)
        ):
            if self.home and frame.f_code.co_filename != self.home:
                self.lines_elsewhere += 1
            else:
                self.lines += 1
            if self.lines > self.allowed or self.lines_elsewhere > FOR_OTHER_PARTS * self.allowed:
                self.place = self.place or place_of(frame, self.owns) or "in the given code"
                frame.f_trace = _TraceAgain(self, frame)
                raise TooMuchWork
        return None  # the frame keeps its trace function


class _TraceAgain:
    """When a trace function raises, Python stops tracing and drops the frame's `f_trace`.

    If that is this object, tracing starts again. So a loop around `except:` is stopped too.
    """

    def __init__(self, meter: Meter, frame: FrameType) -> None:
        self.meter = meter
        self.frame = frame

    def __call__(self, frame: FrameType, event: str, arg: Any) -> None:
        """Nothing: it is dropped before the next event."""

    def __del__(self) -> None:
        self.frame.f_trace = self.meter.on_line
        sys.settrace(self.meter.on_call)


@lru_cache(maxsize=1000)
def _jumps_to_itself(code: CodeType) -> list[int]:
    """`while True: pass` is one such instruction, and Python 3.11 reports no line for it."""
    jumps = (step for step in dis.get_instructions(code) if step.opcode in dis.hasjrel)
    return [step.offset for step in jumps if step.argval == step.offset]


def place_of(frame: FrameType | None, owns: Callable[[str], bool]) -> str:
    """The student's line that is running, or that called what is running."""
    while frame and not owns(frame.f_code.co_filename):
        frame = frame.f_back
    return f"at {Path(frame.f_code.co_filename).name}, line {frame.f_lineno}" if frame else ""
