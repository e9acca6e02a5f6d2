"""Tensors on disk, as safetensors: plain numbers and JSON, so that loading never runs code."""

from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tinygrad_nlp.creation import from_numpy
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.files import PathLike, replacing
from tinygrad_nlp.tensor import Tensor


def write_safetensors(
    path: PathLike, tensors: Mapping[str, Tensor], metadata: dict[str, str]
) -> None:
    import safetensors.numpy

    # safetensors writes an array's memory as it lies, which would scramble a transposed view.
    arrays = {name: np.asarray(tensor.array, order="C") for name, tensor in tensors.items()}
    with replacing(path) as file:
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
            "the file again. Pickled files, such as PyTorch's own, are never loaded."
        ) from error
    except (TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: holds a dtype that NumPy lacks, such as bfloat16. Save it as float32."
        ) from error


def flatten(value: Any) -> tuple[dict[str, Tensor], Any]:
    """The tensors in nested dicts and lists, by their paths, and the rest as a JSON layout."""
    tensors: dict[str, Tensor] = {}

    def describe(item: Any, path: str) -> Any:
        if isinstance(item, Tensor):
            name = path.removesuffix(".") or "tensor"
            while name in tensors:  # {"a.b": x} and {"a": {"b": y}} have the same path
                name += "_"
            tensors[name] = item
            return {"tensor": name}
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
    if kind == "tensor":
        return tensors[content]
    return {"dict": dict, "tuple": tuple}[kind](unflatten(tensors, content))
