"""One backward pass of the user's script, inspected just before it runs and frees the graph."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.forgetting import recalled
from tinygrad_nlp.engine.graph import Node, Rule, Vertex, newest_first, walk
from tinygrad_nlp.engine.scattered import TakesScattered, as_dense
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.record import is_intact
from tinygrad_nlp.explain.watching.checks import CannotCheck
from tinygrad_nlp.explain.watching.places import Place
from tinygrad_nlp.ops import Array, indexing, matrix, shape, tuned
from tinygrad_nlp.ops.catalog import is_built_in


@dataclass
class Trace:
    """The lines and weights of a forward pass, recorded only before an inspection."""

    places: dict[int, Place] = field(default_factory=dict)  # by each node's `made_at`
    weights: dict[Tensor, int] = field(default_factory=dict)  # and the first node to use each


@dataclass
class Step:
    root: Node
    place: Place  # of the call of backward()
    trace: Trace

    def finding(self, kind: str, message: str, node: Vertex) -> Finding:
        return self.trace.places.get(node.made_at, self.place).finding(kind, message)

    def place_of(self, weight: Tensor) -> Place:
        return self.trace.places.get(self.trace.weights.get(weight, 0), self.place)

    @property
    def loss(self) -> float:
        return float(self.root.saved[0].item())

    def leaves(self) -> Iterator[Vertex]:
        """A generator, since the first leaf usually tells which model the pass trains."""
        stack: list[Vertex] = [self.root]
        seen = set(stack)
        while stack:
            for parent in stack.pop().parents:
                if parent and not parent.parents:
                    yield parent
                elif parent and parent not in seen:
                    seen.add(parent)
                    stack.append(parent)

    @cached_property
    def vertices(self) -> list[Vertex]:
        return recalled(newest_first(self.root))

    @cached_property
    def nodes(self) -> list[Node]:
        """In the order of the forward pass."""
        return [vertex for vertex in reversed(self.vertices) if isinstance(vertex, Node)]

    @cached_property
    def weights(self) -> dict[Vertex, Tensor]:
        leaves = (vertex for vertex in reversed(self.vertices) if not vertex.parents)
        return {leaf: tensor for leaf in leaves if (tensor := leaf.tensor()) is not None}

    @cached_property
    def users(self) -> defaultdict[Vertex, list[Node]]:
        users = defaultdict(list)
        for node in self.nodes:
            for parent in filter(None, node.parents):
                users[parent].append(node)
        return users

    @cached_property
    def entries(self) -> list[Node]:
        """The first ops that combine data with a weight. Data has no gradient, but these do."""
        return [node for node in self.nodes if _is_entry(node)]

    @cached_property
    def from_data(self) -> set[Vertex]:
        found: set[Vertex] = set(self.entries)
        for node in self.nodes:
            if not found.isdisjoint(node.parents):
                found.add(node)
        return found

    def cut_off(self) -> list[Tensor]:
        """Weights that the forward pass used, but that the graph does not contain.

        A weight counts only if a later layer got an input without a gradient, as after `detach()`.
        Otherwise its result was just not used, like that of a head for another task.
        """
        joins = [n for n in self.nodes if isinstance(n.op, shape.Cat) and None in n.parents]
        latest = max((node.made_at for node in self.entries + joins), default=0)
        return [
            weight
            for weight, made_at in self.trace.weights.items()
            if made_at < latest and weight._vertex not in self.weights
        ]

    @cached_property
    def can_probe(self) -> bool:
        """A user's backward rule may have side effects, so it must not run a second time."""
        return is_intact(self.vertices) and all(
            is_built_in(node.op) or isinstance(node.op, TakesScattered) for node in self.nodes
        )

    def require_probes(self) -> None:
        """Raise `CannotCheck` if we cannot run extra backward passes through this graph."""
        if not is_intact(self.vertices):
            raise CannotCheck("part of the graph was freed or edited")
        if not self.can_probe:
            raise CannotCheck("a backward rule of your own would run twice")

    @cached_property
    def gradients(self) -> dict[Vertex, Array]:
        """The loss's gradient at the weights, the entries and the ops of the loss itself."""
        return self.probe(self.root, np.ones_like(self.root.saved[0])) if self.can_probe else {}

    def probe(self, start: Node, seed: Array, rule: Rule = Node.run_rule) -> dict[Vertex, Array]:
        """A backward pass from any node, through a copy of the graph that has no hooks."""
        originals = {twin: vertex for vertex, twin in self._twins.items()}
        entries = set(self.entries)
        return {
            originals[twin]: np.array(as_dense(grad))
            for twin, grad, _ in walk(self._twins[start], seed, True, rule)
            if originals[twin] in entries or not twin.parents or _is_a_column(grad.shape)
        }

    @cached_property
    def _twins(self) -> dict[Vertex, Vertex]:
        twins: dict[Vertex, Vertex] = {}
        for vertex in reversed(self.vertices):
            twin = twins[vertex] = copy.copy(vertex)
            twin.hooks = ()
            twin.parents = [parent and twins[parent] for parent in vertex.parents]
            if isinstance(twin, Node) and isinstance(twin.op, tuned.ReusingOp):
                twin.op = copy.copy(twin.op)
                twin.op._kept = None  # the rule edits what was kept, and the real pass needs it
        return twins


def ids_of(node: Node) -> Array | None:
    """The ids of a lookup, whether it is written `embedding(ids)` or `table[ids]`."""
    if isinstance(node.op, indexing.Embedding):
        return node.saved[2]
    if isinstance(node.op, indexing.Index) and not isinstance(node.parents[0], Node):
        ids, *others = node.op.index or (None,)
        if isinstance(ids, np.ndarray) and ids.dtype.kind == "i" and not others:
            return ids
    return None


def _is_entry(node: Node) -> bool:
    if not node.saved:
        return False
    if isinstance(node.op, matrix.Linear | matrix.MatMul):
        return node.parents[0] is None and bool(node.saved[1].any())  # not a first state of zeros
    return isinstance(node.op, matrix.Pool) or ids_of(node) is not None


def _is_a_column(shape: tuple[int, ...]) -> bool:
    return all(size == 1 for size in shape[1:])
