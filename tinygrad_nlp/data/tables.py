"""Reading CSV and TSV files, including detecting the separator and the quoting."""

import csv
import itertools
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tinygrad_nlp.data import grids
from tinygrad_nlp.data.cards import class_names_in_card
from tinygrad_nlp.data.columns import choose_columns
from tinygrad_nlp.data.entries import Entry
from tinygrad_nlp.data.grids import Header, is_filled
from tinygrad_nlp.data.lines import read_lines
from tinygrad_nlp.data.rows import MAX_RECORD, Need, ReadOptions, Row, too_long
from tinygrad_nlp.errors import InputError

log = logging.getLogger(__name__)

SEPARATORS = "\t,;"  # a tab is the least likely to be part of a text
HEADER_LINES = 100  # how many lines a header may take, if its names have line breaks


class BrokenQuoting(InputError):
    """A quoted cell does not end where a cell should."""


def read_table(path: Entry, options: ReadOptions, need: Need) -> Iterator[Row]:
    header, first_line = find_header(path, options)
    if header.line > first_line and grids.roles_named(header, options):
        log.warning(f"{path}: skipped the lines above the header, which is line {header.line}.")
    dialect = _dialect(header.separator)
    if header.separator == "\t" and not _tsv_uses_quotes(path, options, header):
        dialect["quoting"] = csv.QUOTE_NONE
    if options.no_header:
        first = itertools.islice(_records(path, options, header, dialect), grids.GUESSING_ROWS)
        sample = [cells for _, cells in first]
        options = grids.with_guessed_columns(options, header, sample, need, str(path))
    where = f"{path}, line {max(header.line, 1)}"
    columns = choose_columns(header.names, options, need, where, class_names_in_card(path))
    if need is Need.CELLS and dialect["skipinitialspace"]:
        dialect["skipinitialspace"] = _pads_its_cells(path, options, header)
    records = _records(path, options, header, dialect, exact=need is Need.CELLS)
    rows = grids.grid_rows(path, _no_wider_than(header, records, path), columns, need)
    return _pointing_out_stray_quotes(rows, path, header) if need is Need.LABELS else rows


def find_header(path: Entry, options: ReadOptions) -> tuple[Header, int]:
    """The header, and the number of the first line that has any content."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))
    numbered = enumerate(read_lines(path, options.encoding), start=1)
    filled = ((number, line) for number, line in numbered if _has_content(line))
    lines = dict(itertools.islice(filled, grids.HEADER_SEARCH + 1))
    if not lines:
        raise InputError(f"{path}: the file is empty. It needs a header row and rows of texts.")

    def records(separator: str) -> list[list[str]]:
        quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
        return list(csv.reader(lines.values(), quoting=quoting, **_dialect(separator)))

    def evenness(separator: str) -> float:
        """The share of the records that have the commonest width, if that is more than one cell."""
        widths = Counter(map(len, records(separator)))
        return max((n for width, n in widths.items() if width > 1), default=0) / widths.total()

    separators = sorted(SEPARATORS, key=evenness, reverse=True)
    if options.no_header:  # a file of single texts has no separator, and a tab does it no harm
        separator = separators[0] if evenness(separators[0]) > 0.8 else "\t"
        return grids.numbered_header(records(separator), separator), min(lines)
    candidates = [
        _as_header(path, options, number, line, separator)
        for number, line in lines.items()
        for separator in separators
    ]
    # Where no line has a second cell, as in a list of texts, the separators' order is arbitrary.
    if not evenness(separators[0]) > 0.8:
        candidates.sort(key=lambda header: (-len(header.names), header.separator == "\t"))
    return grids.best_header(candidates, options), min(lines)


def _has_content(line: str) -> bool:
    return bool(line.strip(SEPARATORS + ' "\n')) or line.count('"') % 2 == 1


def _as_header(path: Entry, options: ReadOptions, number: int, line: str, separator: str) -> Header:
    """The record that starts on a line. It continues below if a quoted name has a line break."""
    names = next(csv.reader([line], **_dialect(separator)))
    if names[-1].endswith("\n"):
        lines = itertools.islice(read_lines(path, options.encoding), number - 1, None)
        reader = csv.reader(
            itertools.islice(lines, HEADER_LINES), strict=True, **_dialect(separator)
        )
        with suppress(csv.Error):  # the quote never closes, so it is just a character
            names = next(reader)
            return Header(number, names, separator, line_breaks=reader.line_num - 1)
    return Header(number, names, separator)


def _no_wider_than(
    header: Header, records: Iterator[tuple[int, list[str]]], path: Entry
) -> Iterator[tuple[str, list[str]]]:
    width = len(header.names)
    for line, cells in records:
        if is_filled(cells[width:]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells, but the "
                f"{'header has' if header.line else 'first rows have'} {width}. "
                f"Put double quotes around a text that contains {header.separator!r}."
            )
        if cells or width == 1:  # only in a table of one column is an empty line a row
            yield f"line {line}", cells


def _pointing_out_stray_quotes(rows: Iterator[Row], path: Entry, header: Header) -> Iterator[Row]:
    labels, long_cells = set(), {}
    for row in rows:
        yield row
        text_at, label_at = row.columns.text_at[0], row.columns.label_at[0]
        labels.add(row.cells[label_at].strip())
        if len(inner := row.cells[text_at].split("\n")[1:-1]) > 1:
            end = 0 if label_at < text_at else -1
            long_cells[row.place] = [line.split(header.separator)[end].strip() for line in inner]
    for place, ends in long_cells.items():
        if sum(end in labels for end in filter(None, ends)) > len(ends) / 2:
            log.warning(
                f"{path}, {place}: a quoted text runs over {len(ends) + 2} lines that look "
                'like rows of their own. If its first quote is part of the text, write it as """.'
            )


def _pads_its_cells(path: Entry, options: ReadOptions, header: Header) -> bool:
    """A space after a separator is part of its cell, unless the file needs it to be skipped."""
    try:
        records = _records(path, options, header, {"delimiter": header.separator})
        return any(is_filled(cells[len(header.names) :]) for _, cells in records)
    except BrokenQuoting:
        return True


def _tsv_uses_quotes(path: Entry, options: ReadOptions, header: Header) -> bool:
    """Spreadsheets quote TSV cells as in CSV, but in most data sets a quote is just a character.

    Read as quoting, a text that begins with one would swallow the rows after it.
    """

    def widths(**dialect: Any) -> Counter[int]:
        records = _records(path, options, header, {"delimiter": "\t", **dialect})
        return Counter(len(cells) for _, cells in records if any(cells))

    try:
        quoted = widths()
    except BrokenQuoting:
        return False
    plain = widths(quoting=csv.QUOTE_NONE)
    if quoted.total() < plain.total() and set(plain) == {len(header.names)}:
        log.warning(f"{path}: every line is a whole row, so double quotes are read as text.")
        return False
    return True


def _records(
    path: Entry, options: ReadOptions, header: Header, dialect: dict[str, Any], exact: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each record below the header, with the line that it starts on."""
    lines = read_lines(path, options.encoding, keep_ends=exact)
    above = header.line + header.line_breaks
    reader = csv.reader(itertools.islice(lines, above, None), strict=True, **dialect)
    start = above + 1
    try:
        for cells in reader:
            yield start, cells
            start = above + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error) and header.separator != "\t":
            raise too_long(path, f"line {start}") from error
        raise BrokenQuoting(
            f"{path}, line {start}: a cell that starts with a double quote does not end with one. "
            'Quote the whole cell, and write each quote inside it twice ("").'
        ) from error


def _dialect(separator: str) -> dict[str, Any]:
    return {"delimiter": separator, "skipinitialspace": separator != "\t"}
