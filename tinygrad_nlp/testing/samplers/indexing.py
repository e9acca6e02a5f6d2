"""Samplers for the calls that read or write chosen places.

Where a call overwrites, no place is chosen twice, since which value would stay is undefined.
"""

import math
from typing import Any

import numpy as np

from tinygrad_nlp.testing.samplers.common import nonempty_tensor_and_dim, tensor_and_operand
from tinygrad_nlp.testing.samplers.draws import (
    Rng,
    Shape,
    any_values,
    between,
    broadcastable,
    coin,
    ids,
    mask,
    maybe,
    one_in,
    pick,
    shape,
    size,
    values,
)
from tinygrad_nlp.testing.samplers.sample import Sample


def embedding(rng: Rng) -> Sample:
    """Ids that may repeat, and a table."""
    table = any_values(rng, min_dims=2, max_dims=2, min_size=1)
    words = ids(rng, len(table), shape(rng, max_dims=2))
    return Sample(words, table)


def getitem(rng: Rng) -> Sample:
    """For `x[index]`: a mask, `..., i`, or a mixture of integers, slices, ids and new axes."""
    x = any_values(rng, min_dims=1, max_dims=4, min_size=1)
    if one_in(rng, 6):
        masked_dims = between(rng, 1, x.ndim)
        return Sample(x, mask(rng, x.shape[:masked_dims]))
    if one_in(rng, 5):
        return Sample(x, (..., _position(rng, x.shape[-1])))

    shape_of_ids = shape(rng, min_dims=1, max_dims=2)
    indexed_dims = between(rng, 1, x.ndim + 1)
    index = [_subscript(rng, length, shape_of_ids) for length in x.shape[:indexed_dims]]
    if one_in(rng, 3):
        index.insert(between(rng, 0, len(index)), None)
    return Sample(x, tuple(index))


def setitem(rng: Rng) -> Sample:
    """For `x[index] = new`, where the new values broadcast to the chosen places."""
    x = any_values(rng, min_dims=1, min_size=1)
    count = between(rng, 0, len(x))
    some_rows = rng.permutation(len(x))[:count]
    index: Any = pick(rng, -1, slice(1, None), (..., 0), some_rows, mask(rng, x.shape))
    new = values(rng, broadcastable(rng, np.shape(x[index])))
    sample = Sample(x, index, new)
    sample.edits_first_argument = True
    return sample


def index_select(rng: Rng) -> Sample:
    """A tensor, a dimension, and ids that may repeat."""
    x, along = nonempty_tensor_and_dim(rng).args
    return Sample(x, along, ids(rng, x.shape[along], [size(rng)]))


def index_add(rng: Rng) -> Sample:
    """Up to five slices to add, at ids that may repeat."""
    x, along = nonempty_tensor_and_dim(rng).args
    count = between(rng, 0, 5)
    sizes = list(x.shape)
    sizes[along] = count
    return Sample(x, along, ids(rng, x.shape[along], [count]), values(rng, sizes))


def index_fill(rng: Rng) -> Sample:
    """Two ids, and a number to fill their slices with."""
    x, along = nonempty_tensor_and_dim(rng).args
    return Sample(x, along, ids(rng, x.shape[along], [2]), 1.5)


def index_copy(rng: Rng) -> Sample:
    """A new slice for each old one, in a random order."""
    x, along = nonempty_tensor_and_dim(rng).args
    return Sample(x, along, rng.permutation(x.shape[along]), values(rng, x.shape))


def gather(rng: Rng) -> Sample:
    """An index of any length along the dimension, and no larger than x along the others."""
    x, along = nonempty_tensor_and_dim(rng).args
    sizes = [between(rng, 1, length) for length in x.shape]
    sizes[along] = between(rng, 0, 5)
    return Sample(x, along, ids(rng, x.shape[along], sizes))


def scatter(rng: Rng) -> Sample:
    """An index with no repeats along the dimension, and a number or a tensor to write."""
    x, along = nonempty_tensor_and_dim(rng).args
    shuffled = np.argsort(rng.random(x.shape), along)
    count = between(rng, 1, x.shape[along])
    index = shuffled.take(range(count), along)
    source = 1.0 if coin(rng) else values(rng, index.shape)
    return Sample(x, along, index, source)


def scatter_add(rng: Rng) -> Sample:
    """An index with repeats, and a tensor to add."""
    x, along = nonempty_tensor_and_dim(rng).args
    return Sample(x, along, ids(rng, x.shape[along], x.shape), values(rng, x.shape))


def where(rng: Rng) -> Sample:
    """A condition and two choices, which all broadcast together."""
    a, b = tensor_and_operand(rng).args
    full = np.broadcast_shapes(a.shape, np.shape(b))
    condition = mask(rng, broadcastable(rng, full))
    return Sample(condition, a, b)


def masked_select(rng: Rng) -> Sample:
    """A tensor, and a mask that broadcasts to it."""
    x = any_values(rng, min_dims=1)
    return Sample(x, mask(rng, broadcastable(rng, x.shape)))


def masked_fill(rng: Rng) -> Sample:
    """A tensor, a mask that broadcasts to it, and a number, which may be attention's -inf."""
    x = any_values(rng)
    chosen = mask(rng, broadcastable(rng, x.shape))
    return Sample(x, chosen, pick(rng, 2.5, -math.inf))


def masked_scatter(rng: Rng) -> Sample:
    """A tensor, a mask, and enough new numbers for any mask."""
    x = any_values(rng, min_dims=1)
    return Sample(x, mask(rng, x.shape), values(rng, [x.size]))


def _position(rng: Rng, length: int) -> int:
    """Counted from the front or from the back."""
    return between(rng, -length, length - 1)


def _subscript(rng: Rng, length: int, shape_of_ids: Shape) -> Any:
    """What stands between two commas of an index."""
    form = pick(rng, "integer", "slice", "everything", "ids")
    if form == "integer":
        return _position(rng, length)
    if form == "slice":
        start = between(rng, -length, length)
        step = between(rng, 1, 2)
        return slice(start, maybe(rng, -1), step)
    if form == "everything":
        return slice(None)
    return rng.integers(-length, length, broadcastable(rng, shape_of_ids))
