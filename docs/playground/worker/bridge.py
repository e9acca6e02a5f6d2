"""What the page asks of Python: to run a program, or to grade tasks. A worker does one such job.

Each job gets `send`, which takes a message for the page as JSON.
"""

import builtins
import json
import logging
import sys
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

from tinygrad_nlp import compat, explain
from tinygrad_nlp.explain import first_pass

Send = Callable[[str], None]

SCRIPT = Path("main.py")
STEPPER = Path("/tmp/stepper.html")
ONLY_NUMPY = (
    "The playground has only Python, NumPy and this package, without recipes or pretrained models. "
    "To use other libraries, install the package on your computer."
)


def do(job: str, send: Send) -> None:
    """The worker has written the job's files into the current folder."""
    match json.loads(job):
        case {"kind": "run", "isWatched": is_watched}:
            run(is_watched, send)
        case {"kind": "grade", "tasks": tasks}:
            grade(tasks, send)


def run(is_watched: bool, send: Send) -> None:
    """As `tinygrad-nlp run --html` does, with `--diagnose` if the run is watched."""
    sys.excepthook = lambda _, error, __: _report(error, send)
    builtins.input = _no_input
    first_pass.log.addHandler(_StepperSender(send))
    first_pass.log.setLevel(logging.INFO)
    first_pass.log.propagate = False
    watcher = explain.watch()
    with watcher if is_watched else nullcontext(), first_pass.saving_first_pass(STEPPER, SCRIPT):
        try:
            compat.run(SCRIPT)
        except SystemExit as stop:
            if stop.code:
                _tell(send, "error", name="SystemExit", message=str(stop.code))
        except BaseException as error:  # such as KeyboardInterrupt, which `run` lets through
            _report(error, send)
        _flush()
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
        elif str(STEPPER) not in record.getMessage():  # the page itself says that no pass ran
            print(record.getMessage(), file=sys.stderr)


def _report(error: BaseException, send: Send) -> None:
    """Print the traceback, and tell the page the last line of the user's own in it."""
    if isinstance(error, ModuleNotFoundError) and not str(error.name).startswith("torch."):
        error.__notes__ = [ONLY_NUMPY]
    _flush()
    traceback.print_exception(error)
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == SCRIPT.name]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename == SCRIPT.name:
        lines, message = [error.lineno], error.msg
    line = lines[-1] if lines else None
    _tell(send, "error", name=type(error).__name__, message=message, line=line)


def _flush() -> None:
    """A last line with no newline is still in the buffer."""
    with suppress(ValueError, AttributeError):  # the program may have closed or replaced it
        sys.stdout.flush()


def _no_input(prompt: object = "") -> NoReturn:
    raise EOFError("input() does not work here. Put the text in the program, or add it as a file.")


def _tell(send: Send, kind: str, **fields: object) -> None:
    send(json.dumps({"kind": kind, **fields}))
