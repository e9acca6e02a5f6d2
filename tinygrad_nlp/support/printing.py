"""How figures and users' text are shown in a terminal."""

import re
from collections.abc import Iterable, Sequence

# Control codes, text-direction overrides, line separators, and what no encoding can write.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str, keep: str = "") -> str:
    """Users' text with its control characters spelled out, so that it cannot steer a terminal."""
    return _CONTROLS.sub(
        lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """Plain text in columns. The first `left` are words, aligned left; the rest are numbers."""
    from rich.cells import cell_len  # a Chinese character takes two cells of a terminal

    lines = [[printable(str(cell)) for cell in row] for row in [header, *rows]]
    for at in range(len(header)):
        width = max(cell_len(line[at]) for line in lines)
        for line in lines:
            padding = " " * (width - cell_len(line[at]))
            line[at] = line[at] + padding if at < left else padding + line[at]
    return "\n".join("  ".join(line).rstrip() for line in lines)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"
