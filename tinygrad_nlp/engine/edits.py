"""Noticing an in-place edit of an array that a backward rule still needs.

One clock stamps both the making of nodes and the edits of memory. A rule may run if nothing that
it reads has a later stamp than its node.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tinygrad_nlp.ops import Array

if TYPE_CHECKING:
    from tinygrad_nlp.engine.graph import Node

clock = itertools.count(1)
latest = 0  # when anything was last edited. A newer node needs no check.

# By the id of the memory's owner. An entry may outlive it: an array that later gets that id is
# newer than the stamp, and so is every node that holds it.
_edited_at: dict[int, int] = {}
_stamping = threading.RLock()  # or one thread could set `latest` back behind another's edit


KEPT_FROM_THE_LAST_STEP = (
    "If you keep a tensor from the last training step, such as a recurrent state or a sum of "
    "losses, cut it from its old graph with h = h.detach()."
)


def owner(array: Array) -> Array:
    """The array that stands for a block of memory. NumPy points every view straight at it."""
    return array.base if isinstance(array.base, np.ndarray) else array


def unwatched_alias(array: Array) -> Array:
    """The same memory under an owner of its own, so that their edits count apart."""
    return np.asarray(watched(array).data)


def watched(array: Array) -> Array:
    """The reverse: such an alias, or a view of one, under the owner that it came from."""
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
            _edited_at[id(owner(array))] = latest


def mark_new(array: Array) -> None:
    """For an array that an older node is about to hold, whose id may have an old stamp."""
    _edited_at.pop(id(array), None)


def edited_since(array: Array, time: int) -> bool:
    return _edited_at.get(id(owner(array)), 0) > time


def checked(node: Node) -> list[Array]:
    """The arrays for a node's rule, unless one that it reads is gone or has changed."""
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
    """For a rule that looks only at shapes. One that reads it after all gets NaN."""
    one = np.array(np.nan if dtype.kind == "f" else 0, dtype)
    one.flags.writeable = False
    return np.ndarray(shape, dtype, one, 0, (0,) * len(shape))


def rule_reads(node: Node, position: int) -> bool:
    """Whether the wanted gradients depend on the values of `saved[position]`."""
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
