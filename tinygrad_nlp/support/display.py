"""Showing a report, which is a list of lines and tables, as text or as HTML.

A command prints the whole report. The Python prompt and a notebook show a shortened form.
"""

import base64
import html
import io
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.printing import format_table, printable

MAX_ROWS, LAST_ROWS = 15, 3
MAX_CELL, MAX_LINE = 70, 300


class Table(NamedTuple):
    """The first `left` columns are words, aligned left. The rest are numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    left: int = 1


Report: TypeAlias = list[str | Table]


def displays(
    report: Callable[[Any], Report], figure: Callable[[Any], Any] = lambda _: None
) -> tuple[Callable[[Any], str], Callable[[Any], str]]:
    """A class's `__repr__` and `_repr_html_`. A notebook also gets the `figure`, if any."""

    def text(self: Any) -> str:
        return as_text(map(_shortened, report(self))).rstrip()

    def markup(self: Any) -> str:
        body = "".join(_as_html(_shortened(part)) for part in report(self))
        # MathJax 2 and 3 each have a class that keeps them from typesetting "$5 or $6".
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}{_image(figure, self)}</div>'

    return text, markup


def as_text(report: Iterable[str | Table]) -> str:
    return "".join(
        f"{format_table(*part)}\n\n" if isinstance(part, Table) else f"{printable(part)}\n"
        for part in report
    )


def cut(value: object, length: int = MAX_CELL) -> str:
    text = printable(str(value)[: length + 1])
    return text if len(text) <= length else f"{text[: length - 3]}..."


def some(items: Sequence[object], count: int = 8) -> str:
    """The first few, such as `'a', 'b', ...`."""
    listed = ", ".join(cut(repr(item), 30) for item in items[:count])
    return listed + ", ..." * (len(items) > count)


def _shortened(part: str | Table) -> str | Table:
    if not isinstance(part, Table):
        return cut(part, MAX_LINE)
    rows = list(part.rows)
    if len(rows) > MAX_ROWS:  # the last rows stay, since totals come there
        gap = f"... {len(rows) - MAX_ROWS + 1:,} more"
        rows[MAX_ROWS - LAST_ROWS - 1 : -LAST_ROWS] = [[gap, *[""] * (len(part.header) - 1)]]
    header, *cells = ([cut(cell) for cell in row] for row in [part.header, *rows])
    return Table(header, cells, part.left)


def _as_html(part: str | Table) -> str:
    if not isinstance(part, Table):
        return f"<div>{html.escape(part)}</div>"

    def row(cells: Sequence[object], tag: str) -> str:
        return "".join(
            f'<{tag} style="text-align:{"left" if at < part.left else "right"}">'
            f"{html.escape(str(cell))}</{tag}>"
            for at, cell in enumerate(cells)
        )

    body = "".join(f"<tr>{row(cells, 'td')}</tr>" for cells in part.rows)
    head = f"<thead><tr>{row(part.header, 'th')}</tr></thead>"
    return f'<table style="margin:0.7em 0">{head}<tbody>{body}</tbody></table>'


def _image(draw: Callable[[Any], Any], value: Any) -> str:
    try:
        figure = draw(value)
    except InputError:  # without the extra `plot`, the tables will do
        return ""
    if figure is None:
        return ""
    figure.savefig(file := io.BytesIO(), format="png", dpi=90)
    data = base64.b64encode(file.getvalue()).decode()
    return f'<img alt="A plot of these results" src="data:image/png;base64,{data}">'
