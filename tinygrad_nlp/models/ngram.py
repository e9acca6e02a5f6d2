"""A language model made of counts, with interpolated Kneser-Ney smoothing.

    P(w | context) = (max(count(context w) - d, 0) + d kinds P(w | shorter context)) / total

Each kind of word seen after the context gives up d of its count, and the shorter context shares
that out. Below the highest order, a count is the number of different words that came before the
n-gram: "Francisco" is common, but it follows little but "San", so it is a poor guess elsewhere.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tinygrad_nlp.support.dtypes import Array

UNSEEN = -1


class NGramModel:
    """`keys[k]` lists the (k + 1)-grams in order, and `counts[k]` has their counts.

    An n-gram's key is the position of its first n - 1 tokens in their own list, times the size of
    the vocabulary, plus its last token.
    """

    def __init__(
        self, vocab_size: int, keys: list[Array], counts: list[Array], discount: float
    ) -> None:
        self.vocab_size, self.order, self.discount = vocab_size, len(keys), discount
        self.keys, self.counts = keys, counts
        self._totals, self._kinds = [], []
        for level, contexts in enumerate([1, *map(len, keys[:-1])]):
            context = keys[level] // vocab_size
            self._totals.append(np.bincount(context, counts[level], contexts))
            self._kinds.append(np.bincount(context, counts[level] > 0, contexts))

    def __repr__(self) -> str:
        return f"NGramModel(vocab_size={self.vocab_size}, order={self.order})"

    @classmethod
    def fit(cls, ids: Array, vocab_size: int, order: int = 3, discount: float = 0.75) -> Self:
        """Count the n-grams of up to `order` tokens in `ids`, a text as one flat array."""
        if not (0 < discount <= 1 and 1 <= order <= len(ids)):
            raise ValueError(
                "an n-gram model needs a discount in (0, 1] and `order` tokens or more"
            )
        keys: list[Array] = []
        counts: list[Array] = []
        positions = np.zeros(len(ids) + 1, np.int64)  # of the n-gram that starts at each token
        for level in range(order):
            shorter = positions
            found = np.unique_all(shorter[:-1] * vocab_size + ids[level:])
            if level:  # each kind of n-gram is one more way to arrive at its last n - 1 tokens
                counts[-1] = np.bincount(shorter[found.indices + 1], minlength=len(keys[-1]))
            keys.append(found.values)
            counts.append(found.counts)
            positions = found.inverse_indices
        return cls(vocab_size, keys, counts, discount)

    def log_probabilities(self, ids: Array) -> Array:
        """The log-probability of each token, given those before it."""
        padded = np.concatenate([np.full(self.order - 1, UNSEEN), ids])
        return np.log(self._probabilities(sliding_window_view(padded, self.order)))

    def next_probabilities(self, history: Sequence[int]) -> Array:
        """The probability of every token of the vocabulary to come next. They sum to 1."""
        ngrams = np.tile([*[UNSEEN] * self.order, *history, 0][-self.order :], (self.vocab_size, 1))
        ngrams[:, -1] = np.arange(self.vocab_size)
        return self._probabilities(ngrams)

    def _probabilities(self, ngrams: Array) -> Array:
        """Of the last token of each row: from no context at all, up to the whole row."""
        probabilities = np.full(len(ngrams), 1 / self.vocab_size)
        for level in range(self.order):
            context = np.zeros(len(ngrams), np.int64)
            for depth in range(level):
                context = self._find(depth, context, ngrams[:, depth - level - 1])
            count = _entries(self.counts[level], self._find(level, context, ngrams[:, -1]))
            total, kinds = (
                _entries(self._totals[level], context),
                _entries(self._kinds[level], context),
            )
            mixed = np.maximum(count - self.discount, 0) + self.discount * kinds * probabilities
            probabilities = np.where(total > 0, mixed / np.maximum(total, 1), probabilities)
        return probabilities

    def _find(self, level: int, context: Array, token: Array) -> Array:
        keys, wanted = self.keys[level], context * self.vocab_size + token
        positions = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where((keys[positions] == wanted) & (token != UNSEEN), positions, UNSEEN)


def _entries(table: Array, positions: Array) -> Array:
    return np.where(positions == UNSEEN, 0, table[positions])
