import io
from pathlib import Path

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import nn
from tinygrad_nlp.models import CBOW, RecurrentLM, Transformer


def test_a_nested_checkpoint_resumes_training(tmp_path):
    def start():
        model = nn.Linear(2, 1)
        return model, torch.optim.Adam(model.parameters(), lr=0.1)

    def step(model, optimizer):
        optimizer.zero_grad()
        model(torch.ones(2)).square().sum().backward()
        optimizer.step()

    first, second = start(), start()
    step(*first)
    notes = {"epoch": 3, 7: (None, "é", float("inf")), "history": [0.5]}
    torch.save({"parts": [part.state_dict() for part in first], "notes": notes}, tmp_path / "c.pt")
    loaded = torch.load(tmp_path / "c.pt", map_location=torch.device("cpu"), weights_only=True)
    for part, state in zip(second, loaded["parts"]):
        part.load_state_dict(state)
    step(*first), step(*second)
    assert torch.equal(first[0].weight, second[0].weight)
    assert loaded["notes"] == notes


def test_views_leaves_and_arrays_go_through_a_stream():
    stream = io.BytesIO()
    torch.save(
        [torch.arange(6).reshape(2, 3).T, torch.tensor(1.0, requires_grad=True), np.ones(2)], stream
    )
    stream.seek(0)
    view, leaf, array = torch.load(stream)
    assert view.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert (leaf.shape, leaf.requires_grad) == ((), True)
    assert isinstance(array, np.ndarray)


def test_a_version_1_file_loads():
    loaded = torch.load(Path(__file__).parents[1] / "recipes" / "released" / "v1-saved.safetensors")
    assert loaded["weights"]["w"].tolist() == [[1, 2]]
    assert loaded["more"] == (3, [None, "a"], {1: 0.5})


def test_what_cannot_be_saved_leaves_the_old_file(tmp_path):
    (tmp_path / "m.pt").write_text("previous")
    with pytest.raises(TypeError, match="generator"):
        torch.save(nn.Linear(1, 1).parameters(), tmp_path / "m.pt")
    assert (tmp_path / "m.pt").read_text() == "previous"
    with pytest.raises(FileNotFoundError):
        torch.load(tmp_path / "missing.pt")


def twin_in_pytorch(pytorch, model):
    """The same classes, from their own source, built on the real torch."""
    module = __import__(type(model).__module__, fromlist=["nn"])
    lines = Path(module.__file__).read_text().splitlines()
    names = {
        "nn": pytorch.nn,
        "Tensor": pytorch.Tensor,
        "arange": pytorch.arange,
        "cat": pytorch.cat,
    }
    names |= vars(pytorch.nn.functional) | {"__name__": "twin"}
    exec("\n".join(line for line in lines if not line.startswith("from tinygrad_nlp")), names)
    return names[type(model).__name__]


@pytest.mark.parametrize(
    ("kind", "args"), [(CBOW, (9, 2, 4)), (RecurrentLM, (9, 4)), (Transformer, (9, 8))]
)
def test_weights_move_to_and_from_pytorch(pytorch, peer, tmp_path, kind, args):
    def scores(model, library):
        output = model.eval()(library.tensor([[1, 5, 2, 8]]))
        return (output[0] if isinstance(output, tuple) else output).tolist()

    files, ours = peer("safetensors.torch"), kind(*args)
    twin = twin_in_pytorch(pytorch, ours)
    theirs = twin(*args)
    torch.save(ours.state_dict(), tmp_path / "ours")
    theirs.load_state_dict(files.load_file(tmp_path / "ours"))
    np.testing.assert_allclose(scores(ours, torch), scores(theirs, pytorch), atol=1e-5)

    theirs = twin(*args)
    files.save_file({k: v.clone() for k, v in theirs.state_dict().items()}, tmp_path / "theirs")
    ours.load_state_dict(torch.load(tmp_path / "theirs"))
    np.testing.assert_allclose(scores(ours, torch), scores(theirs, pytorch), atol=1e-5)
