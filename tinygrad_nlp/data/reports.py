"""How labelled texts read in a REPL or a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tinygrad_nlp.data.labels import count_labels, members
from tinygrad_nlp.support.display import Report, Table, some
from tinygrad_nlp.support.printing import counted

if TYPE_CHECKING:
    from tinygrad_nlp.data.dataset import Dataset, Split


def split(rows: Split) -> Report:
    title = f"{counted(len(rows), 'text')}, {counted(len(count_labels(rows.labels)), 'label')}"
    cells = [(text, "; ".join(members(label))) for text, label in zip(rows.texts, rows.labels)]
    return [title, Table(["text", "label"], cells, left=2)]


def dataset(data: Dataset) -> Report:
    rows = [[name, next(iter(s.texts), ""), f"{len(s):,}"] for name, s in data.splits.items()]
    return [
        f"{title_of(data)}, with {counted(len(data.labels), 'label')}: {some(data.labels)}",
        Table(["split", "first text", "texts"], rows, left=2),
    ]


def title_of(data: Dataset) -> str:
    return data.name + " (synthetic data)" * data.synthetic
