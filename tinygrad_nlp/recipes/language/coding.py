"""Between running text and a language model's ids, in both directions."""

import re
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.text import Documents, SubwordTokenizer, Tokenizer, Vocabulary, WordTokenizer

CHUNK = 2**20
# A cut here changes no token, even for subwords, which merge runs of white space.
_SAFE_CUT = re.compile(r"\S\n(?=\S)")


class Codec(Protocol):
    start_id: int  # stands before a text, so that its first token can be scored too
    unk_id: int | None
    never: Sequence[int]  # ids that no text contains

    def encode(self, text: str) -> Array: ...

    def decode(self, ids: Sequence[int]) -> str: ...

    def token(self, id: int) -> str: ...


class VocabularyCodec:
    """For our own models. A text starts as a line does."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        self.tokenizer, self.vocabulary = tokenizer, vocabulary
        (self.start_id,) = vocabulary.encode(["\n"])
        self.unk_id: int | None = vocabulary.unk_id
        self.never: Sequence[int] = [vocabulary.pad_id]

    def encode(self, text: str) -> Array:
        return Documents.from_ids(map(self.vocabulary.encode, tokenized(self.tokenizer, text))).ids

    def decode(self, ids: Sequence[int]) -> str:
        return self.tokenizer.join(self.vocabulary.decode(ids))

    def token(self, id: int) -> str:
        return self.vocabulary.tokens[id]


class GPT2Codec:
    """tiktoken's own ids, of which none is unknown."""

    END_OF_TEXT = 50_256

    def __init__(self, vocab_size: int) -> None:
        tokenizer = SubwordTokenizer("gpt2")
        self._encode, self._decode, self._token = (
            tokenizer.encode,
            tokenizer.decode,
            tokenizer.token,
        )
        self.start_id = self.END_OF_TEXT
        self.unk_id: int | None = None
        self.never: Sequence[int] = range(self.END_OF_TEXT + 1, vocab_size)

    def encode(self, text: str) -> Array:
        return np.asarray(Documents.from_ids(map(self._encode, _chunks(text))).ids)

    def decode(self, ids: Sequence[int]) -> str:
        return self._decode(ids)

    def token(self, id: int) -> str:
        return self._token(id)


def tokenized(tokenizer: Tokenizer, text: str) -> Iterator[list[str]]:
    """The tokens, a stretch at a time. With every tokenizer, a line end is among them."""
    for chunk in _chunks(text):
        if isinstance(tokenizer, WordTokenizer):
            yield [t for line in chunk.split("\n") for t in (*tokenizer.tokenize(line), "\n")][:-1]
        else:
            yield tokenizer.tokenize(chunk)


def _chunks(text: str) -> Iterator[str]:
    start = 0
    while cut := _SAFE_CUT.search(text, start + CHUNK):
        yield text[start : cut.end()]
        start = cut.end()
    yield text[start:]
