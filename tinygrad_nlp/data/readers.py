"""Choosing the reader for a file or folder, and the readers of the simplest formats."""

import io
import itertools
import logging
import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from tinygrad_nlp.data import grids
from tinygrad_nlp.data.columns import TEXT_ALONE, TEXT_AND_LABEL, Preferred
from tinygrad_nlp.data.entries import Entry, format_suffix, visible
from tinygrad_nlp.data.frames import read_arrow_file
from tinygrad_nlp.data.lines import as_utf8, read_lines
from tinygrad_nlp.data.records import MAX_JSON_ARRAY, read_json_array, read_json_lines
from tinygrad_nlp.data.rows import (
    MAX_RECORD,
    Need,
    ReadOptions,
    Row,
    no_columns_for_pairs,
    too_long,
)
from tinygrad_nlp.data.tables import find_header, read_table
from tinygrad_nlp.data.workbooks import read_workbook
from tinygrad_nlp.errors import InputError

log = logging.getLogger(__name__)

Reader: TypeAlias = Callable[[Entry, ReadOptions, Need], Iterator[Row]]

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
BINARY_READERS: dict[str, Reader] = {
    ".parquet": read_arrow_file,
    ".arrow": read_arrow_file,
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
}
SUFFIXES = (".csv", ".tsv", ".txt", *JSON_SUFFIXES, *BINARY_READERS)
SPREADSHEETS = (".xls", ".ods", ".numbers")

_MARKED_LINE = re.compile(r'__label__|[^|]{1,100}\|\|\||{"')
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)")
# The same lines, saved by a spreadsheet or by pandas: a label ends with its cell.
_FASTTEXT_CELL = re.compile(r'(?<![^\s,;])"?__label__([^\s,;"]*)"?[,;]?')


def read_rows(path: Entry, options: ReadOptions, need: Need) -> Iterator[Row]:
    reader = find_reader(path, options)
    if options.sheet and reader is not read_workbook:
        raise InputError(f"{path}: --sheet is for workbooks (.xlsx), and this file is not one.")
    if options.pair_column and reader in (read_barred, read_fasttext, read_class_folders):
        raise no_columns_for_pairs(path)
    if reader is None and need is Need.CELLS and _is_list_of_texts(path, options):
        return read_plain_lines(path, options, need)
    return (reader or read_table)(path, options, need)


def find_reader(path: Entry, options: ReadOptions, may_be_prose: bool = False) -> Reader | None:
    """Choose a reader by the extension, and then by the first lines. None for plain text."""
    if path.is_dir():
        return read_class_folders
    suffix = format_suffix(path)
    if suffix in SPREADSHEETS:
        raise InputError(f"{path}: this kind of spreadsheet is not read. Save it as .xlsx or CSV.")
    if suffix in BINARY_READERS:
        return BINARY_READERS[suffix]
    limit = MAX_RECORD if suffix in (".jsonl", ".ndjson", ".csv", ".tsv") else MAX_JSON_ARRAY
    filled = filter(None, map(str.strip, read_lines(path, options.encoding, limit)))
    first = list(itertools.islice(filled, 3))
    if not first:
        raise InputError(f"{path}: the file is empty. It needs a text on each line or row.")
    if suffix in (".csv", ".tsv"):
        is_marked = not options.no_header and all(map(_FASTTEXT_CELL.match, first))
        return read_fasttext if is_marked else read_table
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


def read_barred(path: Entry, options: ReadOptions, need: Need) -> Iterator[Row]:
    """Lines of `label ||| text`."""
    for number, line in enumerate(read_lines(path, options.encoding), start=1):
        label, bars, text = line.partition("|||")
        if line.strip() and not bars:
            raise InputError(f"{path}, line {number}: no '|||'. Write it as: label ||| text")
        if label.strip() or text.strip():
            yield TEXT_AND_LABEL.row(path, f"line {number}", (text.strip(), label.strip()))


def read_fasttext(path: Entry, options: ReadOptions, need: Need) -> Iterator[Row]:
    """Lines of `__label__name text`, with any number of labels."""
    first = itertools.islice(filter(str.strip, read_lines(path, options.encoding)), 20)
    has_cells = all(re.match(r'("?__label__[^\s,;"]*"? ?)+(?<! )[,;]', line) for line in first)
    marker = _FASTTEXT_CELL if has_cells else _FASTTEXT_LABEL
    if has_cells and format_suffix(path) != ".csv":
        log.warning(f"{path}: in its lines, a label is taken to end at a comma or a semicolon.")
    for number, line in enumerate(read_lines(path, options.encoding), start=1):
        labels, text = list(dict.fromkeys(marker.findall(line))), marker.sub("", line).strip()
        if has_cells and len(text) > 1 and text[0] == text[-1] == '"':
            text = text[1:-1].replace('""', '"')
        if line.strip():
            label = labels if len(labels) > 1 else "".join(labels)
            yield TEXT_AND_LABEL.row(path, f"line {number}", (text, label))


def read_plain_lines(path: Entry, options: ReadOptions, need: Need) -> Iterator[Row]:
    for number, line in enumerate(read_lines(path, options.encoding), start=1):
        yield TEXT_ALONE.row(path, f"line {number}", (line.removesuffix("\n"),))


def read_class_folders(path: Entry, options: ReadOptions, need: Need) -> Iterator[Row]:
    """A folder for each label, with a file for each text."""
    for folder in (entry for entry in visible(path) if entry.is_dir()):
        for file in visible(folder):
            if file.is_dir() or format_suffix(file) in set(SUFFIXES) - {".txt"}:
                raise InputError(
                    f"{file}: a class's folder should hold one plain file for each text. "
                    "Name the data file itself, or the folder that holds train and test."
                )
            place, text = f"{folder.name}/{file.name}", io.StringIO()
            for line in read_lines(file, options.encoding):
                text.write(line)
                if text.tell() > MAX_RECORD:
                    raise too_long(path, place)
            yield TEXT_AND_LABEL.row(path, place, (text.getvalue(), as_utf8(folder.name)))


def _is_list_of_texts(path: Entry, options: ReadOptions) -> bool:
    """A plain file is a table only if the user or its first line says so."""
    names_a_column = options.pair_column or not isinstance(options.text_column, Preferred | None)
    if options.no_header or names_a_column:
        return False
    header, first_line = find_header(path, options)
    return not (header.line == first_line and grids.roles_named(header, options))
