"""The checks and hints for part 6: byte-pair encoding and bits per character."""

import numpy as np

from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.testing import samplers as s

ALPHABETS = "ab", "abc", "abc", "aab ", "aA.", "aéж", "a語🙂"


def _word(rng: s.Rng, alphabet: str, length: int) -> str:
    return "".join(alphabet[at] for at in s.ids(rng, len(alphabet), (length,)))


def _neighbours(rng: s.Rng) -> Case:
    known = s.pick(rng, (1, 2), (0, 1), (1, 11, 300))  # 1 and 11 run together as text
    length = s.pick(rng, 0, 1, 2, 3, 4, 6, 9, 12, 40)
    ids = [known[at] for at in s.ids(rng, len(known), (length,))]
    return {"ids": ids, "pair": (s.pick(rng, *known), s.pick(rng, *known)), "new_id": 301}


def _counted_words(rng: s.Rng) -> Case:
    alphabet, count = s.pick(rng, *ALPHABETS), s.pick(rng, 1, 1, 2, 3, 12)
    words = [_word(rng, alphabet, s.between(rng, 1, 6)) for _ in range(count)]
    counts = {word: s.pick(rng, 1, 1, 2, 5) for word in words}
    return {"word_counts": counts, "max_merges": s.pick(rng, 0, 1, 2, 4, 4, 20, 20)}


def _merges(rng: s.Rng) -> Case:
    """Each merge joins two tokens that are neighbours in the word, at least before any merge."""
    word = _word(rng, s.pick(rng, *ALPHABETS), s.pick(rng, 0, 2, 3, 4, 6, 12, 12, 30))
    spelled = {(at, at + 1): byte for at, byte in enumerate(word.encode())}
    merges: list[tuple[int, int]] = []
    for _ in range(s.between(rng, 1, 8)):
        spans = [(a, b) for a in spelled if a[1] < 12 for b in spelled if a[1] == b[0]]
        left, right = s.pick(rng, *spans) if spans else (None, None)
        if left and right and (pair := (spelled[left], spelled[right])) not in merges:
            spelled[left[0], right[1]] = 256 + len(merges)
            merges.append(pair)
    return {"word": word, "merges": merges}


def _scored_text(rng: s.Rng) -> Case:
    tokens = s.pick(rng, 1, 2, 3, 3, 3000)
    text = _word(rng, s.pick(rng, *ALPHABETS, "a \n"), tokens + s.between(rng, 0, 3))
    return {"log_probabilities": -np.abs(s.values(rng, (tokens,))), "text": text}


BYTES = "Start from the UTF-8 bytes, word.encode(). ord() of a character can be above 255."

# fmt: off
TASKS = [
    Task("merge_pair", _neighbours, count=80, mistakes=[
        ("at += 2", "at += 1", "A merge uses both ids: advance by 2."),
        ("while at < len(ids)", "while at < len(ids) - 1", "The last id is lost."),
        (" and at + 1 < len(ids)", "", "The last id has no neighbour on its right."),
        ("at += 2", "return merged + ids[at + 2 :]", "Merge every such pair, not only the first."),
    ]),
    Task("train_bpe", _counted_words, count=80, mistakes=[
        ("list(word.encode())", "list(map(ord, word))", BYTES),
        ("+= word_counts[word]", "+= 1", "A pair counts as often as its word occurs."),
        ("in pairwise(ids)", "in set(pairwise(ids))", "A pair can occur several times in a word."),
        ("(-counts[pair], pair)", "-counts[pair]",
         "If pairs are equally frequent, take the smallest."),
        ("min(counts, key=lambda pair: (-counts[pair], pair))",
         "max(counts, key=lambda pair: (counts[pair], pair))",
         "max() takes the largest pair in a tie. Take the min() by (-count, pair)."),
        ("< 2", "< 1", "Stop when no pair has a count of at least 2."),
        (", default=0", "", "When each word is one token, no pair is left: stop there."),
        ("256 + len(merges)", "257 + len(merges)", "The first new token is 256."),
    ]),
    Task("apply_bpe", _merges, count=80, mistakes=[
        ("list(word.encode())", "list(map(ord, word))", BYTES),
        ("merges, 256", "merges", "merges[i] makes the token 256 + i."),
        ("enumerate(merges, 256)", "reversed(list(enumerate(merges, 256)))",
         "Apply the merges in the order in which they were learned."),
        ("ids = merge_pair", "return merge_pair",
         "Apply all the merges. Do not stop after the first that matches."),
    ]),
    Task("bits_per_character", _scored_text, count=60, mistakes=[
        (" / np.log(2)", "", "Natural logs give nats, and not bits. Divide by log(2) to get bits."),
        ("len(text)", "len(log_probabilities)",
         "That is per token. Divide by the number of characters."),
        ("len(text)", "len(text.encode())",
         "That is per byte. One character may take several bytes."),
        ("-log_probabilities", "log_probabilities", "A minus sign is missing: bits are positive."),
        ("log_probabilities.sum()", "np.log(np.exp(log_probabilities).prod())",
         "A product of many probabilities rounds to 0. Add their logs."),
    ]),
]
# fmt: on
