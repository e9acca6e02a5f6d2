"""The HTML page that steps through a forward and a backward pass. Its source is in parts/."""

import html
import json
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template
from typing import Any

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.explain.packing import packed
from tinygrad_nlp.explain.record import Record, require_intact
from tinygrad_nlp.support.files import PathLike, replacing
from tinygrad_nlp.support.printing import printable

TITLE, MAX_NODES = "The backward pass", 3000
SCRIPTS = (
    "pass.js",
    "address.js",
    "focus.js",
    "slices.js",
    "maps.js",
    "gradients.js",
    "panel.js",
    "graph.js",
    "edges.js",
    "search.js",
    "summary.js",
    "attention.js",
    "stepper.js",
)


@dataclass(frozen=True)
class Page:
    """An interactive HTML page, as returned by `page`. A notebook displays it.

    Call `save` to write it to a file. `html` is its source text.
    """

    html: str = field(repr=False)

    def save(self, path: PathLike) -> None:
        """Write the page to `path`, as one HTML file that works offline."""
        with replacing(path) as file:
            file.write(self.html.encode())

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 640px; border: 1px solid #888"
        return f'<iframe style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def page(
    loss: Tensor,
    gradient: Tensor | None = None,
    *,
    title: str = TITLE,
    tokens: Any = None,
    labels: Any = None,
    max_nodes: int = MAX_NODES,
) -> Page:
    """Make an interactive HTML page that steps through the forward and backward pass of `loss`.

    Call it before `loss.backward()`. It runs its own backward pass, which sets no `.grad`. Run the
    forward pass under `recording()` to see your own lines and variable names on the page.

    - `gradient` is the upstream gradient, as in `backward`. A scalar loss does not need it.
    - `tokens` gives the words for the input ids. Pass the input's tokens in their order, or a
      vocabulary: a list, a dict in either direction, a `Vocabulary`, or a function of the id.
    - `labels` gives the names of the classes, as a vocabulary in one of those forms: a
      classifier's labels, a tagger's tags, or a translator's target words.
    - `max_nodes` limits the number of tensors. The page keeps those nearest to the loss.
    """
    root, seed = loss._start_of_walk(gradient)
    record = Record(root)
    require_intact(record.labels.vertices, "explain.page")
    record.run(root, seed)
    return page_of(record, title, tokens, labels, max_nodes)


def save_html(
    loss: Tensor,
    path: PathLike,
    gradient: Tensor | None = None,
    *,
    title: str = TITLE,
    max_nodes: int = MAX_NODES,
    tokens: Any = None,
    labels: Any = None,
) -> None:
    """Write an interactive HTML page for the backward pass of `loss` to the file `path`.

    This is short for `page(...).save(path)`. See `page` for the other arguments.
    """
    page(loss, gradient, title=title, tokens=tokens, labels=labels, max_nodes=max_nodes).save(path)


def page_of(
    record: Record, title: str, tokens: Any, labels: Any, max_nodes: int = MAX_NODES
) -> Page:
    data = json.dumps(packed(record, tokens, labels, max_nodes), separators=(",", ":"))
    filled = Template(_part("page.html")).substitute(
        title=html.escape(printable(title)),
        style=_part("page.css") + _part("summary.css"),
        script="\n".join(map(_part, SCRIPTS)),
        data=data.replace("<", "\\u003c"),  # with no "<" left, no name can end the script element
    )
    return Page(filled)


def _part(name: str) -> str:
    return (files(__package__) / "parts" / name).read_text("utf-8")
