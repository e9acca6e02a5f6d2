"""`torch.serialization`: allowing `load` to create certain classes without `weights_only=False`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tinygrad_nlp.saving.safe_pickles import allowed

__all__ = ["add_safe_globals", "safe_globals"]


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Allow files that `load` reads to call these classes and functions. Name only harmless ones.

    An item may also be a pair: a class, and the name that the file uses for that class.
    """
    for item in safe_globals:
        if isinstance(item, tuple):
            allowed[item[1]] = item[0]
        else:
            allowed[f"{item.__module__}.{item.__qualname__}"] = item


@contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    """Inside the `with` block, allow files that `load` reads to call these classes and functions.

    The items are the same as for `add_safe_globals`.
    """
    before = dict(allowed)
    try:
        add_safe_globals(safe_globals)
        yield
    finally:
        allowed.clear()
        allowed.update(before)
