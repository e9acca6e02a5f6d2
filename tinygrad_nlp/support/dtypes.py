"""The dtypes, which are NumPy's, and PyTorch's rule of type promotion for mixing them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tinygrad_nlp.support.notices import say_once

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

float16 = np.dtype(np.float16)
float32 = np.dtype(np.float32)
float64 = np.dtype(np.float64)
uint8 = np.dtype(np.uint8)
int8 = np.dtype(np.int8)
int16 = np.dtype(np.int16)
int32 = np.dtype(np.int32)
int64 = np.dtype(np.int64)
bool_ = np.dtype(np.bool_)

TENSOR_TYPES: dict[str, DType] = {
    "HalfTensor": float16, "FloatTensor": float32, "DoubleTensor": float64, "BoolTensor": bool_,
    "ByteTensor": uint8, "CharTensor": int8, "ShortTensor": int16, "IntTensor": int32,
    "LongTensor": int64,
}  # fmt: skip

KIND_RANK = {"b": 0, "u": 1, "i": 1, "f": 2}
_DEFAULT_OF_KIND: dict[str, DType] = {"b": bool_, "u": int64, "i": int64, "f": float32}


def default_dtype(data: object) -> DType:
    """The dtype that Python numbers get: bool, int64 or float32."""
    found = np.asarray(data).dtype
    if found.kind not in _DEFAULT_OF_KIND:
        raise TypeError(f"a tensor holds booleans, integers or floats, not {data!r:.60}")
    return _DEFAULT_OF_KIND[found.kind]


def result_type(a: Array | float, b: Array | float) -> DType:
    """The dtype of `a + b`.

    A float has priority over an integer, and an integer over a boolean. Within one of these kinds,
    an array has priority over a 0-d array, and that over a plain number. NumPy's own rule would
    make float32 / int64 a float64, which takes twice the time and memory.
    """
    (claim_a, dtype_a), (claim_b, dtype_b) = _claim(a), _claim(b)
    if claim_a == claim_b:
        return np.promote_types(dtype_a, dtype_b)
    return dtype_a if claim_a > claim_b else dtype_b


def _claim(operand: Array | float) -> tuple[tuple[int, int], DType]:
    if isinstance(operand, np.ndarray):
        return (KIND_RANK[operand.dtype.kind], 2 if operand.ndim else 1), operand.dtype
    dtype = default_dtype(operand)
    return (KIND_RANK[dtype.kind], 0), dtype


class MissingDType:
    """A dtype that NumPy lacks. Scripts can name it and compare with it.

    Using it is an error, unless `compat.install()` has set another dtype as its `stand_in`.
    """

    stand_in: DType | None = None

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        # NumPy puts this into its error: "Cannot interpret '...' as a data type".
        return f"torch.{self._name}, which tinygrad_nlp does not support (use float32)"

    def __str__(self) -> str:
        return f"torch.{self._name}"


bfloat16, complex64 = MissingDType("bfloat16"), MissingDType("complex64")


def usable(dtype: Any) -> Any:
    """The dtype that a caller asked for, or its stand-in."""
    if isinstance(dtype, MissingDType) and dtype.stand_in is not None:
        say_once(f"tinygrad_nlp has no {dtype}, so it computes in {dtype.stand_in} instead.")
        return dtype.stand_in
    return dtype
