"""One pass over the XML of a worksheet, to measure it and to find cells with no readable value."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, TypeAlias

from tinygrad_nlp.errors import InputError

MAX_DAYS = 999_999_999  # the most that a timedelta holds

Attributes: TypeAlias = dict[str, str]


class Cell(NamedTuple):
    """A place in a sheet. As in Excel, rows and columns count from 1."""

    row: int
    column: int

    def __str__(self) -> str:
        letters, rest = "", self.column
        while rest:
            rest, letter = divmod(rest - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"{letters}{self.row}"


@dataclass
class Unreadable:
    """The cells of a sheet that have no value to read. calamine does not report these."""

    errors: list[Cell] = field(default_factory=list)
    formulas: list[Cell] = field(default_factory=list)  # those with no saved result


class SheetScan:
    """The handlers that an XML parser calls for the elements of one sheet.

    A cell is written as `<c r="B2" t="kind" s="style"><f>formula</f><v>value</v></c>`.
    """

    def __init__(self, source: str, string_sizes: list[int], formats: dict[str, str]) -> None:
        self.source = source
        self.string_sizes = string_sizes  # in bytes, for each of the workbook's shared strings
        self.formats = formats  # the number format of each style
        self.unreadable = Unreadable()
        self.zeros: list[Cell] = []  # formulas whose result is 0
        self.has_results = False  # whether any formula has another result
        self.last_row = self.last_column = self.shared_bytes = 0
        # The cell that is being read:
        self.row = self.column = 0
        self.attributes: Attributes = {}
        self.has_formula = False
        self.value: str | None = None
        self.text: list[str] = []

    def start(self, tag: str, attributes: Attributes) -> None:
        tag = local_name(tag)
        self.text.clear()
        if tag == "c":
            self.attributes = attributes
            self.has_formula = False
            self.value = None
            if place := attributes.get("r"):
                letters = place.rstrip("0123456789")
                self.row = int(place[len(letters) :])
                self.column = _column_number(letters)
            else:
                self.column += 1
        elif tag == "row":
            self.row = int(attributes.get("r", self.row + 1))
            self.column = 0
        elif tag == "f":
            self.has_formula = True

    def end(self, tag: str) -> None:
        tag = local_name(tag)
        if tag == "v":
            self.value = "".join(self.text).strip()
        elif tag == "is":  # a text that is written in the cell itself
            self.value = "text"
        elif tag == "c":
            kind = self.attributes.get("t", "n")
            if self.has_formula:
                self._note_formula(kind)
            if self.value or (self.value is not None and kind != "n"):
                self._note_value(kind, self.value)

    def _note_formula(self, kind: str) -> None:
        is_empty_text = self.value == "" and kind == "str"
        if not (self.value or is_empty_text):
            self.unreadable.formulas.append(Cell(self.row, self.column))
        elif self.value == "0" and kind == "n":
            self.zeros.append(Cell(self.row, self.column))
        else:
            self.has_results = True

    def _note_value(self, kind: str, value: str) -> None:
        self.last_row = max(self.last_row, self.row)
        self.last_column = max(self.last_column, self.column)
        if kind == "s" and value.isdigit():
            self.shared_bytes += self.string_sizes[int(value)]
        elif kind == "e":
            self.unreadable.errors.append(Cell(self.row, self.column))
        elif kind == "n" and (code := self.formats.get(self.attributes.get("s", "0"))):
            self._check_time(code, value)

    def _check_time(self, code: str, value: str) -> None:
        """A date far in the future comes as a number, but these would make calamine fail."""
        try:
            days = float(value)
        except ValueError:
            return
        is_too_long = "[" in code and abs(days) > MAX_DAYS
        is_too_early = days < -100 * MAX_DAYS and re.search("[dmyhs]", code)
        if is_too_long or is_too_early:
            raise InputError(
                f"{self.source}, cell {Cell(self.row, self.column)}: {days:g} days is out of range "
                "for a date or a duration. Correct the cell, or format it as a number."
            )


def local_name(name: str) -> str:
    """A name without the prefix that some programs write, as in x:row."""
    return name.rpartition(":")[2] if ":" in name else name


@cache
def _column_number(letters: str) -> int:
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError("a column has one to three letters")
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
