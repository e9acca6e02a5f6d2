"""Preparing the inputs of an op: converting numbers to tensors, and tensors to one dtype."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import Op, matrix
from tinygrad_nlp.support.dtypes import Array, DType, float16, result_type

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor

Operand: TypeAlias = "Tensor | Array | float"

NUMBERS = (np.ndarray, np.number, np.bool_, int, float)

# NumPy keeps its warning settings in a context. In this one, they are all off.
_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")


def without_warnings(function: Callable[..., Array], arrays: list[Array]) -> Array:
    """Call `function(*arrays)` with no warnings from NumPy about infinities and NaN.

    `with np.errstate(all="ignore")` does the same, but it would slow small ops by a tenth.
    """
    context = _QUIET.copy()  # only one call at a time can use a context
    return context.run(function, *arrays)


def promote(a: Operand, b: Operand) -> tuple[Tensor, Tensor]:
    """Both operands as tensors of the dtype that their result will have."""
    if isinstance(a, engine.Tensor):  # the two usual cases need no search for a dtype
        if isinstance(b, engine.Tensor) and a.array.dtype == b.array.dtype:
            return a, b
        if isinstance(b, (int, float)) and a.array.dtype.kind == "f":
            return a, engine.wrap(np.array(b, a.array.dtype))
    for operand in (a, b):
        if not isinstance(operand, (engine.Tensor, *NUMBERS)):
            raise TypeError(f"expected a tensor or a number, got {type(operand).__name__}")
    dtype = result_type(*(x.array if isinstance(x, engine.Tensor) else x for x in (a, b)))
    return as_operand(a, dtype), as_operand(b, dtype)


def as_operand(value: Operand, dtype: DType) -> Tensor:
    return value.to(dtype) if isinstance(value, engine.Tensor) else constant(value, dtype)


def constant(values: object, dtype: DType | None = None) -> Tensor:
    """A copy of an array or of numbers, outside the graph."""
    return engine.wrap(np.array(values, dtype, order="C"))


def floating(x: Tensor) -> Tensor:
    return x if x.array.dtype.kind == "f" else x.float()


def apply_summing(op: Op, x: Tensor, *more: Tensor) -> Tensor:
    """For an op that adds many terms up. In float16, 2048 + 1 is 2048, so it runs in float32."""
    if x.array.dtype == float16:
        return engine.apply(op, x.float(), *more).to(float16)
    return engine.apply(op, x, *more)


def check_same_dtype(user: str, *tensors: Tensor) -> None:
    """Raise an error if the dtypes differ. One float64 input would make a model twice as slow."""
    for tensor in tensors:
        if not isinstance(tensor, engine.Tensor):
            raise TypeError(f"{user} needs tensors, got {type(tensor).__name__}: use tensor(...)")
        if tensor.array.dtype != tensors[0].array.dtype:
            raise RuntimeError(
                f"{user} needs one dtype, got {tensors[0].dtype} and {tensor.dtype}: "
                "convert with .float() or .double()"
            )


def naming_the_op(error: Exception, op: Op, arrays: list[Array]) -> Exception:
    """NumPy's error, with the name of the op and the shapes of its inputs added."""
    shapes = " and ".join(str(array.shape) for array in arrays)
    kind = IndexError if isinstance(error, IndexError) else ShapeError
    reason = str(error)
    if isinstance(op, matrix.MatMul) and "mismatch in its core dimension" in reason:
        reason = (
            "the first must have as many columns as the second has rows, as in (n, k) @ (k, m). "
            "Check whether one of them needs a transpose."
        )
        if all(array.ndim == 1 for array in arrays):
            reason = "the two vectors must have the same length."
    return kind(f"{type(op).__name__} got input of shape {shapes}: {reason}")
