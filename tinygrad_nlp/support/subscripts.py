"""Turning the dims, sizes and indices that PyTorch accepts into the ones that NumPy does."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias, TypeVar

import numpy as np

from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.support.browser import IN_BROWSER
from tinygrad_nlp.support.dtypes import Array, uint8

Dims: TypeAlias = int | Sequence[int] | None
Sizes: TypeAlias = int | Sequence[int]
D = TypeVar("D")


class Size(tuple[int, ...]):
    """A tensor's shape. It is a tuple, but `Tensor(x.shape)` reads it as sizes, not as data."""

    def numel(self) -> int:
        """The number of elements in a tensor of this shape: the product of the sizes."""
        return math.prod(self)

    def __getitem__(self, index: Any) -> Any:
        found = tuple.__getitem__(self, index)
        return Size(found) if type(index) is slice else found

    def __add__(self, other: tuple[Any, ...]) -> Any:
        return Size(tuple.__add__(self, other))

    def __radd__(self, other: tuple[Any, ...]) -> Any:
        return Size(tuple.__add__(other, self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, times: SupportsIndex) -> "Size":
        return Size(tuple.__mul__(self, times))


def dim_or_axis(dim: D | None, axis: D | None) -> D | None:
    """As in PyTorch, NumPy's `axis` may stand for `dim`, and `keepdims` for `keepdim`."""
    if dim is not None and axis is not None:
        raise TypeError("got both dim and axis, which mean the same")
    return dim if axis is None else axis


def required_dim(dim: D | None, axis: D | None, user: str) -> D:
    if (given := dim_or_axis(dim, axis)) is None:
        raise TypeError(f"Tensor.{user}() needs the argument 'dim'")
    return given


def as_sizes_if_any(arguments: Sequence[Any]) -> tuple[int, ...] | None:
    """The old constructors take either sizes, as in `Tensor(2, 3)`, or data."""
    if len(arguments) == 1 and isinstance(arguments[0], Size):
        return arguments[0]
    are_sizes = all(isinstance(size, int | np.integer) for size in arguments)
    return tuple(arguments or [0]) if are_sizes else None


def as_shape(sizes: Sequence[Sizes]) -> tuple[int, ...]:
    """Both `zeros(2, 3)` and `zeros((2, 3))` mean the shape (2, 3)."""
    flat: Any = sizes[0] if len(sizes) == 1 and isinstance(sizes[0], Sequence) else sizes
    return tuple(map(operator.index, flat))


def as_dim(dim: int, ndim: int) -> int:
    """Count a negative dim from the end. A 0-d tensor accepts 0 and -1."""
    count = ndim or 1
    if not -count <= dim < count:
        raise IndexError(f"Dimension out of range: expected {-count} to {count - 1}, got {dim}")
    return operator.index(dim) % count  # a plain number, even if a tensor was given


def as_dims(dims: Dims, ndim: int) -> tuple[int, ...]:
    """The dimensions that a reduction removes. None or () means all."""
    listed = () if dims is None else dims if isinstance(dims, Sequence) else (dims,)
    found = tuple(as_dim(dim, ndim) for dim in listed)
    return found if found and ndim else tuple(range(ndim))


def expanded_shape(shape: tuple[int, ...], sizes: tuple[int, ...]) -> tuple[int, ...]:
    """In `expand`, -1 keeps the size that the dimension has."""
    if len(sizes) < len(shape):
        raise ShapeError(f"expand cannot take shape {shape} to fewer dimensions, {sizes}")
    kept = (-1,) * (len(sizes) - len(shape)) + shape
    return tuple(old if size == -1 else size for size, old in zip(sizes, kept))


def split_bounds(length: int, sizes: Sizes) -> list[tuple[int, int]]:
    """The start and length of each part: `sizes` lists the lengths, or is the one they all have."""
    if isinstance(sizes, Sequence):
        if sum(sizes) != length or min(sizes, default=0) < 0:
            raise ShapeError(f"split sizes {list(sizes)} must add up to the length {length}")
        return list(zip(itertools.accumulate(sizes, initial=0), sizes))
    if sizes < 1 and length:
        raise ShapeError(f"split needs a size of at least 1, got {sizes}")
    return [(at, min(sizes, length - at)) for at in range(0, length or 1, sizes or 1)]


def check_ids(ids: Array, size: int, user: str, what: str = "id") -> None:
    """Raise an error for an id out of range. NumPy would count a negative id from the end."""
    if ids.dtype.kind not in "iu":
        raise RuntimeError(f"{user} needs each {what} as an integer, got {ids.dtype}: use .long()")
    if ids.size and (ids.min() < 0 or ids.max() >= size):
        wrong = ids[(ids < 0) | (ids >= size)].flat[0]
        raise IndexError(
            f"{user} got {what} {wrong}, which is out of range for size {size}: "
            f"it must be from 0 to {size - 1}"
        )


def check_broadcasts_to(shape: Sequence[int], full: Sequence[int], user: str, what: str) -> None:
    """Raise an error unless `shape` broadcasts to `full`, without making `full` any larger."""
    if len(shape) > len(full) or any(n not in (1, m) for n, m in zip(shape[::-1], full[::-1])):
        raise ShapeError(f"{user} needs a {what} that broadcasts to shape {full}, got {shape}")


def as_index(index: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """A NumPy index that picks what `index` picks from a PyTorch tensor of `shape`."""
    if isinstance(index, list) and len(index) < 32:
        # PyTorch reads a short list as a tuple, unless it holds only numbers.
        index = index if all(isinstance(x, int | np.generic) for x in index) else tuple(index)
    parts = [_as_index_part(part) for part in (index if isinstance(index, tuple) else (index,))]
    if not any(isinstance(part, np.ndarray) for part in parts):
        # With a trailing `...`, NumPy gives a view even of a single element.
        return tuple(parts) if ... in parts else (*parts, ...)
    pickers = [at for at, part in enumerate(parts) if isinstance(part, int | np.ndarray)]
    are_apart = pickers[-1] - pickers[0] >= len(pickers)
    if are_apart and any(isinstance(part, int) for part in parts):
        return _integers_first(parts, shape)
    return tuple(parts)


def _as_index_part(part: Any) -> Any:
    if part is None or part is ... or type(part) is int:
        return part
    if isinstance(part, slice):  # a bound may be a tensor, which may change before backward
        start, stop, step = (
            None if bound is None else operator.index(bound)
            for bound in (part.start, part.stop, part.step)
        )
        return slice(start, stop, step)
    if isinstance(part, list):
        part = [x.item() if getattr(x, "shape", None) == (1,) else x for x in part]
    array = np.array(part)  # a copy, so that a later edit of the index cannot reach backward
    if array.dtype.kind == "f" and not array.size:
        return array.astype(np.int64)
    if array.dtype.kind not in "biu":
        raise IndexError(f"an index must hold integers or booleans, not {array.dtype}: use .long()")
    if array.dtype == uint8:
        return array.astype(bool)
    if IN_BROWSER and array.dtype.itemsize > 4 and (array != array.astype(np.intp)).any():
        # NumPy's indices have 32 bits there, and it would quietly read 2^32 + 1 as 1.
        raise IndexError(f"an index is out of bounds: they run from {array.min()} to {array.max()}")
    return int(array) if array.ndim == 0 and array.dtype != bool else array


def _integers_first(parts: list[Any], shape: tuple[int, ...]) -> tuple[Array, ...]:
    """PyTorch reads x[0, :, ids] as x[0][:, ids]. NumPy would move the ids' dimension in front."""
    basic: list[Any] = []
    advanced: list[Any] = []
    for part in parts:
        if isinstance(part, np.ndarray):
            basic += [slice(None)] * (part.ndim if part.dtype == bool else 1)
            advanced.append(part)
        else:
            basic.append(part)
            if not isinstance(part, int):
                advanced.append(... if part is ... else slice(None))
    grids = (np.broadcast_to(grid, shape) for grid in np.indices(shape, sparse=True))
    return tuple(grid[tuple(basic)][tuple(advanced)] for grid in grids)
