"""Detecting an in-place edit of an array that a backward rule still needs.

One counter, `clock`, gives a timestamp to each new node and to each edit. A backward rule may run
only if no array that it reads has a later timestamp than its node.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tinygrad_nlp.ops import Array

if TYPE_CHECKING:
    from tinygrad_nlp.engine.graph import Node

clock = itertools.count(1)
latest = 0  # when anything was last edited. A newer node needs no check.

# The time of the last edit, by the id of the array that owns the memory. An entry is removed when
# its array is freed, because Python gives that id to another array, which would then look edited.
_edited_at: dict[int, int] = {}
_stamping = threading.RLock()  # without it, two threads could make `latest` go backward


KEPT_FROM_THE_LAST_STEP = (
    "If you keep a tensor from the last training step, such as a recurrent state or a sum of "
    "losses, cut it from its old graph with h = h.detach()."
)


def owner(array: Array) -> Array:
    """The array that owns this memory. NumPy sets the `base` of every view directly to it."""
    return array.base if isinstance(array.base, np.ndarray) else array


def unwatched_alias(array: Array) -> Array:
    """An array that shares this memory but has another `owner`, so its edits are not detected."""
    return np.asarray(watched(array).data)


def watched(array: Array) -> Array:
    """Undo `unwatched_alias`: give such an array, or a view of it, its original `owner` again."""
    alias = owner(array)
    source = alias.base.obj if isinstance(alias.base, memoryview) else None
    if not isinstance(source, np.ndarray):
        return array
    if array is alias:
        return np.asarray(source)
    memory = owner(source).ravel("K")
    if not np.may_share_memory(memory, array):  # it has gaps, so no flat view of it exists
        return array
    offset = array.ctypes.data - memory.ctypes.data
    view: Array = np.ndarray(array.shape, array.dtype, memory, offset, array.strides)
    view.flags.writeable = array.flags.writeable
    return view


def mark_edited(*arrays: Array) -> None:
    """Note that the memory of these arrays has just been written to."""
    global latest
    with _stamping:
        latest = next(clock)
        for array in arrays:
            memory = owner(np.asanyarray(array))  # a NumPy scalar allows no weak reference
            if id(memory) not in _edited_at:
                weakref.finalize(memory, _edited_at.pop, id(memory))
            _edited_at[id(memory)] = latest


def edited_since(array: Array, time: int) -> bool:
    return _edited_at.get(id(owner(array)), 0) > time


def checked(node: Node) -> list[Array]:
    """The node's saved arrays. Raise an error if one that is needed was freed or edited."""
    if not node.saved:
        if not node.outlines:
            raise RuntimeError(
                f"Trying to backward through the graph a second time, but {node.name()} has freed "
                f"its saved arrays. {KEPT_FROM_THE_LAST_STEP} Only if you want two backward passes "
                "from one forward pass, give the first one retain_graph=True."
            )
        return [blank(shape, dtype) for shape, dtype in node.outlines]
    for position, array in enumerate(node.saved):
        if edited_since(array, node.made_at) and rule_reads(node, position):
            which = f"input {position - 1}" if position else "output"
            raise spoiled(node.name(), which, array)
    return node.saved


def spoiled(rule: str, which: str, array: Array) -> RuntimeError:
    return RuntimeError(
        f"{rule} needs its {which} of shape {array.shape}, which has been modified by an inplace "
        "operation since the forward pass. Write x = x + y instead of x += y, and call "
        f"optimizer.step() only after backward(). {KEPT_FROM_THE_LAST_STEP}"
    )


def blank(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Array:
    """A placeholder that has a shape but takes no memory. A rule that reads it gets NaN."""
    one = np.array(np.nan if dtype.kind == "f" else 0, dtype)
    one.flags.writeable = False
    return np.ndarray(shape, dtype, one, 0, (0,) * len(shape))


def rule_reads(node: Node, position: int) -> bool:
    """Whether the node's backward rule needs the values of `saved[position]`."""
    op = node.op
    if op.reads is None:
        return True
    read = " ".join(itertools.compress(op.reads, node.parents)).split()
    if not read:
        return False
    names = _parameters(type(op).backward)
    is_misspelt = not set(read) <= set(names)  # then it may mean any of them
    return is_misspelt or names[min(position + 1, len(names) - 1)] in read


@functools.lru_cache(256)
def _parameters(rule: Callable[..., object]) -> list[str]:
    return [name for name in inspect.signature(rule).parameters if name != "self"]
