"""Writing a table as CSV, TSV, JSON Lines or an Excel workbook, one row at a time."""

import csv
import datetime
import io
import itertools
import json
import logging
import re
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from tinygrad_nlp.data.records import Numeral
from tinygrad_nlp.data.rows import ABSENT, encodable, is_missing
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.files import PathLike, check_writable, replacing

log = logging.getLogger(__name__)

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767
SHEET_DIGITS = 15  # a spreadsheet would round a longer number, such as a tweet's id

# Whatever starts with one of these signs, unless it is just a number.
_FORMULA = re.compile(r"\s*(?![-+][0-9.,]+([eE][-+]?[0-9]+)?%?\s*\Z)[-+=@]\s*\S")
_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)
_TIME_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class Table(NamedTuple):
    names: Sequence[str]
    rows: Iterable[Sequence[Any]]
    has_header: bool = True


class Joined(tuple[Any, ...]):
    """Several values: a list in JSON, and a;b in a cell."""


def check_table(path: PathLike) -> None:
    """Raise if no table can be written to `path`. Call it before a long computation."""
    if Path(path).suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: a table's name must end in {', '.join(_WRITERS)}")
    check_writable(path)


def write_table(path: PathLike, table: Table) -> None:
    check_table(path)
    with replacing(path) as file:
        _WRITERS[Path(path).suffix.lower()](file, table, Path(path))


def unused_name(name: str, taken: Iterable[str]) -> str:
    numbered, used = (f"{name}_{number}" for number in itertools.count(2)), set(taken)
    return next(each for each in itertools.chain([name], numbered) if each not in used)


def _write_separated(file: BinaryIO, table: Table, path: Path) -> None:
    """Warn of cells that look like formulas. Escaping them would change the data."""
    text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
    writer = csv.writer(text, "excel-tab" if path.suffix.lower() == ".tsv" else "excel")
    formula = None
    for row in itertools.chain([table.names] * table.has_header, table.rows):
        writer.writerow(cells := list(map(_as_text, row)))
        formula = formula or next(filter(_FORMULA.match, cells), None)
    text.detach()
    if formula:
        log.warning(
            f"{path}: a spreadsheet would run the cell {formula[:30]!r} as a formula. To open the "
            "table in a spreadsheet, write it as .xlsx, where text stays text."
        )


def _write_json_lines(file: BinaryIO, table: Table, path: Path) -> None:
    names = _distinct(table.names)
    for row in table.rows:
        record = {name: cell for name, cell in zip(names, row) if cell is not ABSENT}
        file.write(_as_json(record).encode(errors="backslashreplace") + b"\n")


def _distinct(names: Sequence[str]) -> list[str]:
    """A table may repeat a name, and a JSON object may not."""
    taken, counts, distinct = set(names), Counter[str](), []
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name}_{counts[name]}" in taken:
            counts[name] += 1
        distinct.append(name if counts[name] == 1 else f"{name}_{counts[name]}")
    return distinct


def _write_workbook(file: BinaryIO, table: Table, path: Path) -> None:
    import xlsxwriter

    packed = io.BytesIO()
    try:
        # After an error a file may still be open, and Windows cannot delete an open file.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
            with xlsxwriter.Workbook(packed, options) as book:
                _write_sheet(book, table, path)
    except (OSError, xlsxwriter.exceptions.FileCreateError) as error:
        cause = error if isinstance(error, OSError) else error.args[0]
        traceback.clear_frames(cause.__traceback__)  # closes its archive while `packed` is open
        raise InputError(
            f"{path}: cannot write: {cause.strerror}, in the temporary folder where a workbook is "
            "built. Any earlier version is unchanged; free some space or set TMPDIR."
        ) from error
    file.write(packed.getbuffer())


def _write_sheet(book: Any, table: Table, path: Path) -> None:
    sheet = book.add_worksheet()
    styles = {kind: book.add_format({"num_format": code}) for kind, code in _TIME_FORMATS.items()}
    for at, row in enumerate(itertools.chain([table.names] * table.has_header, table.rows)):
        if at >= SHEET_ROWS or len(row) > SHEET_COLUMNS:
            raise InputError(
                f"{path}, row {at + 1:,}: a sheet holds {SHEET_ROWS:,} rows and "
                f"{SHEET_COLUMNS:,} columns. Write CSV or JSON Lines instead."
            )
        for column, cell in enumerate(row):
            # Excel counts in units of UTF-16, which are two bytes each.
            if len(_as_text(cell).encode("utf-16-le", "surrogatepass")) > 2 * CELL_CHARACTERS:
                raise InputError(
                    f"{path}, row {at + 1:,}: a sheet holds {CELL_CHARACTERS:,} characters in a "
                    "cell, and an emoji counts as two. Write CSV or JSON Lines instead."
                )
            _write_cell(sheet, (at, column), cell, styles)


def _write_cell(sheet: Any, place: tuple[int, int], cell: Any, styles: Mapping[type, Any]) -> None:
    text = encodable(_as_text(cell))
    is_whole = text.lstrip("-").isdigit()
    if not text:
        return
    if isinstance(cell, bool):
        sheet.write_boolean(*place, cell)
    elif isinstance(cell, Real | Numeral) and abs(float(text)) < (
        10**SHEET_DIGITS if is_whole else float("inf")
    ):
        sheet.write_number(*place, float(text))
    elif type(cell) in styles and not getattr(cell, "tzinfo", None) and _is_after_1900(cell):
        sheet.write_datetime(*place, cell, styles[type(cell)])
    elif text.startswith("<r>"):  # XlsxWriter would take the whole string for its own markup
        sheet.write_rich_string(*place, text[0], text[1], text[2:])
    else:
        sheet.write_string(*place, text)


def _is_after_1900(moment: Any) -> bool:
    return bool(getattr(moment, "year", 1901) > 1900)


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Joined):
        return ";".join(map(str, cell))
    if isinstance(cell, list | dict):
        return _as_json(cell)
    return "" if is_missing(cell) else str(cell)


def _as_json(value: Any) -> str:
    """Like json.dumps, but a number that was read keeps its digits."""
    if isinstance(value, Numeral):
        return value
    if isinstance(value, str):
        return _ENCODER.encode(value)
    if isinstance(value, dict):
        fields = (f"{_as_json(str(name))}: {_as_json(each)}" for name, each in value.items())
        return "{" + ", ".join(fields) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_as_json, value)) + "]"
    return _ENCODER.encode(None if is_missing(value) else value)


_WRITERS: dict[str, Callable[[BinaryIO, Table, Path], None]] = {
    ".csv": _write_separated,
    ".tsv": _write_separated,
    ".jsonl": _write_json_lines,
    ".xlsx": _write_workbook,
}
