"""Less common arithmetic methods. Most are written with the common methods, and need no op."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.half import safe_in_float16
from tinygrad_nlp.engine.operands import (
    Operand,
    constant,
    floating,
    promote,
)
from tinygrad_nlp.ops import shape, special
from tinygrad_nlp.support.dtypes import DType, int64
from tinygrad_nlp.support.subscripts import (
    check_broadcasts_to,
    dim_or_axis,
)

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class Formulas:
    """Tensor's less common arithmetic, such as `log1p`, `lerp` and `prod`."""

    def log1p(self: Tensor) -> Tensor:
        """log(1 + x) for each element x. It stays accurate when x is tiny."""
        return engine.apply(special.Log1p(), floating(self))

    def expm1(self: Tensor) -> Tensor:
        """exp(x) - 1 for each element x. It stays accurate when x is tiny."""
        return engine.apply(special.Expm1(), floating(self))

    def atan(self: Tensor) -> Tensor:
        """The inverse tangent of each element, in radians."""
        return engine.apply(special.Atan(), floating(self))

    def asin(self: Tensor) -> Tensor:
        """The inverse sine of each element, in radians."""
        return engine.apply(special.Asin(), floating(self))

    def acos(self: Tensor) -> Tensor:
        """The inverse cosine of each element, in radians."""
        return engine.apply(special.Acos(), floating(self))

    def tan(self: Tensor) -> Tensor:
        """The tangent of each element, which is an angle in radians."""
        return self.sin() / self.cos()

    @safe_in_float16
    def sinh(self: Tensor) -> Tensor:
        """The hyperbolic sine of each element: (e^x - e^-x) / 2."""
        x = floating(self)
        return (x.expm1() - (-x).expm1()) / 2

    @safe_in_float16
    def cosh(self: Tensor) -> Tensor:
        """The hyperbolic cosine of each element: (e^x + e^-x) / 2."""
        x = floating(self)
        return (x.exp() + (-x).exp()) / 2

    def reciprocal(self: Tensor) -> Tensor:
        """1 / x for each element x."""
        return 1 / self

    def __pos__(self: Tensor) -> Tensor:
        return self

    def clamp_min(self: Tensor, min: Operand) -> Tensor:
        """Replace each element that is below `min` with `min`."""
        return self.clamp(min=min)

    def clamp_max(self: Tensor, max: Operand) -> Tensor:
        """Replace each element that is above `max` with `max`."""
        return self.clamp(max=max)

    def nan_to_num(
        self: Tensor,
        nan: float | None = 0.0,
        posinf: float | None = None,
        neginf: float | None = None,
    ) -> Tensor:
        """Replace NaN, inf and -inf: by default with 0 and the dtype's highest and lowest."""
        replaced = np.nan_to_num(self.array, nan=nan or 0.0, posinf=posinf, neginf=neginf)
        return self.where(self.isfinite(), constant(replaced))

    def logaddexp(self: Tensor, other: Tensor) -> Tensor:
        """log(exp(self) + exp(other)), with no overflow. It adds probabilities kept as logs."""
        a, b = promote(self, other)
        sizes = np.broadcast_shapes(a.shape, b.shape)
        return engine.apply(shape.Stack(0), a.expand(sizes), b.expand(sizes)).logsumexp(0)

    # Methods that optimizers often use

    def addcmul(self: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1) -> Tensor:
        """self + value * tensor1 * tensor2, element by element."""
        return self + tensor1 * value * tensor2

    def addcdiv(self: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1) -> Tensor:
        """self + value * tensor1 / tensor2, element by element."""
        return self + tensor1 * value / tensor2

    @safe_in_float16
    def lerp(self: Tensor, end: Tensor, weight: Operand) -> Tensor:
        """Linear interpolation: self + weight * (end - self)."""
        return self + (end - self) * weight

    def dist(self: Tensor, other: Tensor, p: float = 2) -> Tensor:
        """The distance between two tensors: the p-norm of their difference."""
        return (self - other).norm(p)

    # Products

    @safe_in_float16
    def addmm(
        self: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1
    ) -> Tensor:
        """beta * self + alpha * (mat1 @ mat2), for two matrices."""
        return _added_to_product(self, mat1.mm(mat2), beta, alpha)

    @safe_in_float16
    def baddbmm(
        self: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1
    ) -> Tensor:
        """beta * self + alpha * (batch1 @ batch2), for two batches of matrices."""
        return _added_to_product(self, batch1.bmm(batch2), beta, alpha)

    def prod(
        self: Tensor,
        dim: int | None = None,
        keepdim: bool = False,
        *,
        dtype: DType | None = None,
        axis: int | None = None,
    ) -> Tensor:
        """The product of all the elements, or of those along `dim`."""
        x = _factors(self, dtype)
        along = dim_or_axis(dim, axis)
        if along is None or not self.ndim:
            x = x.flatten()
            along = 0
            keepdim = False
        x = x.movedim(along, 0)
        # Multiply pairs until one factor is left. Nothing is divided, so zeros do no harm.
        while len(x) != 1:
            if len(x) % 2 or not len(x):
                x = engine.apply(shape.Cat(0), x, x.new_ones(2 - len(x) % 2, *x.shape[1:]))
            x = x[::2] * x[1::2]
        return (x.movedim(0, along) if keepdim else x[0]).clone()

    def cumprod(self: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
        """The running product along `dim`: [2, 3, 4] gives [2, 6, 24]."""
        x = _factors(self, dtype).reshape(self.shape or 1).movedim(dim, 0)
        reach = 1  # each element is a product of up to this many factors. Each round doubles it.
        while reach < len(x):
            x = engine.apply(shape.Cat(0), x[:reach], x[reach:] * x[:-reach])
            reach *= 2
        return x.movedim(0, dim).reshape(self.shape).clone()


def _factors(x: Tensor, dtype: DType | None) -> Tensor:
    return x.to(dtype or (x.dtype if x.is_floating_point() else int64))


def _added_to_product(x: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    check_broadcasts_to(x.shape, product.shape, "a sum with a matrix product", "first term")
    if not product.is_floating_point():
        beta = int(beta)
        alpha = int(alpha)
    kept = x * beta if beta else x.where(constant(False), 0)  # with beta = 0, even NaN is ignored
    return (product * alpha + kept).contiguous()
