"""Methods for indexing, splitting and masking."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.operands import Operand, as_operand, constant, promote
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import indexing
from tinygrad_nlp.support.dtypes import KIND_RANK, bool_, uint8
from tinygrad_nlp.support.subscripts import (
    Dims,
    Sizes,
    as_dim,
    as_index,
    as_shape,
    check_ids,
    split_bounds,
)

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class Parts:
    """Tensor's methods that pick elements, such as `x[i]`, `gather` and `masked_fill`."""

    def __getitem__(self: Tensor, index: Any) -> Tensor:
        """`x[index]`. Integers and slices give a view; lists, ids and masks give a copy."""
        return engine.apply(indexing.Index(as_index(index, self.array.shape)), self)

    def __iter__(self: Tensor) -> Iterator[Tensor]:
        """`for row in x` goes along the first dimension."""
        return (self[row] for row in range(len(self)))

    def __reversed__(self: Tensor) -> Tensor:
        return self.flip(0)

    def narrow(self: Tensor, dim: int, start: int, length: int) -> Tensor:
        """A view of `length` elements along `dim`, from position `start` on."""
        size = self.size(dim)
        first = start + size if start < 0 else start
        if not 0 <= first <= first + length <= size:
            raise ShapeError(f"cannot take {length} elements at {start} from a length of {size}")
        return _along(self, dim, slice(first, first + length))

    def split(self: Tensor, split_size: Sizes, dim: int = 0) -> tuple[Tensor, ...]:
        """Cut the tensor along `dim` into views of length `split_size`. The last may be shorter.

        `split_size` may also list the length of each part. For a number of parts, use `chunk`.

        >>> [part.tolist() for part in torch.arange(5).split(2)]
        [[0, 1], [2, 3], [4]]
        >>> query, key, value = torch.zeros(8, 48).split(16, dim=1)
        >>> key.shape
        (8, 16)
        """
        return tuple(self.narrow(dim, *part) for part in split_bounds(self.size(dim), split_size))

    def chunk(self: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
        """Cut the tensor along `dim` into at most `chunks` views. The last may be shorter.

        >>> [part.tolist() for part in torch.arange(5).chunk(2)]
        [[0, 1, 2], [3, 4]]
        """
        return self.split(math.ceil(self.size(dim) / chunks) or [0] * chunks, dim)

    def unbind(self: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
        """A tuple of the slices along `dim`, each without that dimension. It undoes `stack`."""
        return tuple(_along(self, dim, at) for at in range(self.size(dim)))

    def diag(self: Tensor, diagonal: int = 0) -> Tensor:
        """A matrix's diagonal, or the matrix with this vector as its diagonal."""
        if self.ndim not in (1, 2):
            raise ShapeError(f"diag needs a vector or a matrix, got {self.shape}")
        if self.ndim == 2:
            return self.diagonal(diagonal).clone()
        size = len(self) + abs(diagonal)
        places = [constant(at) for at in np.nonzero(np.eye(size, k=diagonal))]
        return self.new_zeros(size, size).index_put(places, self)

    # By position

    def gather(self: Tensor, dim: int, index: Tensor) -> Tensor:
        """Pick elements along `dim`. For dim 1, out[i, j] = self[i, index[i, j]].

        `index` has as many dimensions as this tensor, and the result has the shape of `index`.
        Here it picks the logit of each example's label:

        >>> logits = torch.tensor([[10, 11, 12], [20, 21, 22]])
        >>> labels = torch.tensor([2, 0])
        >>> logits.gather(1, labels.unsqueeze(1)).tolist()
        [[12], [20]]
        """
        dim = as_dim(dim, self.ndim)
        if index.ndim != self.ndim:
            raise ShapeError(
                "gather needs an index with as many dimensions as the tensor, "
                f"got {self.shape} and index {index.shape}"
            )
        check_ids(index.array, _length(self, dim), "gather", "index")
        return engine.apply(indexing.Gather(dim), self, index)

    def scatter(
        self: Tensor,
        dim: int,
        index: Tensor,
        src: Operand | None = None,
        *,
        value: Operand | None = None,
    ) -> Tensor:
        """The reverse of `gather`: for dim 1, a copy with [i, index[i, j]] set to src[i, j]."""
        return self.clone().scatter_(dim, index, src, value=value)

    def index_select(self: Tensor, dim: int, index: Tensor) -> Tensor:
        """The slices along `dim` that the vector `index` lists. For dim 0, `self[index]`."""
        check_ids(index.array, _length(self, dim), "index_select", "index")
        if index.ndim > 1:
            raise ShapeError(f"index_select needs a vector of indices, got shape {index.shape}")
        return _picked_along(self, dim, index.array.reshape(-1))

    def index_add(
        self: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1
    ) -> Tensor:
        """For dim 0, a copy with alpha * source[i] added to row index[i]. Repeats add up."""
        dim = as_dim(dim, self.ndim)
        source = source if alpha == 1 else source * alpha
        check_ids(index.array, _length(self, dim), "index_add", "index")
        if not self.ndim:
            return self.reshape(1).index_add(0, index, source.reshape(-1)).reshape(())
        wanted = (*self.shape[:dim], index.numel(), *self.shape[dim + 1 :])
        if (source.shape or (1,)) != wanted or index.ndim > 1:
            raise ShapeError(
                f"index_add on shape {self.shape} needs a vector of indices and a source of shape "
                f"{wanted}, got {index.shape} and {source.shape}"
            )
        if KIND_RANK[source.dtype.kind] > KIND_RANK[self.dtype.kind]:
            raise RuntimeError(f"index_add cannot add {source.dtype} into {self.dtype}")
        where = (slice(None),) * dim + (index.array.flatten(),)
        return engine.apply(indexing.IndexAdd(where), self, source)

    def flip(self: Tensor, dims: Sizes, *more: int) -> Tensor:
        """A copy with the order of the elements reversed along each of `dims`."""
        flipped = self
        for dim in (*as_shape([dims]), *more):
            flipped = _picked_along(flipped, dim, np.arange(_length(self, dim))[::-1])
        return self.clone() if flipped is self else flipped

    def roll(self: Tensor, shifts: Sizes, dims: Dims = None) -> Tensor:
        """Shift the elements along `dims`, in a circle: [1, 2, 3] by 1 gives [3, 1, 2]."""
        if dims is None:
            return self.flatten().roll(shifts, 0).reshape(self.shape)
        for shift, dim in zip(as_shape([shifts]), as_shape([dims]), strict=True):
            self = _along(self, dim, np.roll(np.arange(self.size(dim)), shift))
        return self

    def repeat_interleave(self: Tensor, repeats: Tensor | int, dim: int | None = None) -> Tensor:
        """Repeat each element along `dim`: [1, 2] with 2 repeats gives [1, 1, 2, 2]."""
        source = self.flatten() if dim is None else self
        at = as_dim(dim or 0, source.ndim)
        if not isinstance(repeats, int) or repeats < 0:
            return _along(source, at, np.arange(source.size(at)).repeat(np.asarray(repeats)))
        sizes = (*source.shape[: at + 1], repeats, *source.shape[at + 1 :])
        return source.unsqueeze(at + 1).expand(sizes).clone().flatten(at, at + 1)

    # By mask

    def where(self: Tensor, condition: Tensor, other: Operand) -> Tensor:
        """This tensor's element where `condition` is True, and that of `other` elsewhere."""
        if condition.dtype != bool_:
            if condition.dtype != uint8:  # old PyTorch code uses uint8 masks
                raise RuntimeError(f"a mask must be boolean, got {condition.dtype}: use .bool()")
            condition = condition.bool()
        return engine.apply(indexing.Where(), condition, *promote(self, other))

    def masked_fill(self: Tensor, mask: Tensor, value: Operand) -> Tensor:
        """A copy with `value` wherever the boolean `mask` is True. The mask broadcasts.

        The filled places get a gradient of 0. Attention uses this to hide padding from softmax:

        >>> is_padding = torch.tensor([False, False, True])
        >>> torch.tensor([1.0, 2.0, 3.0]).masked_fill(is_padding, float("-inf")).tolist()
        [1.0, 2.0, -inf]
        """
        return as_operand(value, self.dtype).where(mask, self).contiguous()

    def masked_select(self: Tensor, mask: Tensor) -> Tensor:
        """A vector of the elements where `mask` is True. The mask broadcasts."""
        shape = np.broadcast_shapes(self.shape, mask.shape)
        return self.expand(shape)[mask.bool().expand(shape)]

    def tril(self: Tensor, diagonal: int = 0) -> Tensor:
        """The lower triangle: a copy with 0 at [i, j] wherever j > i + diagonal.

        It works on the last two dimensions. In this causal mask, row i shows the tokens that
        token i may attend to:

        >>> torch.ones(3, 3).tril()
        tensor([[1., 0., 0.],
                [1., 1., 0.],
                [1., 1., 1.]])
        """
        return self.masked_fill(~_below(self, diagonal), 0)

    def triu(self: Tensor, diagonal: int = 0) -> Tensor:
        """The upper triangle: a copy with 0 at [i, j] wherever j < i + diagonal.

        With `diagonal=1`, row i marks the tokens that come after token i:

        >>> torch.ones(3, 3).triu(diagonal=1)
        tensor([[0., 1., 1.],
                [0., 0., 1.],
                [0., 0., 0.]])
        """
        return self.masked_fill(_below(self, diagonal - 1), 0)


def _along(x: Tensor, dim: int, index: Any) -> Tensor:
    return x[(slice(None),) * as_dim(dim, x.ndim) + (index,)]


def _length(x: Tensor, dim: int) -> int:
    """A 0-d tensor counts as one element along dimension 0."""
    return (x.shape or (1,))[as_dim(dim, x.ndim)]


def _picked_along(x: Tensor, dim: int, ids: Any) -> Tensor:
    return _along(x, dim, ids) if x.ndim else x.reshape(1)[ids].reshape(())


def _below(x: Tensor, diagonal: int) -> Tensor:
    if x.ndim < 2:
        raise ShapeError(f"tril and triu need at least 2 dimensions, got {x.shape}")
    return constant(np.tri(x.shape[-2], x.shape[-1], diagonal, dtype=bool))
