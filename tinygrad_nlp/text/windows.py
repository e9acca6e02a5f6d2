"""What skip-gram learns from: which words stand near each other, and which are just noise."""

import math

import numpy as np

from tinygrad_nlp.random import numpy_rng
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.text.documents import Documents

__all__ = ["context_pairs", "draw_noise", "keep_probabilities", "nearness", "subsample"]


def keep_probabilities(counts: Array, threshold: float = 1e-3) -> Array:
    """word2vec's subsampling: a word whose share of the text is above `threshold` is thinned out.

    "the" tells little about its neighbours, and dropping it brings better words into the window.
    """
    ratio = threshold * counts.sum() / np.maximum(counts, 1)
    kept: Array = np.minimum(np.sqrt(ratio) + ratio, 1) if threshold else np.ones(len(counts))
    return kept


def subsample(documents: Documents, keep: Array) -> Documents:
    """Keep each token with the probability that `keep` gives its id."""
    draws = numpy_rng().random(len(documents.ids), np.float32)
    return documents.where(draws < keep.astype(np.float32)[documents.ids])


def draw_noise(counts: Array, *shape: int) -> Array:
    """Word ids drawn by count^0.75, which gives rare words more turns than their counts would."""
    weights = counts.astype(np.float64) ** 0.75
    # Drawing how often each word comes up, and then shuffling, is faster than a search for each.
    turns = numpy_rng().multinomial(math.prod(shape), weights / weights.sum())
    ids = np.repeat(np.arange(len(counts), dtype=np.int32), turns)
    numpy_rng().shuffle(ids)
    return ids.reshape(shape)


def nearness(distance: Array, window: int) -> Array:
    """1 for the next word, falling to 1 / window at the window's edge, and 0 beyond or at 0."""
    steps = np.abs(distance)
    return np.where(steps > 0, np.maximum(window + 1 - steps, 0) / window, 0)


def context_pairs(documents: Documents, window: int) -> tuple[Array, Array]:
    """Centre ids and context ids. A pair within one document is drawn by its `nearness`."""
    ids, owners = documents.ids, documents.owners()
    firsts, seconds = [], []
    for distance in range(1, window + 1):
        left = np.flatnonzero(owners[:-distance] == owners[distance:])
        left = left[numpy_rng().random(len(left)) < nearness(np.array(distance), window)]
        firsts.append(ids[left])
        seconds.append(ids[left + distance])
    return np.concatenate(firsts + seconds), np.concatenate(seconds + firsts)
