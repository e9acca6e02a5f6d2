"""`Split` and `Dataset`: labelled texts, divided into training, validation and test sets."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tinygrad_nlp.data.labels import count_labels, members, sorted_labels
from tinygrad_nlp.data.rows import ReadOptions
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.display import Report, Table, displays, some
from tinygrad_nlp.support.printing import counted

HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Split:
    """Texts and their labels, such as a training set.

    Each item of `texts` is a string. In a split of pairs, each is a tuple of two strings. Each item
    of `labels` becomes a string. If any item is a list, all become tuples of strings.

    `kinds` may name a group for each text, so that each group is also scored separately. `places`
    says where each text was in its file, such as "line 7".

    >>> from tinygrad_nlp.data import Split
    >>> Split(["a fine film", "dull"], [1, 0]).labels
    ['1', '0']
    """

    texts: list[Any]
    labels: list[Any]
    kinds: list[str] | None = None
    places: list[str] | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if len(self.texts) != len(self.labels):
            raise InputError(f"there are {len(self.texts)} texts but {len(self.labels)} labels")
        if any(isinstance(text, list | tuple) for text in self.texts):
            if not all(map(_is_pair, self.texts)):
                raise InputError("the texts must all be strings, or all be pairs of two strings")
            object.__setattr__(self, "texts", list(map(tuple, self.texts)))
        lists = (list, tuple, set, np.ndarray)
        labels: list[Any] = [
            tuple(sorted_labels(map(str, label))) if isinstance(label, lists) else str(label)
            for label in self.labels
        ]
        is_multi = any(isinstance(label, tuple) for label in labels)
        object.__setattr__(self, "labels", list(map(members, labels)) if is_multi else labels)

    @property
    def multi_label(self) -> bool:
        """Whether each text has a tuple of labels, instead of one label."""
        return bool(self.labels) and isinstance(self.labels[0], tuple)

    @property
    def has_pairs(self) -> bool:
        """Whether each text is a pair of strings, instead of one string."""
        return isinstance(next(iter(self.texts), ""), tuple)

    def take(self, rows: Sequence[int]) -> "Split":
        """A new split with the examples at `rows`, in that order."""

        def of(column: Any) -> Any:
            return None if column is None else [column[row] for row in rows]

        return Split(of(self.texts), of(self.labels), of(self.kinds or None), of(self.places))

    def __len__(self) -> int:
        return len(self.texts)

    def _report(self) -> Report:
        title = f"{counted(len(self), 'text')}, {counted(len(count_labels(self.labels)), 'label')}"
        rows = [(text, "; ".join(members(label))) for text, label in zip(self.texts, self.labels)]
        return [title, Table(["text", "label"], rows, left=2)]

    __repr__, _repr_html_ = displays(_report)


@dataclass(frozen=True)
class Dataset:
    """A training set, a validation set and an optional test set. See `load_dataset`.

    A model learns from `train`. `validation` is for choosing the best epoch and settings. `test` is
    for the final score. It is None if the data has no labelled test split.

    `synthetic` marks generated data. `held_out` is true if the validation rows were taken from the
    training rows. `read` holds the `ReadOptions` that name the columns that were read.
    """

    name: str
    train: Split
    validation: Split
    test: Split | None
    synthetic: bool = False
    held_out: bool = False
    read: ReadOptions | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if len({split.has_pairs for split in self.splits.values() if split}) > 1:
            raise InputError(f"{self.name}: one split has pairs of texts, and another single texts")

    @property
    def labels(self) -> list[str]:
        """The labels of the training set, sorted. A label's position here is its class id."""
        return sorted_labels(count_labels(self.train.labels))

    @property
    def multi_label(self) -> bool:
        """Whether a text may have several labels."""
        return any(split.multi_label for split in self.splits.values())

    @property
    def splits(self) -> dict[str, Split]:
        """The splits by name: "train", "validation" and, if there is one, "test"."""
        others = {"validation": self.validation} | ({"test": self.test} if self.test else {})
        return {"train": self.train, **others}

    def fingerprint(self) -> str:
        """A SHA-256 hash of the data. It changes whenever any text or label changes."""
        digest = hashlib.sha256()
        for split in self.splits.values():
            for row in ([len(split)], *zip(split.texts, split.labels)):
                digest.update(json.dumps(row).encode())
        return digest.hexdigest()

    def _report(self) -> Report:
        rows = [[name, next(iter(s.texts), ""), f"{len(s):,}"] for name, s in self.splits.items()]
        return [
            f"{title_of(self)}, with {counted(len(self.labels), 'label')}: {some(self.labels)}",
            Table(["split", "first text", "texts"], rows, left=2),
        ]

    __repr__, _repr_html_ = displays(_report)


def title_of(dataset: Dataset) -> str:
    """The data set's name for a report, with a note if the data is synthetic."""
    return dataset.name + " (synthetic data)" * dataset.synthetic


def _is_pair(text: object) -> bool:
    return isinstance(text, list | tuple) and [isinstance(part, str) for part in text] == [True] * 2


def hold_out(rows: Split, parts: int, seed: int, source: str) -> list[Split]:
    """A stratified split: the training rows, then `parts` splits with a tenth of each class.

    A row with several labels counts as a row of its rarest label.
    """
    by_label, counts = defaultdict(list), count_labels(rows.labels)
    for row, label in enumerate(rows.labels):
        by_label[min(members(label), key=counts.__getitem__, default="")].append(row)
    if sum(len(group) > parts for group in by_label.values()) < 2:
        raise InputError(
            f"{source}: too few rows to split: {len(rows):,} rows have {len(counts):,} labels. Two "
            f"labels need at least {parts + 1} rows each. Add rows or check --label-column."
        )
    rng = np.random.default_rng(seed)
    chosen: list[list[int]] = [[] for _ in range(parts + 1)]
    for label in sorted_labels(by_label):
        group = rng.permutation(by_label[label]).tolist()
        size = max(round(HELD_OUT_SHARE * len(group)), 1) if len(group) > parts else 0
        for part in range(parts):
            chosen[part + 1] += group[part * size : (part + 1) * size]
        chosen[0] += group[parts * size :]
    return [rows.take(sorted(part)) for part in chosen]
