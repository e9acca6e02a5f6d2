"""Excel workbooks. A cell is read as its value, and a formula as the result that was saved."""

import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from tinygrad_nlp.data import grids
from tinygrad_nlp.data.columns import Columns, column_key
from tinygrad_nlp.data.entries import Entry, open_bytes
from tinygrad_nlp.data.grids import Header, is_filled
from tinygrad_nlp.data.rows import Need, ReadOptions, Row, whole
from tinygrad_nlp.errors import InputError

log = logging.getLogger(__name__)

# Like a JSON array, a workbook is read whole. A sheet takes memory for its empty cells too.
MAX_BYTES, MAX_CELLS = 2**30, 2**26

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')

Sheet = list[tuple[int, list[Any]]]  # the rows, with their numbers


def read_workbook(path: Entry, options: ReadOptions, need: Need) -> Iterator[Row]:
    name, sheet = _choose_sheet(path, _sheets(path, options.sheet), options)
    header, source = _header(sheet, options), f"{path} (sheet {name})"
    if header.line > sheet[0][0] and grids.roles_named(header, options):
        log.warning(f"{source}: skipped what stands above the header, which is row {header.line}.")
    below = [(f"row {number}", cells) for number, cells in sheet if number > header.line]
    if options.no_header:
        sample = [cells for _, cells in below[: grids.GUESSING_ROWS]]
        options = grids.with_guessed_columns(options, header, sample, need, source)
    columns = Columns.choose(header.names, options, need, f"{source}, row {max(header.line, 1)}")
    return grids.grid_rows(source, below, columns, need)


def _header(sheet: Sheet, options: ReadOptions) -> Header:
    if options.no_header:
        return grids.numbered_header([cells for _, cells in sheet])
    filled = [(number, cells) for number, cells in sheet[: grids.GUESSING_ROWS] if is_filled(cells)]
    candidates = [Header(number, list(map(str, cells))) for number, cells in filled]
    return grids.best_header(candidates[: grids.HEADER_SEARCH + 1], options)


def _choose_sheet(path: Entry, sheets: dict[str, Sheet], options: ReadOptions) -> tuple[str, Sheet]:
    """Beside the data, a workbook often has notes. Between two of data, the user chooses."""
    if not sheets:
        raise InputError(f"{path}: it is empty. It needs a header row and rows of texts.")
    named = {n: grids.roles_named(_header(sheet, options), options) for n, sheet in sheets.items()}
    best = [name for name in sheets if named[name] == max(named.values())]
    if len(best) > 1:
        raise InputError(f"{path}: choose one of {', '.join(map(repr, best))} with --sheet.")
    if len(sheets) > 1:
        log.info(f"{path}: reading the sheet {best[0]!r}. See --sheet.")
    return best[0], sheets[best[0]]


def _sheets(path: Entry, wanted: str | None) -> dict[str, Sheet]:
    """The sheet that is wanted, or all that have content, each from its first row with any."""
    from python_calamine import CalamineError, CalamineWorkbook

    with open_bytes(path) as file:
        content = file.read(MAX_BYTES + 1)
    sheets = {}
    try:
        _check_size(path, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [n for n in book.sheet_names if not wanted or column_key(n) == column_key(wanted)]
        if not names:
            listed = ", ".join(map(repr, book.sheet_names))
            raise InputError(f"{path}: no sheet named {wanted!r}. Choose --sheet from {listed}.")
        for name in names:
            rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            if filled := [at for at, cells in enumerate(rows) if is_filled(cells)]:
                span = range(filled[0], filled[-1] + 1)
                sheets[name] = [(at + 1, list(map(whole, rows[at]))) for at in span]
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"{path}: not a whole .xlsx workbook, or one with a password. "
            "Save it as CSV (UTF-8), or again as a workbook."
        ) from error
    return sheets


def _check_size(path: Entry, content: bytes) -> None:
    remedy = "Save the sheet as CSV (UTF-8)."
    too_large = InputError(f"{path}: over the limit of {MAX_BYTES:,} bytes, unpacked. {remedy}")
    if len(content) > MAX_BYTES:
        raise too_large
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise too_large
    for name in (name for name in archive.namelist() if "worksheets/" in name):
        letters, rows = {b"A"}, 1
        if b' t="e"' in (sheet := archive.read(name)):
            log.warning(f"{path}: cells with an error, such as #N/A, are read as empty.")
        for cell in _FILLED_CELL.finditer(sheet):
            letters.add(cell[1])
            rows = max(rows, int(cell[2]))
        last = max(letters, key=lambda column: (len(column), column))
        width = sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(last[::-1]))
        if rows * width > MAX_CELLS:
            raise InputError(
                f"{path}: a sheet reaches {last.decode()}{rows}, over the limit of "
                f"{MAX_CELLS:,} cells. Delete stray cells. Or: {remedy}"
            )
