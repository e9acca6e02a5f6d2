"""Finding the splits that DATA stands for: one file, a folder, or a data set on the Hub."""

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

SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLIT_NAMES |= dict.fromkeys(["dev", "val", "valid", "validation"], "validation")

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
    path = path / options.config if options.config and path.is_dir() else path
    if not path.exists():
        raise InputError(
            f"{path}: no such file or folder. Check the path, or give a Hub id as namespace/name."
        )
    if not path.is_dir():
        return {"train": [path]}
    if found := _named_splits(path):
        return found
    folders = [entry for entry in visible(path) if entry.is_dir()]
    configs = {
        folder.name: found for folder in folders if "train" in (found := _named_splits(folder))
    }
    if len(configs) > 1:
        raise InputError(f"{path}: choose one of {', '.join(configs)} with --config.")
    if configs:  # such as the Hub's data/train-00000-of-00001.parquet
        return configs.popitem()[1]
    files = [entry for entry in visible(path) if format_suffix(entry) in SUFFIXES]
    if folders or len(files) == 1:
        return {"train": [path] if folders else files}
    raise InputError(
        f"{path}: no train file and no folder for each class here. "
        "Name one data file, or call the files train, validation and test."
    )


def has_named_splits(folder: Path) -> bool:
    return bool(_named_splits(folder))


def _named_splits(folder: Path) -> dict[str, list[Path]]:
    """`train.csv`, `ptb.train.txt`, shards, or a folder `train`. A plain name wins."""
    plain, longer = defaultdict(list), defaultdict(list)
    for entry in visible(folder):
        words = re.split(r"[-_. ]", entry.name.lower())
        splits = {SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES}
        if entry.name.lower().partition(".")[0] in SPLIT_NAMES and _may_hold_data(entry):
            plain[SPLIT_NAMES[words[0]]].append(entry)
        elif len(splits) == 1 and entry.is_file() and _may_hold_data(entry):
            longer[splits.pop()].append(entry)
    found = {**longer, **plain}
    for split, entries in found.items():
        if len(entries) > 1 and not all(_SHARD.search(entry.name) for entry in entries):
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
