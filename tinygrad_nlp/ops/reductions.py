"""Reductions: ops such as sum, mean and max, which combine the numbers along some dimensions."""

import math
from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.ops.base import Array, Grads, Op
from tinygrad_nlp.ops.summation import centred, running_total, total


@dataclass
class Reduction(Op):
    """The base class. `dim` lists the dimensions to reduce. `keepdim` keeps them, with size 1."""

    dim: tuple[int, ...]
    keepdim: bool
    _layout = "C"

    def aligned(self, reduced: Array) -> Array:
        """Put the reduced dimensions back as 1, so that the array broadcasts against the input."""
        return reduced if self.keepdim else np.expand_dims(reduced, self.dim)

    def count(self, x: Array) -> int:
        return math.prod(x.shape[dim] for dim in self.dim)


class Sum(Reduction):
    """y = sum(x). Every term gets the whole gradient."""

    reads = ()

    def forward(self, x: Array) -> Array:
        return total(x, self.dim, self.keepdim)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (np.broadcast_to(self.aligned(grad), x.shape),)


class Mean(Reduction):
    """y = sum(x) / n. Every term gets 1/n of the gradient."""

    reads = ()

    def forward(self, x: Array) -> Array:
        return total(x, self.dim, self.keepdim) / self.count(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (np.broadcast_to(self.aligned(grad) / self.count(x), x.shape),)


@dataclass
class Var(Reduction):
    """y = sum((x - mean)^2) / (n - correction), so dy/dx = 2 (x - mean) / (n - correction).

    The mean depends on x too. That adds nothing to the gradient, since x - mean sums to 0.
    """

    correction: float
    reads = ("x",)

    def forward(self, x: Array) -> Array:
        squares = centred(x, self.dim) ** 2
        return total(squares, self.dim, self.keepdim) / self._degrees(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (self.aligned(grad) * 2 * centred(x, self.dim) / self._degrees(x),)

    def _degrees(self, x: Array) -> float:
        return max(self.count(x) - self.correction, 0)


@dataclass
class CumSum(Op):
    """y_i = x_0 + ... + x_i. So x_i gets the sum of the gradients of y_i and all later y."""

    dim: int
    reads = ()
    _layout = "C"

    def forward(self, x: Array) -> Array:
        return running_total(x, self.dim).reshape(x.shape)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        if not x.ndim:
            return (grad,)
        return (np.flip(running_total(np.flip(grad, self.dim), self.dim), self.dim),)


class Norm(Reduction):
    """y = sqrt(sum(x^2)), so dy/dx = x / y. At the origin the gradient counts as 0."""

    reads = ("x out",)

    def forward(self, x: Array) -> Array:
        return np.sqrt(total(x * x, self.dim, self.keepdim))

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (x * self.aligned(grad / np.where(out == 0, np.inf, out)),)


class Max(Reduction):
    """y = max(x). The largest element gets the gradient. In a tie, they share it equally."""

    reads = ("x out",)

    def forward(self, x: Array) -> Array:
        return x.max(self.dim, keepdims=self.keepdim)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        winners = (x == self.aligned(out)) | np.isnan(x)  # the max of a NaN is NaN, but NaN != NaN
        share = self.aligned(grad) / winners.sum(self.dim, keepdims=True)
        return (np.where(winners, share.astype(x.dtype), 0),)


class Min(Max):
    """y = min(x). The smallest element gets the gradient, by the same backward rule as in Max."""

    def forward(self, x: Array) -> Array:
        return x.min(self.dim, keepdims=self.keepdim)


class LogSumExp(Reduction):
    """y = log sum(exp(x)), a soft maximum. Its gradient is softmax(x) = exp(x - y)."""

    reads = ("x out",)

    def forward(self, x: Array) -> Array:
        # Subtract the largest element first, so that exp cannot overflow.
        largest = x.max(self.dim, keepdims=True, initial=-np.inf)
        shift = np.where(np.isinf(largest), 0, largest)
        y = shift + np.log(total(np.exp(x - shift), self.dim, keepdims=True))
        return y if self.keepdim else y.squeeze(self.dim)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (self.aligned(grad) * np.exp(x - self.aligned(out)),)
