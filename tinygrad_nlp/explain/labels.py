"""Chooses a name for each tensor of a graph, and summarizes its values in one line."""

import copy
import functools
import itertools
from collections import Counter
from pathlib import Path

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.edits import edited_since
from tinygrad_nlp.engine.forgetting import recalled
from tinygrad_nlp.engine.graph import Node, Vertex, newest_first
from tinygrad_nlp.engine.names import name_of
from tinygrad_nlp.explain.calls import calls_of, only_results, path_of
from tinygrad_nlp.explain.origins import LayerVariable, layer_variables, origins, variables
from tinygrad_nlp.explain.roles import attention_maps, takes_targets
from tinygrad_nlp.nn.module import Module, living_modules
from tinygrad_nlp.ops import Array
from tinygrad_nlp.support.printing import printable

MAX_NAME = 64  # room for "encoder.lstm.layer1.reverse.step100.candidate_score"

Key = Vertex | int  # a constant has no vertex, so its key is the id of its array


def name(**tensors: Tensor) -> None:
    """Give names to tensors, for the stepper, the pictures and the HTML page.

    `name(a=a, loss=loss)` is short for `a.name = "a"` and `loss.name = "loss"`.
    """
    for label, tensor in tensors.items():
        tensor.name = label


class Labels:
    """A unique name for each tensor of a graph.

    The first choice is the tensor's `.name`, then a parameter's path, then the user's variable,
    then the tensor's role in its module. Other tensors are t1, t2, ... in the order of the forward
    pass. A name that is used again gets a number, as in x#2.
    """

    def __init__(self, root: Vertex, model: Module | None = None) -> None:
        self.vertices = recalled(newest_first(root))
        self._nodes = [vertex for vertex in reversed(self.vertices) if isinstance(vertex, Node)]
        self.calls = calls_of(self._nodes)
        self._path_of = functools.cache(path_of)
        self._labels: dict[Key, str] = {}
        self._uses = Counter[str]()

        paths = _parameter_paths(model)
        given = self._given_names(paths)
        found = self._names_in_modules(paths) | self._variables()
        keys = self._keys_in_forward_order()
        for source in given, paths, found:
            for key in keys:
                if key not in self._labels and (label := source.get(key)):
                    self._add(key, label)
        free = (f"t{number}" for number in itertools.count(1) if f"t{number}" not in self._uses)
        for key in keys:
            if key not in self._labels:
                self._add(key, next(free) if isinstance(key, Vertex) else "constant")

    def of(self, vertex: Vertex) -> str:
        return self._labels[vertex]

    def of_input(self, node: Node, position: int) -> str:
        if parent := node.parents[position]:
            return self.of(parent)
        if not node.saved:
            return "constant"
        array = node.saved[position + 1]
        return self._labels.get(id(array)) or summary(array)

    def _add(self, key: Key, label: str) -> None:
        label = _shortened(label)
        self._uses[label] += 1
        self._labels[key] = label if self._uses[label] == 1 else f"{label}#{self._uses[label]}"

    def _keys_in_forward_order(self) -> list[Key]:
        """A plain number needs no label, and is left out."""
        keys: list[Key] = []
        for vertex in reversed(self.vertices):
            if isinstance(vertex, Node):
                keys += [id(x) for at, x in _constants(vertex) if not _is_a_number(vertex, at)]
            keys.append(vertex)
        return keys

    def _given_names(self, paths: dict[Key, str]) -> dict[Key, str]:
        given: dict[Key, str] = {}
        for vertex in self.vertices:
            if (tensor := vertex.tensor()) is not None and tensor.name is not None:
                given[vertex] = tensor.name
            for owner, array in zip([vertex, *vertex.parents], vertex.saved):
                if owner not in paths and (found := name_of(array)) is not None:
                    given.setdefault(owner or id(array), found)
        return given

    def _variables(self) -> dict[Key, str]:
        found: dict[Key, str] = {v: variables[v] for v in self.vertices if v in variables}
        for node in self._nodes:
            for position, array in _constants(node):
                if isinstance(holder := _holder(node, position), str):
                    found.setdefault(id(array), holder)
        return found

    def _names_in_modules(self, paths: dict[Key, str]) -> dict[Key, str]:
        """Each loop overrules the one before it."""
        found: dict[Key, str] = {}
        for node in self._nodes:
            if node in layer_variables:
                found[node] = self._in_layer(node, layer_variables[node])
            for position, array in _constants(node):
                if takes_targets(node, position):
                    found[id(array)] = "targets"
                elif isinstance(holder := _holder(node, position), LayerVariable):
                    found.setdefault(id(array), self._in_layer(node, holder))
        for call, node in only_results(self.calls).items():
            found[node] = f"{self._path_of(call)}.out"
        for node in attention_maps(self._nodes, paths):
            layer = self.calls[node]
            found[node] = f"{self._path_of(layer)}.attention_map" if layer else "attention_map"
        return found

    def _in_layer(self, node: Node, variable: LayerVariable) -> str:
        """Such as "lstm.reverse.step3.forget_gate". Outside any module, its file stands first."""
        call = self.calls[node]
        place = self._path_of(call) if call else Path(variable.file).stem
        parts = origins[node].parts if node in origins else []
        return ".".join([place, *parts, variable.name])


def _constants(node: Node) -> list[tuple[int, Array]]:
    """The inputs that need no gradient, with their positions."""
    return [(at, array) for at, array in enumerate(node.saved[1:]) if node.parents[at] is None]


def _holder(node: Node, position: int) -> str | LayerVariable | None:
    return origins[node].constants.get(position) if node in origins else None


def _is_a_number(node: Node, position: int) -> bool:
    """Whether a constant is one number that the user has no name for, as in x * 2."""
    array = node.saved[position + 1]
    has_a_name = name_of(array) is not None or isinstance(_holder(node, position), str)
    return not (array.ndim or has_a_name) and value_seen(node, position + 1) is not None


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
    """The values as short text: all of them if there are at most `most`, and else their range."""
    if array is None:
        return "freed or overwritten in place"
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


def _parameter_paths(model: Module | None) -> dict[Key, str]:
    """With no model given, the longest path that any living module has for each parameter."""
    modules = list(living_modules.values()) if model is None else [model]
    named = [item for module in modules for item in module.named_parameters()]
    named.sort(key=lambda item: item[0].count("."))
    return {parameter._vertex: path for path, parameter in named if parameter._vertex}
