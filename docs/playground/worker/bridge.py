"""What the page asks of Python: to run a program, or to grade tasks. A worker does one such job.

Each job gets `send`, which takes a message for the page as JSON.
"""

import builtins
import json
import logging
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from types import TracebackType
from typing import NoReturn

from tinygrad_nlp import compat, explain
from tinygrad_nlp.explain import first_pass

Send = Callable[[str], None]

SCRIPT = Path("main.py")
STEPPER = Path("/tmp/stepper.html")
ONLY_NUMPY = (
    "The playground has Python, NumPy, and this package without its recipes and pretrained models. "
    "For more, install the package on a computer."
)

compat.install()


def do(job: str, send: Send) -> None:
    """The worker has written the job's files into the current folder."""
    match json.loads(job):
        case {"kind": "run", "isWatched": is_watched}:
            run(is_watched, send)
        case {"kind": "grade", "tasks": tasks}:
            grade(tasks, send)


def run(is_watched: bool, send: Send) -> None:
    """As `tinygrad-nlp run --html` does, with `--diagnose` if the run is watched."""

    def report(_: object, error: BaseException, frames: TracebackType | None) -> None:
        if isinstance(error, ModuleNotFoundError) and not str(error.name).startswith("torch"):
            error.__notes__ = [ONLY_NUMPY]
        traceback.print_exception(error)
        message = (
            f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"
        )
        _tell(send, "error", message=message, line=_line_of(error, frames))

    sys.excepthook = report
    builtins.input = _no_input
    first_pass.log.addHandler(_StepperSender(send))
    first_pass.log.setLevel(logging.INFO)
    first_pass.log.propagate = False
    watcher = explain.watch()
    with ExitStack() as observers:
        if is_watched:
            observers.enter_context(watcher)
        observers.enter_context(first_pass.saving_first_pass(STEPPER, SCRIPT))
        try:
            compat.run(SCRIPT)
        except SystemExit as stop:
            if stop.code:
                _tell(send, "error", message=f"The program exited with: {stop.code}")
        except BaseException as error:  # such as KeyboardInterrupt, which `run` lets through
            report(None, error, error.__traceback__)
    for finding in watcher.findings:
        line = finding.line if Path(finding.file or "").name == SCRIPT.name else None
        _tell(send, "finding", name=finding.kind, message=finding.message, line=line)


def grade(tasks: list[str], send: Send) -> None:
    """One task at a time, so that the page can show each mark as it comes."""
    from tinygrad_nlp import exercises  # a run should not wait for this import

    for task in tasks:
        (mark,) = exercises.grade(".", task, in_process=True).marks
        _tell(send, "mark", **asdict(mark))


class _StepperSender(logging.Handler):
    """Sends the stepper as soon as it is saved, so that a run that is stopped has one too."""

    def __init__(self, send: Send) -> None:
        super().__init__()
        self.send = send

    def emit(self, record: logging.LogRecord) -> None:
        if STEPPER.exists():
            _tell(self.send, "stepper", html=STEPPER.read_text("utf-8"))


def _line_of(error: BaseException, frames: TracebackType | None) -> int | None:
    """The last line of the user's own that led to the error."""
    if isinstance(error, SyntaxError) and error.filename == SCRIPT.name:
        return error.lineno
    own = [frame for frame in traceback.extract_tb(frames) if frame.filename == SCRIPT.name]
    return own[-1].lineno if own else None


def _no_input(prompt: object = "") -> NoReturn:
    raise EOFError("input() cannot ask here. Put the text in the program, or add it as a file.")


def _tell(send: Send, kind: str, **fields: object) -> None:
    send(json.dumps({"kind": kind, **fields}))
