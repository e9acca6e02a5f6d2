"""Making in-place edits, and recording them in the graph if a gradient is needed.

`x += v` runs the ordinary op, writes the result into x, and makes the op's node the vertex of x.
An edit of a part, `x[i] = v`, or an edit of a view is recorded as an IndexPut on the whole base.
"""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from tinygrad_nlp import engine
from tinygrad_nlp.engine import edits, views
from tinygrad_nlp.engine.grad_mode import mode
from tinygrad_nlp.engine.gradients import Gradient
from tinygrad_nlp.engine.graph import Node
from tinygrad_nlp.engine.scattered import Scattered, TakesScattered, add_piece
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import Array, Op, Piece, indexing
from tinygrad_nlp.support.dtypes import KIND_RANK

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor

T = TypeVar("T", bound="Tensor")

# Memory that `view` had to copy, by its id. Whoever edits it may expect the original to change.
copies_made_by_view: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()


def edit(x: T, compute: Callable[..., Tensor], *others: object, reads_x: bool = True) -> T:
    """x = compute(x, *others), in place. `reads_x` says if the backward rule needs the old x."""
    if not _is_tracked(x, others):
        _write(x, ..., _fitted(compute(x, *others), x).array)
        return x
    origin = _editable_origin(x)
    before = views.taken_again(x, origin) if origin else x
    before = before.clone() if reads_x else before
    result = _fitted(compute(before, *(before if other is x else other for other in others)), x)
    if origin is None and result.grad_fn:
        _write(x, ..., result.array)
        _point_at(result.grad_fn, x)
    else:
        assign(x, (...,), result)
    return x


def assign(x: Tensor, index: tuple[Any, ...], values: Tensor) -> None:
    """x[index] = values, for an index as NumPy reads it."""
    if not _is_tracked(x, [values]):
        _write(x, index, values.array)
        return
    origin = _editable_origin(x)
    while values.ndim and len(values) == 1:  # x[0] = v takes a v of shape (1, n) too
        values = values.squeeze(0)
    _write(x, index, values.array)
    if origin:
        x, index = origin.base, views.Place(x.array, origin.base.array).index(index)
    _record(IndexPut(index) if x.ndim else indexing.IndexPut(index), x, values)


def add_at(x: Tensor, index: Any, values: Tensor) -> None:
    """x[index] += values, repeats included, for a buffer of the engine's own."""
    add_piece(x.array, Piece(index, values.array))
    if mode.grad_enabled and (x.requires_grad or values.requires_grad):
        _record(IndexAdd(index) if x.ndim else indexing.IndexAdd(index), x, values)


class IndexPut(indexing.IndexPut, TakesScattered):
    """x[index] = values, in place. What was overwritten no longer affects the loss."""

    def backward(self, grad: Gradient, out: Array, x: Array, values: Array) -> Any:
        # All the edits share one gradient array, so that no edit of a row copies the whole array.
        buffer = grad.total() if isinstance(grad, Scattered) else grad.copy()
        grad_x = Scattered(x.shape, x.dtype, buffer=buffer, hole=self.index)
        return grad_x, buffer[self.index].copy()


class IndexAdd(indexing.IndexAdd, TakesScattered):
    """x[index] += values, in place."""

    def backward(self, grad: Gradient, out: Array, x: Array, values: Array) -> Any:
        buffer = grad.total() if isinstance(grad, Scattered) else grad.copy()
        return Scattered(x.shape, x.dtype, buffer=buffer), buffer[self.index].copy()


def _is_tracked(x: Tensor, others: Sequence[object]) -> bool:
    if not mode.grad_enabled:
        return False
    origin = views.origin_of(x)
    if origin and origin.base.grad_fn:  # even if the view was made under no_grad
        return True
    return any(isinstance(each, engine.Tensor) and each.requires_grad for each in (x, *others))


def _editable_origin(x: Tensor) -> views.Origin | None:
    origin = views.origin_of(x)
    if any(each.requires_grad and each.is_leaf for each in (x, origin.base if origin else x)):
        raise RuntimeError(
            "a leaf tensor that requires grad, or a view of one, cannot be edited in-place: "
            "update it under `with no_grad():`, or make a new tensor, as in y = x + v"
        )
    if origin and (not origin.is_plain or x.requires_grad > origin.base.requires_grad):
        raise RuntimeError(views.UNTRACKABLE)
    return origin


def _fitted(result: Tensor, x: Tensor) -> Tensor:
    if result.array.shape != x.array.shape:
        raise ShapeError(f"cannot write shape {result.shape} in place into {x.shape}")
    if KIND_RANK[result.dtype.kind] > KIND_RANK[x.dtype.kind]:
        raise RuntimeError(f"cannot write {result.dtype} in place into {x.dtype}")
    return result.to(x.dtype)


def _write(x: Tensor, index: Any, values: Array) -> None:
    if not x.array.flags.writeable:
        if x.is_meta:  # it has no values to change
            return
        raise RuntimeError("cannot edit an expanded or read-only tensor: .clone() it first")
    if id(edits.owner(x.array)) in copies_made_by_view:
        warnings.warn(
            "view() had to copy this tensor, so the edit does not reach the original: "
            "call .contiguous() before .view(), or edit the original",
            stacklevel=4,
        )
    try:
        x.array[index] = values
    except ValueError as error:
        raise ShapeError(f"cannot assign into shape {x.shape}: {error}") from error
    edits.mark_edited(x.array)


def _record(op: Op, x: Tensor, values: Tensor) -> None:
    """Record an op in the graph, after it has already been done in place."""
    _point_at(Node(x, op, [x._vertex, values._vertex], [x.array, x.array, values.array]), x)
    if mode.observer:
        mode.observer.op_ran(op, [x, values], x)


def _point_at(node: Node, x: Tensor) -> None:
    x._vertex = views.handed_over(node, x, x._vertex)
    x._edits += 1  # which puts its views out of date
