"""The graph as text and as a picture."""

import html
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.engine.scattered import as_dense
from tinygrad_nlp.errors import InputError, import_extra
from tinygrad_nlp.explain.labels import Labels, summary, value_seen
from tinygrad_nlp.explain.steps import is_intact, listed, quiet_walk
from tinygrad_nlp.ops import Array
from tinygrad_nlp.support.files import PathLike, replacing
from tinygrad_nlp.support.printing import format_table

FORMATS = (".svg", ".png", ".pdf")
FILLS = {"op": "#ffffff", "leaf": "#dcebfb", "constant": "#eeeeee"}
FONT = "DejaVu Sans,Verdana,sans-serif"  # of like widths, so that text fits in any viewer
GRADIENT_COLOUR = "#b3261e"


@dataclass
class Box:
    """One tensor of the picture, with the op that made it."""

    id: str
    kind: str  # a key of FILLS
    title: str
    shape: str
    value: str
    grad: str = ""
    inputs: list[str] = field(default_factory=list)


class Graph:
    """Print it, let a notebook draw it, or `save` it. Pictures need the extra `plot`."""

    def __init__(self, boxes: dict[object, Box], notices: list[str]) -> None:
        self._boxes = boxes
        self.notices = notices

    def save(self, path: PathLike) -> None:
        """As SVG, PNG or PDF, by the file's extension."""
        suffix = Path(path).suffix.lower()
        if suffix not in FORMATS:
            raise InputError(f"{path}: a picture's name must end in {' or '.join(FORMATS)}")
        picture = self._draw(suffix[1:])
        with replacing(path) as file:
            file.write(picture)

    def __str__(self) -> str:
        rows = [[b.title, b.shape, b.value, b.grad] for b in self._boxes.values()]
        table = format_table(["tensor", "shape", "value", "gradient"], rows, left=4)
        return "\n".join([table, *self.notices])

    __repr__ = __str__

    def _repr_svg_(self) -> str | None:
        """A notebook falls back on the text when it gets None."""
        try:
            svg = self._draw("svg").decode()
        except InputError:
            return None
        return svg[svg.index("<svg") :]

    def _draw(self, format: str) -> bytes:
        picture = import_extra("pygraphviz", "plot").AGraph(directed=True, strict=False)
        # A short graph reads best from left to right, and a long one from top to bottom.
        is_short = sum(box.kind == "op" for box in self._boxes.values()) <= 4
        picture.graph_attr.update(rankdir="LR" if is_short else "TB", ranksep=0.3, nodesep=0.2)
        picture.graph_attr.update(label="\n".join(self.notices), fontname=FONT, fontsize=11)
        picture.node_attr.update(shape="box", style="rounded,filled", color="#777777")
        picture.node_attr.update(fontname=FONT, fontsize=11, margin="0.14,0.06")
        picture.edge_attr.update(color="#777777", arrowsize=0.7)
        for box in self._boxes.values():
            picture.add_node(box.id, id=box.id, label=_label(box), fillcolor=FILLS[box.kind])
            for source in box.inputs:
                picture.add_edge(source, box.id)
        return bytes(picture.draw(format=format, prog="dot"))


def graph(loss: Tensor, gradient: Tensor | None = None, *, max_nodes: int = 80) -> Graph:
    """The tensors that `loss` was made from, with their ops, shapes, values and gradients.

    The gradients come from a backward pass of its own, which runs hooks but fills no `.grad`.
    Of a larger graph, it shows the `max_nodes` tensors nearest the loss.
    """
    if max_nodes < 1:
        raise ValueError(f"max_nodes must be at least 1, got {max_nodes}")
    has_seed = gradient is not None or loss.numel() == 1
    root, seed = loss._start_of_walk(gradient if has_seed else loss)
    labels = Labels(root)
    boxes, notices = _choose_boxes(labels, max_nodes)
    if not is_intact(labels.vertices):
        notices.append(
            "backward() has freed the saved arrays, or they were edited: this shows the tensors\n"
            "that still exist, and their .grad. For all of them, draw the graph before backward()."
        )
        for vertex, tensor in _living(boxes):
            boxes[vertex].grad = "" if tensor.grad is None else summary(tensor.grad.array)
    elif has_seed:
        for visit in quiet_walk(root, seed, retain_graph=True):
            if visit.vertex in boxes:
                boxes[visit.vertex].grad = summary(np.asarray(as_dense(visit.upstream)))
    else:
        notices.append("No gradients: the result is not one number, and no gradient was given.")
    return Graph(boxes, notices)


def _choose_boxes(labels: Labels, max_nodes: int) -> tuple[dict[object, Box], list[str]]:
    """Ops from the loss backwards, each with its leaves and constants, in forward order."""
    chosen: dict[object, Box] = {}
    ids = (f"n{number}" for number in itertools.count())
    nodes = [vertex for vertex in labels.vertices if isinstance(vertex, Node)]
    is_cut = False
    for key, box in itertools.chain.from_iterable(_boxes_at(node, labels) for node in nodes):
        if key not in chosen and (is_cut := len(chosen) == max_nodes):
            break
        box.id = next(ids)
        chosen.pop(key, None)  # a leaf goes before the first op that uses it
        chosen[key] = box
    if not nodes:
        leaf = labels.vertices[0]
        chosen[leaf] = Box("n0", "leaf", labels.of(leaf), *_shape_and_value(leaf.tensor()))

    for node in nodes[:max_nodes]:
        if node in chosen:
            keys = (parent or (node, at) for at, parent in enumerate(node.parents))
            chosen[node].inputs = [chosen[key].id for key in keys if key in chosen][:max_nodes]
    shown = sum(box.kind == "op" for box in chosen.values())
    notice = (
        f"Cut off at {max_nodes:,} tensors: showing the last {shown:,} of {len(nodes):,} ops. "
        "Raise max_nodes for more."
    )
    return dict(reversed(chosen.items())), [notice] * is_cut


def _boxes_at(node: Node, labels: Labels) -> Iterator[tuple[object, Box]]:
    names = [labels.of_input(node, at) for at in range(len(node.parents))]
    title = f"{labels.of(node)} = {type(node.op).__name__}({', '.join(listed(names))})"
    value = summary(value_seen(node, 0)) if node.saved else _shape_and_value(node.tensor())[1]
    yield node, Box("", "op", title, str(node.shape), value)
    for at, parent in reversed(list(enumerate(node.parents))):
        if isinstance(parent, Node):
            continue
        held = node.saved[at + 1] if node.saved else parent.tensor() if parent else None
        shape, value = _shape_and_value(held)
        value = summary(value_seen(node, at + 1)) if node.saved else value
        if parent:
            yield parent, Box("", "leaf", names[at], shape, value)
        elif value not in ("", names[at]):  # a plain number is in the op's title already
            yield (node, at), Box("", "constant", names[at], shape, value)


def _shape_and_value(held: Tensor | Array | None) -> tuple[str, str]:
    array = held.array if isinstance(held, Tensor) else held
    return ("", "") if array is None else (str(array.shape), summary(array))


def _living(boxes: dict[object, Box]) -> Iterator[tuple[Vertex, Tensor]]:
    for key in boxes:
        if isinstance(key, Vertex) and (tensor := key.tensor()) is not None:
            yield key, tensor


def _label(box: Box) -> str:
    # The arrows show an op's inputs too, so a long list of them need not widen the box.
    is_long = box.kind == "op" and len(box.title) > 28
    title = box.title.rpartition("(")[0] if is_long and box.title.count("(") == 1 else box.title
    lines = [f"<b>{_escaped(title)}</b>"]
    if box.shape not in ("", "()"):
        lines.append(f"shape {box.shape}")
    if box.value:
        lines.append(f"value {_escaped(box.value)}")
    if box.grad:
        lines.append(f'<font color="{GRADIENT_COLOUR}">grad {_escaped(box.grad)}</font>')
    rows = "".join(f"<tr><td>{line}</td></tr>" for line in lines)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{rows}</table>>'


def _escaped(text: str) -> str:
    """Graphviz reads both markup and backslash codes in a label."""
    return html.escape(text).replace("\\", "\\\\").replace("]", "&#93;")
