"""Methods that add up along dimensions. As in PyTorch, NumPy's `axis` and `keepdims` work too."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from tinygrad_nlp import engine
from tinygrad_nlp.engine.operands import apply_summing, floating
from tinygrad_nlp.ops import activations, reductions
from tinygrad_nlp.support.subscripts import Dims, as_dim, as_dims, dim_or_axis, required_dim

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


def sum(
    self: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    axis: Dims = None,
    keepdims: bool = False,
) -> Tensor:
    dims = as_dims(dim_or_axis(dim, axis), self.ndim)
    terms = self if self.is_floating_point() else self.long()
    return engine.apply(reductions.Sum(dims, bool(keepdim or keepdims)), terms)


def mean(
    self: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    axis: Dims = None,
    keepdims: bool = False,
) -> Tensor:
    if not self.is_floating_point():
        raise RuntimeError(f"mean needs floating point input, got {self.dtype}: use .float()")
    dims = as_dims(dim_or_axis(dim, axis), self.ndim)
    return apply_summing(reductions.Mean(dims, bool(keepdim or keepdims)), self)


def var(
    self: Tensor,
    dim: Dims = None,
    unbiased: bool = True,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    axis: Dims = None,
    keepdims: bool = False,
) -> Tensor:
    if dim is True or dim is False:  # PyTorch reads var(False) as var(unbiased=False)
        return self.var(unbiased=dim)
    dims = as_dims(dim_or_axis(dim, axis), self.ndim)
    lost = int(unbiased) if correction is None else float(correction)
    return apply_summing(reductions.Var(dims, bool(keepdim or keepdims), lost), floating(self))


def std(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """Takes the arguments of `var`. Where all values are equal, the gradient counts as 0."""
    x = floating(self)
    variance = (x.float() if x.dtype.itemsize < 4 else x).var(*args, **kwargs)  # float16 overflows
    return variance.masked_fill(variance == 0, 0).sqrt().to(x.dtype)


def norm(
    self: Tensor,
    p: float | str = 2,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    axis: Dims = None,
    keepdims: bool = False,
) -> Tensor:
    dims, keepdim = as_dims(dim_or_axis(dim, axis), self.ndim), bool(keepdim or keepdims)
    if p in (2, "fro"):
        return apply_summing(reductions.Norm(dims, keepdim), floating(self))
    if p == math.inf:
        return self.abs().amax(dims, keepdim)
    if p == 1:
        return self.abs().sum(dims, keepdim)
    raise NotImplementedError(f"norm supports p = 1, 2 and inf, not {p!r}")


def logsumexp(
    self: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    axis: Dims = None,
    keepdims: bool = False,
) -> Tensor:
    dims = as_dims(dim_or_axis(dim, axis), self.ndim)
    return apply_summing(reductions.LogSumExp(dims, bool(keepdim or keepdims)), floating(self))


def cumsum(self: Tensor, dim: int | None = None, *, axis: int | None = None) -> Tensor:
    along = as_dim(required_dim(dim, axis, "cumsum"), self.ndim)
    return engine.apply(reductions.CumSum(along), self if self.is_floating_point() else self.long())


def softmax(self: Tensor, dim: int | None = None, *, axis: int | None = None) -> Tensor:
    dims = as_dims(required_dim(dim, axis, "softmax"), self.ndim)
    return apply_summing(activations.Softmax(dims), floating(self))


def log_softmax(self: Tensor, dim: int | None = None, *, axis: int | None = None) -> Tensor:
    dims = as_dims(required_dim(dim, axis, "log_softmax"), self.ndim)
    return apply_summing(activations.LogSoftmax(dims), floating(self))
