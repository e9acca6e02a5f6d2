"""The in-place forms of other methods: `x.sqrt_()` writes `x.sqrt()` into x, and returns x."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from tinygrad_nlp import engine
from tinygrad_nlp.engine.operands import Operand
from tinygrad_nlp.engine.writes import T, edit

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class InPlaceForms:
    """Tensor's methods that write another method's result into the tensor, such as `relu_`."""

    def sqrt_(self: T) -> T:
        """`sqrt` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.sqrt)

    def rsqrt_(self: T) -> T:
        """`rsqrt` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.rsqrt)

    def square_(self: T) -> T:
        """`square` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.square)

    def reciprocal_(self: T) -> T:
        """`reciprocal` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.reciprocal)

    def neg_(self: T) -> T:
        """`neg` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.neg)

    def abs_(self: T) -> T:
        """`abs` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.abs)

    def exp_(self: T) -> T:
        """`exp` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.exp)

    def log_(self: T) -> T:
        """`log` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.log)

    def log1p_(self: T) -> T:
        """`log1p` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.log1p)

    def sin_(self: T) -> T:
        """`sin` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.sin)

    def cos_(self: T) -> T:
        """`cos` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.cos)

    def tanh_(self: T) -> T:
        """`tanh` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.tanh)

    def sigmoid_(self: T) -> T:
        """`sigmoid` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.sigmoid)

    def relu_(self: T) -> T:
        """`relu` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.relu)

    def floor_(self: T) -> T:
        """`floor` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.floor)

    def ceil_(self: T) -> T:
        """`ceil` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.ceil)

    def sign_(self: T) -> T:
        """`sign` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.sign)

    def round_(self: T, *, decimals: int = 0) -> T:
        """`round` in place: write the result into this tensor."""
        return edit(self, partial(engine.Tensor.round, decimals=decimals))

    def clamp_min_(self: T, min: Operand) -> T:
        """`clamp_min` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.clamp_min, min)

    def clamp_max_(self: T, max: Operand) -> T:
        """`clamp_max` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.clamp_max, max)

    def nan_to_num_(
        self: T, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
    ) -> T:
        """`nan_to_num` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.nan_to_num, nan, posinf, neginf)

    def lerp_(self: T, end: Tensor, weight: Operand) -> T:
        """`lerp` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.lerp, end, weight)

    def addcmul_(self: T, *operands: Any, **options: Any) -> T:
        """`addcmul` in place: self += value * tensor1 * tensor2."""
        if len(operands) == 3:  # the old spelling, addcmul_(value, tensor1, tensor2)
            return self.addcmul_(*operands[1:], value=operands[0], **options)
        return edit(self, partial(engine.Tensor.addcmul, **options), *operands)

    def addcdiv_(self: T, *operands: Any, **options: Any) -> T:
        """`addcdiv` in place: self += value * tensor1 / tensor2."""
        if len(operands) == 3:  # the old spelling, addcdiv_(value, tensor1, tensor2)
            return self.addcdiv_(*operands[1:], value=operands[0], **options)
        return edit(self, partial(engine.Tensor.addcdiv, **options), *operands)

    def tril_(self: T, diagonal: int = 0) -> T:
        """`tril` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.tril, diagonal)

    def triu_(self: T, diagonal: int = 0) -> T:
        """`triu` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.triu, diagonal)

    def index_add_(self: T, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> T:
        """`index_add` in place: write the result into this tensor."""
        return edit(self, partial(engine.Tensor.index_add, alpha=alpha), dim, index, source)

    def index_fill_(self: T, dim: int, index: Tensor, value: Operand) -> T:
        """`index_fill` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.index_fill, dim, index, value)

    def index_copy_(self: T, dim: int, index: Tensor, source: Tensor) -> T:
        """`index_copy` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.index_copy, dim, index, source)

    def index_put_(
        self: T, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False
    ) -> T:
        """`index_put` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.index_put, indices, values, accumulate)

    def scatter_add_(self: T, dim: int, index: Tensor, src: Tensor) -> T:
        """`scatter_add` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.scatter_add, dim, index, src)

    def masked_scatter_(self: T, mask: Tensor, source: Tensor) -> T:
        """`masked_scatter` in place: write the result into this tensor."""
        return edit(self, engine.Tensor.masked_scatter, mask, source)
