"""Methods that edit a tensor in place. writes.py does the editing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.methods import queries
from tinygrad_nlp.engine.operands import Operand, as_operand
from tinygrad_nlp.engine.writes import T, assign, edit
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.random import Generator, numpy_rng
from tinygrad_nlp.support.subscripts import as_dim, as_index, check_ids

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


def add_(self: T, other: Operand, *, alpha: float = 1) -> T:
    return edit(self, engine.Tensor.add, other if alpha == 1 else alpha * other, reads_x=False)


def sub_(self: T, other: Operand, *, alpha: float = 1) -> T:
    return edit(self, engine.Tensor.sub, other if alpha == 1 else alpha * other, reads_x=False)


def mul_(self: T, other: Operand) -> T:
    return edit(self, engine.Tensor.mul, other)


def div_(self: T, other: Operand) -> T:
    return edit(self, engine.Tensor.div, other)


def pow_(self: T, exponent: Operand) -> T:
    return edit(self, engine.Tensor.pow, exponent)


def ifloordiv(self: T, other: Operand) -> T:
    return edit(self, engine.Tensor.floor_divide, other, reads_x=False)


def imod(self: T, other: Operand) -> T:
    return edit(self, engine.Tensor.remainder, other)


def iand(self: T, other: Operand) -> T:
    return edit(self, queries.bitwise_and, other)


def ior(self: T, other: Operand) -> T:
    return edit(self, queries.bitwise_or, other)


def ixor(self: T, other: Operand) -> T:
    return edit(self, queries.bitwise_xor, other)


def clamp_(self: T, min: Operand | None = None, max: Operand | None = None) -> T:
    return edit(self, engine.Tensor.clamp, min, max)


def masked_fill_(self: T, mask: Tensor, value: Operand) -> T:
    return edit(self, engine.Tensor.masked_fill, mask, value, reads_x=False)


def setitem(self: Tensor, index: Any, value: Operand) -> None:
    assign(self, as_index(index, self.array.shape), as_operand(value, self.dtype))


def scatter_(
    self: T, dim: int, index: Tensor, src: Operand | None = None, *, value: Operand | None = None
) -> T:
    values = value if src is None else src
    if values is None or (src is not None and value is not None):
        raise TypeError("scatter needs either src or value")
    dim = as_dim(dim, self.ndim)
    check_ids(index.array, self.size(dim) if self.ndim else 1, "scatter", "index")
    if index.ndim != self.ndim:
        raise ShapeError(f"scatter needs equal ranks, got {self.shape} and index {index.shape}")
    if isinstance(values, engine.Tensor | np.ndarray) and values.ndim:
        values = values[tuple(map(slice, index.shape))]
        if values.shape != index.shape:
            raise ShapeError(f"scatter needs a src at least as large as its index, {index.shape}")
    grids = np.indices(index.shape, sparse=True)
    self[tuple(index.array if at == dim else grid for at, grid in enumerate(grids))] = values
    return self


def copy_(self: T, source: Operand) -> T:
    self[...] = source
    return self


def zero_(self: T) -> T:
    return copy_(self, 0)


def uniform_(self: T, a: float = 0, b: float = 1, *, generator: Generator | None = None) -> T:
    return copy_(self, numpy_rng(generator).uniform(a, b, self.shape))


def normal_(self: T, mean: float = 0, std: float = 1, *, generator: Generator | None = None) -> T:
    return copy_(self, numpy_rng(generator).normal(mean, std, self.shape))


def bernoulli_(self: T, p: float = 0.5, *, generator: Generator | None = None) -> T:
    return copy_(self, numpy_rng(generator).binomial(1, p, self.shape))


def detach_(self: T) -> T:
    if self._vertex is not None:
        self._vertex.keeps_grad = False
    self._vertex = self._origin = None
    return self


def squeeze_(self: T, dim: int | None = None) -> T:
    return _reshape_in_place(self, self.detach().squeeze(dim).shape)


def unsqueeze_(self: T, dim: int) -> T:
    return _reshape_in_place(self, self.detach().unsqueeze(dim).shape)


def _reshape_in_place(x: T, shape: tuple[int, ...]) -> T:
    if x.requires_grad:
        raise RuntimeError("a tensor in the graph keeps its shape: write x = x.squeeze(dim)")
    x.array = x.array.reshape(shape)
    return x
