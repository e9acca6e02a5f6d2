"""What to call the tensors of a graph, and how to show their numbers in a line."""

import copy
from collections import Counter

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.edits import edited_since
from tinygrad_nlp.engine.forgetting import recalled
from tinygrad_nlp.engine.graph import Node, Vertex, newest_first
from tinygrad_nlp.engine.names import name_of
from tinygrad_nlp.explain.calls import calls_of, outermost_first, path_of
from tinygrad_nlp.explain.origins import layer_variables, origins, variables
from tinygrad_nlp.nn.module import Module, living_modules
from tinygrad_nlp.ops import Array
from tinygrad_nlp.support.printing import printable

MAX_NAME = 48


def name(**tensors: Tensor) -> None:
    """`name(a=a, loss=loss)` is short for `a.name = "a"` and `loss.name = "loss"`."""
    for label, tensor in tensors.items():
        tensor.name = label


class Labels:
    """A given name, else a parameter's path, a recorded variable, or the module whose result it is.

    The rest are t1, t2, ... in the order of the forward pass.
    """

    def __init__(self, root: Vertex, model: Module | None = None) -> None:
        self.vertices = recalled(newest_first(root))
        paths = _parameter_paths(model)
        given: dict[Vertex, str] = {}
        for vertex in self.vertices:
            if (tensor := vertex.tensor()) is not None and tensor.name is not None:
                given[vertex] = tensor.name
            if isinstance(vertex, Node):
                for owner, array in zip([vertex, *vertex.parents], vertex.saved):
                    if owner and owner not in paths and (found := name_of(array)) is not None:
                        given.setdefault(owner, found)
        self.calls = calls_of([v for v in reversed(self.vertices) if isinstance(v, Node)])
        results = {
            call: node for node, inner in self.calls.items() for call in outermost_first(inner)
        }
        found_names: dict[Vertex, str] = {n: f"{path_of(call)}.out" for call, n in results.items()}
        uses = Counter(given.values())
        for source in paths, variables, found_names, layer_variables:
            for vertex in reversed(self.vertices):
                if vertex not in given and (label := source.get(vertex)):
                    uses[label] += 1  # a variable assigned again, a second call, two models
                    given[vertex] = label if uses[label] == 1 else f"{label}#{uses[label]}"
        unnamed = (vertex for vertex in reversed(self.vertices) if vertex not in given)
        self._labels = given | {vertex: f"t{at}" for at, vertex in enumerate(unnamed, start=1)}

    def of(self, vertex: Vertex) -> str:
        return _shortened(self._labels[vertex])

    def of_input(self, node: Node, position: int) -> str:
        if parent := node.parents[position]:
            return self.of(parent)
        if not node.saved:
            return "constant"
        array = node.saved[position + 1]
        constants = getattr(origins.get(node), "constants", {})
        if (given := name_of(array) or constants.get(position)) is not None:
            return _shortened(given)
        return (
            "constant" if array.ndim or value_seen(node, position + 1) is None else summary(array)
        )


def value_seen(node: Node, position: int) -> Array | None:
    """`node.saved[position]` as the forward pass saw it, or None if an edit has lost that."""

    def is_lost(at: int) -> bool:
        return edited_since(node.saved[at], node.made_at)

    if not is_lost(position):
        return node.saved[position]
    if position:
        parent = node.parents[position - 1]
        return value_seen(parent, 0) if isinstance(parent, Node) and parent.saved else None
    if not any(map(is_lost, range(1, len(node.saved)))):
        with np.errstate(all="ignore"):
            return np.asarray(copy.copy(node.op).forward(*node.saved[1:]))
    is_latest = getattr(node.tensor(), "grad_fn", None) is node
    return node.saved[0] if is_latest else None


def summary(array: Array | None, most: int = 4, detailed: bool = False) -> str:
    """Up to `most` numbers in full, and more by their range."""
    if array is None:
        return "overwritten in place"
    if array.size == 0:
        return "empty"
    if array.size <= most:
        return _nested(array.tolist())
    if array.dtype == bool:
        return f"{np.count_nonzero(array):,} of {array.size:,} true"
    spread = f"{_nested(array.min().item())} to {_nested(array.max().item())}"
    if array.min() == array.max():
        return f"all {_nested(array.min().item())}"
    if array.dtype.kind != "f" or not detailed:
        return spread
    zeros = array.size - np.count_nonzero(array)
    return f"{spread}, norm {norm(array):.3g}" + (f", {zeros:,} zeros" if zeros > 1 else "")


def norm(array: Array) -> float:
    with np.errstate(all="ignore"):
        return float(np.sqrt(np.square(array, dtype=np.float64).sum()))


def _nested(values: list[float] | float) -> str:
    if isinstance(values, list):
        return f"[{', '.join(map(_nested, values))}]"
    return f"{values + 0.0:.4g}" if isinstance(values, float) else str(values)  # + 0.0 drops -0


def _shortened(label: str) -> str:
    text = printable(str(label))
    return text if len(text) <= MAX_NAME else f"{text[:20]}...{text[23 - MAX_NAME :]}"


def _parameter_paths(model: Module | None) -> dict[Vertex, str]:
    """With no model given, the longest path that any living module has for each parameter."""
    modules = list(living_modules.values()) if model is None else [model]
    named = [item for module in modules for item in module.named_parameters()]
    named.sort(key=lambda item: item[0].count("."))
    return {parameter._vertex: path for path, parameter in named if parameter._vertex}
