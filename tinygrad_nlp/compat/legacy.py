"""Names that PyTorch code expects on `torch`, and that the engine itself does not use."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from tinygrad_nlp.api.creation import from_numpy, tensor, zeros
from tinygrad_nlp.compat import (
    accelerator,
    amp,
    backends,
    cuda,
    jit,
    profiler,
    version,
)
from tinygrad_nlp.compat.amp import autocast
from tinygrad_nlp.compat.complex_numbers import complex, polar, view_as_complex, view_as_real
from tinygrad_nlp.compat.settings import (
    compile,
    get_default_device,
    get_default_dtype,
    get_num_threads,
    get_rng_state,
    set_default_device,
    set_default_dtype,
    set_default_tensor_type,
    set_float32_matmul_precision,
    set_num_threads,
    set_rng_state,
    use_deterministic_algorithms,
)
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.support.devices import check_device
from tinygrad_nlp.support.dtypes import TENSOR_TYPES, bfloat16, complex64
from tinygrad_nlp.support.subscripts import Size, as_sizes_if_any

__all__ = [
    "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor", "HalfTensor",
    "IntTensor", "LongTensor", "ShortTensor", "Size", "bfloat16", "complex64", "dtype", "finfo",
    "iinfo", "e", "inf", "nan", "newaxis", "pi", "contiguous_format", "preserve_format",
    "accelerator", "amp", "autocast", "backends", "cuda", "mps", "version", "xpu",
    "has_cuda", "has_mps", "jit", "profiler",
    "compile", "get_default_device", "get_default_dtype", "get_num_threads", "get_rng_state",
    "set_default_device", "set_default_dtype", "set_default_tensor_type",
    "set_float32_matmul_precision", "set_num_threads", "set_rng_state",
    "use_deterministic_algorithms", "BFloat16Tensor", "polar", "view_as_complex", "view_as_real",
    "complex", "corrcoef",
]  # fmt: skip

mps = xpu = cuda  # other accelerators, of which there are none either
has_cuda = has_mps = False
contiguous_format = "contiguous_format"
preserve_format = "preserve_format"
dtype = np.dtype
iinfo = np.iinfo
e = math.e
inf = math.inf
nan = math.nan
newaxis = None
pi = math.pi


def finfo(type: Any = np.float32, *, dtype: Any = None) -> Any:
    """The limits of a floating-point dtype, such as its `eps`, `min` and `max`.

    PyTorch calls the argument `type`, and NumPy calls it `dtype`. Both names work.
    """
    asked = type if dtype is None else dtype
    return _BFLOAT16_LIMITS if asked is bfloat16 else np.finfo(asked)


# bfloat16 has float32's exponent, and 7 bits after the point.
_LARGEST = (2 - 2**-7) * 2.0**127
_BFLOAT16_LIMITS = SimpleNamespace(
    bits=16, eps=2**-7, max=_LARGEST, min=-_LARGEST, tiny=2**-126, smallest_normal=2**-126
)


class _TensorOfType(type):
    """`LongTensor([1, 2])` and `LongTensor(2, 3)` make tensors, and `isinstance` checks them."""

    dtype: Any

    def __call__(cls, *data_or_sizes: Any, device: str | None = None) -> Tensor:
        check_device(device)
        if (sizes := as_sizes_if_any(data_or_sizes)) is not None:
            return zeros(sizes, dtype=cls.dtype)
        (data,) = data_or_sizes
        if isinstance(data, np.ndarray) and data.dtype == cls.dtype and data.flags.writeable:
            return from_numpy(data)
        return data.to(cls.dtype) if isinstance(data, Tensor) else tensor(data, dtype=cls.dtype)

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Tensor) and value.dtype == cls.dtype


def _of_type(name: str) -> _TensorOfType:
    dtype = bfloat16 if name == "BFloat16Tensor" else TENSOR_TYPES[name]
    doc = f"Makes a tensor of {dtype}: `{name}([1, 0])` from data, `{name}(2, 3)` from sizes."
    return _TensorOfType(name, (), {"dtype": dtype, "__doc__": doc})


HalfTensor, FloatTensor, DoubleTensor = map(_of_type, ["HalfTensor", "FloatTensor", "DoubleTensor"])
BoolTensor, ByteTensor, CharTensor = map(_of_type, ["BoolTensor", "ByteTensor", "CharTensor"])
ShortTensor, IntTensor, LongTensor = map(_of_type, ["ShortTensor", "IntTensor", "LongTensor"])
BFloat16Tensor = _of_type("BFloat16Tensor")


def corrcoef(input: Tensor) -> Tensor:
    """Pearson's correlation of each row of a matrix with each other row."""
    if input.ndim not in (1, 2):
        raise ShapeError(f"corrcoef needs a vector or a matrix, got {input.shape}")
    values = input if input.is_floating_point() else input.float()
    centred = values - values.mean(-1, keepdim=True)
    units = centred / centred.norm(dim=-1, keepdim=True)
    return (units @ units.t()).clamp(-1, 1).squeeze()
