"""Tensors on disk, as safetensors: plain numbers and JSON, so that loading never runs code."""

import json
import os
from collections.abc import Container, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from tinygrad_nlp.api.creation import from_numpy
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.devices import check_device
from tinygrad_nlp.support.files import PathLike, replacing

SAVED_KEY = "tinygrad_nlp.save"
MAX_LAYOUT = 2**24  # characters. With its escapes it must fit in safetensors' 100 MB of metadata.


def save(obj: Any, f: PathLike | BinaryIO) -> None:
    """Store a tensor, a state dict, or any nesting of them with lists, dicts, numbers and strings.

    PyTorch reads a saved state dict with `safetensors.torch.load_file`.
    """
    tensors, layout = flatten(obj)
    header = json.dumps({"format_version": 1, "layout": layout})
    if len(header) > MAX_LAYOUT:  # such as a large vocabulary
        tensors, header = {**tensors, SAVED_KEY: to_json(layout)}, json.dumps({"format_version": 2})
    write_safetensors(f, tensors, {SAVED_KEY: header})


def load(
    f: PathLike | BinaryIO, map_location: Any = None, *, weights_only: bool | None = None
) -> Any:
    """What `save` stored, or the tensors of any other safetensors file. It never runs code."""
    check_device(None if callable(map_location) else map_location)  # all is on the CPU already
    if isinstance(f, str | os.PathLike):
        os.stat(f)  # scripts catch FileNotFoundError, to start without a checkpoint
        tensors, metadata = read_safetensors(f)
    else:
        import tempfile

        with tempfile.TemporaryDirectory() as folder:  # safetensors gives metadata only for a path
            Path(folder, "stream").write_bytes(f.read())
            tensors, metadata = read_safetensors(Path(folder, "stream"))
    if SAVED_KEY not in metadata:
        return tensors
    try:
        header = json.loads(metadata[SAVED_KEY])
        if header["format_version"] == 1:
            return unflatten(tensors, header["layout"])
        if header["format_version"] == 2:
            return unflatten(tensors, from_json(tensors[SAVED_KEY]))
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{f}: damaged. Copy the file again.") from error
    raise InputError(f"{f}: saved by a newer release. Upgrade tinygrad-nlp.")


def write_safetensors(
    target: PathLike | BinaryIO, tensors: Mapping[str, Tensor], metadata: dict[str, str]
) -> None:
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
            "the file again. Pickled files, such as PyTorch's own, are never loaded: there, save "
            "with safetensors.torch.save_file."
        ) from error
    except (TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: holds a dtype that NumPy lacks, such as bfloat16. Save it as float32."
        ) from error


def to_json(value: Any) -> Tensor:
    """The bytes of its JSON. Unlike the metadata, a tensor may be of any size."""
    text = json.dumps(value, ensure_ascii=False)
    return from_numpy(np.frombuffer(bytearray(text.encode(errors="surrogatepass")), np.uint8))


def from_json(stored: Tensor) -> Any:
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
                "dict": [[describe(k, path), describe(v, f"{path}{k}.")] for k, v in item.items()]
            }
        if isinstance(item, list | tuple):
            parts = [describe(part, f"{path}{at}.") for at, part in enumerate(item)]
            return parts if isinstance(item, list) else {"tuple": parts}
        if isinstance(item, np.generic):
            return item.item()
        if item is None or isinstance(item, str | int | float):
            return item
        raise TypeError(
            f"cannot save a {type(item).__name__}: only tensors, numbers, strings, lists and dicts "
            "are stored, since nothing is pickled. For a model, save model.state_dict()."
        )

    return tensors, describe(value, "")


def unflatten(tensors: Mapping[str, Tensor], layout: Any) -> Any:
    if isinstance(layout, list):
        return [unflatten(tensors, part) for part in layout]
    if not isinstance(layout, dict):
        return layout
    ((kind, content),) = layout.items()
    if kind == "array":
        return tensors[content].array
    if kind in ("tensor", "leaf"):
        return tensors[content].requires_grad_(kind == "leaf")
    return {"dict": dict, "tuple": tuple}[kind](unflatten(tensors, content))
