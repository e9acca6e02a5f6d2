"""Computing some float16 steps in float32, as PyTorch does, since float16 overflows at 65,504."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.operands import Operand
from tinygrad_nlp.support.dtypes import float16, result_type

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor

Function = TypeVar("Function", bound=Callable[..., Any])


def in_float32(function: Callable[..., Tensor], *operands: Any) -> Tensor:
    """Compute on float16 tensors in float32, and round only the result."""
    wide = [
        x.float() if isinstance(x, engine.Tensor) and x.dtype == float16 else x for x in operands
    ]
    return function(*wide).to(float16)


def is_finer_factor(factor: Operand, x: Tensor) -> bool:
    """Whether `factor` is one number that would lose precision by being rounded to x's float16."""
    value = factor.array if isinstance(factor, engine.Tensor) else factor
    is_finer = np.ndim(value) == 0 and getattr(value, "dtype", None) != float16
    return is_finer and result_type(x.array, value) == float16


def safe_in_float16(formula: Function) -> Function:
    """A decorator for a formula whose steps may overflow in float16, though its result does not."""

    @functools.wraps(formula)
    def call(*args: Any, **options: Any) -> Any:
        floats = {x.dtype for x in args if isinstance(x, engine.Tensor) and x.is_floating_point()}
        if floats != {float16}:
            return formula(*args, **options)
        bound = inspect.signature(formula).bind(*args, **options)
        return in_float32(functools.partial(formula, **bound.kwargs), *bound.args)

    return cast(Function, call)
