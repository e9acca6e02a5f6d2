"""Computes each module's gradient norm, over all of its parameters together."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from tinygrad_nlp.explain.calls import outermost_first, path_of
from tinygrad_nlp.explain.labels import norm
from tinygrad_nlp.explain.origins import Call
from tinygrad_nlp.explain.record import Item, Record, dense
from tinygrad_nlp.nn import Module
from tinygrad_nlp.ops import Array


@dataclass
class Layer:
    """A module, by its first call, or a parameter. `norm` is None if no gradient reached it."""

    name: str
    place: Call | Item
    norm: float | None
    parts: list["Layer"] = field(default_factory=list)


def total_gradient(item: Item) -> Array | None:
    """The tensor's gradient. If no total was recorded, as for a leaf, its shares are added up."""
    if item.grad is not None:
        return dense(item.grad)
    return _added([dense(share.gradient) for share in item.shares]) if item.shares else None


class Gradients:
    def __init__(self, record: Record) -> None:
        self.record = record
        leaves = (item for item in record.items if item.kind == "leaf")
        totals = ((leaf, total_gradient(leaf)) for leaf in leaves)
        self.norms = {leaf: norm(total) for leaf, total in totals if total is not None}
        self.ops: dict[Call, list[Item]] = defaultdict(list)
        for item in record.items:
            for call in outermost_first(item.call):
                self.ops[call].append(item)
        self.calls: dict[int, list[Call]] = defaultdict(list)  # by the id of their module
        for call in self.ops:
            self.calls[id(call.module)].append(call)

    def of_call(self, call: Call) -> float | None:
        """Of a module that is called several times, only what this call sends to the parameters."""
        parameters = self.parameters(call.module)
        if len(self.calls[id(call.module)]) == 1:
            return self._together(parameters)
        sent: dict[Item, list[Array]] = defaultdict(list)
        for op in self.ops[call]:
            for input, share in zip(op.inputs, op.sent):
                if share is not None and input in parameters:
                    sent[input].append(dense(share.gradient))
        return math.hypot(*(norm(_added(shares)) for shares in sent.values())) if sent else None

    def layers(self) -> list[Layer]:
        """The outermost modules, and then the leaves that belong to none."""
        layers = self._parts(None, list(self.norms))
        uses = Counter(layer.name for layer in layers)
        for layer in layers:
            if uses[layer.name] > 1 and layer.parts:  # no module holds them, so they have no path
                layer.name += f" ({layer.parts[0].name})"
        return layers

    def _parts(self, module: Module | None, parameters: list[Item]) -> list[Layer]:
        parts = []
        covered: set[Item] = set()
        for first, *_ in self.calls.values():
            holder = first.parent.module if first.parent else None
            if holder is module and next(first.module.parameters(), None) is not None:
                own = self.parameters(first.module)
                inner = self._parts(first.module, own)
                parts.append(Layer(path_of(first), first, self._together(own), inner))
                covered.update(own)
        return parts + [Layer(x.name, x, self.norms[x]) for x in parameters if x not in covered]

    def parameters(self, module: Module) -> list[Item]:
        found = (self.record.by_vertex.get(x._vertex) for x in module.parameters() if x._vertex)
        return [item for item in found if item is not None and item in self.norms]

    def _together(self, parameters: list[Item]) -> float | None:
        return math.hypot(*(self.norms[x] for x in parameters)) if parameters else None


def _added(arrays: Iterable[Array]) -> Array:
    first, *rest = arrays
    return sum(rest, first)
