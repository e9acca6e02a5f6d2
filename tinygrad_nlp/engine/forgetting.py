"""Letting go of large arrays that no backward rule reads, such as the inputs of a sum.

They are a third of a transformer's graph. To show one after all, `explain` computes it again.
"""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, cast

import numpy as np

from tinygrad_nlp.engine import edits
from tinygrad_nlp.engine.grad_mode import mode

if TYPE_CHECKING:
    from tinygrad_nlp.engine.graph import Node, Vertex

LARGE = 32_768  # numbers


def forget_unread(node: Node) -> None:
    """Only what ops have made is forgotten, since it can be made again."""
    is_ours = type(node.op).__module__.startswith("tinygrad_nlp.ops")  # a user's may have effects
    if mode.observer or not is_ours:
        return
    for at, maker in enumerate([node, *node.parents]):
        array = node.saved[at]
        is_as_made = maker and maker.saved and not edits.edited_since(array, maker.made_at)
        if is_as_made and not edits.rule_reads(node, at):
            node.saved[at] = edits.blank(array.shape, array.dtype)
            node.forgotten = (*node.forgotten, at)


def recalled(newest_first: list[Vertex]) -> list[Vertex]:
    """Give the nodes back what they forgot. What an edit has lost since is marked as edited."""
    for vertex in reversed(newest_first):
        if vertex.saved:
            _recall(cast("Node", vertex))
    return newest_first


def _recall(node: Node) -> None:
    saved, forgotten, node.forgotten = node.saved, node.forgotten, ()
    for at, parent in enumerate(node.parents, start=1):
        if at in forgotten and parent and parent.saved:
            saved[at] = parent.saved[0]
        elif at in forgotten:  # an earlier backward pass has freed the parent
            edits.mark_edited(saved[at])
    if 0 in forgotten:
        with np.errstate(all="ignore"):
            saved[0] = np.array(copy.copy(node.op).forward(*saved[1:]))
        edits.mark_new(saved[0])
        if any(edits.edited_since(array, node.made_at) for array in saved[1:]):
            edits.mark_edited(saved[0])
