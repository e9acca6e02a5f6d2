"""Methods that edit a tensor in place and return it. Their names end in `_`.

engine/writes.py does the editing, and records it in the graph.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.methods import legacy
from tinygrad_nlp.engine.operands import Operand, as_operand
from tinygrad_nlp.engine.writes import T, assign, edit
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.random import Generator, stream
from tinygrad_nlp.support.keywords import also_taking
from tinygrad_nlp.support.subscripts import as_dim, as_index, check_ids

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class InPlace:
    """Tensor's methods that change the tensor itself, such as `add_` and `zero_`."""

    def add_(self: T, other: Operand, *scaled: Tensor, alpha: float = 1) -> T:
        """Add alpha * other to this tensor, in place. `x += other` calls this.

        A leaf that requires grad may be edited only under `no_grad`, as in this step of SGD:

        >>> weight = torch.tensor([1.0, 2.0], requires_grad=True)
        >>> (weight * weight).sum().backward()
        >>> with torch.no_grad():
        ...     weight.add_(weight.grad, alpha=-0.25).tolist()
        [0.5, 1.0]
        """
        if scaled:  # the old spelling, add_(alpha, other)
            return self.add_(legacy.only(scaled) * other)
        return edit(self, engine.Tensor.add, other if alpha == 1 else alpha * other, reads_x=False)

    __iadd__ = add_

    def sub_(self: T, other: Operand, *, alpha: float = 1) -> T:
        """Subtract alpha * other from this tensor, in place. `x -= other` calls this."""
        return edit(self, engine.Tensor.sub, other if alpha == 1 else alpha * other, reads_x=False)

    __isub__ = sub_

    def mul_(self: T, other: Operand) -> T:
        """Multiply this tensor by `other`, in place. `x *= other` calls this."""
        return edit(self, engine.Tensor.mul, other)

    __imul__ = mul_

    def div_(self: T, other: Operand) -> T:
        """Divide this tensor by `other`, in place. `x /= other` calls this."""
        return edit(self, engine.Tensor.div, other)

    __itruediv__ = div_

    def pow_(self: T, exponent: Operand) -> T:
        """Raise each element to a power, in place. `x **= exponent` calls this."""
        return edit(self, engine.Tensor.pow, exponent)

    __ipow__ = pow_

    def __ifloordiv__(self: T, other: Operand) -> T:
        return edit(self, engine.Tensor.floor_divide, other, reads_x=False)

    def __imod__(self: T, other: Operand) -> T:
        return edit(self, engine.Tensor.remainder, other)

    def __iand__(self: T, other: Operand) -> T:
        return edit(self, engine.Tensor.__and__, other)

    def __ior__(self: T, other: Operand) -> T:
        return edit(self, engine.Tensor.__or__, other)

    def __ixor__(self: T, other: Operand) -> T:
        return edit(self, engine.Tensor.__xor__, other)

    def clamp_(self: T, min: Operand | None = None, max: Operand | None = None) -> T:
        """`clamp` in place: keep each element between `min` and `max`."""
        return edit(self, engine.Tensor.clamp, min, max)

    clip_ = clamp_

    def masked_fill_(self: T, mask: Tensor, value: Operand) -> T:
        """`masked_fill` in place: write `value` wherever `mask` is True."""
        return edit(self, engine.Tensor.masked_fill, mask, value, reads_x=False)

    def __setitem__(self: Tensor, index: Any, value: Operand) -> None:
        """`x[index] = value`, in place."""
        assign(self, as_index(index, self.array.shape), as_operand(value, self.dtype))

    def scatter_(
        self: T,
        dim: int,
        index: Tensor,
        src: Operand | None = None,
        *,
        value: Operand | None = None,
    ) -> T:
        """`scatter` in place: for dim 1, set self[i, index[i, j]] to src[i, j] or `value`."""
        values = value if src is None else src
        if values is None or (src is not None and value is not None):
            raise TypeError("scatter needs either src or value")
        dim = as_dim(dim, self.ndim)
        check_ids(index.array, self.size(dim) if self.ndim else 1, "scatter", "index")
        if index.ndim != self.ndim:
            raise ShapeError(
                "scatter needs an index with as many dimensions as the tensor, "
                f"got {self.shape} and index {index.shape}"
            )
        if isinstance(values, engine.Tensor | np.ndarray) and values.ndim:
            values = values[tuple(map(slice, index.shape))]
            if values.shape != index.shape:
                raise ShapeError(
                    f"scatter needs a src at least as large as its index, {index.shape}"
                )
        grids = np.indices(index.shape, sparse=True)
        self[tuple(index.array if at == dim else grid for at, grid in enumerate(grids))] = values
        return self

    def copy_(self: T, source: Operand, non_blocking: bool = False) -> T:
        """Overwrite this tensor with `source`: a number, or a tensor that broadcasts to it."""
        self[...] = source
        return self

    @also_taking(value="source")
    def fill_(self: T, source: Operand, non_blocking: bool = False) -> T:
        """Set every element to one number, in place."""
        return self.copy_(source)

    def zero_(self: T) -> T:
        """Set every element to 0, in place."""
        return self.copy_(0)

    def fill_diagonal_(self: T, fill_value: float) -> T:
        """Set the diagonal of this matrix to `fill_value`, in place."""
        if self.ndim != 2:
            raise ShapeError(f"fill_diagonal_ needs a matrix, got {self.shape}")
        self[(np.arange(min(self.shape)),) * 2] = fill_value
        return self

    @also_taking(**{"from": "a", "to": "b"})
    def uniform_(self: T, a: float = 0, b: float = 1, *, generator: Generator | None = None) -> T:
        """Fill this tensor with random numbers, spread evenly between `a` and `b`."""
        return _fill_randomly(self, lambda: stream(generator).uniform(self.array, a, b))

    def normal_(
        self: T, mean: float = 0, std: float = 1, *, generator: Generator | None = None
    ) -> T:
        """Fill this tensor with random numbers from a normal distribution."""
        return _fill_randomly(self, lambda: stream(generator).normal(self.array, mean, std))

    def exponential_(self: T, lambd: float = 1, *, generator: Generator | None = None) -> T:
        """Fill this tensor from an exponential distribution, whose mean is 1 / lambd."""
        return _fill_randomly(self, lambda: stream(generator).exponential(self.array) / lambd)

    def bernoulli_(self: T, p: Tensor | float = 0.5, *, generator: Generator | None = None) -> T:
        """Set each element to 1 with probability `p`, and to 0 otherwise."""
        if isinstance(p, engine.Tensor):
            return _fill_randomly(self, lambda: p.expand(self.shape).bernoulli(generator=generator))
        return _fill_randomly(self, lambda: stream(generator).coins(self.array, p))

    def random_(self: T, *bounds: int, generator: Generator | None = None) -> T:
        """Fill with random integers: `random_(high)`, `random_(low, high)`, or any from 0 up."""
        if not bounds and self.is_floating_point():
            bounds = (2 ** (np.finfo(self.dtype).nmant + 1) + 1,)
        elif not bounds:
            bounds = (2 if self.dtype == bool else np.iinfo(self.dtype).max + 1,)
        low, high = (0, *bounds)[-2:]
        return _fill_randomly(self, lambda: stream(generator).integers(self.array, low, high))

    def detach_(self: T) -> T:
        """Take this tensor itself out of the graph, so that it does not require grad."""
        if self._vertex is not None:
            self._vertex.keeps_grad = False
        self._vertex = self._origin = None
        return self

    def squeeze_(self: T, dim: int | None = None) -> T:
        """`squeeze` in place, for a tensor that does not require grad."""
        return _become(self, self.detach().squeeze(dim))

    def unsqueeze_(self: T, dim: int) -> T:
        """`unsqueeze` in place, for a tensor that does not require grad."""
        return _become(self, self.detach().unsqueeze(dim))

    def transpose_(self: T, dim0: int, dim1: int) -> T:
        """`transpose` in place, for a tensor that does not require grad."""
        return _become(self, self.detach().transpose(dim0, dim1))

    def t_(self: T) -> T:
        """`t` in place, for a tensor that does not require grad."""
        return _become(self, self.detach().t())


def _fill_randomly(x: T, draw: Callable[[], Operand]) -> T:
    """A meta tensor has no values, so no random numbers are drawn for it."""
    return x.copy_(0 if x.is_meta else draw())


def _become(x: T, view: Tensor) -> T:
    if x.requires_grad:
        raise RuntimeError(
            "a tensor that requires grad cannot change its shape in place: "
            "use the method without the underscore, as in x = x.squeeze(dim)"
        )
    x.array = view.array
    return x
