"""Reading the files that PyTorch's `torch.save` writes, without PyTorch.

Such a file has a pickle that describes each tensor as a view of a storage. The bytes of the
storages are outside the pickle. Each storage is a member of a zip archive, or, before PyTorch 1.6,
follows the pickle.
"""

import io
import json
import pickle
import re
import struct
import zipfile
from collections.abc import Callable, Mapping
from typing import IO, Any

import numpy as np

from tinygrad_nlp.api.serialization import namedtuple_class
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.saving.pickles import reporting_faults
from tinygrad_nlp.saving.pytorch_names import (
    DTYPE_NAMES,
    SAFE_NAMES,
    TRUSTED_NAMES,
    Storage,
    TranslatingReader,
)
from tinygrad_nlp.saving.safe_pickles import SafeReader, expect, integers, refusal
from tinygrad_nlp.support.dtypes import Array, float32

ZIP_START = b"PK\x03\x04"
OLD_MARK = 0x1950A86A20F9469CFC6C  # the old format's first pickle
NAMEDTUPLES = "tinygrad_nlp.namedtuples"  # our own record of their fields, which PyTorch ignores

# PyTorch compresses nothing, but someone may have zipped the archive again. It may unpack to
# MAX_GROWTH times its size, plus FREE_BYTES. The pickle inside it has a smaller allowance, because
# one byte of a pickle can become 200 bytes of objects.
MAX_GROWTH = 10
FREE_BYTES = 2**26
FREE_PICKLE_BYTES = 2**19


def is_one(start: bytes) -> bool:
    """Whether a file that begins with these bytes is in one of PyTorch's two formats."""
    return start.startswith(ZIP_START) or OLD_MARK.to_bytes(10, "little") in start[:32]


def read(file: IO[bytes], source: str, is_trusted: bool) -> Any:
    """The object that a file in PyTorch's format holds. `source` names the file in errors."""
    is_zip = file.read(4) == ZIP_START
    file.seek(0)
    if not is_zip:
        return read_first(file.read(), source, is_trusted)[0]
    with reporting_faults(source, is_trusted):
        return _read_archive(file, is_trusted)


def read_first(content: bytes, source: str, is_trusted: bool) -> tuple[Any, int]:
    """What the first of the files in `content` holds, and where that file ends."""
    with reporting_faults(source, is_trusted):
        if content.startswith(ZIP_START):
            length = _archive_length(content)
            return _read_archive(io.BytesIO(content[:length]), is_trusted), length
        file = io.BytesIO(content)
        return _read_old(file, is_trusted), file.tell()


def _archive_length(content: bytes) -> int:
    """The length of the first zip archive. Its end record points to the member list before it."""
    for record in re.finditer(rb"PK\x05\x06(?=.{18})", content, re.DOTALL):
        size, start, comment = struct.unpack_from("<IIH", content, record.start() + 12)
        if record.start() - (start + size) in (0, 76):  # zip64 puts 76 bytes between the two
            return record.start() + 22 + int(comment)
    return len(content)


def _unpickle(
    file: io.BytesIO, stored: Callable[[Any], Any], namedtuples: Mapping[str, Any], is_trusted: bool
) -> Any:
    classes = {
        path: namedtuple_class(path.rpartition(".")[0], name, fields)
        for path, (name, fields) in namedtuples.items()
    }
    if is_trusted:
        return TranslatingReader(file, stored, classes | TRUSTED_NAMES).load()
    return SafeReader(file, stored, classes | SAFE_NAMES).load()


def _read_archive(file: IO[bytes], is_trusted: bool) -> Any:
    size = file.seek(0, io.SEEK_END)
    archive = zipfile.ZipFile(file)
    names = archive.namelist()
    folder = names[0].partition("/")[0]
    storages: dict[str, Storage] = {}
    if f"{folder}/constants.pkl" in names:
        raise InputError(
            "it is a TorchScript program, which is not supported. Save its state_dict instead."
        )
    if not is_trusted:
        _check_growth(archive, size)

    def member(name: str, default: bytes | None = None) -> bytes:
        if default is not None and f"{folder}/{name}" not in names:
            return default
        entry = archive.getinfo(f"{folder}/{name}")
        with archive.open(entry) as content:
            return content.read(entry.file_size + 1)  # reaching its end checks its checksum

    def stored(key: tuple[Any, ...]) -> Storage:
        _, kind, name, *_ = key
        if expect(name, str) not in storages:
            storages[name] = Storage(_numbers(member(f"data/{name}"), kind))
        return storages[name]

    if member("byteorder", b"little") != b"little":
        raise InputError(
            "its byte order is big-endian, which is not supported. "
            "Load it and save it again with PyTorch on this machine."
        )
    namedtuples = json.loads(member(NAMEDTUPLES, b"{}"))
    return _unpickle(io.BytesIO(member("data.pkl")), stored, namedtuples, is_trusted)


def _check_growth(archive: zipfile.ZipFile, size: int) -> None:
    """Reject a zip bomb before unpacking it. Members may overlap, so their sizes are summed."""
    members = archive.infolist()
    total = sum(member.file_size for member in members)
    programs = sum(
        member.file_size
        for member in members
        if member.filename.endswith(("data.pkl", NAMEDTUPLES))
    )
    if total > MAX_GROWTH * size + FREE_BYTES or programs > MAX_GROWTH * size + FREE_PICKLE_BYTES:
        raise refusal(f"it has {size:,} bytes, and would unpack to {total:,}")
    # zipfile cannot stop the other methods at a member's stated size.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise refusal("it is compressed by a method that PyTorch does not read")


def _read_old(file: io.BytesIO, is_trusted: bool) -> Any:
    """Read the format from before PyTorch 1.6, which begins with five pickles.

    They are a magic number, a version, a description of the machine, the data, and the order of the
    storages. The storages' numbers follow. They are little-endian, whichever machine wrote them.
    """
    storages: dict[str, Storage] = {}
    extents: dict[str, tuple[str, int]] = {}  # each storage's dtype, and its bytes in the file
    bytes_left = len(file.getvalue())

    def stored(key: tuple[Any, ...]) -> Any:
        nonlocal bytes_left
        if expect(key[0], str) == "module":  # a class, beside its source code
            return key[1]
        _, kind, name, _, count, *view = key
        if expect(name, str) not in storages:
            dtype = _numbers(b"", kind).dtype
            length = expect(count, int) * (2 if kind == "bfloat16" else dtype.itemsize)
            bytes_left -= length
            if bytes_left < 0:
                raise pickle.UnpicklingError("the storages are larger than the file")
            storages[name] = Storage(np.zeros(count, dtype))
            extents[name] = kind, length
        if not view or view[0] is None:
            return storages[name]
        start, count = integers(expect(view[0], tuple)[1:])
        return Storage(storages[name].numbers[start : start + count])

    _, _, machine = (_unpickle(file, stored, {}, is_trusted) for _ in range(3))
    namedtuples = json.loads(expect(machine.get(NAMEDTUPLES, "{}"), str))
    data = _unpickle(file, stored, namedtuples, is_trusted)
    order = [expect(name, str) for name in expect(_unpickle(file, stored, {}, is_trusted), list)]
    if sorted(order) != sorted(storages):
        raise pickle.UnpicklingError("a storage is missing")
    for name in order:
        kind, length = extents[name]
        file.read(8)  # its length, once more
        storages[name].fill(_numbers(file.read(length), kind))
    return data


def _numbers(raw: bytes, kind: str) -> Array:
    if expect(kind, str) == "bfloat16":  # the upper half of a float32
        return (np.frombuffer(raw, "<u2").astype(np.uint32) << 16).view(float32).copy()
    if kind not in DTYPE_NAMES:
        raise pickle.UnpicklingError("not a tensor's storage")
    return np.frombuffer(raw, np.dtype(kind).newbyteorder("<")).astype(kind)
