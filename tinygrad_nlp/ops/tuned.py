"""Faster twins of ops, for large inputs. A test holds each against the textbook op that it extends.

They save a costly value from `forward` for `backward`, and work in place, since with a large
vocabulary each copy of an array is tens of megabytes.
"""

from collections.abc import Callable

import numpy as np

from tinygrad_nlp.ops import activations, losses
from tinygrad_nlp.ops.activations import normal_cdf, shift_to_zero
from tinygrad_nlp.ops.base import Array, Grads, Op
from tinygrad_nlp.ops.summation import total

LARGE = 16_384  # numbers


class ReusingOp(Op):
    """`reuse(x, compute)` always equals `compute(x)`, and is the rule's to edit.

    It does compute in a second backward pass, and for a second derivative, which has to see how
    the value comes from x.
    """

    _kept: tuple[Array, Array] | None = None

    def keep(self, x: Array, value: Array) -> Array:
        self._kept = x, value
        return value

    def reuse(self, x: Array, compute: Callable[[Array], Array]) -> Array:
        kept, self._kept = self._kept, None
        return kept[1] if kept and kept[0] is x else compute(x)


class CrossEntropy(losses.CrossEntropy, ReusingOp):
    """loss = -log softmax(logits)[target]. The gradient is softmax(logits) - one_hot(target)."""

    def forward(self, logits: Array, target: Array) -> Array:
        shifted = shift_to_zero(logits, 1)
        right_score = shifted[np.arange(len(target)), target]
        weights = self.keep(logits, np.exp(shifted, out=shifted))
        return np.log(total(weights, (1,))) - right_score

    def backward(self, grad: Array, out: Array, logits: Array, target: Array) -> Grads:
        error = self.reuse(logits, lambda logits: np.exp(shift_to_zero(logits, 1)))
        error *= (grad / total(error, (1,)))[:, None]  # now grad * softmax(logits)
        error[np.arange(len(target)), target] -= grad
        return error, None


class GELU(activations.GELU, ReusingOp):
    """y = x P(Z < x) for a standard normal Z, so dy/dx = P(Z < x) + x p(x)."""

    def forward(self, x: Array) -> Array:
        return x * self.keep(x, normal_cdf(x))

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad * (self.reuse(x, normal_cdf) + x * activations.normal_density(x)),)


class TanhGELU(activations.TanhGELU, ReusingOp):
    """y = x (1 + t) / 2, with t = tanh(c (x + k x^3))."""

    def forward(self, x: Array) -> Array:
        return (self.keep(x, self._t(x)) + 1) * x * 0.5

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        t = self.reuse(x, self._t)
        slope = (x * x * (3 * self.K) + 1) * self.C * (1 - t * t) * x + t + 1
        return (slope * grad * 0.5,)

    def _t(self, x: Array) -> Array:
        # With each temporary on the left of its operator, NumPy reuses its memory.
        return np.tanh((x * x * self.K + 1) * x * self.C)


TWINS: dict[type[Op], type[Op]] = {
    losses.CrossEntropy: CrossEntropy,
    activations.GELU: GELU,
    activations.TanhGELU: TanhGELU,
}


def twin_if_large(op: type[Op], x: Array) -> Op:
    return TWINS[op]() if x.size > LARGE else op()
