"""Finding the header row and reading the rows below it, for both CSV files and workbooks."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from tinygrad_nlp.data.columns import USUAL_NAMES, Preferred, column_key, found_columns
from tinygrad_nlp.data.rows import Columns, Need, ReadOptions, Row
from tinygrad_nlp.support.printing import counted

log = logging.getLogger(__name__)

HEADER_SEARCH = 20  # how many lines with content may come before the header
GUESSING_ROWS = 1000


class Header(NamedTuple):
    line: int  # 0 if there is none
    names: list[str]
    separator: str = ""
    line_breaks: int = 0  # inside its quoted names


def roles_named(header: Header, options: ReadOptions) -> int:
    return sum(bool(found_columns(role, header.names, options)) for role in ("text", "label"))


def best_header(candidates: Sequence[Header], options: ReadOptions) -> Header:
    """The first line that names the most wanted columns. The lines above it are a title."""

    def fitness(header: Header) -> tuple[int, bool, int]:
        is_wide = len({column_key(name) for name in header.names} - {""}) > 1
        return roles_named(header, options), is_wide, -header.line

    def width(header: Header) -> int:
        return sum(bool(name.strip()) for name in header.names)

    def is_a_row(header: Header) -> bool:
        """Whether this is a data row below the real header, with a cell such as "review"."""
        above = [h for h in candidates if h.line < header.line and h.separator == header.separator]
        full = [h for h in above if width(h) >= max(width(header), 2)]
        return any(roles_named(h, options) or roles_named(header, options) < 2 for h in full)

    return max((header for header in candidates if not is_a_row(header)), key=fitness)


def numbered_header(records: Sequence[Sequence[Any]], separator: str = "") -> Header:
    width = max(map(len, records))
    return Header(0, [str(number) for number in range(1, width + 1)], separator)


def with_guessed_columns(
    options: ReadOptions, header: Header, sample: Sequence[Sequence[Any]], need: Need, where: str
) -> ReadOptions:
    """Guess the columns of a table with no header: texts are long, and labels repeat."""
    columns = {
        name: [str(cells[at]) for cells in sample if at < len(cells) and is_filled([cells[at]])]
        for at, name in enumerate(header.names)
    }
    rankings: dict[str, Callable[[list[str]], tuple[int, int]]] = {
        "text": lambda cells: (-sum(len(cell.split()) for cell in cells), -len("".join(cells))),
        "label": lambda cells: (not cells, len(set(cells))),
    }
    roles = ["text", "label"] if need is Need.LABELS else ["text"]
    for role in roles:
        given = getattr(options, f"{role}_column")
        is_open = not given or isinstance(given, Preferred)
        taken = [n for r in USUAL_NAMES for g in found_columns(r, header.names, options) for n in g]
        free = [name for name in columns if name not in taken]
        if is_open and free and not found_columns(role, header.names, options):
            name = min(free, key=lambda name: rankings[role](columns[name]))
            log.warning(f"{where}: the {role} is taken from column {name}. See --{role}-column.")
            changes: Any = {f"{role}_column": name}
            options = replace(options, **changes)
    return options


def grid_rows(
    source: object, records: Iterable[tuple[str, list[Any]]], columns: Columns, need: Need
) -> Iterator[Row]:
    names, overflows = columns.names, []
    named = max(at for at, name in enumerate(names) if name.strip()) + 1
    for place, cells in records:
        if need is not Need.CELLS:
            if not is_filled(cells) or cells == names:
                continue  # a blank row, or the header again where two files were joined
            if is_filled(cells[named:]):
                overflows.append(place)
        yield columns.row(source, place, (cells + [""] * len(names))[: len(names)])
    if overflows:
        log.warning(
            f"{source}, {overflows[0]}: ignored cells in columns with no name, in "
            f"{counted(len(overflows), 'row')}. If they are part of the text, quote the text."
        )


def is_filled(cells: Iterable[Any]) -> bool:
    return any(str(cell).strip() for cell in cells)
