"""Common functions of several tensors: `cat`, `stack` and `where`."""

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
    """Join tensors along a dimension that they have. Their other sizes must be equal.

    (n, a) and (n, b) joined along dimension 1 give (n, a + b). For a new dimension, use `stack`.

    >>> a = torch.tensor([[1, 2]])
    >>> b = torch.tensor([[3, 4]])
    >>> torch.cat([a, b]).tolist()
    [[1, 2], [3, 4]]
    >>> torch.cat([a, b], dim=1).tolist()
    [[1, 2, 3, 4]]
    """
    parts = of_one_dtype("cat", tensors)
    # As in PyTorch, an empty vector joins anything, so that a result can start as tensor([]).
    if any(part.ndim > 1 for part in parts):
        parts = [part for part in parts if part.shape != (0,)]
    return apply(shape.Cat(as_dim(dim if axis is None else axis, parts[0].ndim)), *parts)


def stack(tensors: Sequence[Tensor], dim: int = 0, *, axis: int | None = None) -> Tensor:
    """Join tensors of the same shape along a new dimension, which is inserted at `dim`.

    k vectors of shape (n,) give (k, n), or (n, k) with `dim=1`.

    >>> vectors = [torch.tensor([1, 2, 3]), torch.tensor([4, 5, 6])]
    >>> torch.stack(vectors).tolist()
    [[1, 2, 3], [4, 5, 6]]
    >>> torch.stack(vectors, dim=1).tolist()
    [[1, 4], [2, 5], [3, 6]]
    """
    parts = of_one_dtype("stack", tensors)
    return apply(shape.Stack(as_dim(dim if axis is None else axis, parts[0].ndim + 1)), *parts)


@overload
def where(condition: Tensor) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Tensor, input: Operand, other: Operand) -> Tensor: ...
def where(
    condition: Tensor, input: "Operand | None" = None, other: "Operand | None" = None
) -> Tensor | tuple[Tensor, ...]:
    """out[i] = input[i] if condition[i] else other[i]. The three broadcast together.

    With only a condition, it gives the indices where that is True, one vector for each dimension.

    >>> x = torch.tensor([3, -1, 4])
    >>> torch.where(x > 0, x, 0).tolist()
    [3, 0, 4]
    >>> torch.where(x > 0)
    (tensor([0, 2]),)
    """
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    if input is None or other is None:
        raise TypeError("where needs both input and other, or neither")
    chosen, rest = promote(input, other)
    return chosen.where(condition, rest)


def is_tensor(value: object) -> bool:
    """Whether `value` is a Tensor. A Parameter is one too."""
    return isinstance(value, Tensor)


def of_one_dtype(user: str, tensors: Sequence[Tensor]) -> list[Tensor]:
    """The tensors, all converted to their widest dtype. `user` names the caller in errors."""
    if isinstance(tensors, Tensor) or not all(isinstance(part, Tensor) for part in tensors):
        raise TypeError(f"{user} needs a list or tuple of tensors")
    if not tensors:
        raise ShapeError(f"{user} needs at least one tensor")
    examples = [np.empty(0, dtype) for dtype in {part.dtype for part in tensors}]
    widest = functools.reduce(lambda a, b: np.empty(0, dtypes.result_type(a, b)), examples)
    return [part.to(widest.dtype) for part in tensors]
