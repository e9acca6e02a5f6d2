"""Methods that pick the largest or smallest values. The gradient goes to what was picked."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, overload

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.operands import constant
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import reductions
from tinygrad_nlp.support.dtypes import int64
from tinygrad_nlp.support.subscripts import Dims, as_dim, as_dims, dim_or_axis

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class Picked(NamedTuple):
    """What `max(dim)`, `min(dim)`, `sort` and `topk` return."""

    values: Tensor
    indices: Tensor


class Ordering:
    """Tensor's methods that compare its elements, such as `max`, `sort` and `topk`."""

    def amax(
        self: Tensor,
        dim: Dims = None,
        keepdim: bool = False,
        *,
        axis: Dims = None,
        keepdims: bool = False,
    ) -> Tensor:
        """The largest values along `dim`, with no indices. A tie splits the gradient."""
        dims = as_dims(dim_or_axis(dim, axis), self.ndim)
        return engine.apply(reductions.Max(dims, bool(keepdim or keepdims)), self)

    def argmax(
        self: Tensor,
        dim: int | None = None,
        keepdim: bool = False,
        *,
        axis: int | None = None,
        keepdims: bool = False,
    ) -> Tensor:
        """The index of the largest value along `dim`. In a tie, the first one wins.

        Logits of shape (batch, classes) give the predicted classes, (batch,). With no `dim`, it
        is an index into the flattened tensor. It has no gradient.

        >>> torch.tensor([[0.1, 0.7, 0.2], [0.9, 0.0, 0.1]]).argmax(dim=1).tolist()
        [1, 0]
        """
        index = np.argmax(self.array, dim_or_axis(dim, axis), keepdims=keepdim or keepdims)
        return constant(index, int64)

    @overload
    def max(self: Tensor, dim: Tensor | None = None) -> Tensor: ...
    @overload
    def max(self: Tensor, dim: int, keepdim: bool = False, *, keepdims: bool = False) -> Picked: ...
    @overload
    def max(
        self: Tensor, *, axis: int, keepdim: bool = False, keepdims: bool = False
    ) -> Picked: ...
    def max(
        self: Tensor,
        dim: Tensor | int | None = None,
        keepdim: bool = False,
        *,
        axis: int | None = None,
        keepdims: bool = False,
    ) -> Tensor | Picked:
        """The largest element. With a `dim`, the largest along it, as `(values, indices)`.

        That dimension disappears from the shape, unless `keepdim` is set. With a tensor in the
        place of `dim`, this is `maximum`.

        >>> x = torch.tensor([[1, 9, 3], [7, 2, 5]])
        >>> x.max().item()
        9
        >>> values, indices = x.max(dim=1)
        >>> values.tolist(), indices.tolist()
        ([9, 7], [1, 0])
        """
        if isinstance(dim, engine.Tensor):
            return self.maximum(dim)
        if (dim := dim_or_axis(dim, axis)) is None:
            return self.amax()
        return _picked(self, dim, self.argmax(dim, True), keepdim or keepdims)

    def amin(
        self: Tensor,
        dim: Dims = None,
        keepdim: bool = False,
        *,
        axis: Dims = None,
        keepdims: bool = False,
    ) -> Tensor:
        """The smallest values along `dim`, with no indices. A tie splits the gradient."""
        dims = as_dims(dim_or_axis(dim, axis), self.ndim)
        return engine.apply(reductions.Min(dims, bool(keepdim or keepdims)), self)

    def argmin(
        self: Tensor,
        dim: int | None = None,
        keepdim: bool = False,
        *,
        axis: int | None = None,
        keepdims: bool = False,
    ) -> Tensor:
        """The index of the smallest value along `dim`, or in the flattened tensor with no `dim`."""
        index = np.argmin(self.array, dim_or_axis(dim, axis), keepdims=keepdim or keepdims)
        return constant(index, int64)

    @overload
    def min(self: Tensor, dim: Tensor | None = None) -> Tensor: ...
    @overload
    def min(self: Tensor, dim: int, keepdim: bool = False, *, keepdims: bool = False) -> Picked: ...
    @overload
    def min(
        self: Tensor, *, axis: int, keepdim: bool = False, keepdims: bool = False
    ) -> Picked: ...
    def min(
        self: Tensor,
        dim: Tensor | int | None = None,
        keepdim: bool = False,
        *,
        axis: int | None = None,
        keepdims: bool = False,
    ) -> Tensor | Picked:
        """The smallest element. With a `dim`, the smallest along it, as `(values, indices)`.

        With a tensor in the place of `dim`, this is `minimum`. See `max` for an example.
        """
        if isinstance(dim, engine.Tensor):
            return self.minimum(dim)
        if (dim := dim_or_axis(dim, axis)) is None:
            return self.amin()
        return _picked(self, dim, self.argmin(dim, True), keepdim or keepdims)

    def argsort(
        self: Tensor,
        dim: int = -1,
        descending: bool = False,
        *,
        axis: int | None = None,
        stable: bool = True,
    ) -> Tensor:
        """The indices that would sort the tensor along `dim`: [30, 10, 20] gives [1, 2, 0].

        Equal values keep their order, even with `stable=False`.
        """
        along = as_dim(dim if axis is None else axis, self.ndim)
        values = np.atleast_1d(self.array)
        if descending:  # sorting the mirror image keeps equal values in their order
            from_the_end = np.flip(values, along).argsort(along, stable=True)
            order = values.shape[along] - 1 - np.flip(from_the_end, along)
        else:
            order = values.argsort(along, stable=True)
        return constant(order.reshape(self.shape), int64)

    def sort(
        self: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = True
    ) -> Picked:
        """The sorted values along `dim`, and where each came from: `(values, indices)`."""
        return _picked(self, dim, self.argsort(dim, descending))

    def topk(
        self: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
    ) -> Picked:
        """The `k` largest values along `dim`, and where they are: `(values, indices)`.

        (..., n) gives two tensors of shape (..., k). The largest comes first, even with
        `sorted=False`. `largest=False` takes the smallest values instead.

        >>> values, indices = torch.tensor([10, 40, 20, 30]).topk(2)
        >>> values.tolist(), indices.tolist()
        ([40, 30], [1, 3])
        """
        order = self.argsort(dim, largest)
        if not self.ndim and k not in (0, 1):
            raise ShapeError(f"topk cannot take {k} values from a tensor with one element")
        return _picked(self, dim, order.narrow(dim, 0, k).contiguous() if self.ndim else order)


def _picked(x: Tensor, dim: int, indices: Tensor, keepdim: bool = True) -> Picked:
    values = x.gather(dim, indices)
    return Picked(values, indices) if keepdim else Picked(values.squeeze(dim), indices.squeeze(dim))
