"""Writing and reading pickles, for objects that are not plain data.

A pickle is a small program that calls the functions it names. So only a trusted file is read with
Python's own unpickler. Any other file is read with the one in safe_pickles.py.
"""

import io
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from tinygrad_nlp.api.creation import from_numpy
from tinygrad_nlp.api.serialization import SAVED_KEY
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.nn import Parameter
from tinygrad_nlp.saving.safe_pickles import SafeReader
from tinygrad_nlp.support.devices import CPU, device
from tinygrad_nlp.support.dtypes import KIND_RANK
from tinygrad_nlp.support.subscripts import Size


class TrustedReader(pickle.Unpickler):
    """Python's own unpickler. `stored(key)` gives data that the file keeps outside the pickle."""

    def __init__(self, file: IO[bytes], stored: Callable[[Any], Any]) -> None:
        super().__init__(file, encoding="utf-8")
        self.stored = stored

    def persistent_load(self, key: Any) -> Any:
        return self.stored(key)


@contextmanager
def reporting_faults(source: str, is_trusted: bool) -> Iterator[None]:
    """Turn an error from reading into an InputError that names the file `source`."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None
    except Exception as error:  # a pickle can fail in any way
        if is_trusted and isinstance(error, AttributeError | ImportError):
            raise  # the file needs a class that the program has not defined yet
        raise InputError(f"{source}: damaged ({error!r:.100}). Copy the file again.") from error


def pickled(value: Any) -> dict[str, Tensor]:
    """The tensors in `value`, and under SAVED_KEY the bytes of a pickle that refers to them."""
    keys: dict[Tensor, tuple[Any, ...]] = {}

    class Writer(pickle.Pickler):
        def persistent_id(self, item: Any) -> Any:
            if type(item) in (Tensor, Parameter):
                kind = "parameter" if type(item) is Parameter else "tensor"
                return keys.setdefault(item, (kind, str(len(keys)), item.requires_grad))
            if isinstance(item, np.dtype) and item.kind in KIND_RANK and item.isnative:
                return "dtype", item.name
            if isinstance(item, Size | device):
                return ("size", *item) if isinstance(item, Size) else ("device",)
            return None

    Writer(program := io.BytesIO(), protocol=4).dump(value)
    tensors = {name: tensor for tensor, (_, name, _) in keys.items()}
    return {**tensors, SAVED_KEY: from_numpy(np.frombuffer(program.getbuffer(), np.uint8))}


def unpickled(tensors: Mapping[str, Tensor], source: str, is_trusted: bool) -> Any:
    """The inverse of `pickled`: rebuild the value from the tensors of the file `source`."""
    parameters: dict[str, Parameter] = {}  # a tied weight must come back as one

    def stored(key: tuple[Any, ...]) -> Any:
        match key:
            case "parameter", name, requires_grad:
                return parameters.setdefault(name, Parameter(tensors[name], requires_grad))
            case "tensor", name, requires_grad:
                return tensors[name].requires_grad_(requires_grad)
            case "dtype", str(name) if name.isalnum():
                return np.dtype(name)
            case "size", *sizes:
                return Size(sizes)
        return CPU

    with reporting_faults(source, is_trusted):
        program = io.BytesIO(tensors[SAVED_KEY].array.tobytes())
        if is_trusted:
            return TrustedReader(program, stored).load()
        return SafeReader(program, stored, {}).load()
