"""`load_dataset` and `load_split`, with warnings about data that gives misleading scores."""

import itertools
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from tinygrad_nlp.data import labels, toy
from tinygrad_nlp.data.columns import MissingColumn
from tinygrad_nlp.data.dataset import Dataset, Split, hold_out
from tinygrad_nlp.data.entries import Entry, locate
from tinygrad_nlp.data.frames import FRAME, is_frame, read_arrow_table, read_frame
from tinygrad_nlp.data.hub import hub_splits, is_hub_id
from tinygrad_nlp.data.readers import Reader, read_rows
from tinygrad_nlp.data.rows import (
    HIDDEN_LABEL,
    Need,
    ReadOptions,
    Row,
    no_columns_for_pairs,
    parts_of,
)
from tinygrad_nlp.data.sources import SPLIT_NAMES, local_splits
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.printing import counted

log = logging.getLogger(__name__)

DEFAULTS = ReadOptions()

Data: TypeAlias = Any  # a path, a Hub id, a data frame, or None for the built-in data


class Source(NamedTuple):
    """One split, not yet read."""

    name: str
    rows: Callable[[ReadOptions, Need], Iterator[Row]]


class Unlabelled(InputError):
    """No row has a label."""


def load_dataset(
    data: Data = None, options: ReadOptions = DEFAULTS, split_seed: int = 0
) -> Dataset:
    """Read labelled texts as a training set, a validation set and a test set.

    `data` is a file, a folder, a Hugging Face Hub id, a data frame, or None for the built-in toy
    reviews. `options` says how to read it. Data that cannot be read raises `InputError`.

    One file is split at random 80/10/10, with each class in proportion. `split_seed` is the seed
    for that. If there is a test split but no validation split, a tenth of the training rows becomes
    the validation set.
    """
    if _is_toy(data):
        return _toy(options)
    return _dataset(name_of(data), find_sources(data, options), options, split_seed)


def load_split(
    data: Data = None,
    split: str | None = None,
    options: ReadOptions = DEFAULTS,
    split_seed: int = 0,
) -> Split:
    """Read one split of labelled texts: "train", "validation" or "test".

    `data` is a file, a folder, a Hub id, a data frame, or None for the built-in toy reviews. By
    default, the result is the test split, or all the rows of a single file. If `split` is given, a
    single file is first split as `load_dataset` splits it with this `split_seed`.
    """
    if split is not None and split not in SPLIT_NAMES:
        raise InputError(f"unknown split {split!r}: choose from train, validation, test")
    if _is_toy(data):
        return _toy(options).splits[SPLIT_NAMES[split or "test"]]
    name, sources = name_of(data), find_sources(data, options)
    if len(sources) == 1 and split is None:
        ((kind, source),) = sources.items()
        rows = _read(source, options)[0]
        if set(rows.labels) == {HIDDEN_LABEL}:
            log.warning(f"{name}: every label is -1. If they are hidden, a score means nothing.")
        if kind == "train" and "train" in source.name.removeprefix(name).lower():
            log.warning(
                f"{name}: it has only a train split, so those are the rows that are scored."
            )
        return rows
    if len(sources) == 1:
        log.warning(
            f"{name}: it is split again, in the same way as for training. The rows are unseen only "
            "if the model was trained on this same file, unchanged. Without --split, all of it is "
            "scored."
        )
    splits = _dataset(name, sources, options, split_seed).splits
    if SPLIT_NAMES[split or "test"] not in splits:
        raise InputError(f"{name}: has no labelled test split. Use --split validation.")
    return splits[SPLIT_NAMES[split or "test"]]


def name_of(data: Data) -> str:
    if is_frame(data):
        return FRAME
    if not isinstance(data, str | os.PathLike):
        raise InputError(
            f"the data is a {type(data).__name__}. Give a path, a Hub id or a data frame."
        )
    return str(os.fspath(data))


def find_sources(data: Data, options: ReadOptions, reader: Reader = read_rows) -> dict[str, Source]:
    if not (name := name_of(data)):
        raise InputError("the name of the data is empty. Give a file, a folder or a Hub id.")
    if is_frame(data):
        return {"train": Source(name, partial(read_frame, data))}
    if is_hub_id(name):
        return {
            split: Source(f"{name} ({split})", partial(read_arrow_table, name, table))
            for split, table in hub_splits(name, options).items()
        }

    def read(paths: list[Entry], options: ReadOptions, need: Need) -> Iterator[Row]:
        return itertools.chain.from_iterable(reader(path, options, need) for path in paths)

    splits = local_splits(locate(name), options)
    return {split: Source(str(paths[0]), partial(read, paths)) for split, paths in splits.items()}


def _is_toy(data: Data) -> bool:
    return data is None or (isinstance(data, str) and data == toy.NAME and not Path(data).exists())


def _toy(options: ReadOptions) -> Dataset:
    if options.pair_column:
        raise no_columns_for_pairs(toy.NAME)
    return toy.toy_reviews()


def _dataset(name: str, sources: dict[str, Source], options: ReadOptions, seed: int) -> Dataset:
    if "train" not in sources:
        raise InputError(f"{name}: has {' and '.join(sources)} but no train split. Add one.")
    train, chosen = _read(sources["train"], options)
    labels.point_out_joined_labels(train.labels, sources["train"].name)
    labels.point_out_quantities(train.labels, sources["train"].name)
    options = chosen if options.no_header else options  # use the guessed columns for every split
    if options.multi_label:
        separators = labels.separators_beside(labels.count_labels(train.labels))
        options = replace(options, multi_label=separators)
    others = {
        split: rows
        for split in ("validation", "test")
        if split in sources and (rows := _unless_hidden(sources[split], options, train, split))
    }
    counts = labels.count_labels(x for split in [train, *others.values()] for x in split.labels)
    if len(known := labels.one_spelling_each(counts)) < len(counts):
        train = replace(train, labels=labels.respelled(train.labels, known))
        others = {
            n: replace(s, labels=labels.respelled(s.labels, known)) for n, s in others.items()
        }
    if len(classes := labels.count_labels(train.labels)) < 2:
        raise InputError(
            f"{sources['train'].name}: {next(iter(classes))!r} is the only label, so there "
            "is only one class. Add rows of another, or check --label-column."
        )
    validation, test = others.get("validation"), others.get("test")
    if validation is None and "test" in sources:
        train, validation = hold_out(train, 1, seed, name)
        log.warning(f"{name}: there is no validation split, so a tenth of train is held out.")
    elif validation is None:
        train, validation, test = hold_out(train, 2, seed, name)
    elif "test" not in sources:
        log.warning(f"{name}: there is no test split, so there will be no test score.")
    held_out = "validation" not in others
    dataset = Dataset(name, train, validation, test, held_out=held_out, read=chosen)
    every = (label for split in dataset.splits.values() for label in split.labels)
    labels.point_out_similar_labels(labels.count_labels(every))
    _point_out_overlap(dataset)
    return dataset


def _read(source: Source, options: ReadOptions) -> tuple[Split, ReadOptions]:
    """The rows that have a text and a label, and the options that name their columns."""
    texts, found, places, incomplete, columns = [], [], [], [], None
    for row in source.rows(options, Need.LABELS):
        # With --multi-label, an empty cell means that no label applies. In a column of numbered
        # classes or in 0/1 columns, however, "" comes from a -1, which is a hidden label.
        lists_none = options.multi_label and not (
            row.columns.class_names or row.columns.label_at[1:]
        )
        if all(parts_of(row.text)) and (row.label != "" or lists_none):
            texts.append(row.text)
            found.append(row.label)
            places.append(row.place)
            columns = columns or row.columns
        else:
            incomplete.append(row.place)
    if columns is None or not any(found):
        kind = Unlabelled if incomplete or texts else InputError
        raise kind(f"{source.name}: no row has both a text and a label. Add some.")
    if incomplete:
        log.warning(
            f"{source.name}: skipped {counted(len(incomplete), 'row')} with no text or no label "
            f"({', '.join(incomplete[:5])}{', ...' if incomplete[5:] else ''})."
        )
    if options.multi_label:
        separators = labels.SEPARATORS if options.multi_label is True else options.multi_label
        found = labels.split_cells(found, places, source.name, str(separators))
    labels.refuse_zeros_and_ones(found, source.name)
    return Split(texts, found, places=places), columns.as_options(options)


def _unless_hidden(source: Source, options: ReadOptions, train: Split, split: str) -> Split | None:
    try:
        rows = _read(source, options)[0]
        # Where the classes are -1 and 1, -1 hides nothing.
        hidden = {HIDDEN_LABEL} - labels.count_labels(train.labels).keys()
        if not labels.count_labels(rows.labels).keys() <= hidden:
            return rows
    except (MissingColumn, Unlabelled):
        if not any(all(parts_of(row.text)) for row in source.rows(options, Need.TEXTS)):
            raise
    log.warning(
        f"{source.name}: its labels are hidden (-1 or none), so it is not used as the {split} "
        "split."
    )
    return None


def _point_out_overlap(dataset: Dataset) -> None:
    known = set(dataset.train.texts)
    for name, split in dataset.splits.items():
        if name != "train" and (repeats := sum(text in known for text in split.texts)):
            log.warning(
                f"Found {counted(repeats, 'text')} in both train and {name}. Such overlap can make "
                f"the {name} score too high."
            )
