"""Samplers for the activations that take more than one plain tensor."""

from tinygrad_nlp.testing.samplers.draws import Rng, any_values, pick, shape, values
from tinygrad_nlp.testing.samplers.sample import Sample


def tanh_gelu(rng: Rng) -> Sample:
    """Any tensor, for GPT-2's form of GELU."""
    return Sample(any_values(rng), approximate="tanh")


def glu(rng: Rng) -> Sample:
    """A tensor whose last dimension can be cut in half."""
    batch = shape(rng, max_dims=2)
    width = pick(rng, 2, 4)
    return Sample(values(rng, (*batch, width)))


def hardtanh(rng: Rng) -> Sample:
    """Any tensor, and bounds that none of its numbers lies on."""
    return Sample(any_values(rng), min_val=-0.505, max_val=1.005)


def prelu(rng: Rng) -> Sample:
    """One slope for all channels, or one for each."""
    x = any_values(rng, min_dims=2, min_size=1)
    slopes = pick(rng, 1, x.shape[1])
    return Sample(x, values(rng, [slopes]))
