"""Where random numbers come from: NumPy's streams, or after `compat.install()` PyTorch's own."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from tinygrad_nlp.support.devices import CPU, check_device
from tinygrad_nlp.support.dtypes import Array, DType, float32, float64

__all__ = ["Generator", "initial_seed", "manual_seed", "seed", "seeded"]

FEW_DRAWS = 16_384
MANY_DRAWS = 500_000


class Stream:
    """Every kind of draw. Each fills an array `like` the one given, in shape and dtype.

    compat/stream.py has the same draws as PyTorch makes them.
    """

    is_pytorchs = False  # where the two draw in different orders, the caller has to ask
    first_seed: int | None = None  # of a new Generator, if it is not random

    def __init__(self, seed: int | None) -> None:
        self.seed = _fresh_seed() if seed is None else seed
        self.rng = np.random.default_rng(self.seed)

    def unit(self, like: Array) -> Array:
        # Drawn in the final precision, since rounding a float64 could reach 1.
        drawn_as: Any = float64 if like.dtype == float64 else float32
        return self.rng.random(like.shape, drawn_as)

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
        """A matrix that has the larger of its two sizes first."""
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
    """Give a `with` block a NumPy stream of its own, which no other thread draws from."""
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


def stream(generator: Generator | None = None, is_meta: bool = False) -> Stream:
    if is_meta:  # a tensor with no values must not use up random numbers
        return _Zeros(0)
    return (generator or _default.generator)._stream


def numpy_rng() -> "np.random.Generator":
    return stream().rng


def outline(shape: tuple[int, ...], dtype: DType | None = None) -> Array:
    """An array to draw `like`, where there is none yet. Untouched memory costs nothing."""
    return np.empty(shape, dtype or float32)


def draw_positions(
    weights: Array, count: int, replacement: bool, generator: Generator | None
) -> Array:
    """`count` positions in a vector of weights, or in each row of them."""
    rows = np.atleast_2d(weights)
    is_valid = np.isfinite(rows).all() and (rows >= 0).all() and weights.ndim in (1, 2)
    if not is_valid or np.count_nonzero(rows, axis=1).min() < (1 if replacement else count):
        raise RuntimeError(
            "multinomial needs a vector or rows of finite weights, none below 0, and enough of "
            "them above 0: to draw one more than once, pass replacement=True"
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

    values = np.where(probabilities == 0, -np.inf, np.inf)  # inv_cdf refuses 0 and 1
    is_inside = (probabilities > 0) & (probabilities < 1)
    inside = probabilities[is_inside].data  # it gives Python floats, without a list of them all
    values[is_inside] = np.fromiter(map(NormalDist().inv_cdf, inside), float64)
    return values


def _fresh_seed() -> int:
    return int.from_bytes(os.urandom(8))
