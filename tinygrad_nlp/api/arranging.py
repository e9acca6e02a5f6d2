"""Rarer functions of several tensors, each written with the commoner ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_nlp.api.creation import as_tensor
from tinygrad_nlp.api.functions import cat
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.operands import constant
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.support.subscripts import as_dim


def hstack(tensors: Sequence[Tensor]) -> Tensor:
    parts = [part.reshape(part.shape or 1) for part in tensors]
    return cat(parts, int(parts[0].ndim > 1))


def vstack(tensors: Sequence[Tensor]) -> Tensor:
    return cat([part if part.ndim > 1 else part.reshape(1, part.numel()) for part in tensors])


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    shape = np.broadcast_shapes(*(part.shape for part in tensors))
    return tuple(part.expand(shape) for part in tensors)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """Vector i runs along dimension i of a grid. With "xy", the first two change places."""
    vectors = tensors[0] if isinstance(tensors[0], Sequence) else tensors
    if indexing not in (None, "ij", "xy") or any(vector.ndim > 1 for vector in vectors):
        raise ShapeError("meshgrid needs vectors, and 'ij' or 'xy' as its indexing")
    dims = list(range(len(vectors)))
    if indexing == "xy":
        dims[:2] = dims[1::-1]
    shapes = ([vector.numel() if d == at else 1 for d in dims] for at, vector in enumerate(vectors))
    return broadcast_tensors(*map(Tensor.reshape, vectors, shapes))


def tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    """Sum products over a's last `dims` dimensions and b's first, or over two lists of them."""
    pairs = (range(a.ndim - dims, a.ndim), range(dims)) if isinstance(dims, int) else dims
    of_a, of_b = ([as_dim(dim, x.ndim) for dim in each] for x, each in zip((a, b), pairs))
    if [a.shape[dim] for dim in of_a] != [b.shape[dim] for dim in of_b]:
        raise ShapeError(f"tensordot cannot pair dimensions {dims} of {a.shape} and {b.shape}")
    rest_a, rest_b = ([d for d in range(x.ndim) if d not in of] for x, of in [(a, of_a), (b, of_b)])
    sizes_a, sizes_b = [a.shape[dim] for dim in rest_a], [b.shape[dim] for dim in rest_b]
    rows, shared, columns = (
        int(np.prod(sizes)) for sizes in (sizes_a, [a.shape[dim] for dim in of_a], sizes_b)
    )
    left, right = a.permute(rest_a + of_a), b.permute(of_b + rest_b)
    return (left.reshape(rows, shared) @ right.reshape(shared, columns)).reshape(sizes_a + sizes_b)


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0) -> Tensor:
    """The distance from each row of x1 (..., P, width) to each row of x2 (..., R, width)."""
    return (x1.unsqueeze(-2) - x2.unsqueeze(-3)).norm(p, -1)


def isin(elements: Any, test_elements: Any, *, invert: bool = False) -> Tensor:
    return constant(
        np.isin(as_tensor(elements).array, as_tensor(test_elements).array, invert=invert)
    )


def searchsorted(sorted_sequence: Tensor, input: Any, *, right: bool = False) -> Tensor:
    if sorted_sequence.ndim != 1:
        raise ShapeError(f"searchsorted supports one sorted vector, got {sorted_sequence.shape}")
    side: Any = "right" if right else "left"
    return constant(np.searchsorted(sorted_sequence.array, as_tensor(input).array, side))
