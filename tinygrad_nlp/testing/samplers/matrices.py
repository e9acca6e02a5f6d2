"""Samplers for products, and for other functions of vectors and matrices."""

from typing import Any

import numpy as np

from tinygrad_nlp.testing.samplers.common import nonempty_tensor_and_dim, tensor_and_dim
from tinygrad_nlp.testing.samplers.draws import (
    NO_TIE,
    Rng,
    Shape,
    any_values,
    between,
    broadcastable,
    coin,
    dim,
    ids,
    maybe,
    pick,
    shape,
    size,
    values,
)
from tinygrad_nlp.testing.samplers.sample import Sample


def transpose(rng: Rng) -> Sample:
    """A tensor and two of its dimensions, which may be the same."""
    x, first = tensor_and_dim(rng).args
    return Sample(x, first, dim(rng, x.ndim))


def matmul(rng: Rng) -> Sample:
    """Each side is a vector, a matrix or a batch of matrices. The batches broadcast."""
    batch = shape(rng, max_dims=2)
    rows, inner, columns = shape(rng, min_dims=3, max_dims=3)
    vector = (inner,)
    left_batch = broadcastable(rng, batch)
    left = pick(rng, vector, (rows, inner), (*left_batch, rows, inner))
    right_batch = broadcastable(rng, batch)
    right = pick(rng, vector, (inner, columns), (*right_batch, inner, columns))
    return Sample(values(rng, left), values(rng, right))


def two_vectors(rng: Rng) -> Sample:
    """Two vectors of one length."""
    length = size(rng)
    return Sample(values(rng, [length]), values(rng, [length]))


def one_matrix(rng: Rng) -> Sample:
    """A matrix that is not empty."""
    return Sample(any_values(rng, min_dims=2, max_dims=2, min_size=1))


def two_matrices(rng: Rng) -> Sample:
    """Two matrices of one shape, with no number in common."""
    sizes = shape(rng, min_dims=2, max_dims=2, min_size=1)
    return Sample(values(rng, sizes), values(rng, sizes, offset=NO_TIE))


def mv(rng: Rng) -> Sample:
    """A matrix, and a vector as long as its rows."""
    matrix = any_values(rng, min_dims=2, max_dims=2)
    return Sample(matrix, values(rng, [matrix.shape[1]]))


def mm(rng: Rng, batch: Shape = ()) -> Sample:
    """Two matrices that can be multiplied."""
    rows, inner, columns = shape(rng, min_dims=3, max_dims=3)
    left = values(rng, (*batch, rows, inner))
    right = values(rng, (*batch, inner, columns))
    return Sample(left, right)


def bmm(rng: Rng) -> Sample:
    """Two batches of matrices that can be multiplied."""
    return mm(rng, batch=(size(rng),))


def addmm(rng: Rng, batch: Shape = ()) -> Sample:
    """A row, two matrices whose product it is added to, and a factor for each term."""
    left, right = mm(rng, batch).args
    row = values(rng, [right.shape[-1]])
    return Sample(row, left, right, beta=pick(rng, 1, 0.5), alpha=pick(rng, 1, -2))


def baddbmm(rng: Rng) -> Sample:
    """As for `addmm`, with batches of matrices."""
    return addmm(rng, batch=(size(rng),))


def einsum(rng: Rng) -> Sample:
    """An equation such as "ab,bc->ca", with one to three operands."""
    size_of = {letter: size(rng, min_size=1) for letter in "abcd"}
    terms = []
    operands = []
    for _ in range(between(rng, 1, 3)):
        term = _some_letters(rng, "abcd", at_least=1)
        sizes = [size_of[letter] for letter in term]
        terms.append(term)
        operands.append(values(rng, sizes) / 2)
    result = _some_letters(rng, "".join(terms), at_least=0)
    return Sample(",".join(terms) + "->" + result, *operands)


def triangle(rng: Rng) -> Sample:
    """For `tril` and `triu`: matrices, and the diagonal at which to cut them."""
    return Sample(any_values(rng, min_dims=2), between(rng, -2, 2))


def diagonal(rng: Rng) -> Sample:
    """A tensor, an offset from the main diagonal, and two different dimensions."""
    x = any_values(rng, min_dims=2, min_size=1)
    first, second = rng.permutation(x.ndim)[:2].tolist()
    return Sample(x, between(rng, -1, 1), first, second)


def cosine_similarity(rng: Rng) -> Sample:
    """Two tensors that broadcast together, and the dimension of their vectors."""
    a, along = nonempty_tensor_and_dim(rng).args
    b = values(rng, broadcastable(rng, a.shape))
    return Sample(a, b, along)


def linear(rng: Rng) -> Sample:
    """An input with or without batch dimensions, a weight, and perhaps a bias."""
    x = any_values(rng, min_dims=1)
    outputs = between(rng, 1, 3)
    weight = values(rng, (outputs, x.shape[-1]))
    bias = maybe(rng, values(rng, [outputs]))
    return Sample(x, weight, bias)


def bilinear(rng: Rng) -> Sample:
    """Inputs of widths 2 and 3, and the weight and bias for 2 outputs."""
    first = values(rng, (2, 2)) / 2
    second = values(rng, (2, 3)) / 2
    weight = values(rng, (2, 2, 3)) / 2
    bias = values(rng, [2]) / 2
    return Sample(first, second, weight, bias)


def embedding_bag(rng: Rng) -> Sample:
    """Bags as the rows of a matrix, or as one list with offsets, where a bag may be empty."""
    vocabulary = 4
    table = values(rng, (vocabulary, between(rng, 1, 3)))
    if coin(rng):
        words = ids(rng, vocabulary, shape(rng, min_dims=2, max_dims=2, min_size=1))
        offsets = None
    else:
        words = ids(rng, vocabulary, [between(rng, 1, 7)])
        offsets = ids(rng, len(words) + 1, [1 + size(rng)])
        offsets[0] = 0
        offsets.sort()
    mode = pick(rng, "sum", "mean", "max")
    weights = maybe(rng, values(rng, words.shape)) if mode == "sum" else None
    padding = maybe(rng, pick(rng, 0, -1))
    return Sample(words, table, offsets, mode=mode, per_sample_weights=weights, padding_idx=padding)


def _some_letters(rng: Rng, letters: str, at_least: int) -> str:
    """Up to three different ones, in a random order."""
    shuffled = rng.permutation(sorted(set(letters)))
    count = between(rng, at_least, 3)
    return "".join(shuffled[:count])


def two_points(rng: Rng) -> Sample:
    """Two tensors of one shape that differ everywhere, and the order of a norm."""
    sizes = shape(rng, min_size=1)
    return Sample(values(rng, sizes), values(rng, sizes, NO_TIE), pick(rng, 1, 2, 3))


def singular_values(rng: Rng) -> Sample:
    """A matrix whose singular values are far from 0 and from each other, where they have a kink."""
    drawn = any_values(rng, min_dims=2, max_dims=3, min_size=1)
    u, s, vh = np.linalg.svd(drawn, full_matrices=False)
    return Sample(u * np.arange(s.shape[-1], 0, -1) @ vh)


def svd(rng: Rng) -> Sample:
    """The same. The signs of U and Vh are not defined, so their squares are checked."""
    return _SquaredFactors(*singular_values(rng).args)


class _SquaredFactors(Sample):
    def bind(self, function: Any, library: Any, dtype: Any) -> Any:
        def squares(matrix: Any) -> Any:
            return tuple(factor**2 for factor in function(matrix, full_matrices=False))

        return super().bind(squares, library, dtype)
