"""Are the batches sorted by label? Then each update undoes what the other labels taught."""

from collections import Counter
from itertools import pairwise

import numpy as np

from tinygrad_nlp.ops import Array

MOST_LABELS = 64  # of each batch, which is enough to see how mixed it is
FEWEST_BATCHES = 6  # fewer can look sorted by chance
LEAST_VARIETY = 0.2  # where nine labels in ten are the same, long runs of it are natural
FEWEST_CHANGES = 30  # of label that chance would give, so that their absence means something
LESS_VARIED = 0.75  # than by chance, in and between batches: not 0, as a batch can span two labels
RARE_CHANGES = 0.15  # of those by chance: sorted labels change only a few times in an epoch


class Batches:
    def __init__(self) -> None:
        self.labels: list[list[int]] = []

    def add(self, labels: Array) -> None:
        self.labels.append(labels[:: len(labels) // MOST_LABELS + 1].tolist())

    def can_tell(self) -> bool:
        """Whether there are enough labels, and enough kinds, for their order to mean anything."""
        everything = [label for batch in self.labels for label in batch]
        by_chance = _variety(everything)
        is_varied = by_chance >= LEAST_VARIETY and len(everything) * by_chance >= FEWEST_CHANGES
        return is_varied and len(self.labels) >= FEWEST_BATCHES

    def are_sorted(self) -> bool:
        """Whether labels differ far less, in a batch and from one to the next, than by chance."""
        everything = [label for batch in self.labels for label in batch]
        by_chance = _variety(everything)
        within = np.mean([_variety(batch) for batch in self.labels])
        between = np.mean([a[-1] != b[0] for a, b in pairwise(self.labels)])
        changes = np.mean([a != b for a, b in pairwise(everything)])
        is_uniform = max(within, between) < LESS_VARIED * by_chance
        return bool(is_uniform and changes < RARE_CHANGES * by_chance)


def _variety(labels: list[int]) -> float:
    """The chance that two labels drawn from these differ."""
    return 1 - sum((count / len(labels)) ** 2 for count in Counter(labels).values())
