"""Functions of several tensors, which have no natural `self` to be a method of."""

import functools
from collections.abc import Sequence
from typing import overload

import numpy as np

from tinygrad_nlp.engine import Tensor, apply
from tinygrad_nlp.engine.operands import Operand, promote
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import shape
from tinygrad_nlp.support import dtypes
from tinygrad_nlp.support.subscripts import as_dim


def cat(tensors: Sequence[Tensor], dim: int = 0, *, axis: int | None = None) -> Tensor:
    """Join tensors along an existing dimension."""
    parts = _of_one_dtype("cat", tensors)
    # As in PyTorch, an empty vector joins anything, so that a result can start as tensor([]).
    if any(part.ndim > 1 for part in parts):
        parts = [part for part in parts if part.shape != (0,)]
    return apply(shape.Cat(as_dim(dim if axis is None else axis, parts[0].ndim)), *parts)


def stack(tensors: Sequence[Tensor], dim: int = 0, *, axis: int | None = None) -> Tensor:
    """Join tensors of one shape along a new dimension."""
    parts = _of_one_dtype("stack", tensors)
    return apply(shape.Stack(as_dim(dim if axis is None else axis, parts[0].ndim + 1)), *parts)


@overload
def where(condition: Tensor) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Tensor, input: Operand, other: Operand) -> Tensor: ...
def where(
    condition: Tensor, input: "Operand | None" = None, other: "Operand | None" = None
) -> Tensor | tuple[Tensor, ...]:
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
