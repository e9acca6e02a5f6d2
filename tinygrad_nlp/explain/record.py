"""A record of one pass: each tensor, and the gradients that each backward rule computed.

The text stepper, the pictures and the HTML page all read this record.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tinygrad_nlp.engine import edits
from tinygrad_nlp.engine.gradients import Gradient, Sent
from tinygrad_nlp.engine.graph import Node, Vertex, walk
from tinygrad_nlp.engine.scattered import Scattered, as_dense
from tinygrad_nlp.explain.labels import Labels, value_seen
from tinygrad_nlp.explain.origins import Call, origins
from tinygrad_nlp.explain.roles import left_out_of_gradient
from tinygrad_nlp.ops import Array, Op
from tinygrad_nlp.ops.catalog import is_built_in


@dataclass(eq=False)
class Item:
    """One tensor. `value` is None if it was freed, or lost to an in-place edit."""

    name: str
    kind: str  # "op", "leaf" or "constant"
    shape: tuple[int, ...] | None
    value: Array | None
    grad: Gradient | None = None
    shares: list["Share"] = field(default_factory=list)  # in the order in which they arrive

    # For the result of an op:
    op: Op | None = None
    inputs: list["Item"] = field(default_factory=list)
    sent: list["Share | None"] = field(default_factory=list)  # to each input
    call: Call | None = None
    line: str = ""
    left_out: str = ""  # if `grad` is not the whole gradient, what it lacks


class Share(NamedTuple):
    """What one use of a tensor adds to its gradient."""

    user: Item
    gradient: Gradient
    unsummed: Array | None  # what the rule returned, if the tensor had been broadcast


class Record:
    """`items` are in forward order, with a leaf or a constant just before its first use."""

    def __init__(self, root: Vertex) -> None:
        self.labels = Labels(root)
        self.is_intact = is_intact(self.labels.vertices)
        self.items: list[Item] = []
        self.by_vertex: dict[Vertex, Item] = {}
        for vertex in reversed(self.labels.vertices):
            if isinstance(vertex, Node):
                self._add_op(vertex)
        if not self.items:
            self._add(root, self.labels.of(root), "leaf", _living_value(root))

    def run(self, root: Vertex, seed: Array) -> None:
        """Run a separate backward pass, which calls hooks but sets no `.grad`."""
        for vertex, upstream, sent in quiet_walk(root, seed, retain_graph=True):
            self.note(vertex, upstream, sent)

    def note(self, vertex: Vertex, upstream: Gradient, sent: Sent) -> Item:
        """Record one step of a backward pass, before its node is freed."""
        item = self.by_vertex[vertex]
        item.grad = _lasting(upstream)
        if isinstance(vertex, Node):
            for input, part, raw in zip(item.inputs, sent, _unsummed(vertex, upstream)):
                item.sent.append(None if part is None else Share(item, _lasting(part), raw))
                input.shares += filter(None, item.sent[-1:])
        return item

    def notices(self) -> list[str]:
        """A note for each reason why a recorded gradient is incomplete."""
        return list(dict.fromkeys(item.left_out for item in self.items if item.left_out))

    def _add_op(self, node: Node) -> None:
        inputs = []
        for at, parent in enumerate(node.parents):
            if parent is None or parent not in self.by_vertex:
                value = value_seen(node, at + 1) if node.saved else _living_value(parent)
                name, kind = self.labels.of_input(node, at), "leaf" if parent else "constant"
                made = self._add(parent, name, kind, value)
                made.shape = node.saved[at + 1].shape if node.saved else made.shape
            inputs.append(self.by_vertex[parent] if parent else made)
        value = value_seen(node, 0) if node.saved else _living_value(node)
        item = self._add(node, self.labels.of(node), "op", value)
        item.shape, item.op, item.inputs = node.shape, node.op, inputs
        item.call, item.line = self.labels.calls[node], getattr(origins.get(node), "line", "")
        item.left_out = left_out_of_gradient(node)

    def _add(self, vertex: Vertex | None, name: str, kind: str, value: Array | None) -> Item:
        self.items.append(item := Item(name, kind, getattr(value, "shape", None), value))
        if vertex is not None:
            self.by_vertex[vertex] = item
        return item


def dense(gradient: Gradient) -> Array:
    return np.asarray(as_dense(gradient))


def _lasting(gradient: Gradient) -> Gradient:
    """A gradient that is safe to keep, although the backward pass reuses its buffer.

    A scattered gradient stays scattered if it can, or T slices would need T squared memory.
    """
    if not isinstance(gradient, Scattered):
        return np.asarray(gradient)
    return copy.copy(gradient) if gradient.buffer is None else dense(gradient)


def _living_value(vertex: Vertex | None) -> Array | None:
    tensor = vertex.tensor() if vertex else None
    return None if tensor is None else tensor.array


def _unsummed(node: Node, upstream: Gradient) -> list[Array | None]:
    """The walk has summed over any broadcast already, so the rule runs once more to show that."""
    inputs = edits.checked(node)[1:]
    may_broadcast = any(p and x.shape != node.shape for p, x in zip(node.parents, inputs))
    if not (may_broadcast and is_built_in(node.op)) or isinstance(upstream, Scattered):
        return [None] * len(inputs)
    with np.errstate(all="ignore"):
        grads = node.op.backward(upstream, *edits.checked(node))
    return [
        grad if isinstance(grad, np.ndarray) and grad.size != x.size else None
        for grad, x in zip(grads, inputs)
    ]


class Visit(NamedTuple):
    vertex: Vertex
    upstream: Gradient
    sent: Sent


def quiet_walk(root: Vertex, seed: Array, retain_graph: bool) -> Iterator[Visit]:
    """The walk with NumPy's warnings off, as in `backward()`, but on again while it is paused."""
    visits = walk(root, seed, retain_graph)
    while True:
        with np.errstate(all="ignore"):
            visit = next(visits, None)
        if visit is None:
            return
        yield Visit(*visit)


def is_intact(vertices: list[Vertex]) -> bool:
    """Whether the backward rules can still run: their saved arrays are not freed or edited."""
    try:
        return all(edits.checked(node) is node.saved for node in vertices if isinstance(node, Node))
    except RuntimeError:
        return False


def require_intact(vertices: list[Vertex], user: str) -> None:
    if not is_intact(vertices):
        raise RuntimeError(
            f"{user} needs the arrays that the forward pass saved, but they were freed or edited. "
            "Call it before backward() and optimizer.step(), or use backward(retain_graph=True)."
        )
