"""Methods that are written with other methods, and so need no backward rule of their own."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.methods import T
from tinygrad_nlp.subscripts import (
    Dims,
    Sizes,
    also_axis,
    as_dim,
    as_dims,
    as_shape,
    check_ids,
    split_bounds,
)


class Picked(NamedTuple):
    """What `max(dim)`, `min(dim)`, `sort` and `topk` return: two tensors."""

    values: Any
    indices: Any


class Composed:
    # Arithmetic

    def square(self: T) -> T:
        return self * self

    def rsqrt(self: T) -> T:
        return 1 / self.sqrt()

    def log2(self: T) -> T:
        return self.log() / math.log(2)

    def log10(self: T) -> T:
        return self.log() / math.log(10)

    def clip(self: T, min: Any = None, max: Any = None) -> T:
        return self.clamp(min, max)

    def std(self: T, *args: Any, **kwargs: Any) -> T:
        """Takes the arguments of `var`. Where all values are equal, the gradient counts as 0."""
        variance = self.var(*args, **kwargs)
        return variance.masked_fill(variance == 0, 0).sqrt()

    # Products that, unlike `@`, insist on one rank

    def dot(self: T, tensor: T) -> T:
        return _product("dot", 1, self, tensor)

    def mm(self: T, mat2: T) -> T:
        return _product("mm", 2, self, mat2)

    def bmm(self: T, mat2: T) -> T:
        return _product("bmm", 3, self, mat2)

    def mv(self: T, vec: T) -> T:
        return _product("mv", 2, self, vec[..., None])[:, 0]

    def outer(self: T, vec2: T) -> T:
        return _product("outer", 2, self[..., None], vec2[None])

    # Picking by size

    @also_axis
    def max(self: T, dim: Any = None, keepdim: bool = False) -> Any:
        """The largest value; along `dim`, `(values, indices)`; with a tensor, `maximum`."""
        if isinstance(dim, Composed):
            return self.maximum(dim)
        return self.amax() if dim is None else _picked(self, dim, self.argmax(dim, True), keepdim)

    @also_axis
    def min(self: T, dim: Any = None, keepdim: bool = False) -> Any:
        """The smallest value; along `dim`, `(values, indices)`; with a tensor, `minimum`."""
        if isinstance(dim, Composed):
            return self.minimum(dim)
        return self.amin() if dim is None else _picked(self, dim, self.argmin(dim, True), keepdim)

    def sort(self: T, dim: int = -1, descending: bool = False) -> Picked:
        return _picked(self, dim, self.argsort(dim, descending))

    def topk(self: T, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Picked:
        """The values come in order, which `sorted=False` also allows."""
        return _picked(self, dim, self.argsort(dim, largest).narrow(dim, 0, k))

    # Shapes

    def t(self: T) -> T:
        if self.ndim > 2:
            raise ShapeError(f"t() needs at most 2 dimensions, got {self.shape}: use transpose")
        return self.transpose(0, -1)

    @also_axis
    def squeeze(self: T, dim: Dims = None) -> T:
        dims = as_dims(dim, self.ndim)
        return self.reshape([n for at, n in enumerate(self.shape) if n != 1 or at not in dims])

    def unsqueeze(self: T, dim: int) -> T:
        at = as_dim(dim, self.ndim + 1)
        return self.reshape(*self.shape[:at], 1, *self.shape[at:])

    def flatten(self: T, start_dim: int = 0, end_dim: int = -1) -> T:
        start, end = as_dim(start_dim, self.ndim), as_dim(end_dim, self.ndim) + 1
        if start >= end:
            raise ShapeError("flatten needs start_dim to come before end_dim")
        sizes = self.shape
        return self.reshape(*sizes[:start], math.prod(sizes[start:end]), *sizes[end:])

    def view_as(self: T, other: T) -> T:
        return self.reshape(other.shape)

    reshape_as = view_as

    def expand_as(self: T, other: T) -> T:
        return self.expand(other.shape)

    def contiguous(self: T) -> T:
        return self if self.array.flags.c_contiguous else self.clone()

    # Parts

    def narrow(self: T, dim: int, start: int, length: int) -> T:
        size = self.size(dim)
        first = start + size if start < 0 else start
        if not 0 <= first <= first + length <= size:
            raise ShapeError(f"cannot take {length} elements at {start} from a length of {size}")
        return _along(self, dim, slice(first, first + length))

    def split(self: T, split_size: Sizes, dim: int = 0) -> tuple[T, ...]:
        return tuple(self.narrow(dim, *part) for part in split_bounds(self.size(dim), split_size))

    def chunk(self: T, chunks: int, dim: int = 0) -> tuple[T, ...]:
        return self.split(math.ceil(self.size(dim) / chunks) or [0] * chunks, dim)

    def unbind(self: T, dim: int = 0) -> tuple[T, ...]:
        return tuple(_along(self, dim, at) for at in range(self.size(dim)))

    def index_select(self: T, dim: int, index: T) -> T:
        check_ids(index.array, self.size(dim), "index_select", "index")
        return _along(self, dim, index.array.reshape(-1))

    def masked_select(self: T, mask: T) -> T:
        shape = np.broadcast_shapes(self.shape, mask.shape)
        return self.expand(shape)[mask.bool().expand(shape)]

    def diag(self: T) -> T:
        """A matrix's diagonal, or the matrix with this vector as its diagonal."""
        if self.ndim not in (1, 2):
            raise ShapeError(f"diag needs a vector or a matrix, got {self.shape}")
        places = np.arange(min(self.shape))
        return self[places, places] if self.ndim == 2 else self.expand(len(self), -1).tril().triu()

    def tril(self: T, diagonal: int = 0) -> T:
        """Zero above the diagonal, or above the one so many places over it."""
        return self.where(_below(self, diagonal), self.new_zeros(()))

    def triu(self: T, diagonal: int = 0) -> T:
        return self.where(~_below(self, diagonal - 1), self.new_zeros(()))

    # Rearranging

    def flip(self: T, dims: Sizes, *more: int) -> T:
        for dim in (*as_shape([dims]), *more):
            self = _along(self, dim, np.arange(self.size(dim))[::-1])
        return self

    def roll(self: T, shifts: Sizes, dims: Dims = None) -> T:
        if dims is None:
            return self.flatten().roll(shifts, 0).reshape(self.shape)
        for shift, dim in zip(as_shape([shifts]), as_shape([dims]), strict=True):
            self = _along(self, dim, np.roll(np.arange(self.size(dim)), shift))
        return self

    def repeat(self: T, *sizes: Sizes) -> T:
        """Copies of the whole tensor, so many along each dimension."""
        counts = as_shape(sizes)
        if len(counts) < self.ndim:
            raise ShapeError(f"repeat needs a count for each dimension of {self.shape}: {counts}")
        pairs = list(zip(counts, (1,) * (len(counts) - self.ndim) + self.shape))
        spaced = self.reshape([n for _, size in pairs for n in (1, size)])
        copies = spaced.expand([n for pair in pairs for n in pair]).clone()
        return copies.reshape([count * size for count, size in pairs])

    def repeat_interleave(self: T, repeats: Any, dim: int | None = None) -> T:
        """Copies of each element, side by side."""
        source = self.flatten() if dim is None else self
        return _along(
            source, dim or 0, np.arange(source.size(dim or 0)).repeat(np.asarray(repeats))
        )

    def scatter(self: T, dim: int, index: T, src: Any = None, *, value: Any = None) -> T:
        """The reverse of gather: for dim 1, a copy with [i, index[i, j]] set to src[i, j]."""
        return self.clone().scatter_(dim, index, src, value=value)

    def scatter_(self: T, dim: int, index: T, src: Any = None, *, value: Any = None) -> T:
        if (src is None) == (value is None):
            raise TypeError("scatter needs either src or value")
        src = value if src is None else src
        check_ids(index.array, self.size(dim), "scatter", "index")
        if index.ndim != self.ndim:
            raise ShapeError(f"scatter needs equal ranks, got {self.shape} and index {index.shape}")
        places = list(np.indices(index.shape, sparse=True))
        places[dim] = index.array
        self[tuple(places)] = (
            src[tuple(map(slice, index.shape))] if getattr(src, "ndim", 0) else src
        )
        return self

    # New tensors of this one's dtype

    def new_full(self: T, size: Sequence[int], fill_value: float, **options: Any) -> T:
        return self.new_tensor(np.full(as_shape([size]), fill_value), **options)

    def new_zeros(self: T, *sizes: Sizes, **options: Any) -> T:
        return self.new_full(as_shape(sizes), 0, **options)

    def new_ones(self: T, *sizes: Sizes, **options: Any) -> T:
        return self.new_full(as_shape(sizes), 1, **options)

    new_empty = new_zeros

    def new_tensor(
        self: T, data: Any, *, dtype: Any = None, device: Any = None, requires_grad: bool = False
    ) -> T:
        values = data.array if isinstance(data, Composed) else data  # type: ignore[attr-defined]
        new = self._outside_graph(np.array(values, dtype or self.dtype))
        return new.to(device=device).requires_grad_(requires_grad)

    def type_as(self: T, other: T) -> T:
        return self.to(other.dtype)


def _along(x: T, dim: int, index: Any) -> T:
    return x[(slice(None),) * as_dim(dim, x.ndim) + (index,)]


def _picked(x: T, dim: int, indices: T, keepdim: bool = True) -> Picked:
    values = x.gather(dim, indices)
    return Picked(values, indices) if keepdim else Picked(values.squeeze(dim), indices.squeeze(dim))


def _product(name: str, rank: int, a: T, b: T) -> T:
    if a.ndim != rank or b.ndim != rank or a.shape[:-2] != b.shape[:-2]:
        raise ShapeError(f"{name} cannot multiply shapes {a.shape} and {b.shape}: try matmul")
    return a @ b


def _below(x: T, diagonal: int) -> T:
    if x.ndim < 2:
        raise ShapeError(f"tril and triu need at least 2 dimensions, got {x.shape}")
    return x._outside_graph(np.tri(x.shape[-2], x.shape[-1], diagonal, dtype=bool))
