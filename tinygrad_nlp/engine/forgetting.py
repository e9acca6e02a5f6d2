"""Freeing large arrays that no backward rule reads, such as the inputs of a sum.

Such arrays are a third of a transformer's graph. If `explain` must show one, it computes it again.
"""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from tinygrad_nlp.engine import edits
from tinygrad_nlp.engine.grad_mode import mode
from tinygrad_nlp.ops import Array
from tinygrad_nlp.ops.catalog import is_built_in

if TYPE_CHECKING:
    from tinygrad_nlp.engine.graph import Node, Vertex

LARGE = 32_768  # numbers


def forget_unread(node: Node) -> None:
    """Free the arrays that the node's rule does not read, if an op can compute them again."""
    made = {at: maker for at, maker in enumerate([node, *node.parents]) if maker and maker.parents}
    if mode.observer or not all(_can_redo(made[at], node.saved[at]) for at in made):
        return
    node.forgotten = [at for at in made if not edits.rule_reads(node, at)]
    for at in node.forgotten:
        node.saved[at] = edits.blank(node.saved[at].shape, node.saved[at].dtype)


def recalled(newest_first: list[Vertex]) -> list[Vertex]:
    """Compute the forgotten arrays again. If an edit makes that impossible, mark them as edited."""
    for vertex in reversed(newest_first):
        if vertex.saved:
            node = cast("Node", vertex)
            _recall_inputs(node)
            recall_output(node)
            node.forgotten = ()
    return newest_first


def recall_output(node: Node) -> None:
    if not node.saved or 0 not in node.forgotten:
        return
    node.forgotten = node.forgotten[1:]
    inputs = node.saved[1:]
    if (tensor := node.tensor()) is not None and tensor.grad_fn is node:
        node.saved[0] = tensor.array
        return
    with np.errstate(all="ignore"):
        node.saved[0] = np.array(copy.copy(node.op).forward(*inputs))
    if any(edits.edited_since(array, node.made_at) for array in inputs):
        edits.mark_edited(node.saved[0])


def _recall_inputs(node: Node) -> None:
    for at, parent in enumerate(node.parents, start=1):
        if at in node.forgotten and parent and parent.saved:
            node.saved[at] = parent.saved[0]
        elif at in node.forgotten:  # an earlier backward pass has freed the parent
            edits.mark_edited(node.saved[at])


def _can_redo(maker: Any, array: Array) -> bool:
    is_intact = bool(maker.saved) and not edits.edited_since(array, maker.made_at)
    return is_built_in(maker.op) and is_intact
