"""Less common methods that rearrange a tensor, or that write values into a copy of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.operands import (
    Operand,
    check_same_dtype,
    constant,
)
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import indexing, shape
from tinygrad_nlp.support.keywords import also_taking
from tinygrad_nlp.support.subscripts import (
    Sizes,
    as_dim,
    as_index,
    as_shape,
    check_ids,
)

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class Layouts:
    """Tensor's less common rearrangements, such as `movedim`, `unfold` and `scatter_add`."""

    @property
    def mT(self: Tensor) -> Tensor:
        """A view with the last two dimensions swapped: each matrix of a batch, transposed."""
        if self.ndim == 1:
            raise ShapeError("mT needs a matrix, or a batch of them")
        return self.transpose(-2, -1) if self.ndim else self

    def movedim(self: Tensor, source: Sizes, destination: Sizes) -> Tensor:
        """A view with dimension `source` moved to `destination`. The rest keep their order."""
        moved = [as_dim(dim, self.ndim) for dim in as_shape([source])]
        places = [as_dim(dim, self.ndim) for dim in as_shape([destination])]
        if not len(set(moved)) == len(set(places)) == len(moved) == len(places):
            raise ShapeError(
                "movedim needs as many destinations as sources, with no repeats, "
                f"got {source} and {destination}"
            )
        order = [dim for dim in range(self.ndim) if dim not in moved]
        for place, dim in sorted(zip(places, moved)):
            order.insert(place, dim)
        return self.permute(order[: self.ndim])

    moveaxis = movedim

    def ravel(self: Tensor) -> Tensor:
        """All the elements in one contiguous vector, row by row."""
        return self.contiguous().flatten()

    def unflatten(self: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
        """Split dimension `dim` into several, with the given `sizes`. One may be -1."""
        at = as_dim(dim, self.ndim)
        parts = np.broadcast_to(0, self.shape[at]).reshape(sizes).shape  # NumPy computes a -1
        return self.reshape(*self.shape[:at], *parts, *self.shape[at + 1 :])

    def tile(self: Tensor, *listed: Sizes, dims: Sizes = ()) -> Tensor:
        """Like `repeat`, but with fewer counts than dimensions, they apply to the last ones."""
        counts = as_shape(listed or [dims])
        return self.repeat((1,) * (self.ndim - len(counts)) + counts)

    def select(self: Tensor, dim: int, index: int) -> Tensor:
        """A view of the slice at `index` along `dim`. For dim 1, this is `self[:, index]`."""
        return self[(slice(None),) * as_dim(dim, self.ndim) + (index,)]

    @also_taking(indices="indices_or_sections", sections="indices_or_sections")
    def tensor_split(self: Tensor, indices_or_sections: Any, dim: int = 0) -> tuple[Tensor, ...]:
        """Cut along `dim` into this many nearly equal views, or at the listed positions."""
        places = np.array_split(np.arange(self.size(dim)), np.asarray(indices_or_sections).tolist())
        return tuple(self.narrow(dim, int(at[0]) if len(at) else 0, len(at)) for at in places)

    def unfold(self: Tensor, dimension: int, size: int, step: int) -> Tensor:
        """Sliding windows along `dimension`: each has `size` elements, and starts `step` later.

        The windows are copies, and their elements form a new last dimension. These are bigrams:

        >>> torch.tensor([1, 2, 3, 4]).unfold(0, size=2, step=1).tolist()
        [[1, 2], [2, 3], [3, 4]]
        """
        at = as_dim(dimension, self.ndim)
        length = self.size(dimension)
        if not 0 <= size <= length or step < 1:
            raise ShapeError(
                f"unfold needs a size from 0 to the length {length} and a step of at least 1, "
                f"got size {size} and step {step}"
            )
        windows = np.add.outer(np.arange(0, length - size + 1, step), np.arange(size))
        return self[(slice(None),) * at + (windows,)].movedim(at + 1, -1)

    def diagonal(self: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
        """The diagonal of dimensions `dim1` and `dim2`, as a new last dimension.

        It is a view, so an edit of it changes this tensor. A positive `offset` moves it upward.
        """
        x = self.movedim((dim1, dim2), (-2, -1))
        x = x[..., max(-offset, 0) :, max(offset, 0) :]
        size = min(x.shape[-2:])
        return engine.apply(shape.Diagonal(), x[..., :size, :size])

    def trace(self: Tensor) -> Tensor:
        """The sum of the diagonal of a matrix."""
        if self.ndim != 2:
            raise ShapeError(f"trace needs a matrix, got {self.shape}")
        return self.diagonal().sum()

    def take_along_dim(self: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
        """Like `gather`, but this tensor and `indices` broadcast in the other dimensions."""
        if dim is None:
            return self.flatten().gather(0, indices.flatten())
        at = as_dim(dim, self.ndim)
        rest = np.broadcast_shapes(
            *((*x.shape[:at], 1, *x.shape[at + 1 :]) for x in (self, indices))
        )
        sizes = (*rest[:at], -1, *rest[at + 1 :])
        return self.expand(sizes).gather(at, indices.expand(sizes))

    def index_fill(self: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
        """A copy with `value` in each slice along `dim` that `index` lists."""
        chosen = np.zeros(self.shape or 1, bool)
        chosen[(slice(None),) * as_dim(dim, self.ndim) + (index.array,)] = True
        return self.masked_fill(constant(chosen.reshape(self.shape)), value)

    def index_copy(self: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
        """For dim 0, a copy with row index[i] replaced by source[i]."""
        return self.index_fill(dim, index, 0).index_add(dim, index, source)

    def index_put(
        self: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False
    ) -> Tensor:
        """A copy after `copy[indices] = values`. With `accumulate`, the values are added."""
        kind = indexing.IndexAdd if accumulate else indexing.IndexPut
        check_same_dtype("index_put", self, values)
        return engine.apply(kind(as_index(tuple(indices), self.shape)), self, values)

    def scatter_add(self: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
        """A copy with `src` added in. For dim 0, out[index[i, j], j] += src[i, j]."""
        check_same_dtype("scatter_add", self, src)
        at = as_dim(dim, self.ndim)
        check_ids(index.array, (self.shape or (1,))[at], "scatter_add", "index")
        values = (
            src[tuple(map(slice, index.shape))] if src.ndim == index.ndim == self.ndim else None
        )
        if values is None or values.shape != index.shape:
            raise ShapeError(
                "scatter_add needs tensors with the same number of dimensions, and a src at least "
                f"as large as its index: got {self.shape}, index {index.shape} and src {src.shape}"
            )
        grids = enumerate(np.indices(index.shape, sparse=True))
        places = tuple(index.array.copy() if each == at else grid for each, grid in grids)
        return engine.apply(indexing.IndexAdd(places), self, values)

    def masked_scatter(self: Tensor, mask: Tensor, source: Tensor) -> Tensor:
        """A copy with the elements of `source`, in order, wherever `mask` is True."""
        sizes = np.broadcast_shapes(self.shape, mask.shape)
        chosen = mask.bool().expand(sizes).flatten()
        filled = self.expand(sizes).flatten().index_put([chosen], source.flatten()[: chosen.sum()])
        return filled.reshape(sizes)
