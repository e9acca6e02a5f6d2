"""Checks whether the batches are sorted by label, which means that the data is not shuffled."""

from collections import Counter
from itertools import pairwise

import numpy as np

from tinygrad_nlp.ops import Array

MOST_LABELS = 64  # labels kept from each batch: enough to see how mixed it is
FEWEST_BATCHES = 6  # fewer batches can look sorted by chance
LEAST_VARIETY = 0.2  # if 9 labels in 10 are the same, long runs of that label are normal
FEWEST_CHANGES = 30  # a random order must give this many label changes, or we cannot tell
# Sorted batches have less than this fraction of the variety of random ones. It is not 0, because
# one batch can hold the end of one label and the start of the next.
LESS_VARIED = 0.75
# Sorted labels change only a few times in an epoch: less than this fraction of the changes in a
# random order.
RARE_CHANGES = 0.15


class Batches:
    def __init__(self) -> None:
        self.labels: list[list[int]] = []

    def add(self, labels: Array) -> None:
        self.labels.append(labels[:: len(labels) // MOST_LABELS + 1].tolist())

    def can_tell(self) -> bool:
        """Whether there are enough labels, and enough different ones, to judge their order."""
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
