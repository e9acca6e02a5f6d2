"""Samplers for the calls that reduce or sort along dimensions."""

import math

import numpy as np

from tinygrad_nlp.testing.samplers.common import nonempty_tensor_and_dim
from tinygrad_nlp.testing.samplers.draws import (
    Rng,
    any_values,
    between,
    coin,
    dim,
    dims,
    maybe,
    pick,
)
from tinygrad_nlp.testing.samplers.sample import Sample


def any_reduction(rng: Rng) -> Sample:
    """A tensor of any shape, and one or more dimensions to reduce."""
    x = any_values(rng)
    return Sample(x, dim=dims(rng, x.ndim), keepdim=coin(rng))


def nonempty_reduction(rng: Rng) -> Sample:
    """The same with no empty tensor, which has no mean and no maximum."""
    x = any_values(rng, min_size=1)
    return Sample(x, dim=dims(rng, x.ndim), keepdim=coin(rng))


def variance(rng: Rng) -> Sample:
    """For `var` and `std`: at least two numbers along every dimension."""
    x = any_values(rng, min_dims=1, min_size=2)
    return Sample(x, dim=dims(rng, x.ndim), keepdim=coin(rng), correction=pick(rng, 0, 1))


def norm(rng: Rng) -> Sample:
    """A reduction by the 2-norm, the 1-norm or the largest magnitude."""
    sample = nonempty_reduction(rng)
    sample.kwargs["p"] = 2 if coin(rng) else pick(rng, 1, math.inf)
    return sample


def matrix_norm(rng: Rng) -> Sample:
    """A matrix, with the Frobenius norm by name or by default."""
    matrix = any_values(rng, min_dims=2, max_dims=2, min_size=1)
    return Sample(matrix, maybe(rng, "fro"))


def vector_norm(rng: Rng) -> Sample:
    """A tensor, the order of the norm, and a dimension."""
    x, along = nonempty_tensor_and_dim(rng).args
    return Sample(x, pick(rng, 1.5, 2, 3), along)


def max_or_min(rng: Rng) -> Sample:
    """A whole tensor, or one of its dimensions."""
    x = any_values(rng, min_size=1)
    if coin(rng):
        return Sample(x)
    return Sample(x, dim(rng, x.ndim), keepdim=coin(rng))


def sort(rng: Rng) -> Sample:
    """A tensor, a dimension and a direction."""
    x = any_values(rng, min_dims=1)
    return Sample(x, dim=dim(rng, x.ndim), descending=coin(rng))


def topk(rng: Rng) -> Sample:
    """From none to all of the numbers along a dimension, largest or smallest first."""
    x = any_values(rng, min_dims=1)
    along = dim(rng, x.ndim)
    k = between(rng, 0, x.shape[along])
    return Sample(x, k, along, largest=coin(rng))


def prod(rng: Rng) -> Sample:
    """For `prod` and `cumprod`. Some factors are 0, where a rule that divides would fail."""
    x, along = nonempty_tensor_and_dim(rng).args
    is_kept = rng.random(x.shape) > 0.2
    return Sample(np.tanh(x) * is_kept, along)
