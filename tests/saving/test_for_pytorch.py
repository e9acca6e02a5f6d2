"""What `save` writes where `torch` is this package."""

import argparse
import collections
import enum
import io
import sys
from unittest.mock import patch

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import nn
from tinygrad_nlp.compat.version import VERSION

either_format = pytest.mark.parametrize("is_zip", [True, False])
Pair = collections.namedtuple("Pair", ["left", "right"])
DTYPES = ["bool", "float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8"]


class Words(torch.utils.data.Dataset):
    def __getitem__(self, index):
        return self.words[index]


def save(value, target, is_zip=True, **options):
    """As under `compat.install()`, which cannot be undone."""
    with patch.dict(sys.modules, torch=torch):
        torch.save(value, target, _use_new_zipfile_serialization=is_zip, **options)
    return target


@either_format
def test_pytorch_reads_a_checkpoint_by_default(pytorch, tmp_path, is_zip):
    model = nn.Sequential(nn.Embedding(3, 2), nn.Linear(2, 3), nn.BatchNorm1d(3))
    model[1].weight = model[0].weight
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [1, 2])
    model(torch.tensor([0, 1])).square().sum().backward()
    optimizer.step()
    notes = {"loss": np.float64(0.5), "right": np.int64(3), "version": VERSION}
    notes["words"] = collections.defaultdict(lambda: 0, {"é": 1})
    saved = {"model": model.state_dict(), "adam": optimizer.state_dict(), "notes": notes}
    saved["schedule"] = schedule.state_dict()
    path = save(saved, tmp_path / "c.pt", is_zip, pickle_protocol=5)
    for found in pytorch.load(path), pytorch.load(path, mmap=is_zip), torch.load(path):
        assert found["notes"] == notes
        assert found["schedule"] == saved["schedule"]
        for name, tensor in saved["model"].items():
            assert found["model"][name].tolist() == tensor.tolist()
        moment = found["adam"]["state"][0]["exp_avg"]
        assert moment.tolist() == saved["adam"]["state"][0]["exp_avg"].tolist()
        found["model"]["0.weight"].zero_()
        assert not found["model"]["1.weight"].any()


@either_format
def test_views_dtypes_and_their_kin_keep_their_types(pytorch, tmp_path, is_zip):
    base = torch.arange(12.0).reshape(3, 4).clone()
    tensors = [base, base[1:, ::2].T, base[2, 1], base[:0], base[0].expand(2, 4), base.flip(0)]
    tensors += [torch.zeros(0, 3), torch.from_numpy(np.arange(6.0)[::-2])]
    tensors += [base.to(getattr(torch, name)) for name in DTYPES]
    if is_zip:
        tensors.append(torch.from_numpy(np.arange(3, dtype=np.uint16))[1:])
    weight = nn.Parameter(torch.ones(2))
    others = [base.shape, torch.int8, torch.device("cpu"), {1}, b"", b"\xff", torch.bfloat16]
    path = save([tensors, [weight, weight, weight * 2], others], tmp_path / "t.pt", is_zip)
    for engine in pytorch, torch:
        found, (first, second, product), kin = engine.load(path)
        for got, wanted in zip(found, tensors, strict=True):
            np.testing.assert_array_equal(got.numpy(), wanted.numpy(), strict=True)
        found[1].zero_()
        assert found[0][1].tolist() == [0, 5, 0, 7]
        assert (type(first), first is second) == (engine.nn.Parameter, True)
        assert product.requires_grad
        assert type(kin[0]) is engine.Size
        assert kin[:3] == [(3, 4), engine.int8, engine.device("cpu")]
        assert kin[3:] == [{1}, b"", b"\xff", engine.bfloat16]


@either_format
def test_arrays_and_namedtuples_need_trust_only_in_pytorch(pytorch, tmp_path, is_zip):
    array = np.arange(600, dtype=">f4").reshape(20, 30).T
    saved = array, Pair(1, [2]), torch.tensor([[1, 5], [3, 2]]).max(0)
    path = save(saved, tmp_path / "t.pt", is_zip)
    for found in pytorch.load(path, weights_only=False), torch.load(path):
        assert (type(found[0]), found[0].tolist()) == (np.ndarray, array.tolist())
        assert (type(found[1]), found[1]) == (Pair, saved[1])
        assert (found[2].values.tolist(), found[2].indices.tolist()) == ([3, 5], [1, 0])


@either_format
def test_plain_data_of_local_classes_loads_without_trust(tmp_path, is_zip):
    first = collections.namedtuple("Local", ["a"])
    second = collections.namedtuple("Local", ["b", "c"])
    saved = [first(1), second(2, 3), enum.IntEnum("Label", ["good"]).good]
    found = torch.load(save(saved, tmp_path / "t.pt", is_zip))
    assert (found[0].a, found[1].c, found[2]) == (1, 3, 1)


def test_objects_and_data_sets_go_to_pytorch(pytorch, tmp_path):
    rows = torch.utils.data.Subset(torch.utils.data.TensorDataset(torch.arange(4)), [3, 1])
    words = Words()
    words.words = np.array(["a", "b"])
    options = argparse.Namespace(dtype=torch.float32, mean=np.ones(2, "f"), best=np.float32(2))
    path = save([rows, words, options], tmp_path / "t.pt")
    for engine in pytorch, torch:
        rows, words, options = engine.load(path, weights_only=False)
        assert (type(rows), rows[0][0].item(), words[1]) == (engine.utils.data.Subset, 3, "b")
        assert (options.dtype, options.mean.tolist()) == (engine.float32, [1, 1])
        assert type(options.best) is np.float32


def test_a_whole_module_stays_in_our_format_with_a_warning(tmp_path):
    model = nn.Linear(2, 2)
    with pytest.warns(UserWarning, match="PyTorch cannot: it holds a whole Linear.*state_dict"):
        save({"model": model}, tmp_path / "m.pt")
    twin = torch.load(tmp_path / "m.pt", weights_only=False)["model"]
    assert torch.equal(twin(torch.ones(2)), model(torch.ones(2)))


def test_the_name_or_a_plain_import_chooses_safetensors(peer, tmp_path):
    state = {"w": torch.ones(2)}
    save(state, tmp_path / "a.safetensors")
    with open(tmp_path / "b.safetensors", "wb") as file:
        save(state, file)
    torch.save(state, tmp_path / "c.pt")
    for path in tmp_path.iterdir():
        assert peer("safetensors.numpy").load_file(path)["w"].tolist() == [1, 1]


def test_one_stream_holds_several_saves():
    inner = save(1, io.BytesIO()).getvalue()  # an archive's end, inside another archive
    values = [list(inner), [1, 2], [3], [4, 5]]
    stream = io.BytesIO()
    stream.write(b"head")
    save(torch.tensor(values[0], dtype=torch.uint8), stream)
    save(torch.tensor(values[1]), stream, is_zip=False)
    torch.save(torch.tensor(values[2]), stream)
    save(torch.tensor(values[3]), stream)
    stream.seek(4)
    assert [torch.load(stream).tolist() for _ in values] == values
    with pytest.raises(EOFError, match=r"seek\(0\)"):
        torch.load(stream)
