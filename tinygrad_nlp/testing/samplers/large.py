"""Samplers for the twins in ops/tuned.py, which run only for large inputs."""

import numpy as np

from tinygrad_nlp import nn, random
from tinygrad_nlp.engine import Tensor, apply
from tinygrad_nlp.ops import arithmetic, tuned
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.testing.samplers.draws import Rng, between, coin, ids, one_in, pick
from tinygrad_nlp.testing.samplers.sample import Program, Sample


def any_tensor(rng: Rng) -> Sample:
    """A large tensor in which a few numbers are far from zero, where a gate is saturated."""
    x = _large_values(rng)
    x[rng.random(x.shape) < 0.01] *= 15
    return Sample(x)


def medium_tensor(rng: Rng) -> Sample:
    """Enough numbers for a SciPy twin, and too few for a float32 twin."""
    return Sample(2 * rng.standard_normal(2 * tuned.WORTH_SCIPY))


def tanh_gelu(rng: Rng) -> Sample:
    """A large tensor, for GPT-2's form of GELU."""
    return Sample(*any_tensor(rng).args, approximate="tanh")


def softmax(rng: Rng) -> Sample:
    """Rows of logits, at times so high that the twin must shift them first."""
    shift = 100 if one_in(rng, 3) else 0
    return Sample(_large_values(rng) + shift, -1)


def layer_norm(rng: Rng) -> Sample:
    """Rows whose mean is not zero, and an eps that is large enough to matter."""
    x = _large_values(rng) + 1
    return Sample(x, x.shape[-1:], eps=0.1)


def cross_entropy(rng: Rng) -> Sample:
    """Rows of logits, and class ids of which some are ignored."""
    scores = _large_values(rng)
    classes = scores.shape[-1]
    scores = scores.reshape(-1, classes)
    target = ids(rng, classes, [len(scores)])
    target[rng.random(len(target)) < 0.1] = -100
    return Sample(scores, target, reduction=pick(rng, "mean", "sum", "none"))


def smoothed_cross_entropy(rng: Rng) -> Sample:
    """The same with label smoothing, for which the twin has terms of its own."""
    sample = cross_entropy(rng)
    sample.kwargs["label_smoothing"] = pick(rng, 0.1, 0.3)
    return sample


def embedding_bag(rng: Rng) -> Sample:
    """Bags of repeated words, with padding."""
    table = rng.standard_normal((200, 100))
    words = ids(rng, len(table), (30, 20))
    return Sample(words, table, mode=pick(rng, "sum", "mean"), padding_idx=0)


def sparse_embedding(rng: Rng) -> Sample:
    """So many lookups that a twin merges the gradients of their rows."""
    table = rng.standard_normal((50, 100))
    return Sample(ids(rng, len(table), [200]), table, sparse=True)


def dropout(rng: Rng) -> Sample:
    """Dropout that draws the same mask each time, as finite differences need."""

    def code(x: Tensor, seed: int) -> Tensor:
        with random.seeded(seed):
            return nn.functional.dropout(x, 0.3)

    return Program(code, _large_values(rng), between(rng, 0, 1000))


def mul(rng: Rng) -> Sample:
    """Dropout's product with a gradient for both factors, which its mask never asks for."""

    def code(a: Tensor, b: Tensor) -> Tensor:
        return apply(tuned.twin_if_large(arithmetic.Mul(), a.array), a, b)

    a = _large_values(rng)
    return Program(code, a, rng.standard_normal(a.shape))


def _large_values(rng: Rng) -> Array:
    """Numbers that are not near 0. They fill one of the twins' blocks, and part of a second."""
    width = between(rng, 20, 100)
    rows = tuned.BLOCK // width + 50
    sizes = (rows, width) if coin(rng) else (2, rows // 2, width)
    x = 2 * rng.standard_normal(sizes)
    return np.asarray(x + 0.01 * np.sign(x))
