"""Watching backpropagation: step by step, as a picture, and for mistakes.

`watch` and `recording` go around your code. The rest reads the graph that a forward pass left, so
call it before `loss.backward()`, or after `loss.backward(retain_graph=True)`.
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
