"""Less common functions of several tensors, such as `hstack`, `meshgrid` and `tensordot`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_nlp.api.creation import as_tensor
from tinygrad_nlp.api.functions import cat
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.operands import constant
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.support.dtypes import int64
from tinygrad_nlp.support.subscripts import as_dim


def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors side by side: vectors along dimension 0, and others along dimension 1."""
    parts = [part.reshape(part.shape or 1) for part in tensors]
    return cat(parts, int(parts[0].ndim > 1))


def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along dimension 0. A vector counts as one row."""
    return cat([part if part.ndim > 1 else part.reshape(1, part.numel()) for part in tensors])


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Views of the tensors, all expanded to the one shape that they broadcast to."""
    shape = np.broadcast_shapes(*(part.shape for part in tensors))
    return tuple(part.expand(shape) for part in tensors)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """Grids of coordinates, one for each vector. Vector i runs along dimension i of its grid.

    With `indexing="xy"`, the first two dimensions are swapped.
    """
    vectors = tensors[0] if isinstance(tensors[0], Sequence) else tensors
    if indexing not in (None, "ij", "xy") or any(vector.ndim > 1 for vector in vectors):
        raise ShapeError("meshgrid needs vectors, and 'ij' or 'xy' as its indexing")
    dims = list(range(len(vectors)))
    if indexing == "xy":
        dims[:2] = dims[1::-1]
    shapes = ([vector.numel() if d == at else 1 for d in dims] for at, vector in enumerate(vectors))
    return broadcast_tensors(*map(Tensor.reshape, vectors, shapes))


def tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    """Multiply, and sum over the last `dims` dimensions of `a` and the first `dims` of `b`.

    `dims` may also be two lists, which pair dimensions of `a` with dimensions of `b`.
    """
    pairs = (range(a.ndim - dims, a.ndim), range(dims)) if isinstance(dims, int) else dims
    of_a = [as_dim(dim, a.ndim) for dim in pairs[0]]
    of_b = [as_dim(dim, b.ndim) for dim in pairs[1]]
    if [a.shape[dim] for dim in of_a] != [b.shape[dim] for dim in of_b]:
        raise ShapeError(f"tensordot cannot pair dimensions {dims} of {a.shape} and {b.shape}")
    rest_a = [dim for dim in range(a.ndim) if dim not in of_a]
    rest_b = [dim for dim in range(b.ndim) if dim not in of_b]
    sizes_a = [a.shape[dim] for dim in rest_a]
    sizes_b = [b.shape[dim] for dim in rest_b]
    shared = math.prod(a.shape[dim] for dim in of_a)
    left = a.permute(rest_a + of_a).reshape(math.prod(sizes_a), shared)
    right = b.permute(of_b + rest_b).reshape(shared, math.prod(sizes_b))
    return (left @ right).reshape(sizes_a + sizes_b)


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0) -> Tensor:
    """The distance, by the p-norm, from each row of x1 to each row of x2.

    It takes (..., n, width) and (..., m, width), and gives (..., n, m).
    """
    return (x1.unsqueeze(-2) - x2.unsqueeze(-3)).norm(p, -1)


def isin(elements: Any, test_elements: Any, *, invert: bool = False) -> Tensor:
    """True for each of `elements` that occurs in `test_elements`. `invert` gives the opposite."""
    return constant(
        np.isin(as_tensor(elements).array, as_tensor(test_elements).array, invert=invert)
    )


def searchsorted(sorted_sequence: Tensor, input: Any, *, right: bool = False) -> Tensor:
    """The index at which to insert each value of `input` so that a vector stays sorted.

    That is before any equal values, or after them with `right=True`.
    """
    if sorted_sequence.ndim != 1:
        raise ShapeError(f"searchsorted supports one sorted vector, got {sorted_sequence.shape}")
    side: Any = "right" if right else "left"
    return constant(np.searchsorted(sorted_sequence.array, as_tensor(input).array, side), int64)
