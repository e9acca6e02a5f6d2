"""`torch.profiler` and `torch.autograd.profiler`. Here they run the code and measure nothing."""

from contextlib import ContextDecorator
from enum import Enum
from typing import Any, Self

from tinygrad_nlp.support.notices import say_once

__all__ = [
    "ProfilerActivity", "profile", "record_function", "schedule",
    "tensorboard_trace_handler",
]  # fmt: skip

NOTHING_MEASURED = (
    "The profiler measures nothing in tinygrad_nlp, and writes no trace. To see where the time "
    "goes, use Python's cProfile."
)

ProfilerActivity = Enum("ProfilerActivity", "CPU XPU CUDA")
ProfilerActivity.__doc__ = "The devices that a script can ask to measure."


class record_function(ContextDecorator):
    """A `with` block or decorator that runs the code as it is."""

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name = name

    def __enter__(self) -> Self:
        say_once(NOTHING_MEASURED)
        return self

    def __exit__(self, *exception: object) -> None:
        pass


class _NoEvents(list[Any]):
    def table(self, *options: Any, **more_options: Any) -> str:
        return "(no table: nothing was measured)"

    __str__ = table


class profile:
    """A `with` block that runs the code as it is. Its list of events stays empty."""

    def __init__(self, *options: Any, enabled: bool = True, **more_options: Any) -> None:
        self.enabled = enabled

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def start(self) -> None:
        """Say that nothing is measured."""
        if self.enabled:
            say_once(NOTHING_MEASURED)

    def step(self) -> None:
        """It does nothing."""

    stop = step

    def key_averages(self, *options: Any, **more_options: Any) -> _NoEvents:
        """An empty list of events. Its `table()` says that nothing was measured."""
        return _NoEvents()

    events = key_averages

    def table(self, *options: Any, **more_options: Any) -> str:
        """A line which says that nothing was measured."""
        return _NoEvents().table()

    __str__ = table

    def export_chrome_trace(self, path: str, *options: Any) -> None:
        """It writes no file."""

    export_stacks = export_chrome_trace


def schedule(*options: Any, **more_options: Any) -> None:
    """None, since no step is measured."""


def tensorboard_trace_handler(dir_name: str, *options: Any, **more_options: Any) -> None:
    """None, since there is never a trace to handle."""
