"""Labelled texts, and their division into the three splits."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.errors import InputError

HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Split:
    """Texts and their labels. `kinds`, if given, sorts the texts into groups to score apart."""

    texts: list[str]
    labels: list[str]
    kinds: list[str] | None = None

    def __post_init__(self) -> None:
        if len(self.texts) != len(self.labels):
            raise InputError(f"there are {len(self.texts)} texts but {len(self.labels)} labels")
        object.__setattr__(self, "labels", [str(label) for label in self.labels])

    def take(self, rows: Sequence[int]) -> "Split":
        kinds = self.kinds and [self.kinds[row] for row in rows]
        return Split([self.texts[row] for row in rows], [self.labels[row] for row in rows], kinds)

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True)
class Dataset:
    """Learn on `train`, choose on `validation`, and score once on `test`, if it has labels."""

    name: str
    train: Split
    validation: Split
    test: Split | None
    synthetic: bool = False

    @property
    def labels(self) -> list[str]:
        """The classes that training can learn. A label's position here is its class id."""
        return sorted_labels(self.train.labels)

    @property
    def splits(self) -> dict[str, Split]:
        held_out = {"validation": self.validation} | ({"test": self.test} if self.test else {})
        return {"train": self.train, **held_out}

    def fingerprint(self) -> str:
        """Changes whenever any text or label does."""
        digest = hashlib.sha256()
        for split in self.splits.values():
            for row in ([len(split)], *zip(split.texts, split.labels)):
                digest.update(json.dumps(row).encode())
        return digest.hexdigest()


def sorted_labels(labels: Iterable[str]) -> list[str]:
    """Numbers by their value, so that 10 comes after 9, and then words."""
    return sorted(set(labels), key=lambda label: (label_value(label), label))


def label_value(label: str) -> float:
    """The number that a label spells, or infinity."""
    try:
        return math.inf if math.isnan(float(label)) else float(label)
    except ValueError:
        return math.inf


def hold_out(rows: Split, parts: int, seed: int, source: str) -> list[Split]:
    """What is left for training, and then `parts` splits, each with a tenth of every class."""
    by_label = defaultdict(list)
    for row, label in enumerate(rows.labels):
        by_label[label].append(row)
    if sum(len(members) > parts for members in by_label.values()) < 2:
        raise InputError(
            f"{source}: too few rows to split: {len(rows):,} rows have {len(by_label):,} labels, "
            f"and two labels need at least {parts + 1} rows each. Add rows or check --label-column."
        )
    rng = np.random.default_rng(seed)
    chosen: list[list[int]] = [[] for _ in range(parts + 1)]
    for label in sorted_labels(by_label):
        members = rng.permutation(by_label[label]).tolist()
        size = max(round(HELD_OUT_SHARE * len(members)), 1) if len(members) > parts else 0
        for part in range(parts):
            chosen[part + 1] += members[part * size : (part + 1) * size]
        chosen[0] += members[parts * size :]
    return [rows.take(sorted(part)) for part in chosen]
