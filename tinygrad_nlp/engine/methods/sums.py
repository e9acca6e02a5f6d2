"""Methods that sum along dimensions. As in PyTorch, they accept NumPy's `axis` and `keepdims`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from tinygrad_nlp import engine
from tinygrad_nlp.engine.operands import apply_summing, floating
from tinygrad_nlp.ops import activations, reductions, tuned
from tinygrad_nlp.support.dtypes import DType
from tinygrad_nlp.support.subscripts import Dims, as_dim, as_dims, dim_or_axis, required_dim

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class Sums:
    """Tensor's methods that add elements up, such as `sum`, `mean` and `softmax`."""

    def sum(
        self: Tensor,
        dim: Dims = None,
        keepdim: bool = False,
        *,
        axis: Dims = None,
        keepdims: bool = False,
        dtype: DType | None = None,
    ) -> Tensor:
        """The sum of all the elements, or the sums along `dim`, which may be a tuple.

        That dimension disappears: (n, m) summed along 1 gives (n,). With `keepdim` it gives
        (n, 1), which broadcasts against the input. Summing booleans counts the True ones.

        >>> x = torch.tensor([[1, 2, 3], [4, 5, 6]])
        >>> x.sum().item()
        21
        >>> x.sum(dim=0).tolist()
        [5, 7, 9]
        >>> x.sum(dim=1, keepdim=True).tolist()
        [[6], [15]]
        """
        dims = as_dims(dim_or_axis(dim, axis), self.ndim)
        terms = self.to(dtype) if dtype else self if self.is_floating_point() else self.long()
        return _cast(engine.apply(reductions.Sum(dims, bool(keepdim or keepdims)), terms), dtype)

    def mean(
        self: Tensor,
        dim: Dims = None,
        keepdim: bool = False,
        *,
        axis: Dims = None,
        keepdims: bool = False,
        dtype: DType | None = None,
    ) -> Tensor:
        """The sum divided by the count, of all the elements or of those along `dim`.

        The shapes are those of `sum`. It needs floats, so an accuracy is written like this:

        >>> predicted = torch.tensor([1, 0, 2, 2])
        >>> (predicted == torch.tensor([1, 0, 2, 0])).float().mean().item()
        0.75
        >>> torch.tensor([[1.0, 3.0], [10.0, 20.0]]).mean(dim=1).tolist()
        [2.0, 15.0]
        """
        self = _cast(self, dtype)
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
        """The variance, sum((x - mean)^2) / (n - 1), of all the elements or along `dim`.

        `unbiased=False` divides by n, and `correction=c` divides by n - c.
        """
        if dim is True or dim is False:  # PyTorch reads var(False) as var(unbiased=False)
            return self.var(unbiased=dim)
        dims = as_dims(dim_or_axis(dim, axis), self.ndim)
        lost = int(unbiased) if correction is None else float(correction)
        return apply_summing(reductions.Var(dims, bool(keepdim or keepdims), lost), floating(self))

    def std(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        """The standard deviation: the square root of `var`, whose arguments it takes.

        Where all the values are equal, the gradient counts as 0.
        """
        x = floating(self)
        wide = x.float() if x.dtype.itemsize < 4 else x  # float16 overflows
        variance = wide.var(*args, **kwargs)
        return variance.masked_fill(variance == 0, 0).sqrt().to(x.dtype)

    def norm(
        self: Tensor,
        p: float | str | None = 2,
        dim: Dims = None,
        keepdim: bool = False,
        *,
        axis: Dims = None,
        keepdims: bool = False,
        dtype: DType | None = None,
    ) -> Tensor:
        """The p-norm, sum(|x|^p)^(1/p), of all the elements or along `dim`.

        With the default, p = 2, this is the length of a vector.

        >>> torch.tensor([[3.0, 4.0], [0.0, 2.0]]).norm(dim=1).tolist()
        [5.0, 2.0]
        """
        dims = as_dims(dim_or_axis(dim, axis), self.ndim)
        keepdim = bool(keepdim or keepdims)
        self = _cast(self, dtype)
        if p in (2, "fro", None):
            return apply_summing(reductions.Norm(dims, keepdim), floating(self))
        if p == math.inf:
            return self.abs().amax(dims, keepdim)
        if p == 1:
            return self.abs().sum(dims, keepdim)
        if not isinstance(p, int | float):
            raise NotImplementedError(f"norm supports numbers and 'fro' as p, not {p!r}")
        if p == -math.inf:
            return self.abs().amin(dims, keepdim)
        if p == 0:
            return self.ne(0).sum(dims, keepdim).to(floating(self).dtype)
        # At 0, the slopes of both powers may be infinite. As in PyTorch, they count as 0.
        x = floating(self)
        wide = x.float() if x.dtype.itemsize < 4 else x  # float16 overflows
        powers = wide.abs().masked_fill(self == 0, 0).pow(p).sum(dims, keepdim)
        return powers.masked_fill(powers == 0, 0).pow(1 / p).to(x.dtype)

    def logsumexp(
        self: Tensor,
        dim: Dims = None,
        keepdim: bool = False,
        *,
        axis: Dims = None,
        keepdims: bool = False,
    ) -> Tensor:
        """log(sum(exp(x))) along `dim`, computed so that large values do not overflow."""
        dims = as_dims(dim_or_axis(dim, axis), self.ndim)
        return apply_summing(reductions.LogSumExp(dims, bool(keepdim or keepdims)), floating(self))

    def cumsum(
        self: Tensor, dim: int | None = None, *, axis: int | None = None, dtype: DType | None = None
    ) -> Tensor:
        """The running total along `dim`: [1, 2, 3] gives [1, 3, 6]."""
        along = as_dim(required_dim(dim, axis, "cumsum"), self.ndim)
        terms = self.to(dtype) if dtype else self if self.is_floating_point() else self.long()
        return _cast(engine.apply(reductions.CumSum(along), terms), dtype)

    def softmax(
        self: Tensor, dim: int | None = None, dtype: DType | None = None, *, axis: int | None = None
    ) -> Tensor:
        """y[i] = exp(x[i]) / sum(exp(x)) along `dim`. It turns logits into probabilities.

        The shape stays the same, and the values along `dim` add up to 1. A logit of -inf gets
        probability 0, which is how attention masks work.

        >>> torch.tensor([1.0, 2.0, 3.0]).softmax(dim=0)
        tensor([0.0900, 0.2447, 0.6652])
        >>> torch.tensor([5.0, 5.0, float("-inf")]).softmax(dim=0).tolist()
        [0.5, 0.5, 0.0]
        """
        dims = as_dims(required_dim(dim, axis, "softmax"), self.ndim)
        x = floating(_cast(self, dtype))
        return apply_summing(tuned.twin_if_large(activations.Softmax(dims), x.array), x)

    def log_softmax(
        self: Tensor, dim: int | None = None, dtype: DType | None = None, *, axis: int | None = None
    ) -> Tensor:
        """y[i] = x[i] - log(sum(exp(x))) along `dim`. It turns logits into log-probabilities.

        The shape stays the same. Prefer it to `softmax(dim).log()`, in which a tiny probability
        is rounded to 0:

        >>> logits = torch.tensor([0.0, 200.0])
        >>> logits.log_softmax(dim=0).tolist()
        [-200.0, 0.0]
        >>> logits.softmax(dim=0).log().tolist()
        [-inf, 0.0]
        """
        dims = as_dims(required_dim(dim, axis, "log_softmax"), self.ndim)
        return apply_summing(activations.LogSoftmax(dims), floating(_cast(self, dtype)))


def _cast(x: Tensor, dtype: DType | None) -> Tensor:
    return x if dtype is None else x.to(dtype)
