"""Methods that work element by element. Each calls an op, or is written with other methods."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from tinygrad_nlp import engine
from tinygrad_nlp.engine import half
from tinygrad_nlp.engine.operands import Operand, floating, promote
from tinygrad_nlp.ops import activations, arithmetic, tuned
from tinygrad_nlp.support.dtypes import float16

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class Elementwise:
    """Tensor's methods that treat each element alone, such as `exp` and `relu`."""

    def sub(self: Tensor, other: Operand, *, alpha: float = 1) -> Tensor:
        """self - alpha * other, element by element. `a - b` calls this."""
        if alpha != 1:
            other = alpha * other
        return engine.apply(arithmetic.Sub(), *promote(self, other))

    __sub__ = sub

    def div(self: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
        """self / other, element by element. `a / b` calls this.

        Integers give floats. A `rounding_mode` of "floor" rounds the result down to a whole
        number, and "trunc" rounds it towards 0.
        """
        if self.array.dtype == float16 and half.is_finer_factor(other, self):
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
        """Each element to the power of `exponent`. `a ** b` calls this."""
        power = engine.apply(arithmetic.Pow(), *promote(self, exponent))
        # In `torch.pow(2, x)` the base is a number, and PyTorch's result is then contiguous.
        return power if isinstance(self, engine.Tensor) else power.contiguous()

    __pow__ = pow

    def neg(self: Tensor) -> Tensor:
        """Each element with its sign changed. `-x` calls this."""
        return engine.apply(arithmetic.Neg(), self)

    __neg__ = neg

    def __rsub__(self: Tensor, other: Operand) -> Tensor:
        """`other - self`. Python calls this when the left side is a number, as in `1 - x`."""
        return engine.Tensor.sub(*promote(other, self))

    def __rtruediv__(self: Tensor, other: Operand) -> Tensor:
        """`other / self`, as in `1 / x`."""
        if self.array.dtype == float16 and half.is_finer_factor(other, self):
            return half.in_float32(engine.Tensor.__rtruediv__, self, other)
        return engine.Tensor.div(*promote(other, self))

    def __rpow__(self: Tensor, other: Operand) -> Tensor:
        """`other ** self`, as in `2 ** x`."""
        return engine.Tensor.pow(*promote(other, self)).contiguous()

    def square(self: Tensor) -> Tensor:
        """Each element times itself."""
        return self * self

    def sqrt(self: Tensor) -> Tensor:
        """The square root of each element. A negative number gives NaN."""
        return engine.apply(arithmetic.Sqrt(), floating(self))

    def rsqrt(self: Tensor) -> Tensor:
        """1 / sqrt(x) for each element x."""
        return 1 / self.sqrt()

    def exp(self: Tensor) -> Tensor:
        """y = e^x for each element. It turns log-probabilities into probabilities.

        In float32, it overflows to inf from x = 89 on. `softmax` and `logsumexp` avoid that.

        >>> torch.tensor([0.0, 1.0, -1.0]).exp()
        tensor([1.0000, 2.7183, 0.3679])
        """
        return engine.apply(arithmetic.Exp(), floating(self))

    def log(self: Tensor) -> Tensor:
        """y = ln(x), the natural logarithm of each element. 0 gives -inf, and less gives NaN.

        >>> torch.tensor([1.0, 0.5, 0.0]).log()
        tensor([ 0.0000, -0.6931,    -inf])
        """
        return engine.apply(arithmetic.Log(), floating(self))

    def log2(self: Tensor) -> Tensor:
        """The logarithm of each element, to base 2."""
        return self.log() / math.log(2)

    def log10(self: Tensor) -> Tensor:
        """The logarithm of each element, to base 10."""
        return self.log() / math.log(10)

    def sin(self: Tensor) -> Tensor:
        """The sine of each element, which is an angle in radians."""
        return engine.apply(arithmetic.Sin(), floating(self))

    def cos(self: Tensor) -> Tensor:
        """The cosine of each element, which is an angle in radians."""
        return engine.apply(arithmetic.Cos(), floating(self))

    def abs(self: Tensor) -> Tensor:
        """The absolute value of each element."""
        return engine.apply(arithmetic.Abs(), self)

    __abs__ = abs

    def maximum(self: Tensor, other: Tensor) -> Tensor:
        """The larger of self and other, element by element. A tie splits the gradient."""
        return engine.apply(arithmetic.Maximum(), *promote(self, other))

    def minimum(self: Tensor, other: Tensor) -> Tensor:
        """The smaller of self and other, element by element. A tie splits the gradient."""
        return engine.apply(arithmetic.Minimum(), *promote(self, other))

    def clamp(self: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
        """Keep each element in a range: below `min` it becomes `min`, above `max` it is `max`.

        One of the two bounds is enough. An element that was changed gets a gradient of 0.

        >>> torch.tensor([-5, 1, 9]).clamp(0, 3).tolist()
        [0, 1, 3]
        """
        if min is None and max is None:
            raise RuntimeError("clamp needs at least one of min and max")
        raised = self if min is None else engine.apply(arithmetic.ClampMin(), *promote(self, min))
        return raised if max is None else engine.apply(arithmetic.ClampMax(), *promote(raised, max))

    clip = clamp

    def relu(self: Tensor) -> Tensor:
        """y = max(x, 0) for each element. The gradient passes only where x > 0.

        >>> x = torch.tensor([-2.0, 0.0, 3.0], requires_grad=True)
        >>> x.relu().tolist()
        [0.0, 0.0, 3.0]
        >>> x.relu().sum().backward()
        >>> x.grad.tolist()
        [0.0, 0.0, 1.0]
        """
        return engine.apply(tuned.twin_if_large(activations.ReLU(), self.array), self)

    def sigmoid(self: Tensor) -> Tensor:
        """y = 1 / (1 + e^-x) for each element. It turns a logit into a probability.

        The derivative is y (1 - y), which is nearly 0 when x is far from 0.

        >>> torch.tensor([-2.0, 0.0, 2.0]).sigmoid()
        tensor([0.1192, 0.5000, 0.8808])
        """
        if self.array.dtype == float16:
            return half.in_float32(engine.Tensor.sigmoid, self)
        return engine.apply(activations.Sigmoid(), floating(self))

    def tanh(self: Tensor) -> Tensor:
        """y = (e^x - e^-x) / (e^x + e^-x) for each element, which lies between -1 and 1.

        The derivative is 1 - y^2, which is nearly 0 when x is far from 0.

        >>> torch.tensor([-1.0, 0.0, 3.0]).tanh()
        tensor([-0.7616,  0.0000,  0.9951])
        """
        return engine.apply(activations.Tanh(), floating(self))

    def erf(self: Tensor) -> Tensor:
        """The error function of each element: an S-shaped curve from -1 to 1, used by GELU."""
        x = floating(self)
        return engine.apply(tuned.twin_if_large(activations.Erf(), x.array), x)
