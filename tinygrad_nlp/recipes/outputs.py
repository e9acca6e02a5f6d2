"""The check that a command's output file does not overwrite one of its input files."""

import os
from collections.abc import Iterator
from pathlib import Path

from tinygrad_nlp.data import Corpus, Dataset
from tinygrad_nlp.data.hub import is_hub_id
from tinygrad_nlp.data.sources import could_be_read
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.model_file import kind_of
from tinygrad_nlp.support.files import PathLike, check_writable, real_path, user_path

MODEL_SUFFIXES = (".json", ".txt", ".jinja", ".safetensors", ".model", ".bin")


def check_output(output: PathLike | None, **inputs: object) -> None:
    """Raise an error if `output` cannot be written, or would replace an input. Call this first.

    `inputs` are all that the command reads or also writes, by the names that a message should give
    them. Each is a file, a folder or a Hub id. A folder holds a model, unless its name is `data`.
    """
    if output is None:
        return
    check_writable(output)
    target = real_path(output)
    for role, source in inputs.items():
        if (path := _path_of(source, is_data=role == "data")) is None:
            continue
        if not path.is_dir():
            # A parent counts too, as in data.zip/train.csv.
            is_lost = any(_is_same(target, file) for file in (path, *path.parents))
        elif kind_of(target):  # an earlier result of ours, kept beside its inputs
            is_lost = False
        elif role == "data":
            is_lost = _is_among_the_data(target, path)
        else:
            files = (file for file in _files_below(path) if file.suffix in MODEL_SUFFIXES)
            is_lost = target.exists() and any(_is_same(target, file) for file in files)
        if is_lost and role == "data" and path.is_dir():
            raise InputError(
                f"{output}: it would replace the data in {path}, or be read as data. "
                "Choose a name outside that folder."
            )
        if is_lost:
            raise InputError(
                f"{output}: writing here would replace the {role}. Choose another name."
            )


def _path_of(source: object, is_data: bool) -> Path | None:
    if isinstance(source, Dataset | Corpus):
        source = source.name
    if not isinstance(source, str | os.PathLike) or source == "":
        return None
    if isinstance(source, str) and not is_data and is_hub_id(source):
        from huggingface_hub.constants import HF_HUB_CACHE

        return Path(HF_HUB_CACHE, "models--" + source.replace("/", "--"))
    return user_path(source)


def _is_among_the_data(target: Path, folder: Path) -> bool:
    if could_be_read(target) and target.is_relative_to(real_path(folder)):
        return True
    if not (target.exists() or could_be_read(target)):
        return False
    for file in _files_below(folder):
        # In the folder of a class, any file is a text. Such files often have no suffix.
        is_text = file.parent != folder and not file.suffix.strip(".0123456789")
        if (could_be_read(file) or is_text) and _is_same(target, file):
            return True
        if could_be_read(target) and _is_same(target.parent, file.parent):  # a linked folder
            return True
    return False


def _files_below(folder: Path) -> Iterator[Path]:
    """It follows links, as the readers do, and enters each folder once."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if real_path(parent) in seen:
            folders.clear()
            continue
        seen.add(real_path(parent))
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in files)


def _is_same(target: Path, other: Path) -> bool:
    """Two names can mean one file through a link, or on a disk that ignores upper case."""
    if target.exists() and os.path.exists(other):
        return target.samefile(other)
    return target == real_path(other)
