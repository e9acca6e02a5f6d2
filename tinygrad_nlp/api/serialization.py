"""Reading and writing safetensors files. They hold numbers and JSON, so loading runs no code."""

import collections
import json
import os
import sys
import zlib
from collections.abc import Container, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from tinygrad_nlp.api.creation import from_numpy
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.browser import importing_for
from tinygrad_nlp.support.dtypes import Array, float32
from tinygrad_nlp.support.files import PathLike, replacing
from tinygrad_nlp.support.subscripts import Size

SAVED_KEY = "tinygrad_nlp.save"
CHECKSUM_KEY = "tinygrad_nlp.crc32"
MAX_FIELDS = 10_000  # making a namedtuple's class compiles code, which is slow
MAX_HEADER = 100_000_000  # bytes. safetensors does not read a longer header.

_MAPPINGS: dict[type, str] = {
    dict: "dict",
    collections.OrderedDict: "ordered",
    collections.Counter: "counter",
}


def writing(target: PathLike | BinaryIO) -> AbstractContextManager[BinaryIO]:
    """The open file itself, or a new file that replaces the one at this path."""
    return replacing(target) if isinstance(target, str | os.PathLike) else nullcontext(target)


def write_safetensors(
    target: PathLike | BinaryIO, tensors: Mapping[str, Tensor], metadata: dict[str, str]
) -> None:
    """Write named tensors and text metadata, with a checksum, to a path or an open file."""
    advice = "After compat.install(), a state_dict() can be saved without it."
    with importing_for("saving this", advice):
        import safetensors.numpy

    # safetensors ignores an array's strides, which would scramble a transposed view.
    arrays = {name: np.asarray(tensor.array, order="C") for name, tensor in tensors.items()}
    content = safetensors.numpy.save(arrays)
    header, data_start = safetensors_header(content)
    # safetensors would write the metadata in a random order. Equal models should be equal files.
    metadata = {**metadata, CHECKSUM_KEY: _checksum(arrays, metadata)}
    header = {"__metadata__": metadata, **header}
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)  # the numbers start at a multiple of 8 bytes
    if len(text) > MAX_HEADER:
        raise InputError("cannot write: the names and the metadata take more than 100 MB.")
    with writing(target) as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.write(memoryview(content)[data_start:])


def safetensors_header(content: bytes) -> tuple[dict[str, Any], int]:
    """A file's JSON header, which follows its length in 8 bytes, and where the numbers start."""
    data_start = 8 + int.from_bytes(content[:8], "little")
    return json.loads(content[8:data_start]), data_start


def _checksum(arrays: Mapping[str, Array], metadata: Mapping[str, str]) -> str:
    """A checksum of the contents. It does not depend on the order of the tensors in the file."""
    checksum = zlib.crc32(json.dumps(metadata, sort_keys=True).encode())
    for name in sorted(arrays):
        array = arrays[name].astype(arrays[name].dtype.newbyteorder("<"), copy=False)
        checksum = zlib.crc32(json.dumps([name, array.dtype.str, array.shape]).encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).data, checksum)
    return f"{checksum:08x}"


def read_safetensors(
    path: PathLike, only: Container[str] | None = None
) -> tuple[dict[str, Tensor], dict[str, str]]:
    """A file's tensors by name, and its metadata. bfloat16 becomes float32.

    `only` limits which tensors are read. The checksum covers them all, so it is then not checked.
    """
    with importing_for("loading a file that is not in PyTorch's format"):
        import safetensors

    if not Path(path).is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            stored = file.keys()
            names = [name for name in stored if only is None or name in only]
            arrays = {name: _read_array(file, name) for name in names}
            metadata = file.metadata() or {}
        tensors = {name: from_numpy(array) for name, array in arrays.items()}
    except (safetensors.SafetensorError, OSError, ValueError) as error:
        raise InputError(
            f"{path}: not a safetensors file, or one that was cut short. Check the path, or copy "
            "the file again. Pickled files are not read here."
        ) from error
    except (TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: holds a dtype that is not supported, such as float8. Save it as float32."
        ) from error
    checksum = metadata.pop(CHECKSUM_KEY, None)
    if checksum is not None and only is None and checksum != _checksum(arrays, metadata):
        raise InputError(
            f"{path}: damaged: its contents do not match its checksum. Copy the file again. "
            f"If you edited it on purpose, remove {CHECKSUM_KEY!r} from its metadata."
        )
    return tensors, metadata


def _read_array(file: Any, name: str) -> Any:
    if file.get_slice(name).get_dtype() != "BF16":
        return file.get_tensor(name)
    import ml_dtypes  # noqa: F401 (importing it gives NumPy a bfloat16)

    return file.get_tensor(name).astype(float32)


def to_json(value: Any) -> Tensor:
    """`value` as JSON, in a tensor of bytes. Unlike the metadata, a tensor may be of any size."""
    text = json.dumps(value, ensure_ascii=False)
    return from_numpy(np.frombuffer(bytearray(text.encode(errors="surrogatepass")), np.uint8))


def from_json(stored: Tensor) -> Any:
    """The value that `to_json` stored in a tensor."""
    return json.loads(stored.array.tobytes())


def flatten(value: Any) -> tuple[dict[str, Tensor], Any]:
    """The tensors in nested dicts and lists, by their paths, and the rest as a JSON layout."""
    tensors: dict[str, Tensor] = {}

    def describe(item: Any, path: str) -> Any:
        if isinstance(item, Tensor | np.ndarray):
            name = path.removesuffix(".") or "tensor"
            # {"a.b": x} and {"a": {"b": y}} have the same path, and the format keeps one name.
            while name in tensors or name in ("__metadata__", SAVED_KEY):
                name += "_"
            if isinstance(item, np.ndarray):
                tensors[name] = from_numpy(item)
                return {"array": name}
            tensors[name] = item
            return {"leaf" if item.requires_grad else "tensor": name}
        if isinstance(item, Mapping):
            return {
                _MAPPINGS.get(type(item), "dict"): [
                    [describe(k, path), describe(v, f"{path}{k}.")] for k, v in item.items()
                ]
            }
        if isinstance(item, list | tuple):
            parts = [describe(part, f"{path}{at}.") for at, part in enumerate(item)]
            if hasattr(item, "_fields"):
                kind = type(item)
                return {"namedtuple": [kind.__module__, kind.__name__, list(item._fields), parts]}
            return (
                parts
                if isinstance(item, list)
                else {"size" if type(item) is Size else "tuple": parts}
            )
        if isinstance(item, np.generic):
            return item.item()
        if item is None or isinstance(item, str | int | float):
            return item
        raise TypeError(f"a layout has no place for a {type(item).__name__}")

    return tensors, describe(value, "")


def unflatten(tensors: Mapping[str, Tensor], layout: Any) -> Any:
    """Rebuild the nested value from the tensors and the layout that `flatten` gave."""
    if isinstance(layout, list):
        return [unflatten(tensors, part) for part in layout]
    if not isinstance(layout, dict):
        return layout
    ((kind, content),) = layout.items()
    if kind == "array":
        return tensors[content].array
    if kind in ("tensor", "leaf"):
        return tensors[content].requires_grad_(kind == "leaf")
    parts = _list(unflatten(tensors, content))
    if kind == "namedtuple":
        module, name, fields, values = parts
        return tuple.__new__(namedtuple_class(module, name, fields), _list(values))
    if kind in ("tuple", "size"):
        return tuple(parts) if kind == "tuple" else Size(parts)
    mappings = {name: mapping for mapping, name in _MAPPINGS.items()}
    return mappings[kind](dict(map(_list, parts)))


def _list(value: Any) -> list[Any]:
    """Check the type. A damaged file could put a tensor with a billion empty rows here."""
    if not isinstance(value, list):
        raise TypeError(f"expected a list, not a {type(value).__name__}")
    return value


def namedtuple_class(module: str, name: str, fields: list[str]) -> Any:
    """The program's namedtuple class of this name, or a new one. Nothing is imported or run."""
    if not all(isinstance(text, str) for text in [module, name, *_list(fields)]):
        raise TypeError("a namedtuple's names must be strings")
    if len(fields) > MAX_FIELDS:
        raise ValueError(f"a namedtuple of {len(fields):,} fields")
    kind: Any = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    is_tuple = isinstance(kind, type) and issubclass(kind, tuple)
    if is_tuple and vars(kind).get("_fields") == tuple(fields):
        return kind
    make: Any = collections.namedtuple
    return make(name, fields, rename=True)
