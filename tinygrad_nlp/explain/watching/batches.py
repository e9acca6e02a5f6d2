"""Are the batches sorted by label? Then each update undoes what the other labels taught."""

from collections import Counter
from itertools import pairwise

import numpy as np

from tinygrad_nlp.ops import Array

MOST_LABELS = 64  # of each batch


class Batches:
    def __init__(self) -> None:
        self.labels: list[list[int]] = []

    def add(self, labels: Array) -> None:
        self.labels.append(labels[:: len(labels) // MOST_LABELS + 1].tolist())

    def are_sorted(self) -> bool:
        """Whether labels differ far less, in a batch and from one to the next, than by chance."""
        everything = [label for batch in self.labels for label in batch]
        by_chance = _variety(everything)
        if len(self.labels) < 6 or by_chance < 0.2 or len(everything) * by_chance < 30:
            return False
        within = np.mean([_variety(batch) for batch in self.labels])
        between = np.mean([a[-1] != b[0] for a, b in pairwise(self.labels)])
        changes = np.mean([a != b for a, b in pairwise(everything)])
        return bool(max(within, between) < 0.75 * by_chance and changes < 0.15 * by_chance)


def _variety(labels: list[int]) -> float:
    """The chance that two labels drawn from these differ."""
    return 1 - sum((count / len(labels)) ** 2 for count in Counter(labels).values())
