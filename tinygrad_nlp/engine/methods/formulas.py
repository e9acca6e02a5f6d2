"""Rarer arithmetic. Nearly all of it is a formula of the commoner methods."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tinygrad_nlp import engine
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
    """Tensor's rarer arithmetic, such as `log1p`, `lerp` and `prod`."""

    def log1p(self: Tensor) -> Tensor:
        return engine.apply(special.Log1p(), floating(self))

    def expm1(self: Tensor) -> Tensor:
        return engine.apply(special.Expm1(), floating(self))

    def atan(self: Tensor) -> Tensor:
        return engine.apply(special.Atan(), floating(self))

    def asin(self: Tensor) -> Tensor:
        return engine.apply(special.Asin(), floating(self))

    def acos(self: Tensor) -> Tensor:
        return engine.apply(special.Acos(), floating(self))

    def tan(self: Tensor) -> Tensor:
        return self.sin() / self.cos()

    def sinh(self: Tensor) -> Tensor:
        x = floating(self)
        return (x.expm1() - (-x).expm1()) / 2

    def cosh(self: Tensor) -> Tensor:
        x = floating(self)
        return (x.exp() + (-x).exp()) / 2

    def reciprocal(self: Tensor) -> Tensor:
        return 1 / self

    def __pos__(self: Tensor) -> Tensor:
        return self

    def clamp_min(self: Tensor, min: Operand) -> Tensor:
        return self.clamp(min=min)

    def clamp_max(self: Tensor, max: Operand) -> Tensor:
        return self.clamp(max=max)

    def nan_to_num(
        self: Tensor,
        nan: float | None = 0.0,
        posinf: float | None = None,
        neginf: float | None = None,
    ) -> Tensor:
        replaced = np.nan_to_num(self.array, nan=nan or 0.0, posinf=posinf, neginf=neginf)
        return self.where(self.isfinite(), constant(replaced))

    def logaddexp(self: Tensor, other: Tensor) -> Tensor:
        a, b = promote(self, other)
        sizes = np.broadcast_shapes(a.shape, b.shape)
        return engine.apply(shape.Stack(0), a.expand(sizes), b.expand(sizes)).logsumexp(0)

    # What a hand-written optimizer is made of

    def addcmul(self: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1) -> Tensor:
        return self + tensor1 * value * tensor2

    def addcdiv(self: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1) -> Tensor:
        return self + tensor1 * value / tensor2

    def lerp(self: Tensor, end: Tensor, weight: Operand) -> Tensor:
        """The point that lies `weight` of the way from here to `end`."""
        return self + (end - self) * weight

    # Products

    def addmm(
        self: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1
    ) -> Tensor:
        return _added_to_product(self, mat1.mm(mat2), beta, alpha)

    def baddbmm(
        self: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1
    ) -> Tensor:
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
        x, along = _factors(self, dtype), dim_or_axis(dim, axis)
        if along is None or not self.ndim:
            x, along, keepdim = x.flatten(), 0, False
        x = x.movedim(along, 0)
        while len(x) != 1:
            if len(x) % 2 or not len(x):
                x = engine.apply(shape.Cat(0), x, x.new_ones(2 - len(x) % 2, *x.shape[1:]))
            x = x[::2] * x[1::2]
        return (x.movedim(0, along) if keepdim else x[0]).clone()

    def cumprod(self: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
        """Each round doubles the number of factors that an element has taken in."""
        x, reach = _factors(self, dtype).reshape(self.shape or 1).movedim(dim, 0), 1
        while reach < len(x):
            x, reach = engine.apply(shape.Cat(0), x[:reach], x[reach:] * x[:-reach]), 2 * reach
        return x.movedim(0, dim).reshape(self.shape).clone()


def _factors(x: Tensor, dtype: DType | None) -> Tensor:
    return x.to(dtype or (x.dtype if x.is_floating_point() else int64))


def _added_to_product(x: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    check_broadcasts_to(x.shape, product.shape, "a sum with a matrix product", "first term")
    if not product.is_floating_point():
        beta, alpha = int(beta), int(alpha)
    kept = x * beta if beta else x.where(constant(False), 0)  # with beta = 0, even NaN is ignored
    return (product * alpha + kept).contiguous()
