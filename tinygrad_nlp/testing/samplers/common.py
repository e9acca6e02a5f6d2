"""Samplers that many kinds of function share."""

import numpy as np

from tinygrad_nlp.testing.samplers.draws import (
    NO_TIE,
    Rng,
    any_values,
    between,
    broadcastable,
    coin,
    dim,
    one_in,
    pick,
    positive,
    shape,
    values,
)
from tinygrad_nlp.testing.samplers.sample import Sample


def any_tensor(rng: Rng) -> Sample:
    """One tensor of any shape."""
    return Sample(any_values(rng))


def positive_tensor(rng: Rng) -> Sample:
    """One tensor of positive numbers."""
    return Sample(positive(rng, shape(rng)))


def tensor_within_one(rng: Rng) -> Sample:
    """One tensor of numbers between -0.9 and 0.9."""
    x = 0.9 * np.tanh(any_values(rng))
    return Sample(np.asarray(x))


def tensor_pair(rng: Rng) -> Sample:
    """Two tensors that broadcast together, and have no number in common."""
    full = shape(rng)
    shape_of_a = broadcastable(rng, full)
    b_is_scalar = between(rng, 1, 3) == 3
    shape_of_b = () if b_is_scalar else broadcastable(rng, full)
    a = values(rng, shape_of_a)
    b = values(rng, shape_of_b, offset=NO_TIE)
    return Sample(a, b) if coin(rng) else Sample(b, a)


def tensor_and_operand(rng: Rng) -> Sample:
    """A tensor, and either a second tensor or a Python number."""
    a, b = tensor_pair(rng).args
    if one_in(rng, 3):
        return Sample(a, pick(rng, 1.5, -2))
    return Sample(a, b)


def tensor_and_dim(rng: Rng) -> Sample:
    """A tensor of any shape, and one of its dimensions."""
    x = any_values(rng)
    return Sample(x, dim(rng, x.ndim))


def nonempty_tensor_and_dim(rng: Rng) -> Sample:
    """A tensor that is neither 0-d nor empty, and one of its dimensions."""
    x = any_values(rng, min_dims=1, min_size=1)
    return Sample(x, dim(rng, x.ndim))
