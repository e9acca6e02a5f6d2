"""Class names of Hub data sets, read from a table's metadata or from the data set card.

The Hub stores each class as a number. The card is the README.md of the data set's repository.
"""

import itertools
import json
from typing import Any

from tinygrad_nlp.data.entries import Entry, open_bytes

CARD_SEARCH = 4  # a file may lie as deep as CONFIG/data/train/0000.parquet
MAX_CARD = 2**22

ClassNames = dict[str, list[str]]  # for each column that has any


def class_names_in_schema(schema: Any) -> ClassNames:
    stored = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = (stored.get("info") or {}).get("features") or {}
    return {column: names for column, kind in features.items() if (names := _names(kind))}


def class_names_in_card(file: Entry) -> ClassNames:
    """The class names in the nearest README.md above `file`. Empty if there are none."""
    below: list[str] = []
    folder: Any = file
    for _ in range(CARD_SEARCH):
        folder = folder.parent
        if (folder / "README.md").is_file():
            return _from_card(folder / "README.md", below)
        below.append(folder.name)
    return {}


def _from_card(card: Entry, subfolders: list[str]) -> ClassNames:
    with open_bytes(card) as file:
        lines = file.read(MAX_CARD).decode("utf-8-sig", errors="replace").splitlines()
    if lines[:1] != ["---"]:
        return {}

    import yaml

    try:
        front = "\n".join(itertools.takewhile("---".__ne__, lines[1:]))
        info = yaml.load(front, yaml.BaseLoader)["dataset_info"]  # all values stay strings
        configs = info if isinstance(info, list) else [info]
        (config,) = [c for c in configs if len(configs) == 1 or c["config_name"] in subfolders]
        return {f["name"]: names for f in config["features"] if (names := _names(f))}
    except (yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
        return {}  # a README of another kind


def _names(kind: Any) -> list[str]:
    """The names of a class label, or of a list of them, as any `datasets` version nests them."""
    if isinstance(kind, list) and len(kind) == 1:
        return _names(kind[0])
    if not isinstance(kind, dict):
        return []
    if isinstance(names := kind.get("names"), dict):
        return [names[number] for number in sorted(names, key=int)]
    inner = (kind.get(key) for key in ("dtype", "class_label", "feature", "sequence", "list"))
    return names if isinstance(names, list) else next(filter(None, map(_names, inner)), [])
