"""Part 6. Text: byte-pair encoding (BPE), and bits per character.

With words as tokens, some words are unknown. With letters as tokens, every text is long. BPE is a
compromise. It starts from the 256 bytes, which can spell any text, and adds tokens for frequent
pairs.

    list("hé".encode())    # [104, 195, 169]: in UTF-8, one character may take several bytes
"""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from tinygrad_nlp.ops import Array

Pair = tuple[int, int]


def merge_pair(ids: list[int], pair: Pair, new_id: int) -> list[int]:
    """Return a new list, with `new_id` in place of every two adjacent ids that equal `pair`.

    Go from left to right, and use each id once: if two pairs overlap, merge the left one. `ids` may
    be empty. Do not change `ids` itself.

    The first two 7s become 256. The third 7 is followed by 5, so it stays:

    >>> merge_pair([7, 7, 7, 5, 7, 7], (7, 7), 256)
    [256, 7, 5, 256]
    """
    merged, at = [], 0
    while at < len(ids):
        if ids[at] == pair[0] and at + 1 < len(ids) and ids[at + 1] == pair[1]:
            merged.append(new_id)
            at += 2
        else:
            merged.append(ids[at])
            at += 1
    return merged


def train_bpe(word_counts: dict[str, int], max_merges: int) -> list[Pair]:
    """Learn the merges: a list of pairs of ids. The pair at index i becomes the token 256 + i.

    `word_counts` says how often each word occurs. Spell each word as its UTF-8 bytes. Then repeat
    these steps, up to `max_merges` times:

    1. Count all pairs of adjacent ids inside the words, each as often as its word occurs. Pairs
       that overlap all count, so "aaa" has (a, a) twice. A pair never spans two words.
    2. Take the most frequent pair. In a tie, take the smallest pair, as Python compares tuples.
       Stop early if no pair has a count of at least 2.
    3. Use `merge_pair` to replace that pair with its new token in every word.

    "a", "b" and "c" are 97, 98 and 99. (a, b) occurs 2 + 1 times, and becomes 256. Then (256, c)
    occurs twice. After that, no pair is left:

    >>> train_bpe({"abc": 2, "ab": 1}, max_merges=5)
    [(97, 98), (256, 99)]
    """
    spellings = {word: list(word.encode()) for word in word_counts}
    merges: list[Pair] = []
    while len(merges) < max_merges:
        counts: Counter[Pair] = Counter()
        for word, ids in spellings.items():
            for pair in pairwise(ids):
                counts[pair] += word_counts[word]
        if max(counts.values(), default=0) < 2:
            break
        best = min(counts, key=lambda pair: (-counts[pair], pair))
        for word, ids in spellings.items():
            if best[0] in ids:  # most words lack it, and this test is quick
                spellings[word] = merge_pair(ids, best, 256 + len(merges))
        merges.append(best)
    return merges


def apply_bpe(word: str, merges: list[Pair]) -> list[int]:
    """Split a word into tokens, and return a list of their ids. The word may be new, or empty.

    Start from its UTF-8 bytes. Apply each merge to the whole word with `merge_pair`, in the order
    in which they were learned: merges[i] makes the token 256 + i. This splits a word in the same
    way as training did. Taking the leftmost or the longest match would give different tokens.

    (b, c) was learned first, so it takes the "b" of "abc". Then (a, b) finds nothing to merge:

    >>> apply_bpe("abc", [(98, 99), (97, 98)])
    [97, 256]
    """
    ids = list(word.encode())
    for new_id, pair in enumerate(merges, 256):
        if pair[0] in ids:
            ids = merge_pair(ids, pair, new_id)
    return ids


class Tokenizer:
    """Given. It learns from a text with your `train_bpe`, and encodes with your `apply_bpe`."""

    # Letters or punctuation, with the space before them. The limit is for text without spaces.
    WORD = re.compile(r" ?\w{1,20}| ?[^\w\s]{1,20}|\s")

    def __init__(self, text: str, max_merges: int) -> None:
        stride = 1 + len(text.encode()) // 200_000  # a sample of a long text has its common pairs
        self.merges = train_bpe(Counter(self.WORD.findall(text)[::stride]), max_merges)
        self.tokens = [bytes([byte]) for byte in range(256)]
        for left, right in self.merges:
            self.tokens.append(self.tokens[left] + self.tokens[right])

    def encode(self, text: str) -> list[int]:
        words = self.WORD.findall(text)
        spellings = {word: apply_bpe(word, self.merges) for word in set(words)}
        return [id for word in words for id in spellings[word]]

    def decode(self, ids: list[int]) -> str:
        """A model may generate bytes that are not valid UTF-8. Those are shown as U+FFFD."""
        return b"".join(self.tokens[id] for id in ids).decode(errors="replace")


def bits_per_character(log_probabilities: Array, text: str) -> float:
    """The average number of bits that a language model needs for one character. Lower is better.

    Perplexity is measured per token, so it cannot compare models with different tokenizers. Bits
    per character can. `log_probabilities`, of shape (tokens,), holds the natural log of the
    probability that the model gave to each token of `text`. The text is not empty, and may have
    many thousands of tokens. The number of characters is len(text), which includes spaces.

        bits per character = -sum(log_probabilities) / log(2) / the number of characters

    Two tokens have the probabilities 1/2 and 1/8, which is 1 + 3 bits. They spell 5 characters:

    >>> round(float(bits_per_character(np.log([0.5, 0.125]), "to be")), 3)
    0.8
    """
    return float(-log_probabilities.sum() / np.log(2) / len(text))
