"""Methods that work element by element. Each calls an op, or is written with other methods."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from tinygrad_nlp import engine
from tinygrad_nlp.engine.operands import Operand, floating, promote
from tinygrad_nlp.ops import activations, arithmetic, tuned
from tinygrad_nlp.support.dtypes import float16

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class Elementwise:
    """Tensor's methods that treat each element alone, such as `exp` and `relu`."""

    def sub(self: Tensor, other: Operand, *, alpha: float = 1) -> Tensor:
        return engine.apply(
            arithmetic.Sub(), *promote(self, other if alpha == 1 else alpha * other)
        )

    __sub__ = sub

    def div(self: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
        if isinstance(other, (int, float)) and self.array.dtype == float16:  # which ends at 65,504
            return self.float().div(other, rounding_mode=rounding_mode).to(float16)
        a, b = promote(self, other)
        if rounding_mode is None:
            return engine.apply(arithmetic.Div(), floating(a), floating(b))
        if rounding_mode == "floor":
            return a // b
        if rounding_mode == "trunc":
            return a.abs() // b.abs() * a.sign() * b.sign()
        raise ValueError(f"rounding_mode must be 'floor' or 'trunc', got {rounding_mode!r}")

    __truediv__ = div

    def pow(self: Tensor, exponent: Operand) -> Tensor:
        return engine.apply(arithmetic.Pow(), *promote(self, exponent))

    __pow__ = pow

    def neg(self: Tensor) -> Tensor:
        return engine.apply(arithmetic.Neg(), self)

    __neg__ = neg

    def __rsub__(self: Tensor, other: Operand) -> Tensor:
        return engine.Tensor.sub(*promote(other, self))

    def __rtruediv__(self: Tensor, other: Operand) -> Tensor:
        return engine.Tensor.div(*promote(other, self))

    def __rpow__(self: Tensor, other: Operand) -> Tensor:
        return engine.Tensor.pow(*promote(other, self)).contiguous()

    def square(self: Tensor) -> Tensor:
        return self * self

    def sqrt(self: Tensor) -> Tensor:
        return engine.apply(arithmetic.Sqrt(), floating(self))

    def rsqrt(self: Tensor) -> Tensor:
        return 1 / self.sqrt()

    def exp(self: Tensor) -> Tensor:
        return engine.apply(arithmetic.Exp(), floating(self))

    def log(self: Tensor) -> Tensor:
        return engine.apply(arithmetic.Log(), floating(self))

    def log2(self: Tensor) -> Tensor:
        return self.log() / math.log(2)

    def log10(self: Tensor) -> Tensor:
        return self.log() / math.log(10)

    def sin(self: Tensor) -> Tensor:
        return engine.apply(arithmetic.Sin(), floating(self))

    def cos(self: Tensor) -> Tensor:
        return engine.apply(arithmetic.Cos(), floating(self))

    def abs(self: Tensor) -> Tensor:
        return engine.apply(arithmetic.Abs(), self)

    __abs__ = abs

    def maximum(self: Tensor, other: Tensor) -> Tensor:
        return engine.apply(arithmetic.Maximum(), *promote(self, other))

    def minimum(self: Tensor, other: Tensor) -> Tensor:
        return engine.apply(arithmetic.Minimum(), *promote(self, other))

    def clamp(self: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
        if min is None and max is None:
            raise RuntimeError("clamp needs at least one of min and max")
        raised = self if min is None else engine.apply(arithmetic.ClampMin(), *promote(self, min))
        return raised if max is None else engine.apply(arithmetic.ClampMax(), *promote(raised, max))

    clip = clamp

    def relu(self: Tensor) -> Tensor:
        return engine.apply(tuned.twin_if_large(activations.ReLU(), self.array), self)

    def sigmoid(self: Tensor) -> Tensor:
        return engine.apply(activations.Sigmoid(), floating(self))

    def tanh(self: Tensor) -> Tensor:
        return engine.apply(activations.Tanh(), floating(self))

    def erf(self: Tensor) -> Tensor:
        return engine.apply(activations.Erf(), floating(self))
