"""Functions of several tensors, which have no natural `self` to be a method of."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_nlp import dtypes
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import shape
from tinygrad_nlp.subscripts import also_axis, as_dim
from tinygrad_nlp.tensor import Operand, Tensor, apply, promote


@also_axis
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors along an existing dimension."""
    parts = _of_one_dtype("cat", tensors)
    # As in PyTorch, an empty vector joins anything, so that a result can start as tensor([]).
    if any(part.ndim > 1 for part in parts):
        parts = [part for part in parts if part.shape != (0,)]
    return apply(shape.Cat(as_dim(dim, parts[0].ndim)), *parts)


@also_axis
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors of one shape along a new dimension."""
    parts = _of_one_dtype("stack", tensors)
    return apply(shape.Stack(as_dim(dim, parts[0].ndim + 1)), *parts)


def where(condition: Tensor, input: "Operand | None" = None, other: "Operand | None" = None) -> Any:
    """`input` where the condition holds, and `other` elsewhere. Without them, those places."""
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    if input is None or other is None:
        raise TypeError("where needs both input and other, or neither")
    chosen, rest = promote(input, other)
    return chosen.where(condition, rest)


def is_tensor(value: object) -> bool:
    return isinstance(value, Tensor)


def _of_one_dtype(user: str, tensors: Sequence[Tensor]) -> list[Tensor]:
    if isinstance(tensors, Tensor) or not all(isinstance(part, Tensor) for part in tensors):
        raise TypeError(f"{user} needs a list or tuple of tensors")
    if not tensors:
        raise ShapeError(f"{user} needs at least one tensor")
    examples = [np.empty(0, dtype) for dtype in {part.dtype for part in tensors}]
    widest = functools.reduce(lambda a, b: np.empty(0, dtypes.result_type(a, b)), examples)
    return [part.to(widest.dtype) for part in tensors]
