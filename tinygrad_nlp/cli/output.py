"""Printing for the commands: results to standard output, and all else to standard error.

Control characters in a user's text are escaped, so that the terminal does not act on them.
"""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tinygrad_nlp.recipes.checkpoints import checkpoint_path
from tinygrad_nlp.support.display import Report, as_text
from tinygrad_nlp.support.printing import format_table, printable

log = logging.getLogger("tinygrad_nlp")


def say(line: str = "") -> None:
    print(printable(line))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    print(format_table(header, rows, left), end="\n\n")


def print_report(report: Report) -> None:
    print(as_text(report), end="")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # sys.stderr is looked up each time, since a progress bar swaps it to stay below the text.
        print(prefix + printable(record.getMessage()), file=sys.stderr)


@contextmanager
def log_to_stderr() -> Iterator[None]:
    handler, level = _Handler(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def offering_resume(out: Path | None) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if out is None:
            log.info("Stopped, and nothing was saved. With --out, a run can be resumed.")
        elif checkpoint_path(out).exists():
            log.info("Stopped. Run the same command with --resume.")
        else:
            log.info("Stopped before the first checkpoint, so nothing was saved.")
        raise


def report_files(out: Path | None, plot: Path | None, draw: Callable[[Path], None]) -> None:
    if out:
        log.info(f"Saved the model to {out}")
    if plot:
        draw(plot)
        log.info(f"Saved the plot to {plot}")
