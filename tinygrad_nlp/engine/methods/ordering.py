"""Methods that pick by size. The gradient goes to what was picked."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, overload

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.operands import constant
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import reductions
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
        return constant(np.argmax(self.array, dim_or_axis(dim, axis), keepdims=keepdim or keepdims))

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
        """The largest value; along `dim`, `(values, indices)`; with a tensor, `maximum`."""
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
        return constant(np.argmin(self.array, dim_or_axis(dim, axis), keepdims=keepdim or keepdims))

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
        """The smallest value; along `dim`, `(values, indices)`; with a tensor, `minimum`."""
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
        """Equal values keep their order, which `stable=False` also allows."""
        along, values = as_dim(dim if axis is None else axis, self.ndim), np.atleast_1d(self.array)
        if descending:  # sorting the mirror image keeps equal values in their order
            from_the_end = np.flip(values, along).argsort(along, stable=True)
            order = values.shape[along] - 1 - np.flip(from_the_end, along)
        else:
            order = values.argsort(along, stable=True)
        return constant(order.reshape(self.shape))

    def sort(
        self: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = True
    ) -> Picked:
        return _picked(self, dim, self.argsort(dim, descending))

    def topk(
        self: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
    ) -> Picked:
        """The values come in order, which `sorted=False` also allows."""
        order = self.argsort(dim, largest)
        if not self.ndim and k not in (0, 1):
            raise ShapeError(f"topk cannot take {k} values from one")
        return _picked(self, dim, order.narrow(dim, 0, k).contiguous() if self.ndim else order)


def _picked(x: Tensor, dim: int, indices: Tensor, keepdim: bool = True) -> Picked:
    values = x.gather(dim, indices)
    return Picked(values, indices) if keepdim else Picked(values.squeeze(dim), indices.squeeze(dim))
