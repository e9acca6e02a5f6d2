"""Methods for comparisons, logic, rounding and sampling. Only `remainder` has a gradient."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, overload

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.operands import NUMBERS, Operand, promote
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.random import Generator, draw_positions, outline, stream
from tinygrad_nlp.support.dtypes import DType, float64, int64
from tinygrad_nlp.support.subscripts import Dims, as_dims, dim_or_axis

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class Queries:
    """Tensor's comparisons, logic, rounding and sampling, such as `eq` and `any`."""

    # Comparisons

    def eq(self: Tensor, other: Operand) -> Tensor:
        """True where self == other, element by element."""
        return _pairwise(np.equal, self, other)

    def ne(self: Tensor, other: Operand) -> Tensor:
        """True where self != other, element by element."""
        return _pairwise(np.not_equal, self, other)

    def lt(self: Tensor, other: Operand) -> Tensor:
        """True where self < other, element by element."""
        return _pairwise(np.less, self, other)

    __lt__ = lt

    def le(self: Tensor, other: Operand) -> Tensor:
        """True where self <= other, element by element."""
        return _pairwise(np.less_equal, self, other)

    __le__ = le

    def gt(self: Tensor, other: Operand) -> Tensor:
        """True where self > other, element by element."""
        return _pairwise(np.greater, self, other)

    __gt__ = gt

    def ge(self: Tensor, other: Operand) -> Tensor:
        """True where self >= other, element by element."""
        return _pairwise(np.greater_equal, self, other)

    __ge__ = ge

    def __eq__(self: Tensor, other: Operand | None) -> Tensor:  # type: ignore[override]
        """`x == other`. Unlike `eq`, it leaves `x == None` to Python, which says False."""
        return self.eq(other) if isinstance(other, (engine.Tensor, *NUMBERS)) else NotImplemented

    def __ne__(self: Tensor, other: Operand | None) -> Tensor:  # type: ignore[override]
        return self.ne(other) if isinstance(other, (engine.Tensor, *NUMBERS)) else NotImplemented

    def __contains__(self: Tensor, value: Operand) -> bool:
        return bool(self.eq(value).any())

    def equal(self: Tensor, other: Tensor) -> bool:
        """One bool: whether two tensors have the same shape and the same values."""
        return bool(np.array_equal(self.array, other.array))

    def isclose(
        self: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
    ) -> Tensor:
        """True where |self - other| <= atol + rtol * |other|, element by element."""
        if self.dtype != other.dtype:
            raise RuntimeError(f"cannot compare {self.dtype} with {other.dtype}: convert one")
        return _answer(np.isclose(self.array, other.array, rtol, atol, equal_nan))

    def allclose(
        self: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
    ) -> bool:
        """One bool: whether `isclose` holds everywhere. Use it to compare floats."""
        return bool(self.isclose(other, rtol, atol, equal_nan).all())

    def isnan(self: Tensor) -> Tensor:
        """True where an element is NaN, which means "not a number"."""
        return _answer(np.isnan(self.array))

    def isinf(self: Tensor) -> Tensor:
        """True where an element is inf or -inf."""
        return _answer(np.isinf(self.array))

    def isfinite(self: Tensor) -> Tensor:
        """True where an element is not NaN, inf or -inf."""
        return _answer(np.isfinite(self.array))

    # Logic

    def __and__(self: Tensor, other: Operand) -> Tensor:
        """`a & b`: "and" for booleans, and bit by bit for integers. `|` and `^` are alike."""
        return _pairwise(np.bitwise_and, self, other)

    __rand__ = __and__

    def __or__(self: Tensor, other: Operand) -> Tensor:
        return _pairwise(np.bitwise_or, self, other)

    __ror__ = __or__

    def __xor__(self: Tensor, other: Operand) -> Tensor:
        return _pairwise(np.bitwise_xor, self, other)

    __rxor__ = __xor__

    def logical_and(self: Tensor, other: Operand) -> Tensor:
        """True where both elements are true. Any number but 0 counts as true."""
        return _pairwise(np.logical_and, self, other)

    def logical_or(self: Tensor, other: Operand) -> Tensor:
        """True where at least one of the two elements is true, or is not 0."""
        return _pairwise(np.logical_or, self, other)

    def logical_xor(self: Tensor, other: Operand) -> Tensor:
        """True where exactly one of the two elements is true, or is not 0."""
        return _pairwise(np.logical_xor, self, other)

    def __lshift__(self: Tensor, other: Operand) -> Tensor:
        return _pairwise(np.left_shift, self, other)

    def __rshift__(self: Tensor, other: Operand) -> Tensor:
        return _pairwise(np.right_shift, self, other)

    def __invert__(self: Tensor) -> Tensor:
        """`~x`: "not" for booleans, and bit by bit for integers."""
        return _answer(~self.array)

    def logical_not(self: Tensor) -> Tensor:
        """True where an element is False or 0."""
        return self.eq(0)

    def any(
        self: Tensor,
        dim: Dims = None,
        keepdim: bool = False,
        *,
        axis: Dims = None,
        keepdims: bool = False,
    ) -> Tensor:
        """Whether at least one element is true, in the whole tensor or along `dim`."""
        dims = as_dims(dim_or_axis(dim, axis), self.ndim)
        return _answer(self.array.any(dims, keepdims=keepdim or keepdims)).contiguous()

    def all(
        self: Tensor,
        dim: Dims = None,
        keepdim: bool = False,
        *,
        axis: Dims = None,
        keepdims: bool = False,
    ) -> Tensor:
        """Whether every element is true, in the whole tensor or along `dim`."""
        dims = as_dims(dim_or_axis(dim, axis), self.ndim)
        return _answer(self.array.all(dims, keepdims=keepdim or keepdims)).contiguous()

    # Whole numbers

    def floor(self: Tensor) -> Tensor:
        """Each element rounded down to a whole number, in the same dtype."""
        return _answer(np.floor(self.array).astype(self.dtype))

    def ceil(self: Tensor) -> Tensor:
        """Each element rounded up to a whole number, in the same dtype."""
        return _answer(np.ceil(self.array).astype(self.dtype))

    def round(self: Tensor, *, decimals: int = 0) -> Tensor:
        """Each element rounded to `decimals` places. A tie goes to even: 2.5 gives 2."""
        return _answer(np.array(self.array.round(decimals)))

    def trunc(self: Tensor) -> Tensor:
        """Each element rounded towards 0, in the same dtype."""
        return _answer(np.trunc(self.array).astype(self.dtype))

    def sign(self: Tensor) -> Tensor:
        """-1 for a negative element, 1 for a positive one, and 0 for the rest."""
        return _answer(
            np.subtract(self.array > 0, self.array < 0, dtype=np.int8).astype(self.dtype)
        )

    def floor_divide(self: Tensor, other: Operand) -> Tensor:
        """self / other, rounded down to a whole number. `a // b` calls this."""
        return _pairwise(np.floor_divide, self, other)

    __floordiv__ = floor_divide

    def remainder(self: Tensor, other: Operand) -> Tensor:
        """self - (self // other) * other, with the sign of `other`. `a % b` calls this."""
        a, b = promote(self, other)
        exact = _pairwise(np.remainder, a, b)
        if not (a.requires_grad or b.requires_grad):
            return exact
        tracked = a - a // b * b
        return exact + (tracked - tracked.detach())

    __mod__ = remainder

    def __rfloordiv__(self: Tensor, other: Operand) -> Tensor:
        return engine.Tensor.floor_divide(*promote(other, self))

    def __rmod__(self: Tensor, other: Operand) -> Tensor:
        return engine.Tensor.remainder(*promote(other, self))

    # Positions

    @overload
    def nonzero(self: Tensor, *, as_tuple: Literal[False] = False) -> Tensor: ...
    @overload
    def nonzero(self: Tensor, *, as_tuple: Literal[True]) -> tuple[Tensor, ...]: ...
    def nonzero(self: Tensor, *, as_tuple: bool = False) -> Tensor | tuple[Tensor, ...]:
        """The indices of the elements that are not 0, with shape (count, ndim).

        With `as_tuple`, it gives one vector for each dimension, which can be used as an index.
        """
        if as_tuple:
            return _answer(np.argwhere(np.atleast_1d(self.array)), int64).unbind(1)
        return _answer(np.argwhere(self.array), int64)

    def multinomial(
        self: Tensor,
        num_samples: int,
        replacement: bool = False,
        *,
        generator: Generator | None = None,
    ) -> Tensor:
        """Draw `num_samples` indices at random. Index i has probability self[i] / sum(self).

        Weights of shape (n,) give (num_samples,), and (rows, n) give (rows, num_samples). An index
        is drawn at most once, unless `replacement` is set. This is how a language model samples
        its next token. In the example, each row leaves only one choice:

        >>> probabilities = torch.tensor([[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]])
        >>> probabilities.multinomial(num_samples=1).tolist()
        [[2], [0]]
        """
        return _answer(draw_positions(self.array, num_samples, replacement, generator), int64)

    def bernoulli(self: Tensor, *, generator: Generator | None = None) -> Tensor:
        """A coin flip for each element p: 1 with probability p, and 0 otherwise."""
        if not ((self.array >= 0) & (self.array <= 1)).all():
            raise RuntimeError("bernoulli needs probabilities, from 0 to 1")
        like = outline(self.shape, float64 if self.dtype == float64 else None)
        draws = stream(generator).uniform(like, 0, 1)
        return _answer((draws < self.array).astype(self.dtype))


def _answer(values: object, dtype: DType | None = None) -> Tensor:
    return engine.wrap(np.asarray(values, dtype))


def _pairwise(function: np.ufunc, a: Tensor, b: Operand) -> Tensor:
    left, right = promote(a, b)
    divides = function in (np.floor_divide, np.remainder)
    if divides and not right.is_floating_point() and not right.array.all():
        raise ZeroDivisionError("integer division by zero")
    try:
        with np.errstate(all="ignore"):
            return _answer(function(left.array, right.array))
    except ValueError as error:
        raise ShapeError(f"{function.__name__} got shapes {a.shape} and {right.shape}") from error
