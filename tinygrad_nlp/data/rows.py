"""What every reader gives, rows of a text and a label, and how columns are chosen for them."""

import logging
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tinygrad_nlp.errors import InputError

log = logging.getLogger(__name__)

USUAL_NAMES = {"text": ("text", "sentence", "review"), "label": ("label", "sentiment", "class")}

# Over a thousand times the longest IMDb review.
MAX_RECORD = 2**24


@dataclass(frozen=True)
class ReadOptions:
    """`config` names a Hub data set's configuration, or the subfolder that holds one."""

    text_column: str | None = None
    label_column: str | None = None
    encoding: str = "utf-8"
    config: str | None = None


class Row(NamedTuple):
    place: str  # such as "line 7", for messages
    text: str
    label: str


class MissingColumn(InputError):
    """None of the columns has the wanted name."""


def make_row(source: object, place: str, text: Any, label: Any) -> Row:
    """However a file was saved, the same text and label come out. What is missing is ""."""
    return Row(
        place, _cleaned(text, source, place, "text"), _cleaned(label, source, place, "label")
    )


def _cleaned(value: Any, source: object, place: str, role: str) -> str:
    if value is None or value != value:  # a table's empty cell can be NaN
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int | float):
        raise InputError(
            f"{source}, {place}: the {role} is a {type(value).__name__}, not one value. "
            f"Choose another column with --{role}-column, or from pandas save orient='records'."
        )
    text = str(value)
    if len(text) > MAX_RECORD:
        raise too_long(source, place)
    if not text.isascii():
        # JSON can spell half a surrogate pair, which nothing downstream can encode.
        whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = unicodedata.normalize("NFC", whole.replace("\ufeff", ""))
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def too_long(source: object, place: str) -> InputError:
    return InputError(
        f"{source}, {place}: this record is over the limit of {MAX_RECORD:,} characters. "
        "Put each text in a record of its own."
    )


def column_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).strip("\ufeff").casefold().split())


def wanted_names(role: str, options: ReadOptions) -> tuple[str, ...]:
    given = options.text_column if role == "text" else options.label_column
    return USUAL_NAMES[role] if given is None else (column_key(given),)


def choose_columns(
    names: Sequence[str], options: ReadOptions, needs_labels: bool, where: str
) -> tuple[int, int | None]:
    """The positions of the text and the label. Case and spaces in the names do not matter."""
    keys = [column_key(name) for name in names]

    def choose(role: str) -> int:
        wanted = wanted_names(role, options)
        found = [name for name in wanted if name in keys]
        if not found:
            listed = ", ".join(repr(name.strip()[:30]) for name in names[:20] if name.strip())
            raise MissingColumn(
                f"{where}: no {role} column named {' or '.join(map(repr, wanted))}; "
                f"found {listed}. Choose one with --{role}-column, or add a header row."
            )
        if keys.count(found[0]) > 1:
            raise InputError(f"{where}: several columns are named {found[0]!r}. Rename the others.")
        if len(found) > 1:
            log.warning(
                f"{where}: the {role} is read from {found[0]!r}, not {found[1]!r}. "
                f"Use --{role}-column to change that."
            )
        return keys.index(found[0])

    has_labels = needs_labels or any(name in keys for name in wanted_names("label", options))
    text, label = choose("text"), choose("label") if has_labels else None
    if text == label and needs_labels:
        raise InputError(f"{where}: {names[text]!r} cannot be both the text and the label column.")
    return text, label
