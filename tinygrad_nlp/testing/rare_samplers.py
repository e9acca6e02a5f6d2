"""Random arguments for the rarer functions of the op table."""

import numpy as np

from tinygrad_nlp.testing.composed_samplers import batches_of_matrices, filled_dim, matrices
from tinygrad_nlp.testing.samplers import (
    Constant,
    Rng,
    Sample,
    between,
    ids,
    mask,
    pick,
    shape,
    values,
)


def within_one(rng: Rng) -> Sample:
    return Sample(np.asarray(0.9 * np.tanh(values(rng, shape(rng)))))


def between_bounds(rng: Rng) -> Sample:
    return Sample(values(rng, shape(rng)), -0.505, 1.005)


def three_alike(rng: Rng) -> Sample:
    sizes = shape(rng)
    return Sample(values(rng, sizes), values(rng, sizes), np.asarray(1 + values(rng, sizes) ** 2))


def sum_with_product(rng: Rng, batched: bool = False) -> Sample:
    a, b = (batches_of_matrices if batched else matrices)(rng).args
    return Sample(values(rng, b.shape[-1:]), a, b, beta=pick(rng, 1, 0.5), alpha=pick(rng, 1, -2))


def sum_with_products(rng: Rng) -> Sample:
    return sum_with_product(rng, batched=True)


def factors(rng: Rng) -> Sample:
    """Some are 0, where a rule that divides would fail."""
    x, along = filled_dim(rng).args
    return Sample(np.tanh(x) * (rng.random(x.shape) > 0.2), along)


def two_places(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 2, min_size=1))
    return Sample(x, *rng.permutation(x.ndim)[:2].tolist())


def diagonal(rng: Rng) -> Sample:
    x, first, second = two_places(rng).args
    return Sample(x, between(rng, -1, 1), first, second)


def matrix(rng: Rng) -> Sample:
    return Sample(values(rng, shape(rng, 2, 2, min_size=1)))


def matrix_norm(rng: Rng) -> Sample:
    return Sample(values(rng, shape(rng, 2, 2, min_size=1)), pick(rng, None, "fro"))


def vector_norm(rng: Rng) -> Sample:
    x, along = filled_dim(rng).args
    return Sample(x, pick(rng, 1.5, 2, 3), along)


def windows(rng: Rng) -> Sample:
    x, along = filled_dim(rng).args
    return Sample(x, along, between(rng, 1, x.shape[along]), between(rng, 1, 2))


def filling(rng: Rng) -> Sample:
    x, along = filled_dim(rng).args
    return Sample(x, along, ids(rng, x.shape[along], [2]), 1.5)


def copying(rng: Rng) -> Sample:
    x, along = filled_dim(rng).args
    return Sample(x, along, rng.permutation(x.shape[along]), values(rng, x.shape))


def scattered_sum(rng: Rng) -> Sample:
    x, along = filled_dim(rng).args
    return Sample(x, along, ids(rng, x.shape[along], x.shape), values(rng, x.shape))


def masked_source(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 1))
    return Sample(x, mask(rng, x.shape), values(rng, [x.size]))


def rows_of_two(rng: Rng) -> Sample:
    sizes = shape(rng, 2, 2, min_size=1)
    return Sample(values(rng, sizes), values(rng, sizes, offset=0.005))


def halves(rng: Rng) -> Sample:
    return Sample(values(rng, (*shape(rng, 0, 2), 2 * between(rng, 1, 2))))


def slopes(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 2, min_size=1))
    return Sample(x, values(rng, [pick(rng, 1, x.shape[1])]))


def divergence(rng: Rng) -> Sample:
    sizes, is_log = shape(rng, 2, 2, min_size=1), pick(rng, True, False)
    target = values(rng, sizes) / 2
    reduction = pick(rng, "batchmean", "sum", "none")
    return Sample(
        values(rng, sizes),
        target if is_log else np.exp(target),
        reduction=reduction,
        log_target=is_log,
    )


def signed_pairs(rng: Rng) -> Sample:
    a, b = values(rng, (3, 3)), values(rng, (3, 3), offset=0.005)
    return Sample(a, b, Constant(rng.choice([-1.0, 1.0], 3)), margin=0.1234)


def triplets(rng: Rng) -> Sample:
    return Sample(*(values(rng, (2, 3)) for _ in range(3)))


def bilinear(rng: Rng) -> Sample:
    return Sample(*(values(rng, size) / 2 for size in [(2, 2), (2, 3), (2, 2, 3), (2,)]))


def root_mean_square(rng: Rng) -> Sample:
    x = values(rng, (*shape(rng, 0, 2), 3))
    return Sample(x, [3], pick(rng, None, values(rng, [3])), 1e-5)


def channels(rng: Rng) -> Sample:
    x, training = values(rng, (3, 2, *shape(rng, 0, 1, min_size=1))), pick(rng, True, False)
    running = [None, None] if training else [Constant(rng.random(2) + 0.5) for _ in range(2)]
    return Sample(x, *running, values(rng, [2]), values(rng, [2]), training)


def grid(rng: Rng) -> Sample:
    groups, kernel = between(rng, 1, 2), (between(rng, 1, 2), between(rng, 1, 3))
    x = values(rng, (*pick(rng, (), (2,)), groups, 3, 3))
    settings = pick(rng, 1, (2, 1)), pick(rng, 0, (1, 0)), 1, groups
    return Sample(x, values(rng, (2, 1, *kernel)), pick(rng, None, values(rng, [2])), *settings)


def grid_pooling(rng: Rng) -> Sample:
    return Sample(
        values(rng, (2, 3, 4)), (2, between(rng, 2, 4)), pick(rng, None, 1), between(rng, 0, 1)
    )


def adapting(rng: Rng) -> Sample:
    return Sample(values(rng, (2, 3, 4)), between(rng, 1, 3))


def rankings(rng: Rng) -> Sample:
    a, b, signs = signed_pairs(rng).args
    return Sample(a[0], b[0], signs, margin=0.1234)
