"""Views, such as `x[0]` and `x.T`: tensors that share the memory of another tensor, their base.

An edit of a view is also an edit of its base. writes.py records it as `base[places] = values`.
After that edit, the nodes of all the base's views are out of date. So each view gets a new node
when it is next used. The arrays' addresses and strides give the view's position in the base.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.edits import owner
from tinygrad_nlp.engine.grad_mode import mode
from tinygrad_nlp.engine.gradients import Gradient
from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.engine.scattered import Scattered, TakesScattered, as_dense
from tinygrad_nlp.ops import (
    Array,
    Op,
    Piece,
    activations,
    arithmetic,
    indexing,
    matrix,
    reductions,
    shape,
)
from tinygrad_nlp.ops.catalog import ops_in
from tinygrad_nlp.ops.summation import total

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor

MOVES = {
    indexing.Index,
    shape.Reshape,
    shape.Permute,
    shape.Expand,
    shape.Diagonal,
    matrix.Transpose,
}

# The common ops that always make a new array. `note` checks the result of every other op.
NEVER_VIEWS = ops_in(activations, arithmetic, indexing, matrix, reductions, shape) - MOVES

UNTRACKABLE = (
    "a view that was made under no_grad, or before requires_grad changed, cannot follow an "
    "in-place edit: write x = x + v, or work on a .clone() or .detach() of it"
)


@dataclass(slots=True)
class Origin:
    """What a view remembers."""

    base: Tensor
    base_size: int
    base_edits: int  # how many tracked edits the base had when `vertex` was made
    vertex: Vertex | None
    is_plain: bool  # whether its gradient simply goes back to its places in the base


def note(output: Tensor, op: Op, inputs: Sequence[Tensor]) -> None:
    """If the op's output is a view, remember its base."""
    if output.array.dtype.kind != "f":
        return
    memory = owner(output.array)
    if type(op) in MOVES and owner(inputs[0].array) is memory:
        base = source = inputs[0]
        is_plain = mode.grad_enabled or not source.requires_grad
        if origin := origin_of(source):
            base = origin.base
            is_plain = is_plain and origin.is_plain and source._vertex is origin.vertex
        output._origin = Origin(base, base.array.size, base._edits, output._vertex, is_plain)
        del output._vertex  # from now on, VertexLookup answers
    elif any(owner(source.array) is memory for source in inputs):
        # A user's op may return its input. An edit of that view would skip the op's backward rule.
        output.array = output.array.copy()
        if output.grad_fn:
            output.grad_fn.saved[0] = output.array


def origin_of(tensor: Tensor) -> Origin | None:
    """None for a tensor that is no view, or no longer one since `.data` was assigned."""
    origin = tensor._origin
    if origin is None or origin.base.array.size != origin.base_size:
        return None
    return origin if owner(origin.base.array) is owner(tensor.array) else None


class VertexLookup:
    """Python asks this for the `_vertex` of a tensor that does not hold one itself."""

    def __get__(self, tensor: Tensor | None, cls: type | None = None) -> Vertex | None:
        if tensor is None or (origin := tensor._origin) is None:
            return None
        if origin.base_edits != origin.base._edits and origin_of(tensor):
            node = taken_again(tensor, origin).grad_fn
            origin.vertex = node and handed_over(node, tensor, origin.vertex)
            origin.base_edits = origin.base._edits
        return origin.vertex


def taken_again(view: Tensor, origin: Origin) -> Tensor:
    """The same view, taken in one step from the base as it is now."""
    base, again = origin.base, engine.wrap(view.array)
    if base.grad_fn:
        op = View(Place(view.array, base.array), origin.is_plain)
        again._vertex = Node(again, op, [base.grad_fn], [view.array, base.array])
    return again


def handed_over(node: Node, tensor: Tensor, old: Vertex | None) -> Node:
    """Make `node` the vertex of `tensor`. `retain_grad` moves to it, but hooks stay on `old`."""
    node.tensor = weakref.ref(tensor)
    if old:
        node.keeps_grad, old.keeps_grad = old.keeps_grad, False
    return node


class Place(NamedTuple):
    """Where one array lies in another."""

    view: Array
    base: Array

    def index(self, where: Any = ...) -> tuple[Array, ...]:  # type: ignore[override]
        """The index that picks from the base what `where` picks from the view."""
        part = self.view[where]
        if not self.base.ndim:
            return (np.array(part.size > 0),)
        if owner(part) is owner(self.view):
            return _positions(part, ..., self.base)
        return _positions(self.view, where, self.base)


def _positions(view: Array, where: Any, base: Array) -> tuple[Array, ...]:
    """For each dimension of the base, the position there of each element of `view[where]`."""
    lowest, _ = np.lib.array_utils.byte_bounds(base)
    offsets = np.full(view[where].shape, view.ctypes.data - lowest)
    grids: tuple[Array, ...] = np.indices(view.shape, sparse=True)
    for grid, stride in zip(grids, view.strides):
        offsets += np.broadcast_to(grid * stride, view.shape)[where]
    positions = [np.zeros_like(offsets)] * base.ndim
    for dim in sorted(range(base.ndim), key=lambda dim: -abs(base.strides[dim])):
        if base.shape[dim] > 1 and base.strides[dim]:
            steps, offsets = np.divmod(offsets, abs(base.strides[dim]))
            positions[dim] = steps if base.strides[dim] > 0 else base.shape[dim] - 1 - steps
    return tuple(positions)


class View(TakesScattered):
    """y = a part of x, taken again after an in-place edit. The gradient goes back to that part."""

    reads = ()

    def __init__(self, place: Place, is_plain: bool) -> None:
        self.place = place
        self.is_plain = is_plain

    def forward(self, x: Array) -> Array:
        return x[self.place.index()] if x.ndim else np.broadcast_to(x, self.place.view.shape)

    def backward(self, grad: Gradient, out: Array, x: Array) -> Any:
        if not self.is_plain:
            raise RuntimeError(UNTRACKABLE)
        if not x.ndim:
            return (as_dense(grad),)
        if isinstance(grad, Scattered) and grad.is_only_pieces:  # avoid building a full array
            pieces = [Piece(self.place.index(where), values) for where, values, _ in grad.pieces()]
            return (Scattered.of(pieces, like=x),)
        view = self.place.view
        expanded = tuple(dim for dim in range(view.ndim) if not view.strides[dim] and view.size)
        once = tuple(slice(1 if dim in expanded else None) for dim in range(view.ndim))
        return (Piece(self.place.index((*once, ...)), total(as_dense(grad), expanded, True)),)
