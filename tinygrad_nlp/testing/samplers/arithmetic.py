"""Samplers for arithmetic, which works element by element."""

import numpy as np

from tinygrad_nlp.testing.samplers.common import tensor_pair
from tinygrad_nlp.testing.samplers.draws import Rng, any_values, between, coin, pick, shape, values
from tinygrad_nlp.testing.samplers.sample import Sample


def power(rng: Rng) -> Sample:
    """A base and an exponent. The base is negative only under an integer exponent."""
    base, exponent = tensor_pair(rng).args
    form = pick(rng, "two tensors", "integer exponent", "number as base")
    if form == "integer exponent":
        return Sample(base, between(rng, -1, 3))
    if form == "number as base":
        return Sample(1.5, exponent)
    return Sample(np.asarray(np.abs(base)), exponent)


def clamp_min(rng: Rng) -> Sample:
    """A lower bound that is a tensor or a number. An upper bound may even lie below it."""
    x, low = tensor_pair(rng).args
    if coin(rng):
        return Sample(x, min=low)
    return Sample(x, min=-0.505, max=pick(rng, 1.005, -1.005, None))


def clamp_max(rng: Rng) -> Sample:
    """An upper bound that is a tensor or a number."""
    x, high = tensor_pair(rng).args
    return Sample(x, max=pick(rng, high, 0.505))


def remainder(rng: Rng) -> Sample:
    """No multiple of these divisors is near a value, so the remainder never jumps."""
    divisor = pick(rng, 0.7501, np.array(-0.6003))
    return Sample(any_values(rng), divisor)


def three_tensors(rng: Rng) -> Sample:
    """Three tensors of one shape. The last is above 1, so it is safe to divide by."""
    sizes = shape(rng)
    last = np.asarray(1 + values(rng, sizes) ** 2)
    return Sample(values(rng, sizes), values(rng, sizes), last)
