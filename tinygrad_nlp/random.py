"""Where random numbers come from. The streams are NumPy's, so they differ from PyTorch's."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from tinygrad_nlp.support.devices import check_device
from tinygrad_nlp.support.dtypes import Array

__all__ = ["Generator", "manual_seed", "seeded"]


class Generator:
    """A stream of random numbers, for the `generator=` argument of random functions."""

    def __init__(self, device: str = "cpu") -> None:
        check_device(device)

    @cached_property
    def _rng(self) -> "np.random.Generator":
        return np.random.default_rng()  # on first use, since numpy.random is slow to import

    def manual_seed(self, seed: int) -> Self:
        self._rng = np.random.default_rng(int(seed) % 2**64)
        return self


class _Default(threading.local):
    generator = Generator()  # shared by all threads, until one sets its own


_default = _Default()


def manual_seed(seed: int) -> Generator:
    """Restart the default stream, which initialisation and dropout draw from."""
    return _default.generator.manual_seed(seed)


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
    previous, _default.generator = _default.generator, generator
    try:
        yield
    finally:
        _default.generator = previous


def numpy_rng(generator: Generator | None = None) -> "np.random.Generator":
    return (generator or _default.generator)._rng


def draw_positions(
    weights: Array, count: int, replacement: bool, generator: Generator | None
) -> Array:
    """`count` positions in a vector of weights, or in each row of them."""
    rng, rows = numpy_rng(generator), np.atleast_2d(weights).astype(np.float64)
    is_valid = np.isfinite(rows).all() and (rows >= 0).all() and weights.ndim in (1, 2)
    if not is_valid or np.count_nonzero(rows, axis=1).min() < (1 if replacement else count):
        raise RuntimeError(
            "multinomial needs a vector or rows of finite weights, none below 0, and enough of "
            "them above 0: to draw one more than once, pass replacement=True"
        )
    drawn = [rng.choice(len(row), count, replacement, row / row.sum()) for row in rows]
    return np.array(drawn, np.int64).reshape(*weights.shape[:-1], count)
