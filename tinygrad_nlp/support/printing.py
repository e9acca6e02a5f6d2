"""Formatting numbers, tables and users' text for a terminal."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

# Control codes, text-direction overrides, line separators, and what no encoding can write.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str, keep: str = "") -> str:
    """The text with its control characters escaped, so that a terminal does not act on them."""
    return _CONTROLS.sub(
        lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Sequence[str], most: int = 6) -> str:
    """The first names, as in "a, b and 3 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """Plain text in columns. The first `left` are words, aligned left; the rest are numbers."""
    lines = [[printable(str(cell)) for cell in row] for row in [header, *rows]]
    for at in range(len(header)):
        width = max(_cells(line[at]) for line in lines)
        for line in lines:
            padding = " " * (width - _cells(line[at]))
            line[at] = line[at] + padding if at < left else padding + line[at]
    return "\n".join("  ".join(line).rstrip() for line in lines)


def _cells(text: str) -> int:
    """Its width in a terminal: a Chinese character takes two cells, and an accent none."""
    shown = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in shown)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"
