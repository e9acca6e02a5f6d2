"""`torch.serialization`: naming the classes that `load` may build without `weights_only=False`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tinygrad_nlp.saving.safe_pickles import allowed

__all__ = ["add_safe_globals", "safe_globals"]


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """From now on, a file may call these classes and functions. So name only harmless ones.

    An item may also be a pair of a class and the name that the file has for it.
    """
    for item in safe_globals:
        if isinstance(item, tuple):
            allowed[item[1]] = item[0]
        else:
            allowed[f"{item.__module__}.{item.__qualname__}"] = item


@contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    """As `add_safe_globals`, but only inside the `with` block."""
    before = dict(allowed)
    try:
        add_safe_globals(safe_globals)
        yield
    finally:
        allowed.clear()
        allowed.update(before)
