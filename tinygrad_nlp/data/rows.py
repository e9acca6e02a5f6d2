"""The types that all readers share, and the cleaning of a cell's value."""

import datetime
import enum
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Number
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tinygrad_nlp.errors import InputError

# Over a thousand times the longest IMDb review.
MAX_RECORD = 2**24

HIDDEN_LABEL = "-1"
YES, NO = {"1", "1.0", "true", "yes", "y", "x"}, {"0", "0.0", "false", "no", "n", ""}
ABSENT: Any = object()  # a field that a JSON record lacks, which is not the same as null

Label: TypeAlias = str | tuple[str, ...]  # one label, or any number of them
Text: TypeAlias = str | tuple[str, str]  # one text, or a pair such as a question and an answer


@dataclass(frozen=True)
class ReadOptions:
    """How to read a data file. Each field is also a command-line option, such as `--sheet`.

    - `text_column`: the column of the text. Several columns are joined with a space.
    - `label_column`: the column of the label. Several columns each hold 0 or 1 for one label.
    - `encoding`: the encoding of a text file.
    - `config`: a Hub data set's configuration, or the subfolder that holds one.
    - `no_header`: the first row is data, and the columns are called "1", "2" and so on.
    - `sheet`: the sheet of a workbook.
    - `multi_label`: a cell such as "a;b" holds two labels. A string lists the separators to try.
    - `pair_column`: the column of a second text. Each text is then a tuple of two strings.
    """

    text_column: str | Sequence[str] | None = None
    label_column: str | Sequence[str] | None = None
    encoding: str = "utf-8"
    config: str | None = None
    no_header: bool = False
    sheet: str | None = None
    multi_label: bool | str = False
    pair_column: str | None = None


class Need(enum.Enum):
    """What the caller will use. Other columns are not read, so they cannot cause an error."""

    TEXTS = enum.auto()
    LABELS = enum.auto()  # and texts
    CELLS = enum.auto()  # texts, and every row and cell exactly as it is


class Row(NamedTuple):
    place: str  # such as "line 7", for messages
    text: Text
    label: Label  # "" if it is missing, and () if no label applies
    columns: "Columns"
    cells: Sequence[Any]


@dataclass(frozen=True)
class Columns:
    """A table's column names, and the positions of its text, label and pair columns."""

    names: Sequence[str]
    text_at: list[int]
    label_at: list[int]
    class_names: Mapping[str, str] = field(default_factory=dict)  # by their numbers
    varies: bool = False  # whether other rows of the file may have other columns
    pair_at: int | None = None

    @property
    def used(self) -> list[int]:
        return self.text_at + self.label_at + ([] if self.pair_at is None else [self.pair_at])

    def row(self, source: object, place: str, cells: Sequence[Any]) -> Row:
        parts = [cleaned(cells[at], source, place, "text") for at in self.text_at]
        first = " ".join(filter(None, parts))
        text: Text = first
        if self.pair_at is not None:
            text = (first, cleaned(cells[self.pair_at], source, place, "pair"))
        label: Label = ""
        if len(self.label_at) == 1:
            label = self._label(cells[self.label_at[0]], source, place)
        elif self.label_at:
            label = self._ticked(cells, source, place)
        return Row(place, text, label, self, cells)

    def as_options(self, options: ReadOptions) -> ReadOptions:
        """The options that name these columns."""
        text, label = (
            tuple(self.names[at].strip() for at in chosen)
            for chosen in (self.text_at, self.label_at)
        )
        return replace(options, text_column=text, label_column=label)

    def _label(self, value: Any, source: object, place: str) -> Label:
        is_list = isinstance(value, list | tuple | set | np.ndarray)
        labels = [cleaned(each, source, place, "label") for each in (value if is_list else [value])]
        named = [self.class_names.get(label, label) for label in labels]
        return tuple(filter(None, named)) if is_list else named[0]

    def _ticked(self, cells: Sequence[Any], source: object, place: str) -> Label:
        marks = {
            self.names[at].strip(): cleaned(cells[at], source, place, "label").lower()
            for at in self.label_at
        }
        if HIDDEN_LABEL in marks.values():
            return ""
        for name, mark in marks.items():
            if mark not in YES and mark not in NO:
                raise InputError(
                    f"{source}, {place}: the column {name!r} holds {mark[:30]!r}. With several "
                    "--label-column, each one holds 1 where its label applies, and otherwise 0."
                )
        return tuple(name for name, mark in marks.items() if mark in YES)


def parts_of(text: Text) -> tuple[str, ...]:
    """The one text, or both texts of a pair."""
    return text if isinstance(text, tuple) else (text,)


def no_columns_for_pairs(source: object) -> InputError:
    return InputError(f"{source}: it has no columns. --pair-column needs a table, such as CSV.")


def is_missing(value: Any) -> bool:
    """Whether `value` is None, NaN, or pandas' NA or NaT, which cannot be compared."""
    is_mark = value is None or value is ABSENT or type(value).__name__ in ("NAType", "NaTType")
    return is_mark or bool(value != value)


def cleaned(value: Any, source: object, place: str, role: str) -> str:
    """A cell as a string that does not depend on the file format. A missing value gives ""."""
    if not isinstance(value, str):
        if not isinstance(value, np.ndarray) and is_missing(value):
            return ""
        if isinstance(value, bool | np.bool_):
            return str(value).lower()
        if not isinstance(value, Number | datetime.date | datetime.time | datetime.timedelta):
            raise InputError(
                f"{source}, {place}: the {role} is a {type(value).__name__}, not one value. "
                f"Choose another column with --{role}-column, or from pandas save orient='records'."
            )
    text = str(value)
    if len(text) > MAX_RECORD:
        raise too_long(source, place)
    if not text.isascii():
        text = unicodedata.normalize("NFC", encodable(text).replace("\ufeff", ""))
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def encodable(text: str) -> str:
    """Replace unpaired surrogates. JSON can hold them, but UTF-8 cannot encode them."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def whole(value: Any) -> Any:
    """Turn 7.0 into 7. Workbooks, and data frame columns with gaps, store 7 as a float."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= 2**53
    return int(value) if is_whole else value


def too_long(source: object, place: str) -> InputError:
    return InputError(
        f"{source}, {place}: this record is over the limit of {MAX_RECORD:,} characters. "
        "Put each text in a record of its own."
    )
