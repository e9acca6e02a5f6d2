"""The building blocks of samplers: random choices, shapes, numbers and dimensions."""

import math
from collections.abc import Sequence
from typing import TypeAlias, TypeVar

import numpy as np

from tinygrad_nlp.support.dtypes import Array

Rng: TypeAlias = np.random.Generator
Shape: TypeAlias = tuple[int, ...]
T = TypeVar("T")

# A size that is listed more often is drawn more often.
SIZES = (0, 1, 1, 2, 2, 2, 3, 3, 3, 4)

# `values` draws multiples of 0.01. A number that is this far from one ties with none of them.
NO_TIE = 0.005


def pick(rng: Rng, *options: T) -> T:
    """One of the options."""
    return options[rng.integers(len(options))]


def one_in(rng: Rng, times: int) -> bool:
    """True with probability 1 / times."""
    return bool(rng.integers(times) == 0)


def coin(rng: Rng) -> bool:
    """True half of the time."""
    return one_in(rng, 2)


def maybe(rng: Rng, value: T) -> T | None:
    """The value half of the time, and otherwise None."""
    return value if coin(rng) else None


def between(rng: Rng, low: int, high: int) -> int:
    """An integer from `low` to `high`, both included."""
    return int(rng.integers(low, high + 1))


def size(rng: Rng, min_size: int = 0) -> int:
    """The size of one dimension, at most 4."""
    return max(pick(rng, *SIZES), min_size)


def shape(rng: Rng, min_dims: int = 0, max_dims: int = 3, min_size: int = 0) -> Shape:
    """A small shape. By default it may be 0-d or empty."""
    ndim = between(rng, min_dims, max_dims)
    return tuple(size(rng, min_size) for _ in range(ndim))


def broadcastable(rng: Rng, sizes: Shape) -> Shape:
    """A shape that broadcasts to `sizes`: it may lack the first dimensions, and have 1s."""
    dropped = between(rng, 0, len(sizes)) // 2
    return tuple(1 if one_in(rng, 3) else full for full in sizes[dropped:])


def values(rng: Rng, sizes: Sequence[int], offset: float = 0.0) -> Array:
    """Distinct numbers, from 0.2 to 2 away from zero. Arrays with different offsets never tie."""
    count = math.prod(sizes)
    steps = rng.choice(max(180, count), count, replace=False)
    signs = rng.choice([-1, 1], count)
    return np.asarray((0.2 + offset + steps / 100) * signs).reshape(sizes)


def any_values(rng: Rng, min_dims: int = 0, max_dims: int = 3, min_size: int = 0) -> Array:
    """`values` in a random `shape`."""
    return values(rng, shape(rng, min_dims, max_dims, min_size))


def positive(rng: Rng, sizes: Shape) -> Array:
    """Distinct numbers from 0.2 to 2."""
    return np.asarray(np.abs(values(rng, sizes)))


def probabilities(rng: Rng, sizes: Shape) -> Array:
    """Numbers from 0.1 to 0.9."""
    return np.asarray(rng.uniform(0.1, 0.9, sizes))


def ids(rng: Rng, count: int, sizes: Sequence[int]) -> Array:
    """Integers below `count`, which may repeat."""
    return np.asarray(rng.integers(count, size=sizes))


def mask(rng: Rng, sizes: Shape) -> Array:
    """Booleans, of which about half are true."""
    return np.asarray(rng.random(sizes) < 0.5)


def dim(rng: Rng, ndim: int) -> int:
    """One dimension, counted from the front or from the back. A 0-d tensor takes 0 and -1."""
    count = max(ndim, 1)
    return between(rng, -count, count - 1)


def shuffled_dims(rng: Rng, ndim: int) -> list[int]:
    """All the dimensions in a random order, each counted from the front or from the back."""
    order = rng.permutation(ndim).tolist()
    return [each if coin(rng) else each - ndim for each in order]


def dims(rng: Rng, ndim: int) -> int | Shape:
    """One dimension, or a tuple of up to three."""
    if ndim == 0 or coin(rng):
        return dim(rng, ndim)
    count = between(rng, 1, 3)
    return tuple(shuffled_dims(rng, ndim)[:count])
