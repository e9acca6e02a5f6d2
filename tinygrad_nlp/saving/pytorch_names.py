"""The mapping from the names in PyTorch's pickles to this package's classes and functions."""

import importlib
import pickle
import sys
from collections.abc import Callable, Mapping
from typing import IO, Any

import numpy as np

from tinygrad_nlp.api.creation import from_numpy
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.methods.ordering import Picked
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.nn import Parameter
from tinygrad_nlp.saving.pickles import TrustedReader
from tinygrad_nlp.saving.safe_pickles import expect, integers
from tinygrad_nlp.support.devices import CPU
from tinygrad_nlp.support.dtypes import TENSOR_TYPES, Array, bfloat16, complex64
from tinygrad_nlp.support.subscripts import Size
from tinygrad_nlp.support.version import Version

PACKAGE = "tinygrad_nlp"
STORAGE_NAMES = {dtype.name: f"{name[:-6]}Storage" for name, dtype in TENSOR_TYPES.items()}
DTYPE_NAMES = [*STORAGE_NAMES, "uint16", "uint32", "uint64"]  # the last three use untyped storages
PICKING = ["max", "min", "sort", "topk", "kthvalue", "median", "nanmedian", "mode"]
PICKING += ["cummax", "cummin"]


class Storage:
    """The numbers that one or more tensors are views of."""

    def __init__(self, numbers: Array) -> None:
        self.numbers = numbers
        self.negated: Array | None = None  # one copy, for all tensors that have the negation bit

    def fill(self, numbers: Array) -> None:
        self.numbers[:] = numbers.reshape(self.numbers.shape)
        if self.negated is not None:
            np.negative(self.numbers, out=self.negated)

    def read(self, flags: Any) -> Array:
        """A tensor with the flag "neg" holds the negatives of its storage's numbers."""
        if flags is None or not expect(expect(flags, dict).get("neg", False), bool):
            return self.numbers
        if self.numbers.base is not None:
            raise pickle.UnpicklingError("a part of a storage cannot be negated")
        if self.negated is None:
            self.negated = -self.numbers
        return self.negated


def _view(numbers: Array, offset: Any, size: Any, stride: Any, requires_grad: Any) -> Tensor:
    size = integers(size)
    stride = integers(stride)
    if min(expect(offset, int), *size, *stride, 0) < 0:
        raise pickle.UnpicklingError("a tensor has a negative size, stride or offset")
    last = offset + sum((n - 1) * step for n, step in zip(size, stride, strict=True))
    if 0 in size:
        offset = 0
    elif last >= len(numbers):
        raise pickle.UnpicklingError("a tensor reaches outside its storage")
    strides = [step * numbers.itemsize for step in stride]
    array = np.ndarray(size, numbers.dtype, numbers, offset * numbers.itemsize, strides)
    array.flags.writeable = all(step or n < 2 for step, n in zip(stride, size)) or not array.size
    return from_numpy(array).requires_grad_(bool(expect(requires_grad, int)))


def _tensor(
    storage: Any,
    offset: Any,
    size: Any,
    stride: Any,
    requires_grad: Any = False,
    hooks: Any = None,
    flags: Any = None,
) -> Tensor:
    return _view(expect(storage, Storage).read(flags), offset, size, stride, requires_grad)


def _tensor_from_bytes(
    storage: Any,
    offset: Any,
    size: Any,
    stride: Any,
    requires_grad: Any,
    hooks: Any,
    dtype: Any,
    flags: Any = None,
) -> Tensor:
    if flags is not None and expect(flags, dict):
        raise InputError(f"it holds a negated view of bytes, which is not supported by {PACKAGE}.")
    numbers = expect(storage, Storage).numbers.view(expect(dtype, np.dtype))
    return _view(numbers, offset, size, stride, requires_grad)


def _parameter(data: Any, requires_grad: Any, *_: Any) -> Parameter:
    return Parameter(data, bool(expect(requires_grad, int)))


def _from_type(build: Any, kind: Any, args: Any, state: Any) -> Any:
    return build(*expect(args, tuple))


_SHARED: dict[str, Any] = {
    **{f"torch.{storage}": dtype for dtype, storage in STORAGE_NAMES.items()},
    **{f"torch.{name}": np.dtype(name) for name in DTYPE_NAMES},
    **{
        f"torch.return_types.{name}": lambda pair, *_: Picked(*expect(pair, tuple))
        for name in PICKING
    },
    "torch.bfloat16": bfloat16,
    "torch.complex64": complex64,
    "torch.BFloat16Storage": "bfloat16",
    "torch.storage.UntypedStorage": "uint8",
    "torch.device": lambda *_: CPU,
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_tensor_v3": _tensor_from_bytes,
    "torch._utils._rebuild_parameter": _parameter,
    "torch._utils._rebuild_parameter_with_state": _parameter,
    "torch._tensor._rebuild_from_type_v2": _from_type,
}
TRUSTED_NAMES = {**_SHARED, "torch.Size": Size, "torch.torch_version.TorchVersion": Version}
SAFE_NAMES = {
    **_SHARED,
    "torch.Size": lambda sizes: Size(integers(sizes)),
    "torch.Tensor": "Tensor",  # it may be named but not called, since Tensor(n) allocates
    "torch.torch_version.TorchVersion": lambda text: Version(expect(text, str)),
}


class TranslatingReader(TrustedReader):
    """An unpickler that replaces PyTorch's layers by ours, which have the same attributes."""

    def __init__(
        self, file: IO[bytes], stored: Callable[[Any], Any], known: Mapping[str, Any]
    ) -> None:
        super().__init__(file, stored)
        self.known = known

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" in self.known:
            return self.known[f"{module}.{name}"]
        if module.partition(".")[0] != "torch":
            return super().find_class(module, name)
        ours: Any = sys.modules[PACKAGE]
        homes = {"torch.nn.functional": ours.nn.functional, "torch._C._nn": ours.nn.functional}
        homes |= {"torch.optim.lr_scheduler": ours.optim.lr_scheduler}
        homes |= {"torch.utils.data.dataset": importlib.import_module(f"{PACKAGE}.utils.data")}
        home = homes.get(module) or getattr(ours, [*module.split("."), ""][1], ours)
        if (found := getattr(home, name, None)) is None:
            raise InputError(f"it holds a {module}.{name}, which is not supported by {PACKAGE}.")
        return found
