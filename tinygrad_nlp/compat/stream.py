"""A random number generator that gives the same numbers as PyTorch does on a CPU.

It is the Mersenne Twister, read as 32-bit words. A float32 is made from the low 24 bits of one
word, and a float64 from the low 53 bits of two words.
"""

import math
from typing import Any

import numpy as np

from tinygrad_nlp.random import Generator, Stream
from tinygrad_nlp.support.dtypes import Array, DType, float32, float64

BLOCK = 16  # PyTorch draws from the normal distribution in blocks of this size


class PyTorchStream(Stream):
    """Each method uses PyTorch's algorithm, and consumes as many random words as PyTorch does."""

    is_pytorchs = True
    first_seed = 67280421310721

    def __init__(self, seed: int | None) -> None:
        super().__init__(seed)
        bits: Any = np.random.MT19937()
        bits.state = np.random.RandomState(self.seed % 2**32).get_state(legacy=False)
        self.rng = np.random.Generator(bits)
        self._spare_normal: float | None = None

    def unit(self, like: Array) -> Array:
        return self.uniform(like, 0, 1)

    def uniform(self, like: Array, low: float, high: float) -> Array:
        exact = _precision(like)
        start = exact.type(low)
        width = exact.type(high) - exact.type(low)
        values = (self._fractions(like.size, exact).astype(float64) * width + start).astype(exact)
        values = values.astype(like.dtype)
        return _in_memory_order(np.where(values == like.dtype.type(high), start, values), like)

    def normal(self, like: Array, mean: float = 0, std: float = 1) -> Array:
        if like.size < BLOCK or not like.flags.c_contiguous:
            return _in_memory_order(mean + std * self._normals_in_pairs(like.size), like)
        exact = _precision(like)
        values = self._fractions(like.size, exact)
        whole = like.size // BLOCK * BLOCK
        values[:whole] = _normal_blocks(values[:whole])
        if whole < like.size:
            values[-BLOCK:] = _normal_blocks(self._fractions(BLOCK, exact))
        return (values * exact.type(std) + exact.type(mean)).reshape(like.shape)

    def truncated_normal(self, like: Array, mean: float, std: float, a: float, b: float) -> Array:
        """Rejection sampling: from the normal if much of it is in [a, b], else from a uniform."""
        below_a, below_b = (math.erf((end - mean) / std / math.sqrt(2)) / 2 for end in (a, b))
        peak = (min(max(mean, a), b) - mean) / std
        result = np.zeros_like(like)
        wanted = np.ones(like.shape, bool)
        while wanted.any():
            if below_b - below_a > 0.3:
                drawn = self.normal(like, mean, std).astype(like.dtype)
                rejected = (drawn < a) | (drawn > b)
            else:
                drawn = self.uniform(like, a, b)
                rejected = self.unit(like) > np.exp((peak**2 - ((drawn - mean) / std) ** 2) / 2)
            result = np.where(wanted, drawn, result)
            wanted = wanted & rejected
        return result

    def tall_normal(self, like: Array) -> Array:
        drawn = self.normal(like)
        return drawn if len(like) >= like.shape[1] else drawn.T

    def exponential(self, like: Array) -> Array:
        return _in_memory_order(-np.log1p(-self._fractions(like.size, float64)), like)

    def integers(self, like: Array, low: int, high: int) -> Array:
        if (span := int(high) - int(low)) < 1:
            raise ValueError(f"random integers need low below high, got {low} and {high}")
        words = self._long_words(like.size) if span >= 2**28 else self._words(like.size)
        return _in_memory_order((words % np.uint64(span)).astype(np.int64) + int(low), like)

    def coins(self, like: Array, p: float) -> Array:
        return _in_memory_order(self._fractions(like.size, float64) < p, like)

    def survivors(self, like: Array, p: float) -> Array:
        return self.coins(like, 1 - p) if p < 1 else np.zeros(like.shape, bool)

    def permutation(self, length: int) -> Array:
        left = np.arange(length, 1, -1, dtype=np.uint64)
        order = list(range(length))
        for at, ahead in enumerate((self._words(len(left)) % left).tolist()):
            order[at], order[at + ahead] = order[at + ahead], order[at]
        return np.array(order, np.int64)

    def positions(self, rows: Array, count: int, replacement: bool) -> Array:
        if count == 1 or not replacement:  # the largest weight / exponential sample wins
            scores = rows / self.exponential(rows).astype(_precision(rows))
            return np.argsort(-scores, 1, stable=True)[:, :count]
        totals = rows.astype(_precision(rows)).cumsum(1)
        points = self._fractions(len(rows) * count, float64).reshape(len(rows), count)
        return np.array([np.searchsorted(row / row[-1], at) for row, at in zip(totals, points)])

    def branch(self) -> Generator:
        return Generator().manual_seed(int(self._long_words(1)[0]) % 2**63)

    def _words(self, count: int) -> Array:
        return np.asarray(self.rng.bit_generator.random_raw(count))

    def _long_words(self, count: int) -> Array:
        words = self._words(2 * count)
        return words[::2] << 32 | words[1::2]

    def _fractions(self, count: int, dtype: DType) -> Array:
        words, bits = (
            (self._long_words(count), 53) if dtype == float64 else (self._words(count), 24)
        )
        return (words & (2**bits - 1)).astype(dtype) / dtype.type(2**bits)

    def _normals_in_pairs(self, count: int) -> Array:
        """The Box-Muller transform gives two numbers at once. A leftover one is kept for later."""
        waiting = [] if self._spare_normal is None else [self._spare_normal]
        pairs = (count - len(waiting) + 1) // 2
        turn, length = self._fractions(2 * pairs, float64).reshape(pairs, 2).T
        values = np.append(waiting, np.stack(_box_muller(length, turn), 1))
        self._spare_normal = values[-1] if len(values) > count else None
        return values[:count]


def _normal_blocks(fractions: Array) -> Array:
    halves = fractions.reshape(-1, 2, BLOCK // 2)
    return np.stack(_box_muller(halves[:, 0], halves[:, 1]), 1).ravel()


def _box_muller(length: Array, turn: Array) -> tuple[Array, Array]:
    radius = np.sqrt(-2 * np.log(1 - length))
    angle = 2 * math.pi * turn
    return radius * np.cos(angle), radius * np.sin(angle)


def _precision(like: Array) -> DType:
    return float64 if like.dtype == float64 else float32


def _in_memory_order(values: Array, like: Array) -> Array:
    """PyTorch fills a transposed tensor in the order of its memory, not row by row."""
    is_expanded = any(size > 1 and not stride for size, stride in zip(like.shape, like.strides))
    order = sorted(range(like.ndim), key=lambda dim: 0 if is_expanded else -abs(like.strides[dim]))
    return values.reshape([like.shape[dim] for dim in order]).transpose(np.argsort(order))
