"""The progress bar. It goes to standard error, so that results can be piped."""

import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Advance(Protocol):
    def __call__(self, advance: float = ..., *, description: str | None = ...) -> None: ...


@contextmanager
def progress_bar(description: str, total: float | None, show: bool) -> Iterator[Advance]:
    """Gives a function to call as the work goes on. Only a terminal shows the bar."""
    if not (show and sys.stderr.isatty()):
        yield lambda advance=1, *, description=None: None
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        update = functools.partial(bar.update, bar.add_task(description, total=total))
        yield lambda advance=1, *, description=None: update(
            advance=advance, description=description
        )
