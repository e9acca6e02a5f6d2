"""Sparse gradients for `Embedding(sparse=True)`. They hold only the rows that were looked up."""

from __future__ import annotations

import math
from typing import NamedTuple, Self

import numpy as np

from tinygrad_nlp.engine import edits
from tinygrad_nlp.engine.gradients import Gradient
from tinygrad_nlp.engine.operands import Operand
from tinygrad_nlp.engine.scattered import Scattered, as_dense, is_increasing
from tinygrad_nlp.engine.tensor import Tensor, wrap
from tinygrad_nlp.ops import Array, Piece, matrix, tuned
from tinygrad_nlp.support.subscripts import Size


class Rows(NamedTuple):
    """A matrix that is zero except in the rows `ids`, which are sorted and distinct."""

    ids: Array
    values: Array
    shape: tuple[int, ...]

    def to_dense(self) -> Array:
        table = np.zeros(self.shape, self.values.dtype)
        table[self.ids] = self.values
        return table


class SparseGrad(Tensor):
    """A `grad` that stores only some rows. Optimizers and clipping use `rows`, and ops `array`."""

    is_sparse = True

    def __init__(self, rows: Rows) -> None:
        self.rows = rows

    @property
    def array(self) -> Array:  # type: ignore[override]
        table = self.rows.to_dense()
        table.flags.writeable = False  # an edit of this copy would be lost
        return table

    @property
    def shape(self) -> tuple[int, ...]:
        return Size(self.rows.shape)

    def indices(self) -> Tensor:
        return wrap(self.rows.ids[None])

    def values(self) -> Tensor:
        return wrap(self.rows.values)

    def coalesce(self) -> Self:
        return self

    def to_dense(self) -> Tensor:
        return wrap(self.rows.to_dense())

    def detach(self) -> Tensor:
        return self

    data = property(detach)

    def mul_(self, other: Operand) -> Self:
        self.values().mul_(float(other))
        return self

    def div_(self, other: Operand) -> Self:
        self.values().div_(float(other))
        return self

    __imul__, __itruediv__ = mul_, div_

    def zero_(self) -> Self:
        self.rows = Rows(self.rows.ids[:0], self.rows.values[:0], self.shape)
        return self

    def _as_scattered(self) -> Scattered:
        piece = Piece(self.rows.ids, self.rows.values, sparse=True)
        return Scattered(self.rows.shape, self.rows.values.dtype, (piece, None))


def as_tensor(grad: Gradient) -> Tensor:
    """A gradient as a tensor with its own memory. It is sparse if all its pieces are sparse."""
    if not isinstance(grad, Scattered):
        return wrap(np.array(grad, order="C"))
    if _is_sparse(grad):
        return SparseGrad(merge_rows(grad.pieces(), grad.shape))
    return wrap(as_dense(grad))


def added(old: Tensor | None, grad: Gradient) -> Tensor:
    """`old + grad` for a tensor's `grad`, where one of the two is not a plain array."""
    if old is None:
        return as_tensor(grad)
    if isinstance(old, SparseGrad):
        return as_tensor(old._as_scattered() + grad)
    old.array += as_dense(grad)
    edits.mark_edited(old.array)
    return old


def merge_rows(pieces: list[Piece], shape: tuple[int, ...]) -> Rows:
    """Add up the gradients of lookups in a matrix of `shape`, so that each row occurs once."""
    ids = np.concatenate([piece.where.reshape(-1) for piece in pieces], dtype=np.int64)
    parts = [piece.values.reshape(piece.where.size, *shape[1:]) for piece in pieces]
    if is_increasing(ids):
        return Rows(ids, np.concatenate(parts), shape)
    values = parts[0] if len(parts) == 1 else np.concatenate(parts)
    order = np.argsort(ids)
    bounds = np.flatnonzero(np.diff(ids[order], prepend=-1, append=-1))
    # The lookups of one id are a bag, and pooling adds each bag up.
    rows = values.reshape(len(ids), math.prod(shape[1:]))
    pool = matrix.Pool(order, bounds, np.ones(len(ids), values.dtype))
    sums = tuned.twin_if_large(pool, rows).forward(rows)
    return Rows(ids[order[bounds[:-1]]], sums.reshape(len(sums), *shape[1:]), shape)


def _is_sparse(grad: Scattered) -> bool:
    return grad.is_only_pieces and all(piece.sparse for piece in grad.pieces())
