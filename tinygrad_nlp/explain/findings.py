"""`Finding`, which describes one likely mistake, and two helpers that the checks share."""

from collections.abc import Iterator
from dataclasses import dataclass

from tinygrad_nlp.engine.graph import Node
from tinygrad_nlp.ops import (
    arithmetic,
    indexing,
    matrix,
    shape,
)
from tinygrad_nlp.support.printing import printable

MOVES = (
    shape.Reshape,
    shape.Permute,
    matrix.Transpose,
    arithmetic.Copy,
    indexing.Index,
    shape.Cat,
    shape.Stack,
)


@dataclass(frozen=True)
class Finding:
    """One likely mistake, as reported by `diagnose` or `watch`.

    `kind` is a short name, such as "dead-relu". docs/diagnosis.md lists all kinds. `message` says
    what was seen, why it matters and what to change. `watch` also sets `file` and `line` to the
    place in your code. `diagnose` leaves them as None.
    """

    kind: str
    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}: " if self.file else ""
        return printable(f"{place}{self.kind}: {self.message}")  # it holds names that users chose


def sources(node: Node, through: tuple[type, ...] = MOVES) -> Iterator[Node]:
    """The ops that computed a node's input, skipping reshapes and constant factors (dropout)."""
    stack, seen = [node.parents[0]], set()
    while stack:
        source = stack.pop()
        if isinstance(source, Node) and source not in seen:
            seen.add(source)
            is_scaling = isinstance(source.op, arithmetic.Mul) and None in source.parents
            if is_scaling or isinstance(source.op, through):
                stack += source.parents
            else:
                yield source
