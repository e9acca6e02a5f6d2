"""Methods that show the same numbers in another shape. The results are views wherever NumPy can."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from tinygrad_nlp import engine
from tinygrad_nlp.engine import edits, writes
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import matrix, shape
from tinygrad_nlp.support.subscripts import (
    Dims,
    Sizes,
    as_dim,
    as_dims,
    as_shape,
    dim_or_axis,
    expanded_shape,
)

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class Shapes:
    """Tensor's methods that change the shape, such as `view` and `transpose`."""

    def reshape(self: Tensor, *sizes: Sizes) -> Tensor:
        return engine.apply(shape.Reshape(as_shape(sizes)), self)

    def view(self: Tensor, *sizes: Sizes) -> Tensor:
        """Like `reshape`. If it had to copy, an edit of the result gives a warning."""
        result = engine.apply(shape.Reshape(as_shape(sizes)), self)
        memory = edits.owner(result.array)
        if memory is not edits.owner(self.array):
            writes.copies_made_by_view[id(memory)] = memory
        return result

    def reshape_as(self: Tensor, other: Tensor) -> Tensor:
        return self.reshape(other.shape)

    def view_as(self: Tensor, other: Tensor) -> Tensor:
        return self.view(other.shape)

    def squeeze(self: Tensor, dim: Dims = None, *, axis: Dims = None) -> Tensor:
        given = dim_or_axis(dim, axis)
        dims = () if given in ((), []) else as_dims(given, self.ndim)
        return self.reshape([n for at, n in enumerate(self.shape) if n != 1 or at not in dims])

    def unsqueeze(self: Tensor, dim: int) -> Tensor:
        at = as_dim(dim, self.ndim + 1)
        return self.reshape(*self.shape[:at], 1, *self.shape[at:])

    def flatten(self: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
        start, end = as_dim(start_dim, self.ndim), as_dim(end_dim, self.ndim) + 1
        if start >= end:
            raise ShapeError("flatten needs start_dim to come before end_dim")
        sizes = self.shape
        return self.reshape(*sizes[:start], math.prod(sizes[start:end]), *sizes[end:])

    def transpose(self: Tensor, dim0: int, dim1: int) -> Tensor:
        op = matrix.Transpose(as_dim(dim0, self.ndim), as_dim(dim1, self.ndim))
        return engine.apply(op, self) if self.ndim else self.reshape(())

    swapaxes = swapdims = transpose

    def t(self: Tensor) -> Tensor:
        if self.ndim > 2:
            raise ShapeError(f"t() needs at most 2 dimensions, got {self.shape}: use transpose")
        return self.transpose(0, -1)

    def permute(self: Tensor, *dims: Sizes) -> Tensor:
        order = tuple(as_dim(dim, self.ndim) for dim in as_shape(dims))
        return engine.apply(shape.Permute(order), self)

    def expand(self: Tensor, *sizes: Sizes) -> Tensor:
        return engine.apply(shape.Expand(expanded_shape(self.shape, as_shape(sizes))), self)

    broadcast_to = expand

    def expand_as(self: Tensor, other: Tensor) -> Tensor:
        return self.expand(other.shape)

    def contiguous(self: Tensor) -> Tensor:
        return self if self.array.flags.c_contiguous else self.clone()

    def repeat(self: Tensor, *sizes: Sizes) -> Tensor:
        """Copies of the whole tensor, so many along each dimension."""
        counts = as_shape(sizes)
        if len(counts) < self.ndim or min(counts, default=0) < 0:
            raise ShapeError(f"repeat needs a count for each dimension of {self.shape}: {counts}")
        pairs = list(zip(counts, (1,) * (len(counts) - self.ndim) + self.shape))
        spaced = self.reshape([n for _, size in pairs for n in (1, size)])
        copies = spaced.expand([n for pair in pairs for n in pair]).clone()
        return copies.reshape([count * size for count, size in pairs])
