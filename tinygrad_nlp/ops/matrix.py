"""Matrix products, where nearly all the time of training goes."""

import math
from dataclasses import dataclass
from typing import Any

from tinygrad_nlp.ops.base import Array, Grads, Op


@dataclass
class Transpose(Op):
    """Swap two dimensions. The gradient is swapped back."""

    dim0: int
    dim1: int
    reads = ()

    def forward(self, x: Array) -> Array:
        return x.swapaxes(self.dim0, self.dim1)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad.swapaxes(self.dim0, self.dim1),)


class MatMul(Op):
    """C = A B, so dA = dC B^T and dB = A^T dC. Dimensions before the last two are a batch."""

    reads = ("b", "a")
    _layout = "C"

    def forward(self, a: Array, b: Array) -> Array:
        return a @ b

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        # A vector counts as one column on the right, and as one row on the left.
        b_is_vector = b.ndim == 1
        if b_is_vector:
            b, grad = b[:, None], grad[..., None]
        if a.ndim == 1:
            a, grad = a[None, :], grad[..., None, :]
        grad_a = grad @ b.swapaxes(-1, -2) if self.needs_grad[0] else None
        grad_b = a.swapaxes(-1, -2) @ grad if self.needs_grad[1] else None
        return grad_a, grad_b[..., 0] if b_is_vector and grad_b is not None else grad_b


class Linear(Op):
    """y = x W^T + bias as one op, for x (..., in), W (out, in) and bias (out,)."""

    reads = ("weight", "x")

    def forward(self, x: Array, weight: Array, bias: Array | None = None) -> Array:
        y = x @ weight.T if x.ndim <= 2 else _as_one_product(x, weight.T)
        if bias is not None:
            y += bias
        return y

    def backward(self, grad: Array, out: Array, x: Array, weight: Array, *bias: Array) -> Grads:
        rows = _as_rows(grad)
        grad_x = (rows @ weight).reshape(x.shape) if self.needs_grad[0] else None
        grad_weight = rows.T @ _as_rows(x) if self.needs_grad[1] else None
        return (grad_x, grad_weight, grad) if bias else (grad_x, grad_weight)


@dataclass
class Pool(Op):
    """y = M x for a constant SciPy sparse matrix M, whose entry (bag, word) is that word's weight.

    This sums or averages word vectors without a padded (batch, length, width) array.
    """

    matrix: Any
    reads = ()

    def forward(self, x: Array) -> Array:
        return self.matrix @ x

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (self.matrix.T @ grad,)


def _as_one_product(x: Array, matrix: Array) -> Array:
    """x @ matrix. One large product is faster than one for each member of a batch."""
    return (_as_rows(x) @ matrix).reshape(*x.shape[:-1], matrix.shape[1])


def _as_rows(x: Array) -> Array:
    return x if x.ndim == 2 else x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
