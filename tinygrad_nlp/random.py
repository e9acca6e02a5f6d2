"""Where random numbers come from. The streams are NumPy's, so they differ from PyTorch's."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

__all__ = ["Generator", "manual_seed", "seeded"]


class Generator:
    """A stream of random numbers, for the `generator=` argument of random functions."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng()

    def manual_seed(self, seed: int) -> Self:
        self._rng = np.random.default_rng(int(seed) % 2**64)
        return self


_process_generator = Generator()
_default_generator = ContextVar("default_generator", default=_process_generator)


def manual_seed(seed: int) -> Generator:
    """Restart the default stream, which initialisation and dropout draw from."""
    return _default_generator.get().manual_seed(seed)


def seeded(seed: int) -> AbstractContextManager[None]:
    """Give a `with` block a default stream of its own, which no other thread draws from."""
    return _drawing_from(Generator().manual_seed(seed))


def without_draws() -> AbstractContextManager[None]:
    """For building a large model whose weights are about to be loaded: they all start at 0."""
    generator: Any = Generator()
    generator._rng = SimpleNamespace(uniform=lambda *_: 0, normal=lambda *_: 0)
    return _drawing_from(generator)


@contextmanager
def _drawing_from(generator: Generator) -> Iterator[None]:
    token = _default_generator.set(generator)
    try:
        yield
    finally:
        _default_generator.reset(token)


def numpy_rng(generator: Generator | None = None) -> np.random.Generator:
    return (generator or _default_generator.get())._rng
