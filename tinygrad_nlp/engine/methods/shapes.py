"""Methods that change a tensor's shape, or the order of its dimensions.

Most give a view: a tensor that shares its memory with the original, so that nothing is copied.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from tinygrad_nlp import engine
from tinygrad_nlp.engine import edits, writes
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import matrix
from tinygrad_nlp.ops.shape import Expand, Permute, Reshape
from tinygrad_nlp.support.keywords import also_taking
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

    def reshape(self: Tensor, *sizes: Sizes, shape: Sizes = ()) -> Tensor:
        """The same elements, read row by row, in a new shape.

        One size may be -1, and is then computed from the others. The result shares this tensor's
        memory where that is possible, and is a copy otherwise.

        >>> torch.arange(6).reshape(2, -1).tolist()
        [[0, 1, 2], [3, 4, 5]]
        """
        return engine.apply(Reshape(as_shape(sizes or [shape])), self)

    def view(self: Tensor, *sizes: Sizes, size: Sizes = ()) -> Tensor:
        """The same memory in a new shape. One size may be -1, and is then computed for you.

        After a transpose, the memory may not fit the new shape. PyTorch raises an error then.
        Here you get a copy, as from `reshape`, and a warning if you edit that copy.

        >>> x = torch.arange(4)
        >>> square = x.view(2, -1)
        >>> square[1, 0] = 99
        >>> x.tolist()
        [0, 1, 99, 3]
        """
        result = engine.apply(Reshape(as_shape(sizes or [size])), self)
        memory = edits.owner(result.array)
        if memory is not edits.owner(self.array):
            writes.copies_made_by_view[id(memory)] = memory
        return result

    def reshape_as(self: Tensor, other: Tensor) -> Tensor:
        """`reshape` to the shape of `other`."""
        return self.reshape(other.shape)

    def view_as(self: Tensor, other: Tensor) -> Tensor:
        """`view` with the shape of `other`."""
        return self.view(other.shape)

    def squeeze(self: Tensor, dim: Dims = None, *, axis: Dims = None) -> Tensor:
        """Remove the dimensions of size 1: all of them, or only `dim` if its size is 1.

        Give a `dim` where you can. Without one, a batch of one example loses its batch dimension:

        >>> torch.zeros(1, 5, 1).squeeze(-1).shape
        (1, 5)
        >>> torch.zeros(1, 5, 1).squeeze().shape
        (5,)
        """
        given = dim_or_axis(dim, axis)
        dims = () if given in ((), []) else as_dims(given, self.ndim)
        return self.reshape([n for at, n in enumerate(self.shape) if n != 1 or at not in dims])

    def unsqueeze(self: Tensor, dim: int) -> Tensor:
        """Insert a dimension of size 1 at position `dim`: to make a batch of one, for example.

        >>> x = torch.tensor([1, 2, 3])
        >>> x.unsqueeze(0).tolist()
        [[1, 2, 3]]
        >>> x.unsqueeze(1).tolist()
        [[1], [2], [3]]
        """
        at = as_dim(dim, self.ndim + 1)
        return self.reshape(*self.shape[:at], 1, *self.shape[at:])

    def flatten(self: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
        """Merge the dimensions from `start_dim` to `end_dim`, both included, into one.

        >>> torch.zeros(2, 3, 4).flatten().shape
        (24,)
        >>> torch.zeros(2, 3, 4).flatten(1).shape
        (2, 12)
        """
        start = as_dim(start_dim, self.ndim)
        end = as_dim(end_dim, self.ndim) + 1
        if start >= end:
            raise ShapeError("flatten needs start_dim to come before end_dim")
        sizes = self.shape
        return self.reshape(*sizes[:start], math.prod(sizes[start:end]), *sizes[end:])

    def transpose(self: Tensor, dim0: int, dim1: int) -> Tensor:
        """A view with two dimensions swapped. For a matrix, out[i, j] = self[j, i].

        Unlike `reshape`, it changes the order in which the elements are read.

        >>> torch.tensor([[1, 2, 3], [4, 5, 6]]).transpose(0, 1).tolist()
        [[1, 4], [2, 5], [3, 6]]
        >>> torch.zeros(8, 5, 16).transpose(-2, -1).shape
        (8, 16, 5)
        """
        op = matrix.Transpose(as_dim(dim0, self.ndim), as_dim(dim1, self.ndim))
        return engine.apply(op, self) if self.ndim else self.reshape(())

    swapdims = transpose

    @also_taking(axis0="dim0", axis1="dim1")
    def swapaxes(self: Tensor, dim0: int, dim1: int) -> Tensor:
        """NumPy's name for `transpose`."""
        return self.transpose(dim0, dim1)

    def t(self: Tensor) -> Tensor:
        """The transpose of a matrix, as a view. A vector stays as it is."""
        if self.ndim > 2:
            raise ShapeError(f"t() needs at most 2 dimensions, got {self.shape}: use transpose")
        return self.transpose(0, -1)

    def permute(self: Tensor, *listed: Sizes, dims: Sizes = ()) -> Tensor:
        """A view with the dimensions in a new order: new dimension i is old dimension dims[i].

        >>> torch.zeros(2, 3, 4).permute(2, 0, 1).shape
        (4, 2, 3)
        """
        order = tuple(as_dim(dim, self.ndim) for dim in as_shape(listed or [dims]))
        return engine.apply(Permute(order), self)

    def expand(self: Tensor, *sizes: Sizes, size: Sizes = ()) -> Tensor:
        """Stretch dimensions of size 1 to larger sizes, as broadcasting does, with no copy.

        A size of -1 leaves a dimension as it is, and new dimensions may be added in front. The
        result is read-only: `clone` it before you edit it.

        >>> torch.tensor([[1], [2]]).expand(-1, 3).tolist()
        [[1, 1, 1], [2, 2, 2]]
        """
        return engine.apply(Expand(expanded_shape(self.shape, as_shape(sizes or [size]))), self)

    broadcast_to = expand

    def expand_as(self: Tensor, other: Tensor) -> Tensor:
        """`expand` to the shape of `other`."""
        return self.expand(other.shape)

    def contiguous(self: Tensor) -> Tensor:
        """This tensor if its memory is in row-by-row order, or else a copy in that order."""
        return self if self.array.flags.c_contiguous else self.clone()

    def repeat(self: Tensor, *sizes: Sizes, repeats: Sizes = ()) -> Tensor:
        """Copies of the whole tensor, side by side. `sizes` says how many along each dimension.

        >>> torch.tensor([1, 2]).repeat(2, 3).tolist()
        [[1, 2, 1, 2, 1, 2], [1, 2, 1, 2, 1, 2]]
        """
        counts = as_shape(sizes or [repeats])
        if len(counts) < self.ndim or min(counts, default=0) < 0:
            raise ShapeError(
                f"repeat needs a count of at least 0 for each dimension of {self.shape}, "
                f"got {counts}"
            )
        pairs = list(zip(counts, (1,) * (len(counts) - self.ndim) + self.shape))
        spaced = self.reshape([n for _, size in pairs for n in (1, size)])
        copies = spaced.expand([n for pair in pairs for n in pair]).clone()
        return copies.reshape([count * size for count, size in pairs])
