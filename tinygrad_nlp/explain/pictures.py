"""`graph`, which shows the computation graph as a table or as a picture."""

import html
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError, import_extra
from tinygrad_nlp.explain.labels import summary
from tinygrad_nlp.explain.record import Item, Record, dense
from tinygrad_nlp.explain.steps import NOTE_WIDTH, listed
from tinygrad_nlp.support.files import PathLike, replacing
from tinygrad_nlp.support.printing import format_table

FORMATS = (".svg", ".png", ".pdf")
FILLS = {"op": "#ffffff", "leaf": "#dcebfb", "constant": "#eeeeee"}
FONT = "DejaVu Sans,Verdana,sans-serif"  # of similar widths, so that text fits in any viewer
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
    """A computation graph with its values and gradients, as returned by `graph`.

    `print` shows it as a table. A notebook draws it, and `save` writes the picture to a file.
    Pictures need the optional dependency `plot`.
    """

    def __init__(self, boxes: dict[object, Box], notices: list[str]) -> None:
        self._boxes = boxes
        self.notices = notices

    def save(self, path: PathLike) -> None:
        """Write the picture to `path`, which must end in `.svg`, `.png` or `.pdf`."""
        suffix = Path(path).suffix.lower()
        if suffix not in FORMATS:
            raise InputError(f"{path}: the file name must end in {' or '.join(FORMATS)}")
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
    """The computation graph of `loss`: each tensor with its op, shape, value and gradient.

    It runs its own backward pass, which calls hooks but sets no `.grad`. `gradient` is the upstream
    gradient, as in `backward`. If the graph is large, only the `max_nodes` tensors nearest to the
    loss are shown.
    """
    has_seed = gradient is not None or loss.numel() == 1
    root, seed = loss._start_of_walk(gradient if has_seed else loss)
    record, notices = Record(root), []
    if not record.is_intact:
        notices.append(
            "backward() has freed the saved arrays, or they were edited. This shows only tensors\n"
            "that still exist, and their .grad. To see all, draw the graph before backward()."
        )
        for vertex, item in record.by_vertex.items():
            item.grad = getattr(getattr(vertex.tensor(), "grad", None), "array", None)
    elif has_seed:
        record.run(root, seed)
        notices += [textwrap.fill(notice, NOTE_WIDTH) for notice in record.notices()]
    else:
        notices.append("No gradients: the result is not a scalar, and no gradient was given.")
    items, cut = nearest_the_loss([item for item in record.items if has_a_box(item)], max_nodes)
    ids = {item: f"n{number}" for number, item in enumerate(items)}
    return Graph({id: _box(item, ids, record.is_intact) for item, id in ids.items()}, cut + notices)


def has_a_box(item: Item) -> bool:
    """A plain number, as in `x * 2`, gets no box, since its op's title already shows it."""
    return item.kind != "constant" or (item.shape is not None and summary(item.value) != item.name)


def nearest_the_loss(items: list[Item], max_nodes: int) -> tuple[list[Item], list[str]]:
    """The last `max_nodes` tensors, and a notice if there were more."""
    if max_nodes < 1:
        raise ValueError(f"max_nodes must be at least 1, got {max_nodes}")
    ops = [item for item in reversed(items) if item.op] or items
    wanted = (each for op in ops for each in [op, *(x for x in op.inputs[::-1] if not x.op)])
    among = set(items)
    chosen = {*[item for item in dict.fromkeys(wanted) if item in among][:max_nodes]}
    notice = (
        f"Cut off at {max_nodes:,} tensors: showing the last {sum(op in chosen for op in ops):,} "
        f"of {len(ops):,} ops. Raise max_nodes for more."
    )
    return [item for item in items if item in chosen], [notice] * (len(chosen) < len(items))


def _box(item: Item, ids: dict[Item, str], is_intact: bool) -> Box:
    names = ", ".join(listed([input.name for input in item.inputs]))
    return Box(
        id=ids[item],
        kind=item.kind,
        title=f"{item.name} = {type(item.op).__name__}({names})" if item.op else item.name,
        shape="" if item.shape is None else str(item.shape),
        value=summary(item.value) if is_intact or item.value is not None else "",
        grad="" if item.grad is None else summary(dense(item.grad)),
        inputs=[ids[input] for input in item.inputs if input in ids][: len(ids)],
    )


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
