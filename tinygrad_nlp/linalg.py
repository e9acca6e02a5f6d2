"""`torch.linalg`, as far as NLP courses use it: norms and singular values."""

import math
from typing import Any, NamedTuple

import numpy as np

from tinygrad_nlp.api.creation import from_numpy
from tinygrad_nlp.autograd import Function
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.support.dtypes import DType, float32, float64
from tinygrad_nlp.support.subscripts import Dims, as_dims, dim_or_axis

__all__ = ["matrix_norm", "norm", "svd", "svdvals", "vector_norm"]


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

    -1 and -inf give the smallest such sum. 2 and -2 give the largest and the smallest singular
    value, and "nuc" gives the sum of the singular values.
    """
    if len(dims := as_dims(dim, A.ndim)) != 2:
        raise ShapeError(f"a matrix norm needs two dimensions of {A.shape}, got {dim}")
    if ord == "fro":
        return A.norm(2, dims, keepdim)
    if ord in (2, -2, "nuc"):
        values = svdvals(A.movedim(dims, (-2, -1)))
        found = values.sum(-1) if ord == "nuc" else values.amax(-1) if ord == 2 else values.amin(-1)
        return found[..., None, None].movedim((-2, -1), dims) if keepdim else found
    if isinstance(ord, str) or abs(ord) not in (1, math.inf):
        raise RuntimeError(
            f"there is no matrix norm {ord!r}: use 'fro', 'nuc', 1, -1, 2, -2, inf or -inf"
        )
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
    """A vector norm if `dim` is one dimension, and a matrix norm if it is two.

    `ord` chooses the norm, as in `vector_norm` and `matrix_norm`. By default, the result is the
    square root of the sum of squares.
    """
    dims, keepdim = as_dims(dim_or_axis(dim, axis), A.ndim), keepdim or keepdims
    if ord is None or (len(dims) == 1 and not isinstance(ord, str)):
        return A.norm(ord, dims, keepdim, dtype=dtype)
    return matrix_norm(A.to(dtype), ord, dims, keepdim)


class SVD(NamedTuple):
    """The three factors of A = U diag(S) Vh."""

    U: Tensor
    S: Tensor
    Vh: Tensor


def svd(A: Tensor, full_matrices: bool = True) -> SVD:
    """The singular value decomposition, A = U diag(S) Vh, with the largest values of S first.

    For A of shape (m, n), U is (m, m) and Vh is (n, n). With `full_matrices=False` they are (m, k)
    and (k, n), where k = min(m, n). A column of U and its row of Vh may both have the other sign
    than in PyTorch, which leaves the product the same.

    >>> torch.linalg.svd(torch.tensor([[3.0, 0.0], [0.0, -4.0]])).S
    tensor([4., 3.])
    """
    if A.ndim < 2 or A.dtype not in (float32, float64):
        raise RuntimeError(f"svd needs a matrix of float32 or float64, got {A.shape} of {A.dtype}")
    return SVD(*_Decomposition.apply(A, full_matrices))


def svdvals(A: Tensor) -> Tensor:
    """The singular values of A, largest first."""
    return svd(A, full_matrices=False).S


class _Decomposition(Function):
    @staticmethod
    def forward(ctx: Any, A: Tensor, full_matrices: bool) -> tuple[Tensor, ...]:
        factors = tuple(map(from_numpy, np.linalg.svd(A.array, full_matrices)))
        ctx.save_for_backward(*factors)
        return factors

    @staticmethod
    def backward(ctx: Any, grad_u: Tensor, grad_s: Tensor, grad_vh: Tensor) -> Any:
        """The rule is from J. Townsend, "Differentiating the Singular Value Decomposition"."""
        u, s, vh = ctx.saved_tensors
        k = s.shape[-1]
        u, grad_u = u[..., :k], grad_u[..., :k]
        v, grad_v = vh.mT[..., :k], grad_vh.mT[..., :k]
        s_row, s_column = s[..., None, :], s[..., None]
        turn_u = u.mT @ grad_u - grad_u.mT @ u
        turn_v = v.mT @ grad_v - grad_v.mT @ v
        turn = _ratio(turn_u * s_row + s_column * turn_v, s_row**2 - s_column**2)
        inside = (u @ turn + u * grad_s[..., None, :]) @ v.mT
        # What points out of the space of U's columns, or of V's.
        outside_u = _ratio(grad_u - u @ (u.mT @ grad_u), s_row) @ v.mT
        outside_v = u @ _ratio(grad_v - v @ (v.mT @ grad_v), s_row).mT
        return inside + outside_u + outside_v, None


def _ratio(a: Tensor, b: Tensor) -> Tensor:
    """a / b, but 0 / 0 is 0. So a loss of S alone has a gradient even if two values are equal."""
    return a / b.where((a != 0) | (b != 0), 1)
