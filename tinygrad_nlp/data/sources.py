"""Finding the splits that DATA stands for: one file, a folder, or a data set on the Hub."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tinygrad_nlp.data.lines import format_suffix
from tinygrad_nlp.data.readers import SPREADSHEETS, SUFFIXES, visible
from tinygrad_nlp.data.records import read_records
from tinygrad_nlp.data.rows import ReadOptions, Row
from tinygrad_nlp.errors import InputError

log = logging.getLogger(__name__)

SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLIT_NAMES |= dict.fromkeys(["dev", "val", "valid", "validation"], "validation")

NOT_DATA = ("readme", "license", "licence")

_SHARD = re.compile(r"\d+-of-\d+")


def is_hub_id(data: str) -> bool:
    """`namespace/name`, unless it looks like a path here, even a mistyped one."""
    namespace, _, _ = data.partition("/")
    return (
        re.fullmatch(r"[A-Za-z0-9][\w.-]*/[\w.-]+", data, re.ASCII) is not None
        and format_suffix(Path(data))
        not in (*SUFFIXES, *SPREADSHEETS, ".bin", ".vec", ".safetensors")
        and not Path(namespace).exists()
    )


def local_splits(path: Path, options: ReadOptions) -> dict[str, list[Path]]:
    """The files of each split. What has no splits of its own comes back as "train"."""
    if options.config and not path.is_dir():
        raise InputError(f"{path}: --config is for a Hub id, or a folder with several data sets.")
    path = path / options.config if options.config else path
    if not path.exists():
        raise InputError(
            f"{path}: no such file or folder. Check the path, or give a Hub id as namespace/name."
        )
    if not (path.is_dir() or path.is_file()):
        raise InputError(f"{path}: a pipe cannot be read twice, as data is. Save it as a file.")
    if not path.is_dir():
        return {"train": [path]}
    files = [entry for entry in visible(path) if _is_data_file(entry)]
    folders = [entry for entry in visible(path) if entry.is_dir() and visible(entry)]
    if (found := _named_splits(path)) and not _are_classes(found, folders):
        if unused := [file.name for file in files if not any(file in f for f in found.values())]:
            log.warning(f"{path}: these name no split, and are not read: {', '.join(unused[:5])}")
        return found
    configs = {
        folder.name: found for folder in folders if "train" in (found := _named_splits(folder))
    }
    if len(configs) > 1:
        raise InputError(f"{path}: choose one of {', '.join(configs)} with --config.")
    if configs:  # such as the Hub's data/train-00000-of-00001.parquet
        return configs.popitem()[1]
    if len(files) == 1 and len(folders) < 2:
        return {"train": files}
    if folders:
        return {"train": [path]}
    raise InputError(
        f"{path}: no train file and no folder for each class here. "
        "Name one data file, or call the files train, validation and test."
    )


def text_files(folder: Path) -> list[Path]:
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
    is_split = not SPLIT_NAMES.keys().isdisjoint(_words(file)) and _may_hold_data(file)
    return is_split or format_suffix(file) in (*SUFFIXES, ".md")


def _texts_below(entry: Path) -> list[Path]:
    if entry.is_dir():
        return [file for child in visible(entry) for file in _texts_below(child)]
    is_text = format_suffix(entry) in (".txt", ".md") and _stem(entry) not in NOT_DATA
    return [entry] if is_text else []


def _is_data_file(entry: Path) -> bool:
    return entry.is_file() and format_suffix(entry) in SUFFIXES and _stem(entry) not in NOT_DATA


def _are_classes(found: dict[str, list[Path]], folders: list[Path]) -> bool:
    """Folders of texts called train and plane are two classes, and no split."""
    named = [entry for entries in found.values() for entry in entries]
    return len(folders) > len(named) and all(
        entry.is_dir() and not any(child.is_dir() for child in visible(entry)) for entry in named
    )


def _stem(entry: Path) -> str:
    return entry.name.lower().partition(".")[0]


def _words(entry: Path) -> list[str]:
    return re.split(r"[-_. ]", entry.name.lower())


def _named_splits(folder: Path, strict: bool = True) -> dict[str, list[Path]]:
    """`train.csv`, `ptb.train.txt`, shards, or a folder `train`. A plain name wins."""
    plain, longer = defaultdict(list), defaultdict(list)
    for entry in visible(folder):
        splits = {SPLIT_NAMES[word] for word in _words(entry) if word in SPLIT_NAMES}
        if _stem(entry) in SPLIT_NAMES and _may_hold_data(entry):
            plain[SPLIT_NAMES[_stem(entry)]].append(entry)
        elif len(splits) == 1 and entry.is_file() and _may_hold_data(entry):
            longer[splits.pop()].append(entry)
    found = {**longer, **plain}
    for split, entries in found.items():
        if strict and len(entries) > 1 and not all(_SHARD.search(entry.name) for entry in entries):
            raise InputError(
                f"{folder}: both {entries[0].name} and {entries[1].name} could be the {split} "
                "split. Move one of them away."
            )
    return found


def _may_hold_data(entry: Path) -> bool:
    suffix = format_suffix(entry)
    return not suffix or suffix in SUFFIXES or suffix[1:] in SPLIT_NAMES  # as in cooking.train


def hub_splits(name: str, options: ReadOptions) -> dict[str, Any]:
    import datasets

    try:
        loaded = datasets.load_dataset(name, options.config)
    except Exception as error:  # the library raises many kinds, from several HTTP clients
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{name}: no such file here, and the Hugging Face Hub did not give it: {reason}\n"
            "Check the id and --config. To work offline, download its files and name their folder."
        ) from error
    found = {SPLIT_NAMES[split]: loaded[split] for split in loaded if split in SPLIT_NAMES}
    if not found:
        raise InputError(f"{name}: its splits are {', '.join(loaded)}. Save one as a file instead.")
    return found


def read_hub_split(
    source: str, split: Any, options: ReadOptions, needs_labels: bool
) -> Iterator[Row]:
    classes = {name: kind.names for name, kind in split.features.items() if hasattr(kind, "names")}
    return read_records(source, split, classes, options, needs_labels)
