"""PyTorch's old spellings, which course code still uses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.support.subscripts import as_sizes_if_any

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


def float32_array(data_or_sizes: Sequence[Any]) -> Array:
    if (sizes := as_sizes_if_any(data_or_sizes)) is not None:
        return np.zeros(sizes, np.float32)
    (data,) = data_or_sizes
    if isinstance(data, engine.Tensor) and (data.requires_grad or data.dtype != np.float32):
        raise TypeError("this is a tensor already: use it as it is, or call .float() on it")
    if isinstance(data, list | tuple):
        data = [float(item) if isinstance(item, engine.Tensor) else item for item in data]
    return np.asarray(data, np.float32).copy()


def only(scaled: Sequence[Tensor]) -> Tensor:
    if len(scaled) != 1 or not isinstance(scaled[0], engine.Tensor):
        raise TypeError("add_ takes one tensor, and its factor as alpha=")
    return scaled[0]


def value_first(method: Callable[..., Any]) -> Callable[..., Any]:
    """Old optimizers write addcmul_(value, a, b) for addcmul_(a, b, value=value)."""

    def either_way(self: Tensor, *others: Any, **options: Any) -> Any:
        if len(others) == 3:
            return method(self, *others[1:], value=others[0], **options)
        return method(self, *others, **options)

    return either_way


def new(self: Tensor, *data_or_sizes: Any, device: str | None = None) -> Tensor:
    """`Tensor(...)`, in this tensor's dtype."""
    if (sizes := as_sizes_if_any(data_or_sizes)) is not None:
        return self.new_zeros(sizes, device=device)
    return self.new_tensor(*data_or_sizes, device=device)
