"""From DATA to a Dataset, saying aloud whatever might make its scores mislead."""

import itertools
import logging
import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tinygrad_nlp.data import toy
from tinygrad_nlp.data.dataset import Dataset, Split, hold_out, label_value
from tinygrad_nlp.data.readers import Reader, read_rows
from tinygrad_nlp.data.rows import ReadOptions, Row
from tinygrad_nlp.data.sources import (
    SPLIT_NAMES,
    hub_splits,
    is_hub_id,
    local_splits,
    read_hub_split,
)
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.files import PathLike, user_path
from tinygrad_nlp.support.printing import counted

log = logging.getLogger(__name__)

HIDDEN_LABEL = "-1"
DEFAULTS = ReadOptions()


class Source(NamedTuple):
    """One split, not yet read. The argument of `rows` says whether labels must be there."""

    name: str
    rows: Callable[[bool], Iterator[Row]]


def load_dataset(
    data: PathLike | None = None, options: ReadOptions = DEFAULTS, split_seed: int = 0
) -> Dataset:
    """`data` is a file, a folder, a Hub id, or None for the built-in toy reviews.

    One file is split 80/10/10, with each class in proportion. A missing validation split is
    taken from the training rows.
    """
    if _is_toy(data):
        return toy.toy_reviews()
    name = os.fspath(data or "")
    sources = find_sources(name, options)
    if "train" not in sources:
        raise InputError(f"{name}: has {' and '.join(sources)} but no train split. Add one.")
    train = _labelled_rows(sources["train"])
    if len(set(train.labels)) < 2:
        raise InputError(
            f"{sources['train'].name}: every row has the label {train.labels[0]!r}, so there is "
            "only one class. Add rows of another, or check --label-column."
        )
    test = _test_rows(sources["test"], train) if "test" in sources else None
    if "validation" in sources:
        validation = _labelled_rows(sources["validation"])
        if "test" not in sources:
            log.warning(f"{name}: there is no test split, so there will be no test score.")
    elif "test" in sources:
        train, validation = hold_out(train, 1, split_seed, name)
        log.warning(f"{name}: there is no validation split, so a tenth of train is held out.")
    else:
        train, validation, test = hold_out(train, 2, split_seed, name)
    dataset = Dataset(name, train, validation, test)
    _point_out_similar_labels(dataset)
    _point_out_overlap(dataset)
    return dataset


def load_split(
    data: PathLike | None = None,
    split: str | None = None,
    options: ReadOptions = DEFAULTS,
    split_seed: int = 0,
) -> Split:
    """One split of `data`. By default that is "test", or the whole of a single file."""
    if split is not None and split not in SPLIT_NAMES:
        raise InputError(f"unknown split {split!r}: choose from train, validation, test")
    split = split and SPLIT_NAMES[split]
    sources = {} if _is_toy(data) else find_sources(os.fspath(data or ""), options)
    if len(sources) == 1 and split is None:
        rows = _labelled_rows(sources.popitem()[1])
        if set(rows.labels) == {HIDDEN_LABEL}:
            log.warning(f"{data}: every label is -1. If they are hidden, a score means nothing.")
        return rows
    if len(sources) == 1:
        log.warning(
            f"{data}: it is split again as train splits it. Those rows were held out only if this "
            "is the file that was trained on, unchanged. Without --split, all of it is scored."
        )
    splits = load_dataset(data, options, split_seed).splits
    if (split or "test") not in splits:
        raise InputError(f"{data}: has no labelled test split. Use --split validation.")
    return splits[split or "test"]


def find_sources(data: str, options: ReadOptions, reader: Reader = read_rows) -> dict[str, Source]:
    if not data:
        raise InputError("the name of the data is empty. Give a file, a folder or a Hub id.")
    if is_hub_id(data):
        return {
            name: Source(f"{data} ({name})", partial(read_hub_split, data, split, options))
            for name, split in hub_splits(data, options).items()
        }

    def read(paths: list[Path], needs_labels: bool) -> Iterator[Row]:
        return itertools.chain.from_iterable(reader(path, options, needs_labels) for path in paths)

    splits = local_splits(user_path(data), options)
    return {name: Source(str(paths[0]), partial(read, paths)) for name, paths in splits.items()}


def _is_toy(data: PathLike | None) -> bool:
    return data is None or (data == toy.NAME and not Path(toy.NAME).exists())


def _labelled_rows(source: Source, rows: Iterable[Row] | None = None) -> Split:
    texts, labels, incomplete = [], [], []
    for row in source.rows(True) if rows is None else rows:
        if row.text and row.label:
            texts.append(row.text)
            labels.append(row.label)
        else:
            incomplete.append(row.place)
    if not texts:
        raise InputError(f"{source.name}: no row has both a text and a label. Add some.")
    if incomplete:
        log.warning(
            f"{source.name}: skipped {counted(len(incomplete), 'row')} with no text or no label "
            f"({', '.join(incomplete[:5])}{', ...' if incomplete[5:] else ''})."
        )
    return Split(texts, labels)


def _test_rows(source: Source, train: Split) -> Split | None:
    rows = list(source.rows(False))
    # Where the classes are -1 and 1, -1 hides nothing.
    if rows and {row.label for row in rows} <= {"", HIDDEN_LABEL} - set(train.labels):
        log.warning(
            f"{source.name}: its labels are hidden (-1 or none), so there is no test score."
        )
        return None
    return _labelled_rows(source, rows)


def _point_out_similar_labels(dataset: Dataset) -> None:
    counts = Counter(label for split in dataset.splits.values() for label in split.labels)
    spellings: defaultdict[object, list[str]] = defaultdict(list)
    for label in counts:
        letters = "".join(filter(str.isalnum, label.casefold())) or label
        spellings[letters if label_value(label) == math.inf else label_value(label)].append(label)
    for alike in [labels for labels in spellings.values() if len(labels) > 1][:10]:
        listed = " and ".join(f"{label!r} ({counted(counts[label], 'row')})" for label in alike)
        log.warning(
            f"The labels {listed} differ only by case, punctuation or spelling. "
            "They count as different classes; edit the data if they are one."
        )


def _point_out_overlap(dataset: Dataset) -> None:
    known = set(dataset.train.texts)
    for name, split in dataset.splits.items():
        if name != "train" and (repeats := sum(text in known for text in split.texts)):
            log.warning(
                f"Found {counted(repeats, 'text')} in both train and {name}. "
                f"Such overlap flatters the {name} score."
            )
