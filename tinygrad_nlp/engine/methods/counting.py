"""Methods that count or find values. Of these, only `median` has a gradient."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.methods.ordering import Picked, _picked
from tinygrad_nlp.engine.operands import constant, floating
from tinygrad_nlp.support.dtypes import float64, int64
from tinygrad_nlp.support.subscripts import Dims

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class Histogram(NamedTuple):
    """What `histogram` returns: the count in each bin, and the edges of the bins."""

    hist: Tensor
    bin_edges: Tensor


class Counting:
    """Tensor's methods that count values, such as `unique` and `bincount`."""

    def unique(
        self: Tensor,
        sorted: bool = True,
        return_inverse: bool = False,
        return_counts: bool = False,
        dim: int | None = None,
    ) -> Any:
        """The distinct values, or the distinct slices along `dim`. They are always sorted.

        `return_inverse` also gives each element's position among them, and `return_counts` also
        gives how often each one occurs.
        """
        values, inverse, counts = np.unique(
            self.array, return_inverse=True, return_counts=True, axis=dim, equal_nan=False
        )
        inverse = inverse.reshape(self.shape if dim is None else -1)
        more = [constant(x, int64) for x in [inverse] * return_inverse + [counts] * return_counts]
        return (constant(values), *more) if more else constant(values)

    def bincount(self: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
        """How often each integer from 0 up occurs: [0, 2, 2] gives [1, 0, 2].

        With `weights`, each element counts as its weight instead of 1.
        """
        if self.ndim != 1 or self.dtype.kind not in "iu" or (self.array < 0).any():
            raise RuntimeError(f"bincount needs a vector of integers from 0 up, got {self!r:.60}")
        if weights is None:
            return constant(np.bincount(self.array, minlength=minlength), int64)
        dtype = weights.dtype if weights.is_floating_point() else float64
        return constant(np.bincount(self.array, weights.array, minlength), dtype)

    def histogram(
        self: Tensor,
        bins: Tensor | int = 100,
        *,
        range: tuple[float, float] | None = None,
        weight: Tensor | None = None,
        density: bool = False,
    ) -> Histogram:
        """Count the elements in `bins` equal bins, or between the edges that `bins` lists."""
        edges = bins.array if isinstance(bins, engine.Tensor) else bins
        weights = None if weight is None else weight.array.astype(float64)
        with np.errstate(all="ignore"):
            found = np.histogram(self.array, edges, range, density, weights)
        return Histogram(*(constant(part, floating(self).dtype) for part in found))

    def histc(self: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
        """The counts in `bins` equal bins from `min` to `max`, or over the data's own range."""
        return self.histogram(bins, range=None if min == max else (min, max)).hist

    def count_nonzero(self: Tensor, dim: Dims = None) -> Tensor:
        """How many elements are not 0, in the whole tensor or along `dim`."""
        return self.ne(0).sum(dim)

    def argwhere(self: Tensor) -> Tensor:
        """The indices of the elements that are not 0, with shape (count, ndim)."""
        return self.nonzero()

    def median(self: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor | Picked:
        """The middle value. With a `dim`, the middle ones along it, as `(values, indices)`.

        Of two middle values, it takes the lower. If there is a NaN, the result is NaN.
        """
        x = self.flatten() if dim is None or not self.ndim else self
        along = 0 if dim is None or not self.ndim else dim
        middle = x.argsort(along).narrow(along, (x.size(along) - 1) // 2, 1)
        middle = x.argmax(along, True).where(x.isnan().any(along, True), middle)
        if dim is not None:
            return _picked(x, along, middle, keepdim and self.ndim > 0)
        equals = x.isnan() | (x == x[middle])  # these share the gradient
        shares = x.where(equals, 0).sum() / equals.sum()
        return x[middle].detach().reshape(()) + (shares - shares.detach()).nan_to_num().to(x.dtype)
