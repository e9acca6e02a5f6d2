"""`Documents`: the token ids of many texts in one flat array, with no padding."""

import array
import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Documents:
    """The token ids of many texts in one flat array. Text i is `ids[bounds[i]:bounds[i + 1]]`.

    >>> from tinygrad_nlp.text import Documents
    >>> documents = Documents.from_ids([[4, 2], [7]])
    >>> documents.ids.tolist(), documents.bounds.tolist()
    ([4, 2, 7], [0, 2, 3])
    """

    ids: Array
    bounds: Array

    @classmethod
    def from_ids(cls, texts: Iterable[Iterable[int]]) -> Self:
        """Build `Documents` from a list of token ids for each text."""
        ids, bounds = array.array("i"), array.array("q", [0])
        for text in texts:
            ids.extend(text)
            bounds.append(len(ids))
        return cls(np.asarray(ids), np.asarray(bounds))

    @classmethod
    def with_vocabulary(
        cls, texts: Iterable[Sequence[str]], min_freq: int = 1
    ) -> tuple[Self, Vocabulary]:
        """Build a vocabulary from tokenized texts, and encode the texts with it.

        This needs only one pass, so the texts need not fit in memory. Tokens seen fewer than
        `min_freq` times become the unknown token.
        """
        first_seen: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        draft = cls.from_ids(map(first_seen.__getitem__, tokens) for tokens in texts)
        counts = dict(zip(first_seen, draft.counts(len(first_seen)).tolist()))
        vocabulary = Vocabulary.from_counts(counts, min_freq)
        return draft.renumbered(vocabulary.encode(first_seen)), vocabulary

    def renumbered(self, new_ids: Sequence[int] | Array) -> Self:
        """The same texts, with each id i replaced by `new_ids[i]`."""
        return type(self)(np.asarray(new_ids, np.int32)[self.ids], self.bounds)

    def where(self, kept: Array) -> Self:
        """The same texts, with only the tokens at which `kept` is true."""
        return type(self)(self.ids[kept], np.searchsorted(np.flatnonzero(kept), self.bounds))

    def owners(self) -> Array:
        """For each token, the index of the text that it belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.bounds))

    def counts(self, vocab_size: int) -> Array:
        """How often each token id from 0 to `vocab_size - 1` occurs."""
        counts = np.zeros(vocab_size, np.int64)
        np.add.at(counts, self.ids, 1)  # np.bincount would first copy the ids at twice the size
        return counts

    def batch(self, rows: Tensor | Array) -> tuple[Tensor, Tensor]:
        """The joined ids of the texts at `rows`, and each text's offset, for `EmbeddingBag`."""
        rows = np.asarray(rows)
        starts = self.bounds[rows]
        lengths = self.bounds[rows + 1] - starts
        offsets = np.cumsum(lengths, dtype=np.int64) - lengths
        positions = np.repeat(starts - offsets, lengths) + np.arange(lengths.sum())
        return wrap(self.ids[positions].astype(np.int64)), wrap(offsets)

    def __len__(self) -> int:
        return len(self.bounds) - 1
