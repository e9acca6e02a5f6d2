"""Samplers for the calls that move, join, cut or repeat numbers."""

from tinygrad_nlp.testing.samplers.common import nonempty_tensor_and_dim
from tinygrad_nlp.testing.samplers.draws import (
    Rng,
    any_values,
    between,
    broadcastable,
    coin,
    dim,
    ids,
    maybe,
    pick,
    shape,
    shuffled_dims,
    values,
)
from tinygrad_nlp.testing.samplers.sample import Sample


def reshape(rng: Rng) -> Sample:
    """A tensor, and a new shape: flat, reversed, or one row."""
    x = any_values(rng)
    return Sample(x, pick(rng, (-1,), x.shape[::-1], (1, x.size)))


def unsqueeze(rng: Rng) -> Sample:
    """A tensor, and the place of a new dimension."""
    x = any_values(rng)
    return Sample(x, dim(rng, x.ndim + 1))


def permute(rng: Rng) -> Sample:
    """A tensor, and a new order of its dimensions."""
    x = any_values(rng, max_dims=4)
    return Sample(x, shuffled_dims(rng, x.ndim))


def two_different_dims(rng: Rng) -> Sample:
    """For `swapaxes` and `movedim`: a tensor, and two of its dimensions."""
    x = any_values(rng, min_dims=2, min_size=1)
    first, second = rng.permutation(x.ndim)[:2].tolist()
    return Sample(x, first, second)


def expand(rng: Rng) -> Sample:
    """A tensor, and a shape that it broadcasts to. A size of -1 stays as it is."""
    full = shape(rng, min_dims=1)
    x = values(rng, broadcastable(rng, full))
    if x.ndim > 0 and coin(rng):
        full = (*full[:-1], -1)
    return Sample(x, full)


def cat(rng: Rng) -> Sample:
    """One to three tensors whose shapes differ only along the dimension that joins them."""
    sizes = list(shape(rng, min_dims=1))
    along = dim(rng, len(sizes))
    tensors = []
    for _ in range(between(rng, 1, 3)):
        sizes[along] = between(rng, 0, 3)
        tensors.append(values(rng, sizes))
    return Sample(tensors, along)


def stack(rng: Rng) -> Sample:
    """One to three tensors of one shape, and the place of the new dimension."""
    sizes = shape(rng, max_dims=2)
    count = between(rng, 1, 3)
    tensors = [values(rng, sizes) for _ in range(count)]
    return Sample(tensors, dim(rng, len(sizes) + 1))


def chunk(rng: Rng) -> Sample:
    """A tensor, a number of chunks, and a dimension."""
    x = any_values(rng, min_dims=1)
    return Sample(x, between(rng, 1, 3), dim(rng, x.ndim))


def split(rng: Rng) -> Sample:
    """One size for all parts, or the sizes of two parts."""
    x = any_values(rng, min_dims=1)
    along = dim(rng, x.ndim)
    if coin(rng):
        return Sample(x, between(rng, 1, 3), along)
    first = between(rng, 0, x.shape[along])
    return Sample(x, [first, x.shape[along] - first], along)


def unfold(rng: Rng) -> Sample:
    """A tensor, a dimension, and the size and step of windows that may overlap."""
    x, along = nonempty_tensor_and_dim(rng).args
    window = between(rng, 1, x.shape[along])
    step = between(rng, 1, 2)
    return Sample(x, along, window, step)


def flip(rng: Rng) -> Sample:
    """A tensor, and a list of one or two of its dimensions."""
    x = any_values(rng, min_dims=1)
    count = between(rng, 1, 2)
    return Sample(x, rng.permutation(x.ndim)[:count].tolist())


def roll(rng: Rng) -> Sample:
    """Shifts along a list of dimensions, along the last one, or of the flattened tensor."""
    x, along = flip(rng).args
    shifts = [between(rng, -4, 4) for _ in along]
    form = pick(rng, "list", "last", "flattened")
    if form == "list":
        return Sample(x, shifts, along)
    if form == "last":
        return Sample(x, shifts[0], -1)
    return Sample(x, shifts[0])


def repeat(rng: Rng) -> Sample:
    """For `repeat` and `tile`: a count for each dimension, and perhaps for new ones."""
    x = any_values(rng, max_dims=2)
    counts = shape(rng, min_dims=max(x.ndim, 1))
    return Sample(x, counts)


def repeat_interleave(rng: Rng) -> Sample:
    """One count for the flattened tensor or for a dimension, or a count for each slice."""
    x, along = nonempty_tensor_and_dim(rng).args
    form = pick(rng, "flattened", "one count", "many counts")
    if form == "flattened":
        return Sample(x, 2)
    if form == "one count":
        return Sample(x, 2, along)
    counts = ids(rng, 3, [x.shape[along]])
    return Sample(x, counts, along)


def pad(rng: Rng) -> Sample:
    """Amounts for both ends of the last dimensions. A negative amount cuts."""
    x = any_values(rng, min_dims=1, min_size=3)
    padded_dims = between(rng, 1, x.ndim)
    amounts = [between(rng, -1, 2) for _ in range(2 * padded_dims)]
    return Sample(x, amounts, value=maybe(rng, 1.5))
