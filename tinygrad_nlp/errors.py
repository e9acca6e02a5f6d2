"""The errors that this package defines."""

import importlib
import sys
from types import ModuleType

__all__ = ["InputError", "ShapeError"]


class ShapeError(RuntimeError, ValueError):
    """The shapes of tensors do not fit. It is a RuntimeError, as in PyTorch, and a ValueError."""


class InputError(ValueError):
    """A problem with the user's files or settings. Commands print it without a traceback."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        if sys.platform == "emscripten":  # a browser has no clone and no pip
            raise InputError(f"this needs the library {library}, which is not installed.") from None
        raise InputError(
            f"this needs {library}, from the extra '{extra}'. "
            f'In your clone of tinygrad_nlp, run: pip install ".[{extra}]"'
        ) from error
