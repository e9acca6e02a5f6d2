"""An n-gram language model with interpolated Kneser-Ney smoothing.

    P(w | context) = (max(count(context w) - d, 0) + d * kinds * P(w | shorter context)) / total

`kinds` is the number of different words that were seen after the context, and `total` is the sum
of their counts. The discount `d` is subtracted from each of these counts. The probability that
this frees is divided among all words, as the shorter context predicts them.

Below the highest order, the count of an n-gram is the number of different words that came before
it. For example, "Francisco" is common, but it almost always follows "San". So it gets a low count,
and it is unlikely after other words.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tinygrad_nlp.support.dtypes import Array

UNSEEN = -1


class NGramModel:
    """An n-gram language model with interpolated Kneser-Ney smoothing. Make one with `fit`.

    `keys[k]` is a sorted array of all the (k + 1)-grams, and `counts[k]` has their counts. Each
    n-gram is stored as one integer, `prefix * vocab_size + last_token`. Here `prefix` is the
    position of its first n - 1 tokens in the previous array of `keys`.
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
                f"an n-gram model needs 0 < discount <= 1 and 1 <= order <= len(ids), "
                f"got discount={discount}, order={order} and {len(ids)} ids"
            )
        keys: list[Array] = []
        counts: list[Array] = []
        positions = np.zeros(len(ids) + 1, np.int64)  # of the n-gram that starts at each token
        for level in range(order):
            shorter = positions
            found = np.unique_all(shorter[:-1] * vocab_size + ids[level:])
            if level:  # a shorter n-gram's count becomes the number of different tokens before it
                counts[-1] = np.bincount(shorter[found.indices + 1], minlength=len(keys[-1]))
            keys.append(found.values)
            counts.append(found.counts)
            positions = found.inverse_indices
        return cls(vocab_size, keys, counts, discount)

    def log_probabilities(self, ids: Array) -> Array:
        """The log-probability of each token in `ids`, given the tokens before it."""
        padded = np.concatenate([np.full(self.order - 1, UNSEEN), ids])
        return np.log(self._probabilities(sliding_window_view(padded, self.order)))

    def next_probabilities(self, history: Sequence[int]) -> Array:
        """The probability of each token of the vocabulary after the ids in `history`."""
        ngrams = np.tile([*[UNSEEN] * self.order, *history, 0][-self.order :], (self.vocab_size, 1))
        ngrams[:, -1] = np.arange(self.vocab_size)
        return self._probabilities(ngrams)

    def _probabilities(self, ngrams: Array) -> Array:
        """The probability of each row's last token, built up from ever longer contexts."""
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
