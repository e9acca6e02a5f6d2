"""Adding gradients up: over broadcast copies, over several uses of a tensor, and over lookups."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import Array, Op, Piece


class Rows(NamedTuple):
    """A row-sparse gradient: zero except in the rows `ids`, which are sorted and distinct."""

    ids: Array
    values: Array
    shape: tuple[int, ...]

    def to_dense(self) -> Array:
        table = np.zeros(self.shape, self.values.dtype)
        table[self.ids] = self.values
        return table


class Pending:
    """The gradients that have been sent to tensors which the walk has not reached yet."""

    def __init__(self) -> None:
        self._dense: dict[Hashable, Array] = {}
        self._pieces: dict[Hashable, tuple[Array, list[Piece]]] = {}

    def add(self, receiver: Hashable, grad: Array | Piece, value: Array) -> None:
        """The chain rule's sum: a tensor used several times gets the total of all the gradients."""
        if isinstance(grad, Piece):
            self._pieces.setdefault(receiver, (value, []))[1].append(grad)
        elif receiver in self._dense:
            self._dense[receiver] = self._dense[receiver] + grad
        else:
            self._dense[receiver] = grad

    def pop(self, receiver: Hashable, keep_sparse: bool) -> tuple[Any, bool]:
        """The total (an array, Rows or None), and whether no one else holds its buffer."""
        dense = self._dense.pop(receiver, None)
        if receiver not in self._pieces:
            return dense, False
        value, pieces = self._pieces.pop(receiver)
        if keep_sparse and dense is None and all(piece.sparse for piece in pieces):
            return merge_rows(pieces, value.shape), True
        total = np.zeros(value.shape, value.dtype) if dense is None else np.array(dense, order="C")
        for piece in pieces:
            add_piece(total, piece)
        return total, True


def fit_to_input(grad: Array | Piece, value: Array, op: Op) -> Array | Piece:
    """Give a gradient its input's shape and dtype. Broadcasting made copies, so sum over them."""
    if isinstance(grad, Piece):
        return grad
    if grad.shape != value.shape:
        added = grad.ndim - value.ndim
        if added < 0 or any(n not in (1, m) for n, m in zip(value.shape, grad.shape[added:])):
            raise ShapeError(
                f"{type(op).__name__}.backward returned a gradient of shape {grad.shape} "
                f"for an input of shape {value.shape}"
            )
        stretched = [added + dim for dim, size in enumerate(value.shape) if size == 1]
        grad = grad.sum((*range(added), *stretched)).reshape(value.shape)
    return grad if grad.dtype == value.dtype else grad.astype(value.dtype)


def add_piece(total: Array, piece: Piece) -> None:
    """total[where] += values, counting repeated indices, which NumPy's `+=` would drop."""
    index = piece.where if isinstance(piece.where, tuple) else (piece.where,)
    id_arrays = [part for part in index if isinstance(part, np.ndarray) and part.dtype != bool]
    if not id_arrays:
        total[index] += piece.values
    elif len(index) > 1:
        np.add.at(total, index, piece.values)
    elif _is_increasing(id_arrays[0]):
        total[index] += piece.values
    else:
        # np.add.at is many times faster on flat arrays than on rows.
        width = math.prod(total.shape[1:])
        cells = id_arrays[0].reshape(-1, 1).astype(np.int64) * width + np.arange(width)
        np.add.at(total.reshape(-1), cells.reshape(-1), piece.values.reshape(-1))


def as_dense(grad: Array | Piece | Rows, value: Array) -> Array:
    """Any form of `value`'s gradient as an ordinary array."""
    if isinstance(grad, Piece):
        total = np.zeros(value.shape, value.dtype)
        add_piece(total, grad)
        return total
    return grad.to_dense() if isinstance(grad, Rows) else np.asarray(grad)


def merge_rows(pieces: list[Piece], shape: tuple[int, ...]) -> Rows:
    """Sum lookups in a table of `shape` into one gradient with each row at most once."""
    from scipy.sparse import csr_array

    ids = np.concatenate([piece.where.reshape(-1) for piece in pieces], dtype=np.int64)
    parts = [piece.values.reshape(piece.where.size, *shape[1:]) for piece in pieces]
    if _is_increasing(ids):
        return Rows(ids, np.concatenate(parts), shape)
    values = parts[0] if len(parts) == 1 else np.concatenate(parts)
    order = np.argsort(ids)
    bounds = np.flatnonzero(np.diff(ids[order], prepend=-1, append=-1))
    # Row i of this matrix is 1 at every lookup of the i-th distinct id, so its product sums them.
    lookups = csr_array(
        (np.ones(len(ids), values.dtype), order, bounds), (len(bounds) - 1, len(ids))
    )
    return Rows(ids[order[bounds[:-1]]], (lookups @ values).astype(values.dtype, copy=False), shape)


def _is_increasing(ids: Array) -> bool:
    """Then no row is named twice, not even once from the front and once from the back."""
    flat = ids.reshape(-1)
    return flat.size == 0 or bool(flat[0] >= 0 and (flat[1:] > flat[:-1]).all())
