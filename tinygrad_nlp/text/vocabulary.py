"""`Vocabulary`: the tokens that a model knows, and their ids."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from tinygrad_nlp.support.display import some


class Vocabulary:
    """Maps tokens to ids. Id 0 is padding, id 1 is every unknown token, and the known ones follow.

    Build it from the training set alone. Then a token that occurs only in the test set is unknown,
    like a new word in real use. The embedding matrix needs `len(vocabulary)` rows.

    >>> from tinygrad_nlp.text import Vocabulary
    >>> vocabulary = Vocabulary.build([["good", "film"], ["bad", "film"]])
    >>> vocabulary.tokens
    ['<pad>', '<unk>', 'film', 'bad', 'good']
    >>> vocabulary.encode(["good", "music"])
    [4, 1]
    """

    PAD, UNK = "<pad>", "<unk>"
    pad_id, unk_id = 0, 1

    def __init__(self, known: Iterable[str]) -> None:
        self.tokens = list(dict.fromkeys([self.PAD, self.UNK, *known]))
        # A literal "<pad>" in a text is not padding.
        self._ids = {token: id for id, token in enumerate(self.tokens) if id != self.pad_id}

    @classmethod
    def build(cls, texts: Iterable[Sequence[str]], min_freq: int = 1) -> Self:
        """Build from tokenized texts. Tokens seen fewer than `min_freq` times are left out."""
        return cls.from_counts(Counter(itertools.chain.from_iterable(texts)), min_freq)

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], min_freq: int = 1) -> Self:
        """Build from each token's count. Tokens with a count below `min_freq` are left out.

        The most frequent token comes first. Ties are sorted alphabetically, so the order of the
        texts does not matter.
        """
        kept = sorted(token for token, count in counts.items() if count >= min_freq)
        return cls(sorted(kept, key=counts.__getitem__, reverse=True))

    def encode(self, tokens: Iterable[str]) -> list[int]:
        """The id of each token. An unknown token gets `unk_id`."""
        return list(map(self._ids.get, tokens, itertools.repeat(self.unk_id)))

    def decode(self, ids: Iterable[int]) -> list[str]:
        """The token of each id."""
        return [self.tokens[id] for id in ids]

    def __len__(self) -> int:
        return len(self.tokens)

    def __contains__(self, token: str) -> bool:
        return token in self._ids

    def __repr__(self) -> str:
        return f"Vocabulary({len(self):,} tokens: {some(self.tokens)})"
