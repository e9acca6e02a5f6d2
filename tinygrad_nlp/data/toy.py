"""`toy-reviews`: a built-in synthetic data set, with three kinds of sentence from easy to hard.

- Single words: "the plot was superb". One word decides the label. CBOW can learn this.
- Combinations: "the plot was not bad". "not" reverses the adjective. A sum of one score for each
  word cannot do that, but Deep CBOW can learn it.
- Word order: "the plot was bad but the cast was good". The last clause decides. Swapping the
  clauses changes the label, but not the bag of words.
"""

import random
from collections.abc import Callable

from tinygrad_nlp.data.dataset import Dataset, Split

NAME = "toy-reviews"

OPENERS = ["", "honestly ,", "overall ,", "i think", "to me", "in the end", "frankly ,", "we felt"]
NOUNS = ["movie", "film", "plot", "cast", "acting", "script", "music", "ending", "story", "pace"]
VERBS = ["was", "is", "seemed", "felt"]
ENDINGS = [".", "!", "this time .", "at first .", "throughout ."]
PRAISE = ["superb", "wonderful", "brilliant", "delightful", "excellent", "a joy"]
BLAME = ["awful", "terrible", "dreadful", "horrible", "unbearable", "a mess"]
GOOD = ["good", "fun", "clever", "moving"]
BAD = ["bad", "dull", "silly", "boring"]

Group = list[tuple[str, str]]


def _single_words(rng: random.Random, subject: str) -> Group:
    return [
        (f"{subject} {rng.choice(PRAISE)}", "positive"),
        (f"{subject} {rng.choice(BLAME)}", "negative"),
    ]


def _combinations(rng: random.Random, subject: str) -> Group:
    """All four cases together, so that a linear model gets at most three of them right."""
    good, bad = rng.choice(GOOD), rng.choice(BAD)
    return [
        (f"{subject} {good}", "positive"),
        (f"{subject} {bad}", "negative"),
        (f"{subject} not {good}", "negative"),
        (f"{subject} not {bad}", "positive"),
    ]


def _word_order(rng: random.Random, subject: str) -> Group:
    """Both orders together, so that any bag of words gets exactly one of them right."""
    liked, disliked = f"{subject} {rng.choice(GOOD)}", f"{_subject(rng)} {rng.choice(BAD)}"
    return [(f"{disliked} but {liked}", "positive"), (f"{liked} but {disliked}", "negative")]


# How each kind is made, and how many sentences of it make up a tenth of the data.
KINDS: dict[str, tuple[Callable[[random.Random, str], Group], int]] = {
    "single words": (_single_words, 200),
    "combinations": (_combinations, 200),
    "word order": (_word_order, 100),
}


def toy_reviews(seed: int = 0) -> Dataset:
    """The built-in synthetic film reviews, each labelled "positive" or "negative".

    There are 4,000 training, 500 validation and 500 test sentences. None occurs twice.
    """
    rng = random.Random(seed)
    seen: set[str] = set()

    def split(tenths: int) -> Split:
        rows: list[tuple[str, str, str]] = []
        for kind, (make_group, size) in KINDS.items():
            enough = len(rows) + size * tenths
            while len(rows) < enough:
                opener, ending = rng.choice(OPENERS), rng.choice(ENDINGS)
                group = make_group(rng, _subject(rng))
                group = [(f"{opener} {text} {ending}".strip(), label) for text, label in group]
                if seen.isdisjoint(text for text, _ in group):
                    seen.update(text for text, _ in group)
                    rows += [(text, label, kind) for text, label in group]
        return Split(*(list(column) for column in zip(*rows)))

    return Dataset(NAME, split(8), split(1), split(1), synthetic=True)


def _subject(rng: random.Random) -> str:
    return f"the {rng.choice(NOUNS)} {rng.choice(VERBS)}"
