"""`Tensor.name`, which `explain` shows, and PyTorch's `next_functions` and `AccumulateGrad`."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any

from tinygrad_nlp.engine import forgetting
from tinygrad_nlp.ops import Array

if TYPE_CHECKING:
    from tinygrad_nlp.engine.graph import Node, Vertex
    from tinygrad_nlp.engine.tensor import Tensor

# A graph keeps arrays, not tensors, so a name is also kept for as long as its array lives.
_by_array: dict[int, str | None] = {}


class Name:
    """The attribute `Tensor.name`."""

    def __get__(self, tensor: Tensor | None, owner: type | None = None) -> str | None:
        return getattr(tensor, "_name", None)

    def __set__(self, tensor: Tensor, name: str | None) -> None:
        vars(tensor)["_name"], array = name, tensor.array
        if id(array) not in _by_array:
            weakref.finalize(array, _by_array.pop, id(array))
        _by_array[id(array)] = name
        if tensor.grad_fn:
            forgetting.recall_output(tensor.grad_fn)


def name_of(array: Array) -> str | None:
    return _by_array.get(id(array))


class AccumulateGrad:
    """What PyTorch calls a leaf's vertex. `variable` is the leaf."""

    next_functions = ()

    def __init__(self, vertex: Vertex) -> None:
        self._tensor = vertex.tensor

    @property
    def variable(self) -> Tensor | None:
        return self._tensor()

    def name(self) -> str:
        return "AccumulateGrad"

    def __repr__(self) -> str:
        return "<AccumulateGrad>"


def next_functions(node: Node) -> tuple[tuple[Any, int], ...]:
    """A pair (vertex, 0) for each input, or (None, 0) if the input needs no gradient.

    In PyTorch, the number says which output of the parent was used. Our ops have only one output.
    """

    def shown(vertex: Vertex | None) -> Any:
        if vertex is None or hasattr(vertex, "op"):
            return vertex
        return vars(vertex).setdefault("_shown", AccumulateGrad(vertex))

    return tuple((shown(parent), 0) for parent in node.parents)
