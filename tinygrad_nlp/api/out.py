"""PyTorch's `out=` argument, which writes a function's result into an existing tensor."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import is_grad_enabled
from tinygrad_nlp.support.dtypes import KIND_RANK

Function = TypeVar("Function", bound=Callable[..., Any])

MAKERS = ("arange", "eye", "full", "linspace", "ones", "rand", "randint", "randn", "zeros")


def taking_out(plain: Function, name: str = "") -> Function:
    """Wrap `plain` so that it also takes `out=`, and its first argument as `input=`."""

    @functools.wraps(plain)
    def function(*args: Any, out: Any = None, **options: Any) -> Any:
        if out is None and "input" not in options:
            return plain(*args, **options)
        if "input" in options and not args and "condition" not in options:  # `where` has both
            args = (options.pop("input"),)
        if out is not None and plain.__name__ in MAKERS:
            options.setdefault("dtype", out.dtype)
        return _written(out, plain(*args, **options))

    vars(function)["other_keywords"] = ("input", *getattr(plain, "other_keywords", ()))
    # Pickles find it under the name that the package gives it.
    function.__module__ = "tinygrad_nlp"
    function.__qualname__ = name or plain.__name__
    return cast(Function, function)


def _written(out: Any, result: Any) -> Any:
    if out is None:
        return result
    if isinstance(result, tuple):
        parts = [_written(each, part) for each, part in zip(out, result, strict=True)]
        return result._make(parts) if hasattr(result, "_make") else tuple(parts)
    if is_grad_enabled() and (out.requires_grad or result.requires_grad):
        raise RuntimeError("out= does not record gradients: assign the result, or use no_grad")
    if KIND_RANK[result.dtype.kind] > KIND_RANK[out.dtype.kind]:
        raise RuntimeError(f"cannot write {result.dtype} into an out= of {out.dtype}")
    if out.shape != result.shape:
        out.array = np.empty(result.shape, out.dtype)
    return Tensor.copy_(out, result)
