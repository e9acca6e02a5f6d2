"""Names that PyTorch code expects on `torch`, and that the engine itself has no use for."""

import math
from typing import Any

import numpy as np

from tinygrad_nlp.api.creation import tensor, zeros
from tinygrad_nlp.compat import backends, cuda
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.support.subscripts import Size, as_sizes_if_any

__all__ = [
    "BoolTensor", "ByteTensor", "DoubleTensor", "FloatTensor", "IntTensor", "LongTensor",
    "Size", "backends", "cuda", "dtype", "finfo", "iinfo", "inf", "nan", "pi",
]  # fmt: skip

dtype, finfo, iinfo = np.dtype, np.finfo, np.iinfo
inf, nan, pi = math.inf, math.nan, math.pi


class _TensorOfType(type):
    """`LongTensor([1, 2])` and `LongTensor(2, 3)` make tensors, and `isinstance` checks them."""

    dtype: np.dtype[Any]

    def __call__(cls, *data_or_sizes: Any) -> Tensor:
        if (sizes := as_sizes_if_any(data_or_sizes)) is not None:
            return zeros(sizes, dtype=cls.dtype)
        (data,) = data_or_sizes
        return data.to(cls.dtype) if isinstance(data, Tensor) else tensor(data, dtype=cls.dtype)

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Tensor) and value.dtype == cls.dtype


FloatTensor = _TensorOfType("FloatTensor", (), {"dtype": np.dtype(np.float32)})
DoubleTensor = _TensorOfType("DoubleTensor", (), {"dtype": np.dtype(np.float64)})
LongTensor = _TensorOfType("LongTensor", (), {"dtype": np.dtype(np.int64)})
IntTensor = _TensorOfType("IntTensor", (), {"dtype": np.dtype(np.int32)})
ByteTensor = _TensorOfType("ByteTensor", (), {"dtype": np.dtype(np.uint8)})
BoolTensor = _TensorOfType("BoolTensor", (), {"dtype": np.dtype(np.bool_)})
