"""Questions about the values. They have no gradient, so NumPy answers them directly."""

from typing import Any

import numpy as np

from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.methods import T
from tinygrad_nlp.random import draw_positions
from tinygrad_nlp.subscripts import Dims, also_axis, as_dims

NUMBERS = (np.ndarray, np.number, np.bool_, int, float)


class Queries:
    # Comparing

    def eq(self: T, other: Any) -> T:
        return _pairwise(np.equal, self, other)

    def ne(self: T, other: Any) -> T:
        return _pairwise(np.not_equal, self, other)

    def lt(self: T, other: Any) -> T:
        return _pairwise(np.less, self, other)

    def le(self: T, other: Any) -> T:
        return _pairwise(np.less_equal, self, other)

    def gt(self: T, other: Any) -> T:
        return _pairwise(np.greater, self, other)

    def ge(self: T, other: Any) -> T:
        return _pairwise(np.greater_equal, self, other)

    __lt__, __le__, __gt__, __ge__ = lt, le, gt, ge

    def __eq__(self, other: Any) -> Any:
        return self.eq(other) if isinstance(other, (Queries, *NUMBERS)) else NotImplemented

    def __ne__(self, other: Any) -> Any:
        return self.ne(other) if isinstance(other, (Queries, *NUMBERS)) else NotImplemented

    __hash__ = object.__hash__  # by identity, so that a parameter can be a key

    def __contains__(self: T, value: Any) -> bool:
        return bool(self.eq(value).any())

    def equal(self: T, other: T) -> bool:
        """Whether two tensors have the same shape and values."""
        return bool(np.array_equal(self.array, other.array))

    def isclose(
        self: T, other: T, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
    ) -> T:
        """Where |self - other| <= atol + rtol |other|."""
        if self.dtype != other.dtype:
            raise RuntimeError(f"cannot compare {self.dtype} with {other.dtype}: convert one")
        return self._outside_graph(np.isclose(self.array, other.array, rtol, atol, equal_nan))

    def allclose(
        self: T, other: T, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
    ) -> bool:
        return bool(self.isclose(other, rtol, atol, equal_nan).all())

    def isnan(self: T) -> T:
        return self._outside_graph(np.isnan(self.array))

    def isinf(self: T) -> T:
        return self._outside_graph(np.isinf(self.array))

    def isfinite(self: T) -> T:
        return self._outside_graph(np.isfinite(self.array))

    # Logic

    def __and__(self: T, other: Any) -> T:
        return _pairwise(np.bitwise_and, self, other)

    def __or__(self: T, other: Any) -> T:
        return _pairwise(np.bitwise_or, self, other)

    def __xor__(self: T, other: Any) -> T:
        return _pairwise(np.bitwise_xor, self, other)

    def __iand__(self: T, other: Any) -> T:
        return self._edit(Queries.__and__, other)

    def __ior__(self: T, other: Any) -> T:
        return self._edit(Queries.__or__, other)

    def __invert__(self: T) -> T:
        return self._outside_graph(~self.array)

    def logical_and(self: T, other: T) -> T:
        return _pairwise(np.logical_and, self, other)

    def logical_or(self: T, other: T) -> T:
        return _pairwise(np.logical_or, self, other)

    def logical_not(self: T) -> T:
        return self == 0

    @also_axis
    def any(self: T, dim: Dims = None, keepdim: bool = False) -> T:
        return self._outside_graph(self.array.any(as_dims(dim, self.ndim), keepdims=keepdim))

    @also_axis
    def all(self: T, dim: Dims = None, keepdim: bool = False) -> T:
        return self._outside_graph(self.array.all(as_dims(dim, self.ndim), keepdims=keepdim))

    # Whole numbers

    def floor(self: T) -> T:
        return self._outside_graph(np.floor(self.array).astype(self.dtype))

    def ceil(self: T) -> T:
        return self._outside_graph(np.ceil(self.array).astype(self.dtype))

    def round(self: T) -> T:
        return self._outside_graph(np.array(self.array.round()))

    def sign(self: T) -> T:
        return self._outside_graph(np.nan_to_num(np.sign(self.array)))

    def floor_divide(self: T, other: Any) -> T:
        return _pairwise(np.floor_divide, self, other)

    def _divided_to_whole(self: T, other: T, rounding_mode: str) -> T:
        if rounding_mode not in ("floor", "trunc"):
            raise ValueError(f"rounding_mode must be 'floor' or 'trunc', got {rounding_mode!r}")
        if rounding_mode == "floor":
            return self // other
        return abs(self) // abs(other) * self.sign() * other.sign()

    def remainder(self: T, other: Any) -> T:
        """Alone in this file, it passes a gradient: it is self less a multiple of other."""
        exact = _pairwise(np.remainder, self, other)
        if not (self.requires_grad or getattr(other, "requires_grad", False)):
            return exact
        tracked = self - self // other * other
        return exact + (tracked - tracked.detach())

    def __floordiv__(self: T, other: Any) -> T:
        return self.floor_divide(other)

    def __mod__(self: T, other: Any) -> T:
        return self.remainder(other)

    def __rfloordiv__(self: T, other: Any) -> T:
        return self._promoted(other)[1] // self

    def __rmod__(self: T, other: Any) -> T:
        return self._promoted(other)[1] % self

    def __ifloordiv__(self: T, other: Any) -> T:
        return self._edit(Queries.floor_divide, other)

    def __imod__(self: T, other: Any) -> T:
        return self._edit(Queries.remainder, other)

    # Positions

    @also_axis
    def argmax(self: T, dim: int | None = None, keepdim: bool = False) -> T:
        return self._outside_graph(np.argmax(self.array, dim, keepdims=keepdim))

    @also_axis
    def argmin(self: T, dim: int | None = None, keepdim: bool = False) -> T:
        return self._outside_graph(np.argmin(self.array, dim, keepdims=keepdim))

    @also_axis
    def argsort(self: T, dim: int = -1, descending: bool = False) -> T:
        if not descending:
            return self._outside_graph(self.array.argsort(dim, stable=True))
        # Sorting the mirror image keeps equal values in their order.
        from_the_end = np.flip(self.array, dim).argsort(dim, stable=True)
        return self._outside_graph(self.size(dim) - 1 - np.flip(from_the_end, dim))

    def nonzero(self: T, *, as_tuple: bool = False) -> Any:
        places = self._outside_graph(np.argwhere(self.array))
        return places.unbind(1) if as_tuple else places

    def multinomial(
        self: T, num_samples: int, replacement: bool = False, *, generator: Any = None
    ) -> T:
        """Positions drawn in proportion to the weights, from a vector or from each row."""
        return self._outside_graph(draw_positions(self.array, num_samples, replacement, generator))


def _pairwise(function: np.ufunc, a: T, b: Any) -> T:
    left, right = a._promoted(b)
    divides = function in (np.floor_divide, np.remainder)
    if divides and not right.is_floating_point() and not right.array.all():
        raise ZeroDivisionError("integer division by zero")
    try:
        with np.errstate(all="ignore"):
            return a._outside_graph(function(left.array, right.array))
    except ValueError as error:
        raise ShapeError(f"{function.__name__} got shapes {a.shape} and {right.shape}") from error
