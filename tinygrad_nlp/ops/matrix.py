"""Matrix products. They take nearly all the time of training."""

import math
from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.ops.base import Array, Grads, Op, Piece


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
    """C = A B, so dA = dC B^T and dB = A^T dC, where dX is the gradient of the loss for X.

    Why: C[i, j] is the sum over k of A[i, k] B[k, j]. So the derivative of C[i, j] with respect
    to A[i, k] is B[k, j]. By the chain rule, dA[i, k] is the sum over j of dC[i, j] B[k, j]. The
    same argument gives dB. Any dimensions before the last two are batch dimensions.
    """

    reads = ("b", "a")
    _layout = "C"

    def forward(self, a: Array, b: Array) -> Array:
        return a @ b

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        # A vector counts as one column on the right, and as one row on the left.
        b_is_vector = b.ndim == 1
        if b_is_vector:
            b = b[:, None]
            grad = grad[..., None]
        if a.ndim == 1:
            a = a[None, :]
            grad = grad[..., None, :]
        grad_a = grad @ b.swapaxes(-1, -2) if self.needs_grad[0] else None
        grad_b = a.swapaxes(-1, -2) @ grad if self.needs_grad[1] else None
        if b_is_vector and grad_b is not None:
            grad_b = grad_b[..., 0]
        return grad_a, grad_b


class Linear(Op):
    """y = x W^T + bias as one op, for x (..., in), W (out, in) and bias (out,).

    The backward rule joins those of MatMul, Transpose and Add: dx = dy W and dW = dy^T x.
    The bias gets dy, which the engine sums over the batch.
    """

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
    """A weighted sum of word vectors for each bag of words: CBOW's mean, without any padding.

    The tokens of all the bags are in one list. Bag b has the tokens from `bounds[b]` up to
    `bounds[b + 1]`. Token t adds the row `rows[t]` of x, times the factor `shares[t]`. For a mean,
    that factor is 1 / the bag's length. In the backward rule, each token sends its bag's gradient,
    times the same factor, to its row.
    """

    rows: Array
    bounds: Array
    shares: Array
    reads = ()

    def forward(self, x: Array) -> Array:
        sums = np.zeros((len(self.bounds) - 1, x.shape[1]), x.dtype)
        np.add.at(sums, self._bag_of_each_token(), self.shares[:, None] * x[self.rows])
        return sums

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (Piece(self.rows, self.shares[:, None] * grad[self._bag_of_each_token()]),)

    def _bag_of_each_token(self) -> Array:
        lengths = np.diff(self.bounds)
        return np.repeat(np.arange(len(lengths)), lengths)


def _as_one_product(x: Array, matrix: Array) -> Array:
    """x @ matrix. One large product is faster than one for each member of a batch."""
    return (_as_rows(x) @ matrix).reshape(*x.shape[:-1], matrix.shape[1])


def _as_rows(x: Array) -> Array:
    return x if x.ndim == 2 else x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
