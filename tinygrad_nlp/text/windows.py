"""Training data for skip-gram: context pairs, subsampling and negative sampling."""

import math

import numpy as np

from tinygrad_nlp.random import numpy_rng
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.text.documents import Documents

__all__ = ["context_pairs", "draw_noise", "keep_probabilities", "nearness", "subsample"]


def keep_probabilities(counts: Array, threshold: float = 1e-3) -> Array:
    """For each word id, the probability that word2vec's subsampling keeps the word.

    `counts` says how often each word occurs. Words whose share of the text is well above
    `threshold` are often dropped. A threshold of 0 keeps every word. A frequent word such as "the"
    says little about its neighbours, and dropping it brings more useful words into the window.
    """
    ratio = threshold * counts.sum() / np.maximum(counts, 1)
    kept: Array = np.minimum(np.sqrt(ratio) + ratio, 1) if threshold else np.ones(len(counts))
    return kept


def subsample(documents: Documents, keep: Array) -> Documents:
    """Drop tokens at random. A token with id i is kept with probability `keep[i]`."""
    draws = numpy_rng().random(len(documents.ids), np.float32)
    return documents.where(draws < keep.astype(np.float32)[documents.ids])


def draw_noise(counts: Array, *shape: int) -> Array:
    """Negative samples: an array of random word ids with the given shape.

    A word's probability is proportional to `count ** 0.75`. So rare words are drawn more often than
    their counts alone would give.
    """
    weights = counts.astype(np.float64) ** 0.75
    # Drawing how often each word comes up, and then shuffling, is faster than a search for each.
    turns = numpy_rng().multinomial(math.prod(shape), weights / weights.sum())
    ids = np.repeat(np.arange(len(counts), dtype=np.int32), turns)
    numpy_rng().shuffle(ids)
    return ids.reshape(shape)


def nearness(distance: Array, window: int) -> Array:
    """The weight of a context word at `distance` from the centre word.

    It is 1 for a direct neighbour, and falls linearly to `1 / window` at the edge of the window. It
    is 0 outside the window, and for the centre word itself.
    """
    steps = np.abs(distance)
    return np.where(steps > 0, np.maximum(window + 1 - steps, 0) / window, 0)


def context_pairs(documents: Documents, window: int) -> tuple[Array, Array]:
    """Skip-gram's training pairs, as an array of centre ids and an array of context ids.

    Two tokens of one document become a pair with the probability that `nearness` gives their
    distance. Each pair is returned in both directions.
    """
    ids, owners = documents.ids, documents.owners()
    firsts, seconds = [], []
    for distance in range(1, window + 1):
        left = np.flatnonzero(owners[:-distance] == owners[distance:])
        left = left[numpy_rng().random(len(left)) < nearness(np.array(distance), window)]
        firsts.append(ids[left])
        seconds.append(ids[left + distance])
    return np.concatenate(firsts + seconds), np.concatenate(seconds + firsts)
