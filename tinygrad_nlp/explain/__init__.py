"""Tools that show backpropagation step by step, draw the computation graph, and find mistakes.

`watch` and `recording` are `with` blocks that go around your code. The other functions read the
computation graph of a forward pass. Call them before `loss.backward()`, or after
`loss.backward(retain_graph=True)`.
"""

from tinygrad_nlp.explain.diagnosis import diagnose
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.html import Page, page, save_html
from tinygrad_nlp.explain.labels import name
from tinygrad_nlp.explain.origins import recording
from tinygrad_nlp.explain.pictures import Graph, graph
from tinygrad_nlp.explain.rules import WrongRule, check_rules
from tinygrad_nlp.explain.steps import Step, backward_steps
from tinygrad_nlp.explain.watching import watch

__all__ = [
    "name", "Step", "backward_steps", "Graph", "graph", "Page", "page", "save_html", "recording",
    "WrongRule", "check_rules", "Finding", "diagnose", "watch",
]  # fmt: skip
