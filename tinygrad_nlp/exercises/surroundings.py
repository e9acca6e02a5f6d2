"""The state of the interpreter while an answer runs. It is restored after each task."""

import importlib
import io
import linecache
import os
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from tinygrad_nlp.exercises.hand_ins import HandIn
from tinygrad_nlp.exercises.limits import LINES_FOR_A_PRINT, Meter

MOST_PRINTED = 600


class Printed(io.StringIO):
    """The start of what an answer prints."""

    def __init__(self, meter: Meter) -> None:
        super().__init__()
        self.meter = meter

    def write(self, text: str) -> int:
        self.meter.lines += LINES_FOR_A_PRINT * (text == "\n")
        super().write(text[: max(MOST_PRINTED - self.tell(), 0)])
        return len(text)

    def close(self) -> None:
        """The grader still has to read it."""


@contextmanager
def surroundings(hand_in: HandIn, printed: Printed) -> Iterator[None]:
    """No keyboard, no debugger, seeded random numbers, and the student's helpers read anew."""
    replacements: list[tuple[Any, str, Any]] = [
        (sys, "stdin", io.StringIO()),
        (sys, "stdout", printed),
        (sys, "stderr", printed),
        (sys, "path", [*sys.path, *map(str, hand_in.folders)]),
        (sys, "dont_write_bytecode", True),
        (sys, "breakpointhook", lambda *_, **__: None),
        (np.random.bit_generator, "randbits", random.getrandbits),  # seeds a bare default_rng()
    ]
    with ExitStack() as undo:
        for owner, name, value in replacements:
            undo.callback(setattr, owner, name, getattr(owner, name, None))
            setattr(owner, name, value)
        undo.callback(os.chdir, os.getcwd())
        undo.callback(sys.setrecursionlimit, sys.getrecursionlimit())
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        undo.enter_context(np.printoptions())
        undo.enter_context(np.errstate(all="ignore"))
        undo.callback(sys.modules.update, _take_modules(hand_in.owns))
        undo.callback(_take_modules, hand_in.owns)
        random.seed(0)
        np.random.seed(0)
        importlib.invalidate_caches()
        linecache.clearcache()
        yield


def _take_modules(owns: Callable[[str], bool]) -> dict[str, Any]:
    """Remove the modules of the student's files from `sys.modules`, and return them."""
    taken = {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if name != "__main__" and isinstance(file, str) and owns(file):
            taken[name] = sys.modules.pop(name)
    return taken
