"""Freeing a long graph in a loop.

Python frees a node's parents from inside the call that frees the node, and so on down the graph.
It watches its own stack while it does that, but it cannot see the browser's, which is full after
some 1,500 nodes. `total += loss` in a training loop soon makes a chain as long as that.
"""

from tinygrad_nlp.engine.graph import Node

_waiting: list[object] = []
_is_freeing = False


def free_in_a_loop() -> None:
    """From now on, a node hands its parents to one loop, which lets go of them in turn."""
    Node.__del__ = _hand_over_parents  # type: ignore[attr-defined]


def _hand_over_parents(node: Node) -> None:
    global _is_freeing
    _waiting.append(node.parents)
    node.parents = ()
    if not _is_freeing:
        _is_freeing = True
        while _waiting:
            _waiting.pop()  # this may free more nodes, whose parents then join the list
        _is_freeing = False
