"""Freeing a very deep graph in a browser, without a stack overflow.

Freeing a node frees its parents, which free their parents, in nested calls. Python switches to a
loop when its own stack gets full. But the browser's stack gets full first, and that crashes Python.
So in a browser we run the loop ourselves.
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
