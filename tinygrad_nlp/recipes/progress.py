"""The progress bar. It goes to standard error, so that results can be piped."""

import functools
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 60


class Advance(Protocol):
    def __call__(self, advance: float = ..., *, description: str | None = ...) -> None: ...


@contextmanager
def progress_bar(
    description: str, total: float | None, show: bool, done: float = 0
) -> Iterator[Advance]:
    """Yields a function that advances the bar. Without a terminal, it logs a line each minute."""
    if not (show and sys.stderr.isatty()):
        yield _Lines(description, total if show else None, done)
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        update = functools.partial(
            bar.update, bar.add_task(description, total=total, completed=int(done))
        )
        yield lambda advance=1, *, description=None: update(
            advance=advance, description=description
        )


class _Lines:
    def __init__(self, description: str, total: float | None, done: float) -> None:
        self.description, self.total, self.first, self.done = description, total, done, done
        self.began = self.said = time.monotonic()

    def __call__(self, advance: float = 1, *, description: str | None = None) -> None:
        self.done, now = self.done + advance, time.monotonic()
        if self.total and advance and now - self.said >= SECONDS_BETWEEN_LINES:
            left = (now - self.began) * (self.total - self.done) / (self.done - self.first)
            log.info(f"{self.description}: {self.done / self.total:.0%}, {left / 60:.0f} min left")
            self.said = now
