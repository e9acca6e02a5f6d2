"""Files with a changed byte, and small files that ask for a lot."""

import io
import json
import pickle
import sys
import tracemalloc
import zipfile
from collections import namedtuple
from unittest.mock import patch

import numpy as np
import pytest
import safetensors.numpy

import tinygrad_nlp as torch
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.model_file import read_model_file, write_model_file

Pair = namedtuple("Pair", ["left", "right"])


def write_data(path):
    torch.save({"w": torch.tensor([1.5, 2.0]), "more": Pair(3, np.arange(2))}, path)


def write_pickled(path):
    torch.save([torch.tensor([1, 2]), {3}], path)


def write_for_pytorch(path):
    with patch.dict(sys.modules, torch=torch):
        write_data(path)


def write_model(path):
    write_model_file(path, "checkpoint", {"w": torch.ones(2)}, vocabulary=["a"], settings={"n": 1})


@pytest.mark.parametrize("write", [write_data, write_pickled, write_for_pytorch, write_model])
def test_a_changed_byte_is_refused_or_changes_nothing(tmp_path, write):
    def contents():
        if write is not write_model:
            return repr(torch.load(path))
        tensors, header = read_model_file(path, None)
        return repr((sorted(tensors.items()), header))

    path = tmp_path / "file"
    write(path)
    whole = path.read_bytes()
    wanted = contents()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            found = contents()
        except InputError:
            continue
        assert found == wanted, at


def test_equal_contents_give_equal_files(tmp_path):
    for name in "abcdef":
        write_model(tmp_path / name)
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1


def archive(program, storage=bytes(8), method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as packed:
        packed.writestr("a/data.pkl", program)
        packed.writestr("a/data/0", storage)
    return file.getvalue()


def old_file(program):
    start = b"".join(pickle.dumps(part, 2) for part in (0x1950A86A20F9469CFC6C, 1001, {}))
    return start + program + pickle.dumps(["0"], 2) + bytes(16)


def layout(described):
    header = json.dumps({"format_version": 1, "layout": described})
    return safetensors.numpy.save({"x": np.zeros((10**9, 0))}, {"tinygrad_nlp.save": header})


def call(name, arguments):
    return b"c%s\n(%stR" % (name.replace(" ", "\n").encode(), arguments)


STORAGE = b"(Vstorage\nctorch\nFloatStorage\nV0\nVcpu\nI2\ntQ"
BILLION = b"I1000000000\n"
HUGE = call("torch._utils _rebuild_tensor_v2", STORAGE + b"I0\n(" + BILLION + b"t(I0\nt")
DOUBLED = b")" + b"2\x86" * 60  # a tuple that holds another twice, 60 times over
COSTLY = {
    **{
        f"{name} of a {what}": call(name, argument)
        for name in (
            "builtins bytearray", "builtins bytes", "builtins set", "builtins frozenset",
            "collections Counter", "collections OrderedDict", "torch Size", "torch Tensor",
            "numpy ndarray", "torch.torch_version TorchVersion", "torch.return_types max",
        )
        for what, argument in [("number", BILLION), ("tensor", HUGE)]
    },
    "a tensor as arguments": b"cbuiltins\nset\n" + HUGE + b"R",
    "a tensor as strides": call("torch._utils _rebuild_tensor", STORAGE + b"I0\n)" + HUGE),
    "a write to a tensor": HUGE + HUGE + b"I1\ns",
    "a tensor as a state": call("collections OrderedDict", b"") + HUGE + b"b",
    "a length of bytes": b"B\xff\xff\xff\x7f",
    "a length of a bytearray": b"\x96" + (10**9).to_bytes(8, "little"),
    "a length of a frame": b"\x95" + (10**9).to_bytes(8, "little") + b"0",
    "a doubled key": b"}" + DOUBLED + b"Ns",
    "a doubled member": b"(" + DOUBLED + b"\x91",
    "a doubled name": b"(Vstorage\nctorch\nFloatStorage\n" + DOUBLED + b"tQ",
    "a deep key": b"})" + b"\x85" * 200 + b"Ns",
    "an array's shape": call("numpy._core.multiarray _reconstruct", b"")
    + b"(I1\n(" + BILLION + b"tctorch\nint8\n\x89C\x00tb",
}  # fmt: skip


def refuse_cheaply(content):
    tracemalloc.start()
    try:
        with pytest.raises(InputError):
            torch.load(io.BytesIO(content))
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", COSTLY)
def test_a_costly_pickle_is_refused(name):
    refuse_cheaply(archive(COSTLY[name] + b"."))


def test_other_costly_files_are_refused():
    refuse_cheaply(archive(HUGE + b".", bytes(70_000_000)))
    refuse_cheaply(archive(b"\x8f" * 1_000_000 + b"."))
    refuse_cheaply(archive(b"N.", method=zipfile.ZIP_BZIP2))
    copies = b"B\0\0\1\0" + bytes(2**16) + b"\x85q\0" + b"cbuiltins\nbytearray\nh\0R" * 20_000
    refuse_cheaply(archive(copies + b"."))
    refuse_cheaply(old_file(STORAGE.replace(b"I2\n", BILLION) + b"."))
    tensor = {"tensor": "x"}
    for described in {"tuple": tensor}, {"dict": [tensor]}, {"namedtuple": ["m", "N", [], tensor]}:
        refuse_cheaply(layout(described))


def test_what_only_looks_costly_loads():
    for content in archive(HUGE + b"."), old_file(HUGE + b"."):
        assert torch.load(io.BytesIO(content)).shape == (10**9,)
    assert torch.load(io.BytesIO(archive(b"I7\nr\xff\xff\xff\x7f."))) == 7  # a far memo index
    text = "word " * 2000
    keyed = {(text, at): at for at in range(5000)}
    assert torch.load(io.BytesIO(archive(pickle.dumps(keyed, 2)))) == keyed
