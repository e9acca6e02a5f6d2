"""`WordVectors`: a vector for each word, with nearest neighbours and analogies."""

import difflib
import unicodedata
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.vectors.formats import read_vectors, write_vectors
from tinygrad_nlp.support.display import some
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.support.files import PathLike


class Neighbour(NamedTuple):
    """A word that a search found, and its cosine similarity to the query."""

    word: str
    similarity: float


class WordVectors:
    """A list of words, with a vector for each. `vectors["cat"]` gives the vector of "cat".

    `table[i]` is the vector of `words[i]`, and `rows` maps each word to its index i. If a word has
    no exact match, it is looked up again with letter case ignored.
    """

    def __init__(self, words: Sequence[str], table: ArrayLike) -> None:
        self.words = list(words)
        self.table: Array = np.asarray(table, np.float32)
        if self.table.ndim != 2 or len(self.table) != len(self.words):
            raise ValueError(
                f"`table` must have one row for each of the {len(self.words)} words, "
                f"but its shape is {self.table.shape}"
            )
        self.rows = {word: row for row, word in enumerate(self.words)}

    @classmethod
    def load(cls, path: PathLike, encoding: str = "utf-8") -> Self:
        """Load a word2vec or GloVe text file, or a word2vec binary file if `path` ends in `.bin`.

        The file may be compressed with gzip.
        """
        return cls(*read_vectors(path, encoding))

    def save(self, path: PathLike) -> None:
        """Save in word2vec's text format, or in its binary format if `path` ends in `.bin`."""
        write_vectors(path, self.words, self.table)

    def similar(self, word: str, top: int = 10) -> list[Neighbour]:
        """The `top` other words with the highest cosine similarity to `word`, nearest first."""
        row = self.row(word)
        return self._nearest(self.directions[row], top, without={row})

    def analogy(self, a: str, b: str, c: str, top: int = 10) -> list[Neighbour]:
        """Answer "a is to b as c is to what?" with the `top` words nearest to `b - a + c`.

        The words a, b and c themselves are left out.
        """
        rows = [self.row(word) for word in (a, b, c)]
        first, second, third = self.directions[rows]
        return self._nearest(second - first + third, top, without=set(rows))

    def row(self, word: str) -> int:
        """The index of `word`'s vector. If there is no exact match, letter case is ignored."""
        found = self.rows.get(word, self.rows_in_any_case.get(folded(word)))
        if found is None:
            near = difflib.get_close_matches(folded(word)[:100], list(self.rows_in_any_case), 5)
            hint = f"Did you mean {', '.join(near)}?" if near else "No word is spelled like it."
            raise InputError(f"there is no vector for {word!r}. {hint}")
        return found

    @cached_property
    def directions(self) -> Array:
        """The vectors scaled to length 1, so that a dot product is a cosine similarity."""
        return _at_unit_length(self.table)

    @cached_property
    def rows_in_any_case(self) -> dict[str, int]:
        """Maps each word, in lower case, to the index of its vector.

        If several words differ only by case, the first is used. It is usually the most frequent.
        """
        return {folded(word): row for row, word in reversed(list(enumerate(self.words)))}

    def _nearest(self, target: Array, top: int, without: Collection[int]) -> list[Neighbour]:
        cosines = self.directions @ _at_unit_length(target)
        best = np.argsort(-cosines, stable=True)[: top + len(without)].tolist()
        return [Neighbour(self.words[r], float(cosines[r])) for r in best if r not in without][:top]

    def __getitem__(self, word: str) -> Array:
        vector: Array = self.table[self.row(word)]
        return vector

    def __contains__(self, word: str) -> bool:
        return folded(word) in self.rows_in_any_case

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        count, dim = self.table.shape
        return f"WordVectors({count:,} words, {dim} numbers each: {some(self.words)})"


def folded(word: str) -> str:
    """`word` in the form for comparing: lower case, with normalized accents."""
    return unicodedata.normalize("NFC", word).lower()


def _at_unit_length(vectors: Array) -> Array:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors, dtype=np.float64))[..., None]
    scaled: Array = vectors / np.where(lengths > 0, lengths, 1).astype(np.float32)
    return scaled
