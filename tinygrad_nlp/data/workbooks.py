"""Reading Excel workbooks. A formula is read as the result that was saved with it."""

import bisect
import itertools
import logging
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.parsers.expat import ExpatError

from tinygrad_nlp.data import grids
from tinygrad_nlp.data.columns import MissingColumn, choose_columns, column_key
from tinygrad_nlp.data.entries import Entry
from tinygrad_nlp.data.grids import Header, is_filled
from tinygrad_nlp.data.rows import Columns, Need, ReadOptions, Row, whole
from tinygrad_nlp.data.sheet_scan import Cell, Unreadable
from tinygrad_nlp.data.survey import Survey
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.printing import counted

log = logging.getLogger(__name__)

MAX_BLANK_ROWS = 2**16  # `predict` writes a prediction for each blank row too

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ExpatError,
    EOFError,
    LookupError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
)


class Sheet(NamedTuple):
    name: str
    rows: dict[int, list[Any]]  # by their numbers, without the empty ones
    merged: list[tuple[Cell, Cell]]  # the first and the last cell of each range
    unreadable: Unreadable


def read_workbook(path: Entry, options: ReadOptions, need: Need) -> Iterator[Row]:
    sheet = _choose_sheet(path, _sheets(path, options.sheet), options)
    header, source = _header(sheet, options), f"{path} (sheet {sheet.name})"
    if header.line > min(sheet.rows) and grids.roles_named(header, options):
        log.warning(f"{source}: skipped the rows above the header, which is row {header.line}.")
    below = {number: cells for number, cells in sheet.rows.items() if number > header.line}
    if options.no_header:
        sample = list(itertools.islice(below.values(), grids.GUESSING_ROWS))
        options = grids.with_guessed_columns(options, header, sample, need, source)
    try:
        where = f"{source}, row {max(header.line, 1)}"
        columns = choose_columns(header.names, options, need, where)
    except MissingColumn:
        _refuse_formulas(source, [c for c in sheet.unreadable.formulas if c.row <= header.line])
        raise
    _check_unreadable(source, sheet.unreadable, header, columns, need)
    _check_merged(source, sheet.merged, below, columns, need)
    if need is Need.CELLS and below:
        below = _with_blank_rows(source, below, first=max(header.line + 1, min(sheet.rows)))
    records = ((f"row {number}", cells) for number, cells in below.items())
    return grids.grid_rows(source, records, columns, need)


def _header(sheet: Sheet, options: ReadOptions) -> Header:
    if options.no_header:
        return grids.numbered_header(list(sheet.rows.values()))
    filled = (number for number, cells in sheet.rows.items() if is_filled(cells))
    candidates = [
        Header(number, [str(cell) for cell in sheet.rows[number] if cell != ""])
        for number in itertools.islice(filled, grids.HEADER_SEARCH + 1)
    ]
    number = grids.best_header(candidates, options).line
    return Header(number, list(map(str, sheet.rows[number])))


def _choose_sheet(path: Entry, sheets: list[Sheet], options: ReadOptions) -> Sheet:
    """Skip sheets of notes. If several sheets look like data, ask the user to choose."""
    filled = [sheet for sheet in sheets if sheet.rows]
    if not filled:
        for sheet in sheets:
            _refuse_formulas(f"{path} (sheet {sheet.name})", sheet.unreadable.formulas)
        raise InputError(f"{path}: it is empty. It needs a header row and rows of texts.")
    named = [grids.roles_named(_header(sheet, options), options) for sheet in filled]
    most = max(named)
    best = [sheet for sheet, roles in zip(filled, named) if roles == most]
    if len(best) > 1:
        raise InputError(f"{path}: choose one of {_listed([s.name for s in best])} with --sheet.")
    if len(filled) > 1:
        log.info(f"{path}: reading the sheet {best[0].name!r}. See --sheet.")
    return best[0]


def _sheets(path: Entry, wanted: str | None) -> list[Sheet]:
    """The sheet that is wanted, or all that are visible."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        survey = Survey(path)
        survey.file.seek(0)
        book = CalamineWorkbook.from_filelike(survey.file)
        unreadable = {name: survey.check_sheet(name) for name in _names(path, book, wanted)}
        return [_read_sheet(book, name, cells) for name, cells in unreadable.items()]
    except InputError:
        raise
    except (CalamineError, *_DAMAGE) as error:
        raise InputError(
            f"{path}: not a complete .xlsx workbook, or it has a password. "
            "Save it as CSV (UTF-8), or again as a workbook."
        ) from error


def _names(path: Entry, book: Any, wanted: str | None) -> list[str]:
    from python_calamine import SheetVisibleEnum

    if wanted:
        if names := [name for name in book.sheet_names if column_key(name) == column_key(wanted)]:
            return names
        raise InputError(
            f"{path}: no sheet named {wanted!r}. Choose --sheet from {_listed(book.sheet_names)}."
        )
    sheets = book.sheets_metadata
    if hidden := [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]:
        log.warning(
            f"{path}: a hidden sheet is read only if --sheet names it. Hidden: {_listed(hidden)}."
        )
    return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]


def _read_sheet(book: Any, name: str, unreadable: Unreadable) -> Sheet:
    """From the first row with any content to the last."""
    sheet = book.get_sheet_by_name(name)
    above, left = sheet.start or (0, 0)
    rows = {
        number: [""] * left + list(map(whole, cells))
        for number, cells in enumerate(sheet.to_python(), start=above + 1)
        if cells.count("") < len(cells)
    }
    filled = [number for number, cells in rows.items() if is_filled(cells)]
    rows = {n: cells for n, cells in rows.items() if filled and filled[0] <= n <= filled[-1]}
    merged = [
        (Cell(first[0] + 1, first[1] + 1), Cell(last[0] + 1, last[1] + 1))
        for first, last in sheet.merged_cell_ranges or []
    ]
    return Sheet(name, rows, merged, unreadable)


def _check_unreadable(
    source: str, unreadable: Unreadable, header: Header, columns: Columns, need: Need
) -> None:
    used = {at + 1 for at in columns.used}
    formulas = [cell for cell in unreadable.formulas if cell.row >= header.line]
    _refuse_formulas(source, [cell for cell in formulas if cell.column in used])
    if formulas and (need is Need.CELLS or not header.line):
        log.warning(
            f"{source}, cell {formulas[0]}: formulas with no saved result are read as empty or 0."
        )
    if unreadable.errors:
        log.warning(
            f"{source}, cell {unreadable.errors[0]}: cells with an error, such as #N/A, are read "
            "as empty."
        )


def _refuse_formulas(source: str, cells: list[Cell]) -> None:
    if cells:
        raise InputError(
            f"{source}, cell {cells[0]}: a formula with no saved result "
            f"({counted(len(cells), 'cell')} in all). Open the workbook in a spreadsheet program, "
            "recalculate it and save it."
        )


def _check_merged(
    source: str,
    merged: list[tuple[Cell, Cell]],
    rows: dict[int, list[Any]],
    columns: Columns,
    need: Need,
) -> None:
    """Merged cells show one value beside several rows, but only the first row holds it."""
    used = columns.used
    if not merged:
        return
    if need is Need.LABELS:  # a row with neither a text nor a label loses nothing
        rows = {n: cells for n, cells in rows.items() if is_filled(cells[at] for at in used)}
    for at in used:
        # The other rows are empty, or keep older values that nobody sees.
        pairs = itertools.pairwise(rows)
        changes = [n for above, n in pairs if rows[n][at] == "" or rows[n][at] != rows[above][at]]
        for first, last in merged:
            value = rows.get(first.row, [])[first.column - 1 : first.column]
            covers_change = bisect.bisect(changes, first.row) < bisect.bisect(changes, last.row)
            if first.column <= at + 1 <= last.column and covers_change and is_filled(value):
                message = (
                    f"{source}: the cells {first}:{last} are merged, so only row {first.row} holds "
                    "their value. Unmerge them, and fill in every row."
                )
                if need is Need.LABELS:
                    raise InputError(message)
                log.warning(message)
                break


def _with_blank_rows(source: str, rows: dict[int, list[Any]], first: int) -> dict[int, list[Any]]:
    numbers = range(first, max(rows) + 1)
    if (blank := len(numbers) - len(rows)) > max(MAX_BLANK_ROWS, len(rows)):
        raise InputError(
            f"{source}: {blank:,} blank rows lie above its last cell, which is in row "
            f"{max(rows)}. Delete stray cells far from the table."
        )
    return {number: rows.get(number, []) for number in numbers}


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:20])) + ", ..." * (len(names) > 20)
