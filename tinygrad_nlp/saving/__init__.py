"""`save` and `load`, for checkpoints. Loading never runs code from a file unless you allow it."""

import json
import os
import pickle
import sys
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

from tinygrad_nlp.api.serialization import (
    SAVED_KEY,
    flatten,
    from_json,
    read_safetensors,
    safetensors_header,
    to_json,
    unflatten,
    write_safetensors,
    writing,
)
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.devices import check_device
from tinygrad_nlp.support.files import PathLike

__all__ = ["load", "save"]

MAX_LAYOUT = 2**24  # characters. With its escapes it must fit in safetensors' 100 MB of metadata.


class EmptyFile(InputError, EOFError):
    """The stream is at its end. Code that loads in a loop expects an EOFError, as in PyTorch."""


def save(
    obj: Any,
    f: PathLike | BinaryIO,
    pickle_module: ModuleType = pickle,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Write `obj`, such as a model's `state_dict()`, to a path or an open binary file.

    Tensors, numbers and strings are stored as data, also inside nested lists and dicts. A module or
    any other object is pickled, and loading it needs `weights_only=False`.

    The format is safetensors. Under `tinygrad-nlp run` and after `compat.install()`, it is
    PyTorch's format instead, unless the file name ends in `.safetensors` or `obj` holds a whole
    module or optimizer. `pickle_protocol` has no effect, because PyTorch reads only protocol 2 by
    default.

    >>> torch.save({"epoch": 3, "weights": torch.tensor([1.0, 2.0])}, "checkpoint.pt")
    >>> torch.load("checkpoint.pt")
    {'epoch': 3, 'weights': tensor([1., 2.])}
    """
    _check_pickle_module(pickle_module)
    name = os.fspath(f) if isinstance(f, os.PathLike) else getattr(f, "name", f)
    is_installed = sys.modules.get("torch") is sys.modules["tinygrad_nlp"]
    if not is_installed or str(name).endswith(".safetensors"):
        _save_safetensors(obj, f)
        return
    from tinygrad_nlp.saving import pytorch_writing

    try:
        content = pytorch_writing.file_content(obj, _use_new_zipfile_serialization)
    except (pickle.PicklingError, RecursionError) as error:
        _save_safetensors(obj, f)
        warnings.warn(
            f"tinygrad_nlp can load this file, but PyTorch cannot: {error}. "
            "For a file that both can load, save a state_dict().",
            stacklevel=2,
        )
    else:
        with writing(f) as file:
            file.write(content)


def _check_pickle_module(module: ModuleType | None) -> None:
    if module not in (None, pickle):
        raise NotImplementedError(
            "a pickle_module other than pickle is not supported by tinygrad_nlp: leave it out"
        )


def _save_safetensors(obj: Any, f: PathLike | BinaryIO) -> None:
    header: dict[str, Any]
    try:
        tensors, layout = flatten(obj)
    except TypeError:
        from tinygrad_nlp.saving import pickles

        tensors = pickles.pickled(obj)
        header = {"format_version": 2, "pickled": True}
    else:
        header = {"format_version": 1, "layout": layout}
        if len(json.dumps(layout)) > MAX_LAYOUT:  # such as a large vocabulary
            tensors = {**tensors, SAVED_KEY: to_json(layout)}
            header = {"format_version": 2}
    write_safetensors(f, tensors, {SAVED_KEY: json.dumps(header)})


def load(
    f: PathLike | BinaryIO,
    map_location: Any = None,
    pickle_module: ModuleType | None = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
) -> Any:
    """Read a file from `save` or from PyTorch's `torch.save`, or any safetensors file.

    With `weights_only=False`, the file can run any code, so use that only for a file that you
    trust. An open file is read from its current position, up to the end of one saved object.

    >>> trained = nn.Linear(3, 2)
    >>> torch.save(trained.state_dict(), "model.pt")
    >>> model = nn.Linear(3, 2)
    >>> model.load_state_dict(torch.load("model.pt"))
    <All keys matched successfully>
    >>> torch.equal(model.weight, trained.weight)
    True
    """
    from tinygrad_nlp.saving import pytorch_files

    _check_pickle_module(pickle_module)
    for target in map_location.values() if isinstance(map_location, dict) else [map_location]:
        check_device(None if callable(target) else target)  # everything comes to the CPU
    is_trusted = weights_only is not None and not weights_only
    if not isinstance(f, str | os.PathLike):
        return _load_stream(f, is_trusted)
    with open(f, "rb") as file:  # scripts catch FileNotFoundError, to start without a checkpoint
        if pytorch_files.is_one(file.peek()):
            return pytorch_files.read(file, str(f), is_trusted)
    return _load_safetensors(f, is_trusted)


def _load_stream(stream: BinaryIO, is_trusted: bool) -> Any:
    import tempfile

    from tinygrad_nlp.saving import pytorch_files

    content = stream.read()
    if not content:
        raise EmptyFile("the stream is at its end. To load what you wrote, call seek(0) first.")
    if pytorch_files.is_one(content):
        value, length = pytorch_files.read_first(content, "the stream", is_trusted)
    else:
        length = _safetensors_length(content)
        with tempfile.TemporaryDirectory() as folder:  # safetensors gives metadata only for a path
            Path(folder, "stream").write_bytes(content[:length])
            value = _load_safetensors(Path(folder, "stream"), is_trusted)
    if length < len(content) and stream.seekable():
        stream.seek(stream.tell() - len(content) + length)
    return value


def _safetensors_length(content: bytes) -> int:
    """Where the first file in `content` ends."""
    try:
        header, data_start = safetensors_header(content)
        ends = [
            entry["data_offsets"][1] for name, entry in header.items() if name != "__metadata__"
        ]
        return data_start + int(max(ends, default=0))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        return len(content)  # reading it will report the damage


def _load_safetensors(f: PathLike, is_trusted: bool) -> Any:
    from tinygrad_nlp.saving import pickles

    tensors, metadata = read_safetensors(f)
    if SAVED_KEY not in metadata:
        return tensors
    try:
        header = json.loads(metadata[SAVED_KEY])
        if header["format_version"] == 1:
            return unflatten(tensors, header["layout"])
        if header["format_version"] == 2 and not header.get("pickled"):
            return unflatten(tensors, from_json(tensors[SAVED_KEY]))
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{f}: damaged. Copy the file again.") from error
    if header["format_version"] == 2:
        return pickles.unpickled(tensors, str(f), is_trusted)
    raise InputError(f"{f}: saved by a newer release. Upgrade tinygrad-nlp.")
