"""PyTorch's device names. Everything is computed on the CPU, but scripts often name a device.

A tensor on the device "meta" has a shape, but no values and no memory. Scripts build a large model
there, to count its parameters or to give it memory later with `to_empty`.
"""

import re
from typing import Self

import numpy as np

from tinygrad_nlp.support.dtypes import Array, DType

NAME = re.compile(r"(cpu|meta|cuda|mps|xpu|xla|hpu|mtia|hip)(?::(\d+))?")


class NoGPUError(RuntimeError, AssertionError):
    """Without a GPU, PyTorch raises one of these two errors, and scripts catch it."""


class device(str):
    """A device's name, such as `device("cpu")`. A GPU can be named, but using it is an error.

    In a `with` block, it is the device of all new tensors.
    """

    type = "cpu"
    index: int | None = None  # type: ignore[assignment]

    def __new__(cls, type: str | int, index: int | None = None) -> Self:
        name = f"cuda:{type}" if isinstance(type, int) else type
        found = NAME.fullmatch(name if index is None else f"{name}:{index}")
        if found is None:
            raise RuntimeError(f"{name!r} is not the name of a device: use 'cpu'")
        self = super().__new__(cls, "cpu" if found[1] == "cpu" else found[0])
        self.type = found[1]
        self.index = int(found[2]) if ":" in self else None
        return self

    def __enter__(self) -> Self:
        is_meta(self)
        defaults.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        defaults.pop()

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"


CPU = device("cpu")
META = device("meta")
defaults = [CPU]  # the last one is the device of new tensors


def check_device(name: object) -> None:
    """Raise an error for any device but the CPU."""
    if name == META:
        raise NotImplementedError("the device 'meta' is not supported by tinygrad_nlp in this call")
    if name not in (None, "cpu", "cpu:0"):
        raise NoGPUError(
            f"tinygrad_nlp runs on the CPU only, with no GPU or CUDA, so it has no device "
            f"{str(name)!r}. Use 'cpu', or choose by torch.cuda.is_available()."
        )


def is_meta(name: object) -> bool:
    """Whether a new tensor on this device has no values. A GPU is an error."""
    if name is None:
        return defaults[-1] == META
    if name != META:
        check_device(name)
    return name == META


# Every element of every meta tensor is this one cell. As a float it reads as NaN.
_CELL = b"\xff" * 8
_ADDRESS = np.frombuffer(_CELL).ctypes.data


def meta_array(shape: tuple[int, ...], dtype: DType) -> Array:
    if any(size < 0 for size in shape):  # NumPy would read -1 as "the size of the buffer"
        raise ValueError("negative dimensions are not allowed")
    return np.ndarray(shape, dtype, _CELL, strides=[0] * len(shape))


def is_meta_array(array: Array) -> bool:
    return not array.flags.writeable and array.ctypes.data == _ADDRESS
