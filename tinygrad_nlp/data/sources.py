"""Finding the files of the train, validation and test splits in a folder or a .zip."""

import logging
import re
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from tinygrad_nlp.data.entries import NOT_DATA, Entry, ask_for_member, format_suffix, visible
from tinygrad_nlp.data.readers import SUFFIXES
from tinygrad_nlp.data.rows import ReadOptions
from tinygrad_nlp.errors import InputError

log = logging.getLogger(__name__)

SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLIT_NAMES |= dict.fromkeys(["dev", "val", "valid", "validation"], "validation")

_SHARD = re.compile(r"\d+-of-\d+|(?<![^-_.])0\d\d+[-_.]")
_BOOKKEEPING = re.compile(r"(dataset_(info|infos|dict)|state)\.json|cache-.*\.arrow")

T = TypeVar("T")


def local_splits(path: Entry, options: ReadOptions) -> dict[str, list[Entry]]:
    """The files of each split. Data with no named splits is returned as "train"."""
    if options.config and not path.is_dir():
        raise InputError(f"{path}: --config is for a Hub id, or a folder with several data sets.")
    path = path / options.config if options.config else path
    if not (path.is_dir() or path.exists()):
        if isinstance(path, zipfile.Path):
            raise InputError(
                f"{path}: no such file in the archive. {ask_for_member(zipfile.Path(path.root))}"
            )
        raise InputError(
            f"{path}: no such file or folder. Check the path, or give a Hub id as owner/name."
        )
    if not (path.is_dir() or path.is_file()):
        raise InputError(
            f"{path}: a pipe cannot be read twice, and the data must be. Save it as a file."
        )
    if not path.is_dir():
        return {"train": [path]}
    files = [entry for entry in visible(path) if _is_data_file(entry)]
    folders = [entry for entry in visible(path) if entry.is_dir() and visible(entry)]
    if (found := _named_splits(path)) and not _are_classes(found, folders):
        used = {entry.name for entries in found.values() for entry in entries}
        if unused := [file.name for file in files if file.name not in used]:
            log.warning(
                f"{path}: these files have no split in their names, and are not read: "
                f"{', '.join(unused[:5])}"
            )
        return found
    configs = {
        folder.name: found for folder in folders if "train" in (found := _named_splits(folder))
    }
    if len(configs) > 1:
        raise InputError(f"{path}: choose one of {', '.join(configs)} with --config.")
    if configs:  # such as the Hub's data/train-00000-of-00001.parquet
        return configs.popitem()[1]
    if len(folders) < 2 and (shards := _shards(path) or (len(files) == 1 and files)):
        return {"train": shards}
    if folders:
        return {"train": [path]}
    if isinstance(path, zipfile.Path):
        raise ask_for_member(path)
    raise InputError(
        f"{path}: no train file and no folder for each class here. "
        "Name one data file, or call the files train, validation and test."
    )


def place_eval_split(found: dict[str, T], by_name: Mapping[str, T]) -> None:
    """People call either held-out split "eval", so it becomes the one that is missing."""
    missing = [split for split in ("validation", "test") if split not in found]
    if "train" in found and missing and (names := by_name.keys() & {"eval", "evaluation"}):
        found[missing[0]] = by_name[min(names)]


def text_files(folder: Entry) -> list[Entry]:
    """All the plain texts in and below a folder, or none if the folder is laid out in splits."""
    if not folder.is_dir():
        return []
    found = _named_splits(folder, strict=False)
    # One title with the word "train" in it does not make a split.
    if "train" in found and (len(found) > 1 or _stem(found["train"][0]) in SPLIT_NAMES):
        return []
    return _texts_below(folder)


def could_be_read(file: Path) -> bool:
    """Whether a file in a data folder may be taken for part of the data."""
    is_split = not {*SPLIT_NAMES, "eval"}.isdisjoint(_words(file)) and _may_hold_data(file)
    return is_split or format_suffix(file) in (*SUFFIXES, ".md")


def _texts_below(entry: Entry) -> list[Entry]:
    if entry.is_dir():
        return [file for child in visible(entry) for file in _texts_below(child)]
    is_text = format_suffix(entry) in (".txt", ".md") and _stem(entry) not in NOT_DATA
    return [entry] if is_text else []


def _is_data_file(entry: Entry) -> bool:
    is_about_data = _stem(entry) in NOT_DATA or _BOOKKEEPING.fullmatch(entry.name)
    return entry.is_file() and format_suffix(entry) in SUFFIXES and not is_about_data


def _shards(folder: Entry) -> list[Entry]:
    """The files of a folder that holds one table in parts, such as train/0000.parquet."""
    files = [entry for entry in visible(folder) if _is_data_file(entry)]
    are_parts = len(files) == 1 or all(_SHARD.search(file.name) for file in files)
    return files if are_parts and ".txt" not in map(format_suffix, files) else []


def _are_classes(found: dict[str, list[Entry]], folders: list[Entry]) -> bool:
    """Whether folders such as "train" and "plane" are the names of classes, not of splits."""
    named = [entry for entries in found.values() for entry in entries]
    return len(folders) > len(named) and all(
        entry.is_dir() and not any(child.is_dir() for child in visible(entry)) for entry in named
    )


def _stem(entry: Entry) -> str:
    return entry.name.lower().partition(".")[0]


def _words(entry: Entry) -> list[str]:
    return re.split(r"[-_. ]", entry.name.lower())


def _named_splits(folder: Entry, strict: bool = True) -> dict[str, list[Entry]]:
    """`train.csv`, `ptb.train.txt`, shards, or a folder `train`. A plain name wins."""
    plain, longer, by_stem = defaultdict(list), defaultdict(list), {}
    for entry in visible(folder):
        splits = {SPLIT_NAMES[word] for word in _words(entry) if word in SPLIT_NAMES}
        if _may_hold_data(entry):
            by_stem[_stem(entry)] = [entry]
        if _stem(entry) in SPLIT_NAMES and _may_hold_data(entry):
            plain[SPLIT_NAMES[_stem(entry)]].append(entry)
        elif len(splits) == 1 and entry.is_file() and _may_hold_data(entry):
            longer[splits.pop()].append(entry)
    found = {**longer, **plain}
    place_eval_split(found, by_stem)
    for split, entries in found.items():
        if strict and len(entries) > 1 and not all(_SHARD.search(entry.name) for entry in entries):
            raise InputError(
                f"{folder}: both {entries[0].name} and {entries[1].name} could be the {split} "
                "split. Move one of them away."
            )
        if entries[0].is_dir():
            found[split] = _shards(entries[0]) or entries
    return found


def _may_hold_data(entry: Entry) -> bool:
    suffix = format_suffix(entry)
    return not suffix or suffix in SUFFIXES or suffix[1:] in SPLIT_NAMES  # as in cooking.train
