"""`torch.linalg`, as far as NLP courses use it: norms."""

import math

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.support.dtypes import DType
from tinygrad_nlp.support.subscripts import Dims, as_dims, dim_or_axis

__all__ = ["matrix_norm", "norm", "vector_norm"]


def vector_norm(
    x: Tensor,
    ord: float = 2,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    """sum(|x|^ord)^(1 / ord) over `dim`, or over all of x. By default, the Euclidean length."""
    return x.norm(ord, dim, keepdim, dtype=dtype)


def matrix_norm(
    A: Tensor, ord: float | str = "fro", dim: Dims = (-2, -1), keepdim: bool = False
) -> Tensor:
    """The Frobenius norm, or the largest sum of |A| in a column (`ord=1`) or a row (`ord=inf`).

    -1 and -inf give the smallest such sum.
    """
    if len(dims := as_dims(dim, A.ndim)) != 2:
        raise ShapeError(f"a matrix norm needs two dimensions of {A.shape}, got {dim}")
    if ord == "fro":
        return A.norm(2, dims, keepdim)
    if isinstance(ord, str) or abs(ord) not in (1, math.inf):
        raise NotImplementedError(f"the matrix norm {ord!r} needs singular values: not supported")
    sums = A.abs().sum(dims[abs(ord) != 1], keepdim=True)
    return sums.amax(dims, keepdim) if ord > 0 else sums.amin(dims, keepdim)


def norm(
    A: Tensor,
    ord: float | str | None = None,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
    axis: Dims = None,
    keepdims: bool = False,
) -> Tensor:
    """A vector norm over one dimension, and a matrix norm over two."""
    dims, keepdim = as_dims(dim_or_axis(dim, axis), A.ndim), keepdim or keepdims
    if ord is None or (len(dims) == 1 and not isinstance(ord, str)):
        return A.norm(ord, dims, keepdim, dtype=dtype)
    return matrix_norm(A.to(dtype), ord, dims, keepdim)
