"""Other libraries under `run`: those that work, and the error for those that cannot."""

import os

import pytest

from tests.conftest import ROOT


@pytest.fixture
def run_beside(python, write, tmp_path):
    """Runs a script, with libraries installed that need a part of torch which we lack."""
    for name in ("torchtext", "torchvision", "peft", "accelerate", "torchunknown"):
        write(f"site-packages/{name}/__init__.py", "import torch.hub")
        write(f"site-packages/{name}-9.0.dist-info/METADATA", f"Name: {name}\nVersion: 9.0\n")
    env = {"PYTHONPATH": os.pathsep.join([str(ROOT), str(tmp_path / "site-packages")])}

    def run(source):
        script = write("course/script.py", source)
        return python("-m", "tinygrad_nlp", "run", script, check=False, env=env)

    return run


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("from torchtext.vocab import Vocab", "torchtext is built on PyTorch"),
        ("import lightning as L", "lightning is built on PyTorch"),  # which is not installed
        ("import torchunknown", "torchunknown needs torch.hub"),
    ],
)
def test_the_error_names_the_library(run_beside, line, message):
    assert message in run_beside(line).err.splitlines()[-1]


def test_a_courses_own_file_may_have_a_librarys_name(run_beside, write):
    write("course/peft.py", "RANK = 4")
    assert run_beside("import peft; print(peft.RANK)").out == "4\n"


def test_transformers_gives_its_tokenizers_and_explains_its_models(run_beside, peer, tiny_bert):
    tokenizer = peer("transformers").AutoTokenizer.from_pretrained(tiny_bert)
    wanted = tokenizer(["a good film", "bad"], padding=True)["input_ids"]
    done = run_beside(
        f"""
import torch, transformers
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup
tokenizer = AutoTokenizer.from_pretrained({str(tiny_bert)!r})
ids = tokenizer(["a good film", "bad"], padding=True, return_tensors="pt")["input_ids"]
print(type(ids).__module__, ids.tolist())
folder = tokenizer.name_or_path
for use in ["BertModel", "pipeline", "Trainer", "AutoModel.from_pretrained(folder)"]:
    try:
        eval(f"transformers.{{use}}")
    except ImportError as error:
        print(error)
"""
    )
    first, *errors = done.out.splitlines()
    assert first == f"tinygrad_nlp.engine.tensor {wanted}", done.err
    assert ["tinygrad_nlp.hub loads" in error for error in errors] == [True] * 4


def test_datasets_gives_tensors(run_beside):
    done = run_beside(
        """
import datasets, torch
rows = datasets.Dataset.from_dict({"ids": [[1, 2], [3, 4]], "score": [0.5, 1.5]})
for batch in torch.utils.data.DataLoader(rows.with_format("torch"), batch_size=2):
    print(type(batch["ids"]).__module__, batch["ids"].tolist(), batch["score"])
"""
    )
    assert done.out == "tinygrad_nlp.engine.tensor [[1, 2], [3, 4]] tensor([0.5000, 1.5000])\n"


def test_einops_and_jaxtyping_give_what_they_give_on_pytorch(run_beside, peer, pytorch, capsys):
    peer("einops"), peer("jaxtyping")
    source = """
import einops, torch
from einops.layers.torch import Rearrange
from jaxtyping import Float, Int
x = torch.arange(12.0).reshape(2, 6).requires_grad_()
heads = Rearrange("t (h d) -> h t d", h=2)(x)
scores = einops.einsum(heads, heads, "h q d, h k d -> h q k")
einops.reduce(einops.repeat(scores, "h q k -> h q k 2"), "h q k n -> h", "max").sum().backward()
print(x.grad.tolist(), [isinstance(x, kind[torch.Tensor, "t d"]) for kind in (Float, Int)])
"""
    exec(source, {})
    assert run_beside(source).out == capsys.readouterr().out
