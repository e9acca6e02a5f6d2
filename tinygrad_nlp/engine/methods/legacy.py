"""Old forms of PyTorch calls that course code still uses: `Tensor(...)` and `add_(alpha, x)`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.edits import unwatched_alias
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.support.subscripts import as_sizes_if_any

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


def float32_array(data_or_sizes: Sequence[Any]) -> Array:
    """The array for `Tensor(...)`: zeros for sizes, or the data. Float32 memory is shared."""
    if (sizes := as_sizes_if_any(data_or_sizes)) is not None:
        return np.zeros(sizes, np.float32)
    (data,) = data_or_sizes
    if isinstance(data, engine.Tensor) and (data.requires_grad or data.dtype != np.float32):
        raise TypeError("this is a tensor already: use it as it is, or call .float() on it")
    if isinstance(data, engine.Tensor):
        return data.array
    if isinstance(data, np.ndarray) and data.dtype == np.float32 and data.flags.writeable:
        return data if data.base is None and type(data) is np.ndarray else unwatched_alias(data)
    if isinstance(data, list | tuple):
        data = [float(item) if isinstance(item, engine.Tensor) else item for item in data]
    return np.asarray(data, np.float32).copy()


def only(scaled: Sequence[Tensor]) -> Tensor:
    """The one tensor that follows the factor in the old spelling `add_(alpha, other)`."""
    if len(scaled) != 1 or not isinstance(scaled[0], engine.Tensor):
        raise TypeError("add_ takes one tensor, and its factor as alpha=")
    return scaled[0]
