"""Reading what PyTorch's `torch.save` writes, without PyTorch.

Its pickle describes each tensor as a view of a storage, whose bytes lie apart: in a member of a zip
archive or, before version 1.6, after the pickle.
"""

import importlib
import pickle
import sys
import zipfile
from typing import IO, Any, NamedTuple

import numpy as np

from tinygrad_nlp.api.creation import from_numpy
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.nn import Parameter
from tinygrad_nlp.saving.pickles import SAFE, Reader, reporting_faults
from tinygrad_nlp.support.devices import CPU
from tinygrad_nlp.support.dtypes import TENSOR_TYPES, Array, float32
from tinygrad_nlp.support.subscripts import Size

PACKAGE = "tinygrad_nlp"
ZIP_START = b"PK\x03\x04"
OLD_MARK = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")  # the old format's first pickle


class Storage(NamedTuple):
    numbers: Array


def is_one(file: IO[bytes]) -> bool:
    start = file.read(32)
    file.seek(0)
    return start.startswith(ZIP_START) or OLD_MARK in start


def read(file: IO[bytes], source: str, is_trusted: bool) -> Any:
    is_zip = file.read(4) == ZIP_START
    file.seek(0)
    with reporting_faults(source, is_trusted):
        return (_read_archive if is_zip else _read_old)(file, is_trusted)


def _read_archive(file: IO[bytes], is_trusted: bool) -> Any:
    archive = zipfile.ZipFile(file)
    folder, storages = archive.namelist()[0].partition("/")[0], {}
    if f"{folder}/constants.pkl" in archive.namelist():
        raise InputError("a TorchScript program, which is not supported. Save its state_dict.")

    def stored(key: tuple[Any, ...]) -> Storage:
        _, kind, name, *_ = key
        if name not in storages:
            storages[name] = Storage(_numbers(archive.read(f"{folder}/data/{name}"), kind))
        return storages[name]

    return _Reader(archive.open(f"{folder}/data.pkl"), KNOWN, stored, is_trusted).load()


def _read_old(file: IO[bytes], is_trusted: bool) -> Any:
    """Five pickles: a mark, a version, the machine, the data, and the order of the storages."""
    storages: dict[str, tuple[str, Array]] = {}
    size = file.seek(0, 2)
    file.seek(0)

    def stored(key: tuple[Any, ...]) -> Any:
        if key[0] == "module":  # a class, beside its source code
            return key[1]
        _, kind, name, _, count, *view = key
        if count > size:
            raise pickle.UnpicklingError("a storage is larger than the file")
        if name not in storages:
            storages[name] = kind, np.zeros(count, _numbers(b"", kind).dtype)
        _, start, length = view[0] if view and view[0] else (None, 0, count)
        return Storage(storages[name][1][start : start + length])

    *_, data, order = (_Reader(file, KNOWN, stored, is_trusted).load() for _ in range(5))
    if set(order) != storages.keys():
        raise pickle.UnpicklingError("a storage is missing")
    for kind, numbers in map(storages.__getitem__, order):
        file.read(8)  # its length, once more
        raw = file.read(len(numbers) * (2 if kind == "bfloat16" else numbers.itemsize))
        numbers[:] = _numbers(raw, kind).reshape(numbers.shape)
    return data


def _numbers(raw: bytes, kind: str) -> Array:
    if kind == "bfloat16":  # the upper half of a float32
        return (np.frombuffer(raw, "<u2").astype(np.uint32) << 16).view(float32)
    return np.frombuffer(raw, np.dtype(kind).newbyteorder("<")).astype(kind)


def _tensor(
    storage: Storage, offset: int, size: Any, stride: Any, requires_grad: bool = False, *_: Any
) -> Tensor:
    numbers, width = storage.numbers, storage.numbers.itemsize
    if numbers.dtype.kind not in "biuf" or min(offset, *stride, 0) < 0:
        raise pickle.UnpicklingError("not a tensor's storage")
    # This constructor refuses a view that reaches outside its buffer.
    strides = [step * width for step in stride]
    array = np.ndarray(size, numbers.dtype, numbers, offset * width * (0 not in size), strides)
    array.flags.writeable = all(step or n < 2 for step, n in zip(stride, size)) or not array.size
    return from_numpy(array).requires_grad_(bool(requires_grad))


def _parameter(data: Tensor, requires_grad: bool, *_: Any) -> Parameter:
    return Parameter(data, requires_grad)


KNOWN: dict[str, Any] = {
    **SAFE,
    **{f"torch.{name[:-6]}Storage": dtype.name for name, dtype in TENSOR_TYPES.items()},
    **{f"torch.{dtype.name}": dtype for dtype in TENSOR_TYPES.values()},
    "torch.BFloat16Storage": "bfloat16",
    "torch.Size": Size,
    "torch.Tensor": Tensor,
    "torch.device": lambda *_: CPU,
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_parameter": _parameter,
    "torch._utils._rebuild_parameter_with_state": _parameter,
    "torch._tensor._rebuild_from_type_v2": lambda build, kind, args, state: build(*args),
}


class _Reader(Reader):
    def find_trusted(self, module: str, name: str) -> Any:
        """PyTorch's layers become ours, which have the same names and attributes."""
        if module.partition(".")[0] != "torch":
            return super().find_trusted(module, name)
        ours: Any = sys.modules[PACKAGE]
        homes = {"torch.nn.functional": ours.nn.functional, "torch._C._nn": ours.nn.functional}
        homes |= {"torch.optim.lr_scheduler": ours.optim.lr_scheduler}
        homes |= {"torch.utils.data.dataset": importlib.import_module(f"{PACKAGE}.utils.data")}
        home = homes.get(module) or getattr(ours, [*module.split("."), ""][1], ours)
        if (found := getattr(home, name.replace("NonDynamicallyQuantizable", ""), None)) is None:
            raise InputError(f"it holds a {module}.{name}, which is not supported by {PACKAGE}.")
        return found
