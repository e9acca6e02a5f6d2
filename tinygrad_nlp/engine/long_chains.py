"""Freeing a long chain of nodes in a browser.

Freeing a node frees its parents, which free theirs, each in a call inside the last. Python turns
that into a loop when its stack fills up. But a browser's own stack fills up first, and that ends
Python. So there we make the loop ourselves.
"""

from typing import Any

_waiting: list[dict[str, Any]] = []


def free_in_a_loop(node: object) -> None:
    """A `__del__`. The first node of a chain runs the loop, and the others only join its list."""
    _waiting.append(node.__dict__)
    node.__dict__ = {}
    if len(_waiting) > 1:
        return
    try:
        _waiting[0].clear()  # it stays in the list, as the sign that the loop is running
        while len(_waiting) > 1:
            _waiting.pop()
    finally:
        _waiting.clear()
