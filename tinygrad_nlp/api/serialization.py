"""Tensors on disk, as safetensors: plain numbers and JSON, so that loading never runs code."""

import collections
import json
import os
import sys
from collections.abc import Container, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from tinygrad_nlp.api.creation import from_numpy
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.files import PathLike, replacing
from tinygrad_nlp.support.subscripts import Size

SAVED_KEY = "tinygrad_nlp.save"

_MAPPINGS: dict[type, str] = {
    dict: "dict",
    collections.OrderedDict: "ordered",
    collections.Counter: "counter",
}


def write_safetensors(
    target: PathLike | BinaryIO, tensors: Mapping[str, Tensor], metadata: dict[str, str]
) -> None:
    """Write named tensors and text metadata to a path or to an open binary file."""
    import safetensors.numpy

    # safetensors writes an array's memory as it lies, which would scramble a transposed view.
    arrays = {name: np.asarray(tensor.array, order="C") for name, tensor in tensors.items()}
    with (
        replacing(target) if isinstance(target, str | os.PathLike) else nullcontext(target) as file
    ):
        file.write(safetensors.numpy.save(arrays, metadata))


def read_safetensors(
    path: PathLike, only: Container[str] | None = None
) -> tuple[dict[str, Tensor], dict[str, str]]:
    """A file's tensors by name, and its metadata. `only` limits which tensors are read."""
    import safetensors

    if not Path(path).is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            stored = file.keys()
            names = [name for name in stored if only is None or name in only]
            tensors = {name: from_numpy(file.get_tensor(name)) for name in names}
            return tensors, file.metadata() or {}
    except (safetensors.SafetensorError, OSError) as error:
        raise InputError(
            f"{path}: not a safetensors file, or one that was cut short. Check the path, or copy "
            "the file again. Pickled files are not read here."
        ) from error
    except (TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: holds a dtype that NumPy lacks, such as bfloat16. Save it as float32."
        ) from error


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
    if kind == "namedtuple":
        return _namedtuple(*unflatten(tensors, content))
    kinds = {name: mapping for mapping, name in _MAPPINGS.items()}
    parts = unflatten(tensors, content)
    return (
        {"tuple": tuple, "size": Size}[kind](parts)
        if kind not in kinds
        else kinds[kind](dict(parts))
    )


def _namedtuple(module: str, name: str, fields: list[str], values: list[Any]) -> Any:
    """Of its own class if the program has that, or of one like it. Nothing is imported or run."""
    kind: Any = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if not (isinstance(kind, type) and vars(kind).get("_fields") == tuple(fields)):
        make: Any = collections.namedtuple
        kind = make(name, fields, rename=True)
    return tuple.__new__(kind, values)
