"""`save` and `load`. Unless you ask for it, loading never runs code from a file."""

import json
import os
from pathlib import Path
from typing import Any, BinaryIO

from tinygrad_nlp.api.serialization import (
    SAVED_KEY,
    flatten,
    from_json,
    read_safetensors,
    to_json,
    unflatten,
    write_safetensors,
)
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.devices import check_device
from tinygrad_nlp.support.files import PathLike

__all__ = ["load", "save"]

MAX_LAYOUT = 2**24  # characters. With its escapes it must fit in safetensors' 100 MB of metadata.


def save(obj: Any, f: PathLike | BinaryIO) -> None:
    """Write `obj`, such as a model's `state_dict()`, to a path or an open binary file.

    Tensors, and any nesting of them with lists, dicts, numbers and strings, are stored as data. A
    module or another object is pickled, and loads only with `weights_only=False`. The format is
    safetensors, so PyTorch reads a saved state dict with `safetensors.torch.load_file`.

    >>> torch.save({"epoch": 3, "weights": torch.tensor([1.0, 2.0])}, "checkpoint.pt")
    >>> torch.load("checkpoint.pt")
    {'epoch': 3, 'weights': tensor([1., 2.])}
    """
    header: dict[str, Any]
    try:
        tensors, layout = flatten(obj)
    except TypeError:
        from tinygrad_nlp.saving import pickles

        tensors, header = pickles.pickled(obj), {"format_version": 2, "pickled": True}
    else:
        header = {"format_version": 1, "layout": layout}
        if len(json.dumps(layout)) > MAX_LAYOUT:  # such as a large vocabulary
            tensors, header = {**tensors, SAVED_KEY: to_json(layout)}, {"format_version": 2}
    write_safetensors(f, tensors, {SAVED_KEY: json.dumps(header)})


def load(
    f: PathLike | BinaryIO,
    map_location: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
) -> Any:
    """Read what `save` or PyTorch's `torch.save` stored, or the tensors of any safetensors file.

    With `weights_only=False`, the file may run any code, so use that only on one that you trust.

    >>> trained = nn.Linear(3, 2)
    >>> torch.save(trained.state_dict(), "model.pt")
    >>> model = nn.Linear(3, 2)
    >>> model.load_state_dict(torch.load("model.pt"))
    <All keys matched successfully>
    >>> torch.equal(model.weight, trained.weight)
    True
    """
    from tinygrad_nlp.saving import pickles, pytorch_files

    for target in map_location.values() if isinstance(map_location, dict) else [map_location]:
        check_device(None if callable(target) else target)  # everything comes to the CPU
    is_trusted = weights_only is not None and not weights_only
    if not isinstance(f, str | os.PathLike):
        import tempfile

        with tempfile.TemporaryDirectory() as folder:  # safetensors gives metadata only for a path
            Path(folder, "stream").write_bytes(f.read())
            return load(Path(folder, "stream"), weights_only=weights_only)
    with open(f, "rb") as file:  # scripts catch FileNotFoundError, to start without a checkpoint
        if pytorch_files.is_one(file):
            return pytorch_files.read(file, str(f), is_trusted)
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
