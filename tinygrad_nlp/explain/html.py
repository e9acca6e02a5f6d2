"""One self-contained page that steps through the backward pass. Its parts are in page/."""

import html
import json
from importlib.resources import files
from string import Template
from typing import Any

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.graph import Node
from tinygrad_nlp.explain.labels import Labels
from tinygrad_nlp.explain.pictures import GRADIENT_COLOUR, Graph, graph
from tinygrad_nlp.explain.steps import as_step, quiet_walk, require_intact
from tinygrad_nlp.support.files import PathLike, replacing
from tinygrad_nlp.support.printing import printable


def save_html(
    loss: Tensor,
    path: PathLike,
    gradient: Tensor | None = None,
    *,
    title: str = "The backward pass",
    max_nodes: int = 200,
) -> None:
    """Write the page. It fills no `.grad`. Without the extra `plot`, its graph is a table."""
    root, seed = loss._start_of_walk(gradient)
    labels = Labels(root)
    require_intact(labels.vertices, "save_html")
    picture = graph(loss, gradient, max_nodes=max_nodes)

    steps: list[dict[str, Any]] = []
    for visit in quiet_walk(root, seed, retain_graph=True):
        if isinstance(visit.vertex, Node) and (box := picture._boxes.get(visit.vertex)):
            step = as_step(visit, len(steps) + 1, labels)
            texts = {name: getattr(step, name) for name in ("title", "formula", "source")}
            numbers = {"given": step.given(), "sent": step.sent()}
            steps.append({"box": box.id, "inputs": box.inputs, **texts, **numbers})

    page = Template(_part("page.html")).substitute(
        title=html.escape(printable(title)),
        style=Template(_part("page.css")).substitute(gradient_colour=GRADIENT_COLOUR),
        script=_part("page.js"),
        graph=picture._repr_svg_() or _as_table(picture),
        # With no "<" left, nothing in a name can end the script element.
        steps=json.dumps(steps).replace("<", "\\u003c"),
    )
    with replacing(path) as file:
        file.write(page.encode())


def _part(name: str) -> str:
    return (files(__package__) / "page" / name).read_text("utf-8")


def _as_table(picture: Graph) -> str:
    header, *lines = map(html.escape, str(picture).split("\n"))
    ids = [box.id for box in picture._boxes.values()]
    rows = [f'<div class="node" id="{id}">{line}</div>' for id, line in zip(ids, lines)]
    return f"<pre>{header}{''.join(rows)}{' '.join(lines[len(ids) :])}</pre>"
