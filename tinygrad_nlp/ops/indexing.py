"""Indexing ops, which select elements. The gradient goes back to the selected positions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tinygrad_nlp.ops.base import Array, Grads, Op, Piece


@dataclass
class Embedding(Op):
    """y = table[ids]: one row for each id. A row that is looked up twice gets both gradients.

    `table` is the embedding matrix, of shape (vocabulary size, embedding size).
    """

    padding_idx: int | None = None
    sparse: bool = False
    reads = ("ids",)

    def forward(self, table: Array, ids: Array) -> Array:
        return np.take(table, ids, axis=0)

    def backward(self, grad: Array, out: Array, table: Array, ids: Array) -> Grads:
        if self.padding_idx is not None:  # the padding row does not learn
            real = ids != self.padding_idx
            ids, grad = ids[real], grad[real]
        return Piece(ids, grad, self.sparse), None


@dataclass
class Index(Op):
    """y = x[index], for slices, integers, integer arrays and masks."""

    index: tuple[Any, ...]
    reads = ()

    def forward(self, x: Array) -> Array:
        picked = x[self.index]
        is_view = np.may_share_memory(picked, x)
        return picked if is_view else np.asarray(picked, order="C")  # PyTorch's layout for a copy

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (Piece(self.index, grad),)


@dataclass
class IndexPut(Op):
    """A copy of x with x[index] = values. What was overwritten no longer affects the loss."""

    index: tuple[Any, ...]
    reads = ()

    def forward(self, x: Array, values: Array) -> Array:
        y = x.copy()
        y[self.index] = values
        return y

    def backward(self, grad: Array, out: Array, x: Array, values: Array) -> Grads:
        overwritten = np.zeros(x.shape, bool)
        overwritten[self.index] = True
        return np.where(overwritten, 0, grad), grad[self.index]


@dataclass
class IndexAdd(Op):
    """A copy of x with `values` added at x[index]. A repeated index is added to each time."""

    index: Any
    reads = ()

    def forward(self, x: Array, values: Array) -> Array:
        y = x.copy()
        np.add.at(y, self.index, values)
        return y

    def backward(self, grad: Array, out: Array, x: Array, values: Array) -> Grads:
        return grad, grad[self.index]


@dataclass
class Gather(Op):
    """Pick along one dimension: for dim 1, y[i, j] = x[i, index[i, j]]."""

    dim: int
    reads = ("index",)
    _layout = "C"

    def forward(self, x: Array, index: Array) -> Array:
        return x[self._positions(index)]

    def backward(self, grad: Array, out: Array, x: Array, index: Array) -> Grads:
        return Piece(self._positions(index), grad), None

    def _positions(self, index: Array) -> tuple[Array, ...]:
        grids: tuple[Array, ...] = np.indices(index.shape, sparse=True)
        return tuple(index if dim == self.dim else grid for dim, grid in enumerate(grids))


class Where(Op):
    """c = a where the condition holds, else b. The gradient follows the same choice."""

    reads = ("", "condition", "condition")

    def forward(self, condition: Array, a: Array, b: Array) -> Array:
        return np.where(condition, a, b)

    def backward(self, grad: Array, out: Array, condition: Array, a: Array, b: Array) -> Grads:
        grad_a = np.where(condition, grad, 0) if self.needs_grad[1] else None
        grad_b = np.where(condition, 0, grad) if self.needs_grad[2] else None
        return None, grad_a, grad_b
