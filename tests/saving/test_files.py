"""PyTorch's files, whole objects, and files that try to run code."""

import collections
import io
import os
import pickle
import zipfile
from typing import NamedTuple

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import nn
from tinygrad_nlp.errors import InputError

either_format = pytest.mark.parametrize("is_zip", [True, False])


class Pair(NamedTuple):
    left: object
    right: object


class Trap:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


@pytest.fixture
def from_pytorch(pytorch, tmp_path):
    def save(value, is_zip=True):
        pytorch.save(value, tmp_path / "theirs.pt", _use_new_zipfile_serialization=is_zip)
        return tmp_path / "theirs.pt"

    return save


@either_format
def test_tensors_and_containers_come_from_pytorch(pytorch, from_pytorch, is_zip):
    base = pytorch.arange(12.0).reshape(3, 4)
    tensors = [base, base[1:, ::2].t(), base.half(), base.long(), base > 3, base[0, 1], base[:0]]
    saved = {
        "tensors": [*tensors, base.bfloat16(), base[0].expand(2, 4)],
        "weight": pytorch.nn.Parameter(base + 1),
        "plain": ({1}, b"\xff", "é", base.shape, collections.Counter("aab"), pytorch.float32),
    }
    found = torch.load(from_pytorch(saved, is_zip), map_location={"cuda:0": "cpu"})
    assert [x.tolist() for x in found["tensors"]] == [x.tolist() for x in saved["tensors"]]
    assert [x.dtype for x in found["tensors"][:7]] == [x.numpy().dtype for x in tensors]
    assert (type(found["weight"]), found["weight"].requires_grad) == (nn.Parameter, True)
    assert found["plain"] == (*saved["plain"][:-1], torch.float32)
    found["tensors"][1].zero_()
    assert found["tensors"][0][1].tolist() == [0, 5, 0, 7]


@either_format
def test_a_whole_module_comes_from_pytorch_if_it_is_trusted(pytorch, from_pytorch, is_zip):
    layers = pytorch.nn
    model = layers.Sequential(
        layers.Embedding(5, 4),
        layers.TransformerEncoderLayer(4, 2, 3),
        layers.BatchNorm1d(3),
        layers.Conv1d(3, 2, 1),
        layers.LSTM(4, 2, bidirectional=True),
    ).eval()
    with pytest.raises(pickle.UnpicklingError, match="weights_only=False"):
        torch.load(from_pytorch(model, is_zip))
    ours, ids = torch.load(from_pytorch(model, is_zip), weights_only=False), [[1, 2, 3]]
    assert list(ours.state_dict()) == list(model.state_dict())
    wanted = torch.tensor(model(pytorch.tensor(ids))[0].tolist())
    torch.testing.assert_close(ours(torch.tensor(ids))[0], wanted)


@pytest.mark.parametrize("writer", ["ours", "zip", "old"])
def test_a_file_runs_code_only_if_it_is_trusted(request, tmp_path, writer):
    trap, path = {"weights": [Trap(tmp_path / "ran")]}, tmp_path / "ours.pt"
    if writer == "ours":
        torch.save(trap, path)
    else:
        path = request.getfixturevalue("from_pytorch")(trap, writer == "zip")
    for options in {}, {"weights_only": True}:
        with pytest.raises(InputError, match=r"mkdir.*weights_only=False"):
            torch.load(path, **options)
    assert not (tmp_path / "ran").exists()
    torch.load(path, weights_only=False)
    assert (tmp_path / "ran").exists()


def archive(program):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as packed:
        packed.writestr("a/data.pkl", program), packed.writestr("a/data/0", bytes(8))
    return io.BytesIO(file.getvalue())


def test_a_file_cannot_alter_a_class_or_read_past_its_storage():
    torch.load(archive(b"ccollections\nCounter\nN}Vspoiled\nI1\ns\x86b."))
    assert not hasattr(collections.Counter, "spoiled")
    storage = b"(Vstorage\nctorch\nFloatStorage\nV0\ntQ"
    view = b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + b"I0\n(I%d\nt(I1\nttR."
    assert torch.load(archive(view % 2)).tolist() == [0, 0]
    with pytest.raises(InputError, match="damaged"):
        torch.load(archive(view % 3))


@either_format
def test_a_file_that_was_cut_short_is_refused(pytorch, from_pytorch, is_zip):
    path = from_pytorch(pytorch.ones(9), is_zip)
    with pytest.raises(InputError, match="damaged"):
        torch.load(io.BytesIO(path.read_bytes()[:-32]))


def test_a_dataset_and_a_schedule_from_pytorch_go_on(pytorch, from_pytorch):
    def schedule(engine):
        optimizer = engine.optim.SGD([engine.ones(1, requires_grad=True)], lr=1)
        return engine.optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: 0.5**epoch)

    saved = pytorch.utils.data.TensorDataset(pytorch.arange(3)), schedule(pytorch).state_dict()
    dataset, state = torch.load(from_pytorch(saved, True), weights_only=False)
    (ours := schedule(torch)).load_state_dict(state)
    ours.step()
    assert (dataset[2][0].item(), ours.get_last_lr()) == (2, [0.5])


def test_our_own_objects_come_back(tmp_path):
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    model[1].weight = model[0].weight
    torch.save(model, tmp_path / "m")
    twin = torch.load(tmp_path / "m", weights_only=False)
    assert twin[1].weight is twin[0].weight
    assert torch.equal(twin(torch.ones(2)), model(torch.ones(2)))
    for value in Pair(1, [2]), collections.Counter("aa"), {1, b"x", torch.float32}, torch.Size([1]):
        torch.save(value, tmp_path / "v")
        assert (type(found := torch.load(tmp_path / "v")), found) == (type(value), value)


@either_format
@pytest.mark.parametrize("weights_only", [None, False])
def test_versions_picks_arrays_and_negated_views_come_from_pytorch(
    pytorch, from_pytorch, is_zip, weights_only
):
    base = pytorch.tensor([[1.0, 5.0], [3.0, 2.0]])
    saved = pytorch.__version__, base.max(0), base, pytorch._neg_view(base[1])
    saved += np.float32(0.5), np.arange(6).reshape(2, 3).T
    found = torch.load(from_pytorch(saved, is_zip), weights_only=weights_only)
    assert found[0] == str(pytorch.__version__)
    assert found[0] > "2.9"
    assert (found[1].values.tolist(), found[1].indices.tolist()) == ([3, 5], [1, 0])
    assert (found[2][1].tolist(), found[3].tolist()) == ([3, 2], [-3, -2])
    assert (found[4], found[5].tolist()) == (0.5, [[0, 3], [1, 4], [2, 5]])


@pytest.mark.parametrize("protocol", [1, 3, 4, 5])
def test_pytorch_may_use_another_protocol(pytorch, tmp_path, protocol):
    plain = [{1}, frozenset([(2,)]), b"a", bytearray(b"b"), 1j, {"a": 1, "b": 2}]
    pytorch.save([pytorch.ones(1), np.ones(1), *plain], tmp_path / "t", pickle_protocol=protocol)
    tensor, array, *rest = torch.load(tmp_path / "t")
    assert (tensor.tolist(), array.tolist(), rest) == ([1], [1], plain)


def test_a_big_endian_file_is_refused():
    with zipfile.ZipFile(file := archive(b"N."), "a") as packed:
        packed.writestr("a/byteorder", "big")
    with pytest.raises(InputError, match="big-endian"):
        torch.load(io.BytesIO(file.getvalue()))


def test_bfloat16_safetensors_become_float32(pytorch, peer, tmp_path):
    peer("safetensors.torch").save_file({"w": pytorch.tensor([1.5, -3]).bfloat16()}, tmp_path / "w")
    found = torch.load(tmp_path / "w")["w"]
    assert (found.dtype, found.tolist()) == (torch.float32, [1.5, -3])
