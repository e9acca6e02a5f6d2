"""Random arguments for the functions that are composed from other ops."""

from typing import Any

import numpy as np

from tinygrad_nlp.testing.samplers import (
    Rng,
    Sample,
    between,
    broadcastable,
    dim,
    ids,
    mask,
    pick,
    shape,
    values,
)


def division(rng: Rng) -> Sample:
    """No multiple of these divisors is near a value, so no nudge crosses a jump."""
    x = values(rng, shape(rng))
    return Sample(x, pick(rng, 0.7501, np.array(-0.6003)))


def distance(rng: Rng) -> Sample:
    sizes = shape(rng, min_size=1)
    return Sample(
        values(rng, sizes), values(rng, sizes, offset=0.005), reduction=pick(rng, "mean", "none")
    )


def vectors(rng: Rng) -> Sample:
    length = shape(rng, 1, 1)
    return Sample(values(rng, length), values(rng, length))


def matrix_and_vector(rng: Rng) -> Sample:
    sizes = shape(rng, 2, 2)
    return Sample(values(rng, sizes), values(rng, sizes[1:]))


def matrices(rng: Rng, batch: tuple[int, ...] = ()) -> Sample:
    rows, inner, columns = shape(rng, 3, 3)
    return Sample(values(rng, (*batch, rows, inner)), values(rng, (*batch, inner, columns)))


def batches_of_matrices(rng: Rng) -> Sample:
    return matrices(rng, shape(rng, 1, 1))


def equation(rng: Rng) -> Sample:
    sizes = dict(zip("abcd", shape(rng, 4, 4, min_size=1)))
    terms = [
        "".join(rng.permutation([*sizes])[: between(rng, 1, 3)]) for _ in range(between(rng, 1, 3))
    ]
    kept = rng.permutation(sorted(set("".join(terms))))[: between(rng, 0, 3)]
    operands = [values(rng, [sizes[letter] for letter in term]) / 2 for term in terms]
    return Sample(f"{','.join(terms)}->{''.join(kept)}", *operands)


def triangle(rng: Rng) -> Sample:
    return Sample(values(rng, shape(rng, 2)), between(rng, -2, 2))


def directions(rng: Rng) -> Sample:
    sizes = shape(rng, 1, min_size=1)
    return Sample(values(rng, sizes), values(rng, broadcastable(rng, sizes)), dim(rng, len(sizes)))


def filled_dim(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 1, min_size=1))
    return Sample(x, dim(rng, x.ndim))


def reversal(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 1))
    return Sample(x, rng.permutation(x.ndim)[: between(rng, 1, 2)].tolist())


def rotation(rng: Rng) -> Sample:
    x, dims = reversal(rng).args
    shifts = [between(rng, -4, 4) for _ in dims]
    return pick(rng, Sample(x, shifts, dims), Sample(x, shifts[0], -1), Sample(x, shifts[0]))


def tiling(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 0, 2))
    return Sample(x, shape(rng, max(x.ndim, 1), 3))


def stretching(rng: Rng) -> Sample:
    x, along = filled_dim(rng).args
    return pick(
        rng, Sample(x, 2), Sample(x, 2, along), Sample(x, ids(rng, 3, [x.shape[along]]), along)
    )


def padding(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 1, min_size=3))
    amounts = [between(rng, -1, 2) for _ in range(2 * between(rng, 1, x.ndim))]
    return Sample(x, amounts, value=pick(rng, None, 1.5))


def selection(rng: Rng) -> Sample:
    x, along = filled_dim(rng).args
    return Sample(x, along, ids(rng, x.shape[along], shape(rng, 1, 1)))


def masked(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 1))
    return Sample(x, mask(rng, broadcastable(rng, x.shape)))


def scattering(rng: Rng) -> Sample:
    """No place is written twice, since which of the two values stays is undefined."""
    x, along = filled_dim(rng).args
    index = np.argsort(rng.random(x.shape), along).take(
        range(between(rng, 1, x.shape[along])), along
    )
    return Sample(x, along, index, pick(rng, 1.0, values(rng, index.shape)))


def convolution(rng: Rng) -> Sample:
    inputs, outputs, kernel = between(rng, 1, 2), between(rng, 1, 2), pick(rng, 1, 3)
    x = values(rng, (*pick(rng, (), (2,)), inputs, between(rng, 5, 6)))
    options: Any = pick(rng, {}, {"stride": 2, "padding": 1}, {"padding": "same", "dilation": 2})
    return Sample(
        x,
        values(rng, (outputs, inputs, kernel)),
        pick(rng, None, values(rng, [outputs])),
        **options,
    )


def pooling(rng: Rng) -> Sample:
    x = values(rng, (*shape(rng, 1, 2, min_size=1), between(rng, 3, 5)))
    return Sample(x, between(rng, 2, 3), pick(rng, None, 1), between(rng, 0, 1))
