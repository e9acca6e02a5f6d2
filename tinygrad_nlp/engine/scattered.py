"""The gradient of an indexed tensor, kept as a list of pieces until its sum is needed.

The backward rule of `x[i]` returns a Piece: an index and values. If each piece became an array as
large as x, then T slices of a sequence would take time proportional to T squared. Instead, `walk`
collects the pieces, and they are all added into one array.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from tinygrad_nlp.ops import Array, Piece
from tinygrad_nlp.ops.catalog import EngineOp
from tinygrad_nlp.support.dtypes import DType

if TYPE_CHECKING:
    from tinygrad_nlp.engine.gradients import Gradient
    from tinygrad_nlp.engine.graph import Vertex

# The latest piece, and the chain before it: adding a piece copies nothing.
Chain: TypeAlias = "tuple[Piece, Chain] | None"


@dataclass(eq=False, repr=False)
class Scattered:
    """A sum that is computed later: `buffer` with zeros at `hole`, plus `dense`, plus the pieces.

    Only the backward rule of an in-place edit sets `buffer`. Nothing else refers to that array, so
    `total` may add into it.
    """

    shape: tuple[int, ...]
    dtype: DType
    chain: Chain = None
    dense: Array | None = None
    buffer: Array | None = None
    hole: tuple[Any, ...] | None = None

    __array_ufunc__ = None  # so that `array + scattered` comes to __radd__

    @classmethod
    def of(cls, pieces: Iterable[Piece], like: Array) -> Self:
        return cls(like.shape, like.dtype, _chained(None, pieces))

    def __add__(self, part: Gradient) -> Scattered:
        chain, dense = self.chain, self.dense
        if isinstance(part, Scattered) and part.is_only_pieces:
            chain = _chained(chain, part.pieces())
        else:
            dense = as_dense(part) if dense is None else dense + as_dense(part)
        return type(self)(self.shape, self.dtype, chain, dense, self.buffer, self.hole)

    __radd__ = __add__

    def pieces(self) -> list[Piece]:
        found, chain = [], self.chain
        while chain:
            piece, chain = chain
            found.append(piece)
        return found[::-1]

    @property
    def is_only_pieces(self) -> bool:
        return self.dense is None and self.buffer is None

    def total(self) -> Array:
        """Add everything up, once."""
        if self.buffer is None:
            self.buffer = self._zeros() if self.dense is None else self._copy(self.dense)
        else:
            if self.hole is not None:
                self._clear(self.buffer, self.hole)
            if self.dense is not None:
                self.buffer += self.dense
        for piece in self.pieces():
            self._add(self.buffer, piece)
        self.chain = self.dense = self.hole = None
        return self.buffer

    # higher_order.py does these four steps on tensors.

    def _zeros(self) -> Array:
        return np.zeros(self.shape, self.dtype)

    def _copy(self, array: Array) -> Array:
        return np.array(array, order="C")

    def _clear(self, buffer: Array, hole: tuple[Any, ...]) -> None:
        buffer[hole] = 0

    def _add(self, buffer: Array, piece: Piece) -> None:
        add_piece(buffer, piece)


class TakesScattered(EngineOp):
    """An op whose backward rule accepts a Scattered as well as an array, and may return one."""


def settled(grad: Gradient, vertex: Vertex) -> Gradient:
    """Add up the pieces if the vertex's op needs an array, and then run the vertex's hooks."""
    op = getattr(vertex, "op", None)
    if isinstance(grad, Scattered) and op is not None and not isinstance(op, TakesScattered):
        grad = grad.total()
    for hook in vertex.hooks:
        grad = hook(grad)
    return grad


def as_dense(grad: Gradient) -> Array:
    """The gradient as an array. For a Scattered this is a new array, and the pieces are kept."""
    if not isinstance(grad, Scattered):
        return grad
    buffer = None if grad.buffer is None else grad._copy(grad.buffer)
    return type(grad)(grad.shape, grad.dtype, grad.chain, grad.dense, buffer, grad.hole).total()


def add_piece(total: Array, piece: Piece) -> None:
    """total[where] += values, counting repeated indices, which NumPy's `+=` would drop."""
    index = piece.where if isinstance(piece.where, tuple) else (piece.where,)
    id_arrays = [part for part in index if isinstance(part, np.ndarray) and part.dtype != bool]
    if not id_arrays:
        total[index] += piece.values
    elif len(index) > 1:
        np.add.at(total, index, piece.values)
    elif is_increasing(id_arrays[0]):
        total[index] += piece.values
    else:
        # np.add.at is many times faster on flat arrays than on rows.
        width = math.prod(total.shape[1:])
        cells = id_arrays[0].reshape(-1, 1).astype(np.int64) * width + np.arange(width)
        np.add.at(total.reshape(-1), cells.reshape(-1), piece.values.reshape(-1))


def is_increasing(ids: Array) -> bool:
    """Whether the ids increase and none is negative. If so, no row is selected twice."""
    flat = ids.reshape(-1)
    return flat.size == 0 or bool(flat[0] >= 0 and (flat[1:] > flat[:-1]).all())


def _chained(chain: Chain, pieces: Iterable[Piece]) -> Chain:
    for piece in pieces:
        chain = piece, chain
    return chain
