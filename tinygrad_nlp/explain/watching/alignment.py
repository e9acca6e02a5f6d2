"""Checks that a `view` or `reshape` does not mix the logits of different tokens."""

import copy
import math
from collections.abc import Iterator

import numpy as np

from tinygrad_nlp.engine.graph import Node
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.watching.checks import CannotCheck
from tinygrad_nlp.explain.watching.objectives import Form, Objective
from tinygrad_nlp.explain.watching.step import Step
from tinygrad_nlp.ops import Array, activations, arithmetic, matrix, shape

REARRANGEMENTS = shape.Reshape | shape.Permute | matrix.Transpose
JOINS = shape.Stack | shape.Cat
IN_PLACE = (  # each number stays where it is
    arithmetic.Copy
    | arithmetic.Add
    | arithmetic.Mul
    | arithmetic.Div
    | activations.Softmax
    | activations.LogSoftmax
)


def check_alignment(step: Step, objectives: list[Objective]) -> Iterator[Finding]:
    """The last layer gives a row of logits for each token. The loss must get these same rows."""
    is_checked = False
    for objective in objectives:
        if objective.form is not Form.CLASSES:
            continue
        layer, moves = _way_back(objective.scores, step)
        if not _gives_scores(layer, objective.scores.shape[1], step):
            continue
        is_checked = True
        has_tokens = any(len(node.shape) > 2 for node in [layer, *moves])
        if has_tokens and _breaks_rows(layer, moves):
            yield step.finding(
                "misaligned-targets",
                f"the last layer gives logits of shape {layer.shape}, but they are rearranged so "
                "that each target is compared with logits from several tokens. view and reshape do "
                "not swap dimensions. Use transpose(1, 2) to get (batch, classes, time), or "
                "flatten to (batch * time, classes).",
                objective.node,
            )
            return
    if not is_checked:
        raise CannotCheck("no logits come directly from a layer")


def _way_back(scores: Node, step: Step) -> tuple[Node, list[Node]]:
    """The op that computed the logits, and the ops that rearranged them later, oldest first."""
    node = scores
    moves: list[Node] = []
    while isinstance(node.op, REARRANGEMENTS | IN_PLACE):
        inputs = [parent for parent in node.parents if parent in step.from_data]
        if len(inputs) != 1 or not isinstance(source := inputs[0], Node):
            break
        if isinstance(node.op, REARRANGEMENTS):
            moves.insert(0, node)
        elif source.shape != node.shape:
            break
        node = source
    return node, moves


def _gives_scores(node: Node, classes: int, step: Step) -> bool:
    """Whether the last dimension of the node's output has a score for each class."""
    if node.shape[-1:] != (classes,):
        return False
    if isinstance(node.op, JOINS):  # the steps of a loop
        is_along_last = node.op.dim in (-1, len(node.shape) - 1)
        first = node.parents[0]
        if is_along_last or not isinstance(first, Node):
            return False
        return _gives_scores(_way_back(first, step)[0], classes, step)
    is_a_product = isinstance(node.op, matrix.Linear | matrix.MatMul)
    return is_a_product and node.parents[1] not in step.from_data


def _breaks_rows(layer: Node, moves: list[Node]) -> bool:
    """Fill each row with its own index, repeat the rearranging ops, and see if rows are mixed."""
    classes = layer.shape[-1]
    if all(isinstance(node.op, shape.Reshape) for node in moves):
        return False  # reshapes alone keep the order of the numbers, so the rows stay whole
    numbers = np.arange(math.prod(layer.shape[:-1]), dtype=np.int32)
    cells: Array = np.repeat(numbers, classes).reshape(layer.shape)
    for node in moves:
        cells = copy.copy(node.op).forward(cells)
    return bool((cells != cells[:, :1]).any())
