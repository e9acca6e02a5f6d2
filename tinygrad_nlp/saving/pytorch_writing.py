"""Writing the files that PyTorch's `torch.load` reads, without PyTorch.

pytorch_files.py describes the format. The pickle uses PyTorch's names for tensors, dtypes and
similar objects.
"""

import collections
import io
import json
import pickle
import struct
import zipfile
from collections.abc import Mapping
from types import FunctionType
from typing import Any

import numpy as np

from tinygrad_nlp.api.serialization import flatten
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.methods.ordering import Picked
from tinygrad_nlp.nn import Parameter
from tinygrad_nlp.saving.pytorch_files import NAMEDTUPLES, OLD_MARK
from tinygrad_nlp.saving.pytorch_names import DTYPE_NAMES, PACKAGE, STORAGE_NAMES
from tinygrad_nlp.support.devices import device
from tinygrad_nlp.support.dtypes import Array, MissingDType
from tinygrad_nlp.support.subscripts import Size
from tinygrad_nlp.support.version import Version
from tinygrad_nlp.utils.data import Dataset, IterableDataset, Subset, TensorDataset

PROTOCOL = 2  # the only one that PyTorch reads by default
ALIGNMENT = 64  # bytes. `torch.load(mmap=True)` uses the numbers where they lie in the file.
BASIC_TYPES = (str, int, float, bool, type(None), list, tuple, dict)
DATASETS = (Dataset, IterableDataset, Subset, TensorDataset)  # their attributes are PyTorch's


def file_content(value: Any, is_zip: bool) -> bytes:
    """The bytes of the file. Raises PicklingError if PyTorch could not rebuild `value`."""
    program = io.BytesIO()
    writer = _Writer(program, _is_plain(value), is_zip)
    writer.dump(value)
    storages = dict(writer.storages.values())
    pack = _archive if is_zip else _old_file
    return pack(program.getvalue(), storages, json.dumps(writer.namedtuples))


def _archive(program: bytes, storages: dict[str, Array], namedtuples: str) -> bytes:
    members: dict[str, Any] = {"data.pkl": program, "byteorder": b"little", "version": b"3\n"}
    members[NAMEDTUPLES] = namedtuples.encode()
    for name, numbers in storages.items():
        members[f"data/{name}"] = numbers.view(np.uint8).data
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(f"archive/{name}")
            # A member's header has 30 bytes, its name, and extra fields, of which one is padding.
            padding = -(file.tell() + 30 + len(entry.filename) + 4) % ALIGNMENT
            entry.extra = b"FB" + struct.pack("<H", padding) + bytes(padding)
            archive.writestr(entry, content)
    return file.getvalue()


def _old_file(program: bytes, storages: dict[str, Array], namedtuples: str) -> bytes:
    machine = {"protocol_version": 1001, "little_endian": True, NAMEDTUPLES: namedtuples}
    parts: list[Any] = [pickle.dumps(part, PROTOCOL) for part in (OLD_MARK, 1001, machine)]
    parts += [program, pickle.dumps(list(storages), PROTOCOL)]
    for numbers in storages.values():
        parts += [struct.pack("<q", len(numbers)), numbers.data]
    return b"".join(parts)


def _is_plain(value: Any) -> bool:
    """Whether it is only tensors, arrays, numbers and strings in containers."""
    try:
        flatten(value)
    except (TypeError, RecursionError):
        return False
    return True


def _simplified(value: Any) -> Any:
    """Convert a subclass such as defaultdict to its plain type, which `weights_only` accepts."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return np.asarray(value, value.dtype.newbyteorder("="))
    if type(value) in (collections.OrderedDict, collections.Counter):
        return value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple):
        return list(value) if isinstance(value, list) else tuple(value)
    if isinstance(value, str):
        return str.__str__(value)  # str(value) would give an enum's name
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    return value


def _memory_of(array: Array) -> tuple[Array, Array]:
    """A flat array for the storage, and `array` as a view of it. Views share one storage."""
    base = array
    while isinstance(base.base, np.ndarray):
        base = base.base
    numbers = base.ravel("K")
    is_usable = base.dtype == array.dtype and array.dtype.isnative
    has_steps = all(step >= 0 and step % array.itemsize == 0 for step in array.strides)
    if is_usable and has_steps and np.may_share_memory(numbers, array):
        return numbers, array
    array = np.array(array, array.dtype.newbyteorder("="), order="C")
    return array.reshape(-1), array


def _check_not_ours(value: Any) -> None:
    """Our layers and optimizers have other attributes than PyTorch's, and would not work there."""
    kind = value if isinstance(value, type) else type(value)
    owners: Any = [value] if isinstance(value, FunctionType) else kind.__mro__
    for owner in owners:
        if str(owner.__module__).partition(".")[0] == PACKAGE and owner not in DATASETS:
            raise pickle.PicklingError(f"it holds a whole {owners[0].__name__}")


class _Name(str):
    """A class or a function, by its path. It is written without being imported."""


class _StorageKey(tuple[Any, ...]):
    """A reference to numbers that are stored outside the pickle."""


_PythonWriter: Any = pickle._Pickler  # the C pickler can only name what it can import


class _Writer(_PythonWriter):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, is_plain: bool, is_zip: bool) -> None:
        super().__init__(file, PROTOCOL)
        self.is_plain = is_plain
        self.is_zip = is_zip
        self.is_in_numpy = False  # inside a NumPy object, a dtype keeps its NumPy name
        self.storages: dict[tuple[Any, ...], tuple[str, Array]] = {}
        self.namedtuples: dict[str, tuple[str, list[str]]] = {}

    def save(self, value: Any, save_persistent_id: bool = True) -> None:
        kind = type(value)
        if kind in BASIC_TYPES:
            super().save(value)
        elif isinstance(value, np.dtype) and not self.is_in_numpy and str(value) in DTYPE_NAMES:
            self.save(_Name(f"torch.{value}"))
        elif id(value) in self.memo:
            super().save(value)  # as a reference to its first appearance
        elif kind is _Name:
            module, _, name = value.rpartition(".")
            self.write(pickle.GLOBAL + f"{module}\n{name}\n".encode())
        elif kind is _StorageKey:
            self.save(tuple(value))
            self.write(pickle.BINPERSID)
        elif kind in (Tensor, Parameter) or (self.is_plain and isinstance(value, Tensor)):
            self.save_tensor(value)
        elif kind is Size:
            self.save_call(value, "torch.Size", tuple(map(int, value)))
        elif kind is device:
            self.save_call(value, "torch.device", "cpu")
        elif kind is MissingDType:
            self.save(_Name(value))
        elif kind is Version:
            self.save(str(value))
        elif kind is Picked:
            self.save_call(value, "torch.return_types.max", tuple(value), {})
        elif kind is bytes:  # Python has another spelling for b"", which PyTorch refuses
            self.save_call(value, "_codecs.encode", value.decode("latin-1"), "latin1")
        elif kind is type and value in DATASETS:
            self.save(_Name(f"torch.utils.data.dataset.{value.__name__}"))
        else:
            _check_not_ours(value)
            self.save_other(value)

    def save_other(self, value: Any) -> None:
        if self.is_plain and isinstance(value, tuple) and hasattr(value, "_fields"):
            self.save_namedtuple(value)
            return
        if self.is_plain:
            value = _simplified(value)
        was_in_numpy = self.is_in_numpy
        self.is_in_numpy |= isinstance(value, np.ndarray | np.generic | np.dtype)
        super().save(value)
        self.is_in_numpy = was_in_numpy

    def save_call(self, value: Any, function: str, *args: Any) -> None:
        self.save(_Name(function))
        self.save(args)
        self.write(pickle.REDUCE)
        self.memoize(value)

    def save_namedtuple(self, value: Any) -> None:
        """Its fields are recorded too, so that it loads here even without its class."""
        path = f"{type(value).__module__}.{type(value).__name__}"
        record = type(value).__name__, list(value._fields)
        while self.namedtuples.setdefault(path, record) != record:  # two classes with one name
            path += "_"
        self.save_call(value, path, *value)

    def save_tensor(self, tensor: Tensor) -> None:
        hooks: dict[int, Any] = collections.OrderedDict()
        if isinstance(tensor, Parameter):
            data = Tensor.detach(tensor)
            arguments = data, bool(tensor.requires_grad), hooks
            self.save_call(tensor, "torch._utils._rebuild_parameter", *arguments)
            return
        numbers, array = _memory_of(tensor.array)
        offset = (array.ctypes.data - numbers.ctypes.data) // array.itemsize
        stride = tuple(step // array.itemsize for step in array.strides)
        view = offset, array.shape, stride, bool(tensor.requires_grad), hooks
        if array.dtype.name in STORAGE_NAMES:
            key = self.storage_key(numbers, f"torch.{STORAGE_NAMES[array.dtype.name]}")
            self.save_call(tensor, "torch._utils._rebuild_tensor_v2", key, *view)
        elif array.dtype.name in DTYPE_NAMES:
            key = self.storage_key(numbers.view(np.uint8), "torch.storage.UntypedStorage")
            dtype = _Name(f"torch.{array.dtype.name}")
            self.save_call(tensor, "torch._utils._rebuild_tensor_v3", key, *view, dtype)
        else:
            raise pickle.PicklingError(f"it holds a tensor of {array.dtype}")

    def storage_key(self, numbers: Array, kind: str) -> _StorageKey:
        place = numbers.ctypes.data, len(numbers), kind
        name, _ = self.storages.setdefault(place, (str(len(self.storages)), numbers))
        key = "storage", _Name(kind), name, "cpu", len(numbers)
        return _StorageKey(key if self.is_zip else (*key, None))
