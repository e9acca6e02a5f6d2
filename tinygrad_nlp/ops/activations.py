"""Activation functions, the softmax, and the normalization inside LayerNorm."""

import math
from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.ops.base import Array, Grads, Op
from tinygrad_nlp.ops.summation import centred, total


class ReLU(Op):
    """y = max(x, 0). The gradient passes through where x > 0, and is 0 elsewhere."""

    reads = ("out",)

    def forward(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (np.where(out <= 0, 0, grad),)


class Sigmoid(Op):
    """y = 1 / (1 + exp(-x)), so dy/dx = y (1 - y): at most 1/4, and near 0 for large |x|.

    Why: the derivative is exp(-x) / (1 + exp(-x))^2, and exp(-x) / (1 + exp(-x)) is 1 - y.
    """

    reads = ("out",)

    def forward(self, x: Array) -> Array:
        return 1 / (1 + np.exp(-x))

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad * out * (1 - out),)


class Tanh(Op):
    """y = tanh x, so dy/dx = 1 - y^2: 1 at the origin, and near 0 for large |x|."""

    reads = ("out",)

    def forward(self, x: Array) -> Array:
        return np.tanh(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad * (1 - out * out),)


class LogSigmoid(Op):
    """y = log sigmoid(x), so dy/dx = sigmoid(-x). Finite even where the sigmoid rounds to 0."""

    reads = ("x",)
    _layout = "C"

    def forward(self, x: Array) -> Array:
        return np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x)))

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad / (1 + np.exp(x)),)


class Erf(Op):
    """y = erf x, the area under a bell curve, so dy/dx is that curve."""

    reads = ("x",)

    def forward(self, x: Array) -> Array:
        return erf(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad * np.exp(-x * x) * (2 / math.sqrt(math.pi)),)


class GELU(Op):
    """y = x P(Z < x) for a standard normal Z: a smooth ReLU.

    The derivative of P(Z < x) is the bell curve p(x). By the product rule,
    dy/dx = P(Z < x) + x p(x).
    """

    reads = ("x",)

    def forward(self, x: Array) -> Array:
        return x * self.normal_cdf(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        bell_curve = np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
        return (grad * (self.normal_cdf(x) + x * bell_curve),)

    def normal_cdf(self, x: Array) -> Array:
        return (1 + erf(x / math.sqrt(2))) / 2


class TanhGELU(Op):
    """GPT-2's approximation of GELU: y = x (1 + t) / 2, with t = tanh(c (x + k x^3))."""

    C = math.sqrt(2 / math.pi)
    K = 0.044715
    reads = ("x",)

    def forward(self, x: Array) -> Array:
        t = np.tanh(self.C * (x + self.K * x * x * x))
        return x * (1 + t) / 2

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        t = np.tanh(self.C * (x + self.K * x * x * x))
        slope_of_t = (1 - t * t) * self.C * (1 + 3 * self.K * x * x)
        return (grad * (1 + t + x * slope_of_t) / 2,)


@dataclass
class Softmax(Op):
    """y = exp(x) / sum(exp(x)). If one logit grows, all the other probabilities shrink.

    By the quotient rule, dy_i/dx_j is y_i (1 - y_i) where i = j, and -y_i y_j elsewhere. Multiply
    by grad_i and sum over i: x_j gets y_j (grad_j - sum(grad * y)).
    """

    dim: tuple[int, ...]
    reads = ("out",)
    _layout = "C"

    def forward(self, x: Array) -> Array:
        return softmax(x, self.dim)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (out * (grad - total(grad * out, self.dim, keepdims=True)),)


@dataclass
class LogSoftmax(Op):
    """y = x - log sum(exp(x)), the logarithm of the softmax.

    The first term gives x_j its own gradient. The second is part of every y_i, and its slope is
    softmax(x)_j, which is exp(y_j). So x_j gets grad_j - exp(y_j) sum(grad).
    """

    dim: tuple[int, ...]
    reads = ("out",)
    _layout = "C"

    def forward(self, x: Array) -> Array:
        shifted = shift_to_zero(x, self.dim)
        return shifted - np.log(total(np.exp(shifted), self.dim, keepdims=True))

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad - np.exp(out) * total(grad, self.dim, keepdims=True),)


@dataclass
class Standardize(Op):
    """y = (x - mean) / sqrt(variance + eps), the main step of LayerNorm.

    Write s for that square root. x_j affects the output in three ways, and its gradient is the sum
    of three terms. The direct effect gives grad_j / s. The mean has the derivative 1 / n, which
    gives -mean(grad) / s. s has the derivative y_j / n, which gives -y_j mean(grad * y) / s.
    """

    dim: tuple[int, ...]
    eps: float
    reads = ("x out",)
    _layout = "C"

    def forward(self, x: Array) -> Array:
        deviations = centred(x, self.dim)
        return deviations / self._spread(deviations)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        kept = grad - self._mean(grad) - out * self._mean(grad * out)
        return (kept / self._spread(centred(x, self.dim)),)

    def _mean(self, x: Array) -> Array:
        return total(x, self.dim, keepdims=True) / math.prod(x.shape[dim] for dim in self.dim)

    def _spread(self, deviations: Array) -> Array:
        return np.sqrt(self._mean(deviations * deviations) + self.eps)


def softmax(logits: Array, dims: tuple[int, ...]) -> Array:
    weights = np.exp(shift_to_zero(logits, dims))
    weights /= total(weights, dims, keepdims=True)
    return weights


def shift_to_zero(logits: Array, dim: int | tuple[int, ...]) -> Array:
    """Subtract the largest logit. The softmax stays the same, but its exp cannot overflow."""
    return logits - np.max(logits, dim, keepdims=True, initial=-np.inf)


def erf(x: Array) -> Array:
    """NumPy has no erf, so this calls Python's for each number."""
    if not isinstance(x, np.ndarray | np.generic):  # a Recorder, for a second derivative
        return x.erf()
    return np.vectorize(math.erf, otypes=[x.dtype])(x)
