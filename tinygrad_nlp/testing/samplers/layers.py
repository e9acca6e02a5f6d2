"""Samplers for normalization, convolution and pooling."""

from typing import Any

from tinygrad_nlp.testing.samplers.draws import Rng, between, coin, maybe, pick, shape, size, values
from tinygrad_nlp.testing.samplers.sample import Constant, Sample


def layer_norm(rng: Rng) -> Sample:
    """One or two dimensions to normalize over, and perhaps a weight and a bias."""
    batch = shape(rng, max_dims=1)
    normalized = (size(rng, min_size=3), *shape(rng, max_dims=1, min_size=1))
    weight = maybe(rng, values(rng, normalized))
    bias = maybe(rng, values(rng, normalized))
    return Sample(values(rng, batch + normalized), normalized, weight, bias)


def rms_norm(rng: Rng) -> Sample:
    """Rows of three numbers, and perhaps a weight."""
    batch = shape(rng, max_dims=2)
    weight = maybe(rng, values(rng, [3]))
    return Sample(values(rng, (*batch, 3)), [3], weight, eps=1e-5)


def batch_norm(rng: Rng) -> Sample:
    """Two channels, in training or with running statistics."""
    length = shape(rng, max_dims=1, min_size=1)
    x = values(rng, (3, 2, *length))
    weight = values(rng, [2])
    bias = values(rng, [2])
    if coin(rng):
        return Sample(x, None, None, weight, bias, training=True)
    running_mean = Constant(rng.uniform(0.5, 1.5, 2))
    running_var = Constant(rng.uniform(0.5, 1.5, 2))
    return Sample(x, running_mean, running_var, weight, bias, training=False)


def conv1d(rng: Rng) -> Sample:
    """A convolution that is plain, strided or dilated, with or without a batch."""
    batch = (2,) if coin(rng) else ()
    inputs = between(rng, 1, 2)
    outputs = between(rng, 1, 2)
    length = between(rng, 5, 6)
    kernel = pick(rng, 1, 3)
    x = values(rng, (*batch, inputs, length))
    weight = values(rng, (outputs, inputs, kernel))
    bias = maybe(rng, values(rng, [outputs]))
    options: Any = pick(rng, {}, {"stride": 2, "padding": 1}, {"padding": "same", "dilation": 2})
    return Sample(x, weight, bias, **options)


def conv2d(rng: Rng) -> Sample:
    """A 3 by 3 image with one channel for each group, with or without a batch."""
    batch = (2,) if coin(rng) else ()
    groups = between(rng, 1, 2)
    kernel = (between(rng, 1, 2), between(rng, 1, 3))
    x = values(rng, (*batch, groups, 3, 3))
    weight = values(rng, (2, 1, *kernel))
    bias = maybe(rng, values(rng, [2]))
    stride = pick(rng, 1, (2, 1))
    padding = pick(rng, 0, (1, 0))
    return Sample(x, weight, bias, stride=stride, padding=padding, groups=groups)


def pool1d(rng: Rng) -> Sample:
    """Windows of two or three numbers, side by side or overlapping."""
    channels = shape(rng, min_dims=1, max_dims=2, min_size=1)
    x = values(rng, (*channels, between(rng, 3, 5)))
    kernel = between(rng, 2, 3)
    return Sample(x, kernel, stride=maybe(rng, 1), padding=between(rng, 0, 1))


def pool2d(rng: Rng) -> Sample:
    """Windows of two rows, side by side or overlapping."""
    x = values(rng, (2, 3, 4))
    kernel = (2, between(rng, 2, 4))
    return Sample(x, kernel, stride=maybe(rng, 1), padding=between(rng, 0, 1))


def adaptive_pool(rng: Rng) -> Sample:
    """An output size that may not divide the input's."""
    return Sample(values(rng, (2, 3, 4)), between(rng, 1, 3))
