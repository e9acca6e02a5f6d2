"""Random number generators. They are NumPy's, or a copy of PyTorch's after `compat.install()`."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from tinygrad_nlp.support.devices import CPU, check_device
from tinygrad_nlp.support.dtypes import Array, DType, float16, float32, float64

__all__ = ["Generator", "initial_seed", "manual_seed", "seed", "seeded"]

FEW_DRAWS = 16_384
MANY_DRAWS = 500_000


class Stream:
    """A source of random numbers. Most methods return an array with the shape of `like`.

    The subclass in compat/stream.py gives the same numbers as PyTorch.
    """

    is_pytorchs = False  # for callers that must then draw in PyTorch's order
    first_seed: int | None = None  # the seed of a new Generator. None means a random seed.

    def __init__(self, seed: int | None) -> None:
        self.seed = _fresh_seed() if seed is None else seed
        self.rng = np.random.default_rng(self.seed)

    def unit(self, like: Array) -> Array:
        # Drawn in the final precision, since rounding a float64 could reach 1.
        drawn_as: Any = float64 if like.dtype == float64 else float32
        drawn = self.rng.random(like.shape, drawn_as)
        # NumPy cannot draw float16. Its largest number below 1 is 1 - 2^-11.
        return np.minimum(drawn, 1 - 2**-11) if like.dtype == float16 else drawn

    def uniform(self, like: Array, low: float, high: float) -> Array:
        return self.rng.uniform(low, high, like.shape)

    def normal(self, like: Array, mean: float = 0, std: float = 1) -> Array:
        return self.rng.normal(mean, std, like.shape)

    def truncated_normal(self, like: Array, mean: float, std: float, a: float, b: float) -> Array:
        """By inverse transform sampling: draw a probability, and find the value that has it."""
        low = _normal_cdf((a - mean) / std)
        high = _normal_cdf((b - mean) / std)
        standard = _inverse_normal_cdf(self.uniform(like, low, high))
        return np.clip(mean + std * standard, a, b)

    def tall_normal(self, like: Array) -> Array:
        """A normal random matrix like `like`, transposed if it has more columns than rows."""
        return self.normal(like if len(like) >= like.shape[1] else like.T)

    def exponential(self, like: Array) -> Array:
        return self.rng.standard_exponential(like.shape)

    def integers(self, like: Array, low: int, high: int) -> Array:
        return self.rng.integers(low, high, like.shape)

    def coins(self, like: Array, p: float) -> Array:
        return self.rng.binomial(1, p, like.shape)

    def survivors(self, like: Array, p: float) -> Array:
        """Dropout's mask: false with probability p."""
        if like.size <= FEW_DRAWS or not 0.01 <= p <= 0.99:
            return np.asarray(self.rng.random(like.shape), float32) >= p
        # 16 bits each, which is five times as fast, and rounds p by under 0.00001.
        words = self.rng.bit_generator.random_raw(like.size // 4 + 1).view(np.uint16)
        return np.asarray(words[: like.size].reshape(like.shape) >= round(p * 2**16))

    def permutation(self, length: int) -> Array:
        return self.rng.permutation(length)

    def positions(self, rows: Array, count: int, replacement: bool) -> Array:
        """`count` positions in each row of weights."""
        shares = (row / row.sum() for row in rows.astype(float64))
        return np.array([self.rng.choice(len(row), count, replacement, row) for row in shares])

    def branch(self) -> "Generator | None":
        """The generator for one pass of a DataLoader or its sampler. None is the default one."""
        return None


class Generator:
    """A stream of random numbers, for the `generator=` argument of random functions."""

    _kind: ClassVar[type[Stream]] = Stream
    device = CPU

    def __init__(self, device: str = "cpu") -> None:
        check_device(device)

    @cached_property
    def _stream(self) -> Stream:
        """Made on first use, since numpy.random is slow to import."""
        return self._kind(None if self is _Default.generator else self._kind.first_seed)

    def manual_seed(self, seed: int) -> Self:
        """Restart from `seed`, and return this generator. The same seed gives the same numbers."""
        self._stream = self._kind(int(seed) % 2**64)
        return self

    def seed(self) -> int:
        """Restart from a seed that differs every time, and return it."""
        return self.manual_seed(_fresh_seed()).initial_seed()

    def initial_seed(self) -> int:
        """The seed that this generator last started from."""
        return self._stream.seed

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_rng" in state:  # as an earlier release pickled it
            self._stream = Stream(0)
            self._stream.rng = vars(self).pop("_rng")


class _Default(threading.local):
    generator = Generator()  # shared by all threads, until one sets its own


_default = _Default()


def manual_seed(seed: int) -> Generator:
    """Restart the default random numbers from `seed`, so that a run can be repeated.

    Initial weights, dropout and shuffling all draw from them. Python's `random` and NumPy's
    `np.random` have their own seeds. The numbers are PyTorch's only after `compat.install()`.

    >>> generator = torch.manual_seed(42)
    >>> first = torch.rand(3)
    >>> generator = torch.manual_seed(42)
    >>> torch.equal(torch.rand(3), first)
    True
    """
    return _default.generator.manual_seed(seed)


def seed() -> int:
    """Restart the default random numbers from a seed that differs every time, and return it."""
    return _default.generator.seed()


def initial_seed() -> int:
    """The seed that the default random numbers last started from."""
    return _default.generator.initial_seed()


def seeded(seed: int) -> AbstractContextManager[None]:
    """A `with` block that has its own random numbers, from `seed`. Other threads are not affected.

    The numbers are always NumPy's. After the block, the previous random numbers continue.
    """
    return drawing_from(Stream(int(seed) % 2**64))


def without_draws() -> AbstractContextManager[None]:
    """For building a large model whose weights are about to be loaded: they all start at 0."""
    return drawing_from(_Zeros(0))


class _Zeros(Stream):
    def uniform(self, like: Array, low: float = 0, high: float = 0) -> Array:
        return np.zeros(())

    def normal(self, like: Array, mean: float = 0, std: float = 1) -> Array:
        return np.zeros(())


@contextmanager
def drawing_from(source: Stream) -> Iterator[None]:
    previous, _default.generator = _default.generator, Generator()
    _default.generator._stream = source
    try:
        yield
    finally:
        _default.generator = previous


def use_streams_of(kind: type[Stream]) -> None:
    Generator._kind = kind
    vars(_Default.generator).pop("_stream", None)


def stream(generator: Generator | None = None) -> Stream:
    return (generator or _default.generator)._stream


def numpy_rng() -> "np.random.Generator":
    return stream().rng


def outline(shape: tuple[int, ...], dtype: DType | None = None) -> Array:
    """An uninitialised array to pass as `like`. It uses no memory while nothing writes to it."""
    return np.empty(shape, dtype or float32)


def draw_positions(
    weights: Array, count: int, replacement: bool, generator: Generator | None
) -> Array:
    """`count` positions in a vector of weights, or in each row of them."""
    rows = np.atleast_2d(weights)
    is_valid = np.isfinite(rows).all() and (rows >= 0).all() and weights.ndim in (1, 2)
    if not is_valid or np.count_nonzero(rows, axis=1).min() < (1 if replacement else count):
        raise RuntimeError(
            "multinomial needs a vector or a matrix of finite weights, with none below 0. Each row "
            "needs num_samples weights above 0, or only one if you pass replacement=True."
        )
    drawn = stream(generator).positions(rows, int(count), replacement)
    return drawn.astype(np.int64).reshape(*weights.shape[:-1], count)


def _normal_cdf(x: float) -> float:
    return math.erfc(-x / math.sqrt(2)) / 2  # 1 + erf(...) would round the lower tail to 0


def _inverse_normal_cdf(probabilities: Array) -> Array:
    from statistics import NormalDist  # slow to import, and rarely needed

    if probabilities.size >= MANY_DRAWS:
        # SciPy, where it is installed, gives the same values about five times as fast.
        with suppress(ImportError):
            from scipy.special import ndtri

            return np.asarray(ndtri(probabilities))

    values = np.where(probabilities == 0, -np.inf, np.inf)  # inv_cdf raises for 0 and 1
    is_inside = (probabilities > 0) & (probabilities < 1)
    inside = probabilities[is_inside].data  # it gives Python floats, without a list of them all
    values[is_inside] = np.fromiter(map(NormalDist().inv_cdf, inside), float64)
    return values


def _fresh_seed() -> int:
    return int.from_bytes(os.urandom(8))
