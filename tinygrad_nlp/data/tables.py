"""CSV and TSV. The separator is the one that makes sense of the header row."""

import csv
import itertools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tinygrad_nlp.data.lines import read_lines
from tinygrad_nlp.data.rows import (
    MAX_RECORD,
    ReadOptions,
    Row,
    choose_columns,
    column_key,
    make_row,
    too_long,
    wanted_names,
)
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.printing import counted

log = logging.getLogger(__name__)

SEPARATORS = ",;\t"
HEADER_SEARCH = 20  # how many lines with content may come before the header


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def read_table(path: Path, options: ReadOptions, needs_labels: bool) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))
    header = _find_header(path, options)
    where = f"{path}, line {header.line}"
    text_at, label_at = choose_columns(header.names, options, needs_labels, where)
    quoted = header.separator != "\t" or _tsv_uses_quotes(path, options, header)
    width = len(header.names)
    named = max(at for at, name in enumerate(header.names) if name.strip()) + 1
    labels, long_cells, overflows = set(), {}, []
    for line, cells in _records(path, options, header, quoted):
        if not any(cell.strip() for cell in cells) or cells == header.names:
            continue  # a blank row, or the header again where two files were joined
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells, but the header has {width}. "
                f"Put double quotes around a text that contains {header.separator!r}."
            )
        cells += [""] * (width - len(cells))
        label = None if label_at is None else cells[label_at]
        yield make_row(path, f"line {line}", cells[text_at], label)

        if any(cell.strip() for cell in cells[named:]):
            overflows.append(line)
        if label_at is not None:
            labels.add(cells[label_at].strip())
            if len(inner := cells[text_at].split("\n")[1:-1]) > 1:
                end = 0 if label_at < text_at else -1
                long_cells[line] = [row.split(header.separator)[end].strip() for row in inner]
    if overflows:
        log.warning(
            f"{path}, line {overflows[0]}: ignored cells in columns with no name, in "
            f"{counted(len(overflows), 'row')}. If they are part of the text, quote the text."
        )
    for line, ends in long_cells.items():
        if sum(end in labels for end in filter(None, ends)) > len(ends) / 2:
            log.warning(
                f"{path}, line {line}: a quoted text runs over {len(ends) + 2} lines that look "
                'like rows of their own. If its first quote is part of the text, write it as """.'
            )


def _find_header(path: Path, options: ReadOptions) -> Header:
    """The first line that names the most wanted columns. What stands above it is a title."""
    numbered = enumerate(read_lines(path, options.encoding), start=1)
    filled = ((number, line) for number, line in numbered if line.strip(SEPARATORS + ' "\n'))
    candidates = [
        Header(number, separator, next(csv.reader([line], **_dialect(separator))))
        for number, line in itertools.islice(filled, HEADER_SEARCH + 1)
        for separator in SEPARATORS
    ]
    if not candidates:
        raise InputError(f"{path}: the file is empty. It needs a header row and rows of texts.")
    wanted = [set(wanted_names(role, options)) for role in ("text", "label")]

    def fitness(header: Header) -> tuple[int, bool, int, int]:
        keys = {column_key(name) for name in header.names} - {""}
        return sum(bool(keys & names) for names in wanted), len(keys) > 1, -header.line, len(keys)

    header = max(candidates, key=fitness)
    if header.line > candidates[0].line and fitness(header)[0]:
        log.warning(f"{path}: skipped what stands above the header, which is line {header.line}.")
    return header


def _tsv_uses_quotes(path: Path, options: ReadOptions, header: Header) -> bool:
    """Spreadsheets quote TSV cells as in CSV, but in most data sets a quote is just a character.

    Read as quoting, a text that begins with one would swallow the rows after it.
    """
    try:
        records = sum(any(cells) for _, cells in _records(path, options, header, quoted=True))
    except BrokenQuoting:
        return False
    widths = [len(cells) for _, cells in _records(path, options, header, False) if any(cells)]
    if records < len(widths) and set(widths) == {len(header.names)}:
        log.warning(f"{path}: every line is a whole row, so double quotes are read as text.")
        return False
    return True


class BrokenQuoting(InputError):
    """A quoted cell does not end where a cell should."""


def _records(
    path: Path, options: ReadOptions, header: Header, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    """Each record below the header, with the line that it starts on."""
    lines = itertools.islice(read_lines(path, options.encoding), header.line, None)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, strict=True, quoting=quoting, **_dialect(header.separator))
    start = header.line + 1
    try:
        for cells in reader:
            yield start, cells
            start = header.line + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error) and header.separator != "\t":
            raise too_long(path, f"line {start}") from error
        raise BrokenQuoting(
            f"{path}, line {start}: a cell that starts with a double quote does not end with one. "
            'Quote the whole cell, and write each quote inside it twice ("").'
        ) from error


def _dialect(separator: str) -> dict[str, Any]:
    return {"delimiter": separator, "skipinitialspace": separator != "\t"}
