"""Element-by-element arithmetic. Start reading here: Add and Mul are the whole idea."""

from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.ops.base import Array, Grads, Op
from tinygrad_nlp.support.dtypes import DType


class Add(Op):
    """c = a + b. Both inputs get the upstream gradient as it is."""

    reads = ()

    def forward(self, a: Array, b: Array) -> Array:
        return a + b

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        return grad, grad


class Mul(Op):
    """c = a * b. Each input's gradient is the upstream gradient times the other input."""

    reads = ("b", "a")

    def forward(self, a: Array, b: Array) -> Array:
        return a * b

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        return grad * b, grad * a


class Sub(Op):
    """c = a - b. If b grows, c shrinks, so b's gradient changes sign."""

    reads = ()

    def forward(self, a: Array, b: Array) -> Array:
        return a - b

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        return grad, -grad


class Div(Op):
    """c = a / b, so dc/da = 1 / b and dc/db = -a / b^2."""

    reads = ("b", "a b")

    def forward(self, a: Array, b: Array) -> Array:
        return a / b

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        # We divide by b twice, because b * b could overflow or round to 0.
        return grad / b, -grad * (a / b / b) if self.needs_grad[1] else None


class Neg(Op):
    """y = -x."""

    reads = ()

    def forward(self, x: Array) -> Array:
        return -x

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (-grad,)


class Pow(Op):
    """c = a^b, so dc/da = b a^(b-1) and dc/db = c log a."""

    reads = ("a b", "a b out")

    def forward(self, a: Array, b: Array) -> Array:
        return a**b

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        grad_a = grad_b = None
        if self.needs_grad[0]:
            # a^0 is constant, so its gradient is 0. At a = 0, the formula would give 0 * inf,
            # which is NaN. So we use the base 1 there.
            base = np.where((a == 0) & (b == 0), 1, a) if np.any(b == 0) else a
            grad_a = grad * b * base ** (b - 1)
        if self.needs_grad[1]:
            # 0^b is constant too. The base 1 gives it a gradient of 0, because log 1 = 0.
            grad_b = grad * out * np.log(np.where((a == 0) & (b >= 0), 1, a))
        return grad_a, grad_b


class Exp(Op):
    """y = e^x, which is its own derivative."""

    reads = ("out",)

    def forward(self, x: Array) -> Array:
        return np.exp(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad * out,)


class Log(Op):
    """y = log x, so dy/dx = 1 / x."""

    reads = ("x",)

    def forward(self, x: Array) -> Array:
        return np.log(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad / x,)


class Sqrt(Op):
    """y = sqrt(x), so dy/dx = 1 / (2 y): infinite at 0."""

    reads = ("out",)

    def forward(self, x: Array) -> Array:
        return np.sqrt(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad / (2 * out),)


class Sin(Op):
    """y = sin x, so dy/dx = cos x."""

    reads = ("x",)

    def forward(self, x: Array) -> Array:
        return np.sin(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad * np.cos(x),)


class Cos(Op):
    """y = cos x, so dy/dx = -sin x."""

    reads = ("x",)

    def forward(self, x: Array) -> Array:
        return np.cos(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (-grad * np.sin(x),)


class Abs(Op):
    """y = |x|. The derivative is the sign of x. At x = 0 there is none, and we use 0."""

    reads = ("x",)

    def forward(self, x: Array) -> Array:
        return np.abs(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad * np.sign(x),)


class Maximum(Op):
    """c = the larger of a and b. That input gets the gradient. In a tie, each gets half."""

    reads = ("a b", "a b")

    def forward(self, a: Array, b: Array) -> Array:
        return np.maximum(a, b)

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        share = np.where(a == b, grad / 2, grad)
        return np.where(a < b, 0, share), np.where(b < a, 0, share)


class Minimum(Op):
    """c = the smaller of a and b. That input gets the gradient. In a tie, each gets half."""

    reads = ("a b", "a b")

    def forward(self, a: Array, b: Array) -> Array:
        return np.minimum(a, b)

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        share = np.where(a == b, grad / 2, grad)
        return np.where(a > b, 0, share), np.where(b > a, 0, share)


class ClampMin(Op):
    """y = x, but at least `low`. Unlike in Maximum, x keeps the whole gradient at a tie."""

    reads = ("x low", "x low")

    def forward(self, x: Array, low: Array) -> Array:
        return np.maximum(x, low)

    def backward(self, grad: Array, out: Array, x: Array, low: Array) -> Grads:
        return np.where(x >= low, grad, 0), np.where(x < low, grad, 0)


class ClampMax(Op):
    """y = x, but at most `high`."""

    reads = ("x high", "x high")

    def forward(self, x: Array, high: Array) -> Array:
        return np.minimum(x, high)

    def backward(self, grad: Array, out: Array, x: Array, high: Array) -> Grads:
        return np.where(x <= high, grad, 0), np.where(x > high, grad, 0)


@dataclass
class Copy(Op):
    """A copy of x, converted to `dtype`. The engine converts the gradient back."""

    dtype: DType
    reads = ()

    def forward(self, x: Array) -> Array:
        return x.astype(self.dtype, order="C")

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad,)
