"""Writing a table, a row at a time, in the format that its name ends in."""

import csv
import datetime
import io
import itertools
import json
import logging
import re
import tempfile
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

_FORMULA = re.compile(r"=.|[-+@].*[(|!]")


class Table(NamedTuple):
    names: Sequence[str]
    rows: Iterable[Sequence[Any]]
    has_header: bool = True


class Joined(tuple[Any, ...]):
    """Several values: a list in JSON, and a;b in a cell."""


def check_table(path: PathLike) -> None:
    """Call this before the work."""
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
    """The cells stay as they are. No mark would keep one from a spreadsheet and leave it so."""
    text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
    writer = csv.writer(text, "excel-tab" if path.suffix.lower() == ".tsv" else "excel")
    formula = None
    for row in itertools.chain([table.names] * table.has_header, table.rows):
        writer.writerow(cells := list(map(_as_text, row)))
        formula = formula or next(filter(_FORMULA.match, cells), None)
    text.detach()
    if formula:
        log.warning(
            f"{path}: a spreadsheet would take the cell {formula[:30]!r} for a formula. "
            "To open the table in one, write it as .xlsx, where text stays text."
        )


def _write_json_lines(file: BinaryIO, table: Table, path: Path) -> None:
    names: list[str] = []
    for name in table.names:  # a table may repeat a name, and an object may not
        names.append(unused_name(name, [*names, *table.names]) if name in names else name)
    for row in table.rows:
        record = {name: cell for name, cell in zip(names, row) if cell is not ABSENT}
        file.write(_as_json(record).encode(errors="backslashreplace") + b"\n")


def _write_workbook(file: BinaryIO, table: Table, path: Path) -> None:
    import xlsxwriter

    with tempfile.TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(packed := io.BytesIO(), options)
        sheet = book.add_worksheet()
        styles = {
            kind: book.add_format({"num_format": style})
            for kind, style in {
                datetime.date: "yyyy-mm-dd",
                datetime.datetime: "yyyy-mm-dd hh:mm:ss",
                datetime.time: "hh:mm:ss",
                datetime.timedelta: "[h]:mm:ss",
            }.items()
        }
        try:
            for at, row in enumerate(itertools.chain([table.names] * table.has_header, table.rows)):
                longest = max(len(_as_text(cell)) for cell in row)
                if at >= SHEET_ROWS or len(row) > SHEET_COLUMNS or longest > CELL_CHARACTERS:
                    raise InputError(
                        f"{path}, row {at + 1:,}: a sheet holds {SHEET_ROWS:,} rows, "
                        f"{SHEET_COLUMNS:,} columns and {CELL_CHARACTERS:,} characters in a cell. "
                        "Write CSV or JSON Lines instead."
                    )
                for column, cell in enumerate(row):
                    _write_cell(sheet, (at, column), cell, styles)
        finally:
            book.close()
    file.write(packed.getbuffer())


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
    if isinstance(value, dict):
        fields = (f"{_as_json(str(name))}: {_as_json(each)}" for name, each in value.items())
        return "{" + ", ".join(fields) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_as_json, value)) + "]"
    if isinstance(value, Numeral):
        return value
    return json.dumps(None if is_missing(value) else value, ensure_ascii=False, default=str)


_WRITERS: dict[str, Callable[[BinaryIO, Table, Path], None]] = {
    ".csv": _write_separated,
    ".tsv": _write_separated,
    ".jsonl": _write_json_lines,
    ".xlsx": _write_workbook,
}
