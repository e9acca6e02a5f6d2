"""Which reader a file or folder needs, and the readers of the simplest formats."""

import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias

from tinygrad_nlp.data.lines import as_utf8, format_suffix, read_lines
from tinygrad_nlp.data.records import (
    MAX_JSON_ARRAY,
    read_json_array,
    read_json_lines,
    read_parquet,
)
from tinygrad_nlp.data.rows import MAX_RECORD, ReadOptions, Row, make_row, too_long
from tinygrad_nlp.data.tables import read_table
from tinygrad_nlp.errors import InputError

Reader: TypeAlias = Callable[[Path, ReadOptions, bool], Iterator[Row]]

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", *JSON_SUFFIXES)
SPREADSHEETS = (".xlsx", ".xls", ".ods", ".numbers")

_MARKED_LINE = re.compile(r'__label__|[^|]{1,100}\|\|\||{"')
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)")


def read_rows(path: Path, options: ReadOptions, needs_labels: bool = True) -> Iterator[Row]:
    return (find_reader(path, options) or read_table)(path, options, needs_labels)


def find_reader(path: Path, options: ReadOptions, may_be_prose: bool = False) -> Reader | None:
    """By the extension and, where that leaves it open, the first lines. None for plain text."""
    if path.is_dir():
        return read_class_folders
    suffix = format_suffix(path)
    if suffix in SPREADSHEETS:
        raise InputError(
            f"{path}: spreadsheet files are not read directly. Save it as CSV (UTF-8)."
        )
    if suffix in (".csv", ".tsv", ".parquet"):
        return read_parquet if suffix == ".parquet" else read_table
    limit = MAX_RECORD if suffix in (".jsonl", ".ndjson") else MAX_JSON_ARRAY
    filled = filter(None, map(str.strip, read_lines(path, options.encoding, limit)))
    first = list(itertools.islice(filled, 3))
    if not first:
        raise InputError(f"{path}: the file is empty. It needs a text on each line or row.")
    if suffix in JSON_SUFFIXES and first[0] == "{":
        raise InputError(
            f"{path}, line 1: the file is one JSON object. Write one object on each line, or one "
            "array of objects."
        )
    if suffix in JSON_SUFFIXES:
        return read_json_array if first[0].startswith("[") else read_json_lines
    if may_be_prose and not all(map(_MARKED_LINE.match, first)):
        return None
    for line in first:  # the marker that comes first decides, since a text may contain the other
        if _FASTTEXT_LABEL.search(line.partition("|||")[0]):
            return read_fasttext
        if "|||" in line:
            return read_barred
    return read_json_lines if first[0].startswith('{"') else None


def read_barred(path: Path, options: ReadOptions, needs_labels: bool) -> Iterator[Row]:
    """Lines of `label ||| text`."""
    for number, line in enumerate(read_lines(path, options.encoding), start=1):
        label, bars, text = line.partition("|||")
        if line.strip() and not bars:
            raise InputError(f"{path}, line {number}: no '|||'. Write it as: label ||| text")
        if label.strip() or text.strip():
            yield make_row(path, f"line {number}", text, label)


def read_fasttext(path: Path, options: ReadOptions, needs_labels: bool) -> Iterator[Row]:
    """Lines of `__label__name text`."""
    for number, line in enumerate(read_lines(path, options.encoding), start=1):
        labels = _FASTTEXT_LABEL.findall(line)
        if len(set(labels)) > 1 and needs_labels:
            raise InputError(f"{path}, line {number}: several labels. Keep one for each text.")
        if line.strip():
            text = _FASTTEXT_LABEL.sub("", line)
            yield make_row(path, f"line {number}", text, labels[0] if labels else None)


def read_class_folders(path: Path, options: ReadOptions, needs_labels: bool) -> Iterator[Row]:
    """A folder for each label, with a file for each text."""
    for folder in filter(Path.is_dir, visible(path)):
        for file in visible(folder):
            if file.is_dir() or format_suffix(file) in set(SUFFIXES) - {".txt"}:
                raise InputError(
                    f"{file}: a class's folder should hold one plain file for each text. "
                    "Name the data file itself, or the folder that holds train and test."
                )
            place, text = f"{folder.name}/{file.name}", ""
            for line in read_lines(file, options.encoding):
                if len(text := text + line) > MAX_RECORD:
                    raise too_long(path, place)
            yield make_row(path, place, text, as_utf8(folder.name))


def visible(folder: Path) -> list[Path]:
    """A folder's entries in order, without those that systems and editors leave there."""
    litter = (".", "~$", "__macosx", "__pycache__", "thumbs.db", "desktop.ini")
    try:
        return sorted(p for p in folder.iterdir() if not p.name.lower().startswith(litter))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Check the path.") from error
