"""No command replaces a file that it reads, or deletes one that is not its own."""

import contextlib
import os
import shutil

import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import explain

ROWS = "text,label\n" + "good film,yes\nbad film,no\n" * 20


@pytest.fixture
def symlink(unavailable):
    def make(target, link):
        with contextlib.suppress(OSError):
            os.symlink(os.path.normpath(target), link)
        if not os.path.islink(link):
            unavailable("symbolic links cannot be made: on Windows, switch on Developer Mode")

    return make


@pytest.fixture
def files(tmp_path, monkeypatch, write, symlink, tiny_bert, toy_model):
    monkeypatch.chdir(tmp_path)
    write("d.csv", ROWS)
    write("elsewhere/train.csv", ROWS)
    write("train.py", "import helper")
    write("helper.py", "x = 1")
    write("page.html", "<p>a page that the script reads</p>")
    write("vectors.txt", "good 1 0\nbad 0 1\n")
    write("mine.checkpoint", "my own notes")
    for name in "abc":
        write(f"classes/pos/{name}1", "good")
        write(f"classes/neg/{name}1", "bad")
    shutil.copy(toy_model, "toy.safetensors")
    shutil.copytree(tiny_bert, "bert")
    os.mkdir("linked")
    os.mkdir("through")
    os.replace("bert/config.json", "config")
    symlink("../config", "bert/config.json")
    symlink("../d.csv", "linked/train.csv")
    symlink("../elsewhere", "through/train")
    symlink("d.csv", "d.png")
    symlink("vectors.txt", "v.png")
    return lambda: {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "train d.csv --out d.csv",
        "train linked --out d.csv",
        "train through --out elsewhere/train.csv",
        "train through --out elsewhere/more.csv",
        "train classes --out classes/pos/a1",
        "train d.csv --plot d.png",
        "train d.csv --vectors vectors.txt --out vectors.txt",
        "train d.csv --vectors vectors.txt --plot v.png",
        "train d.csv --vectors bert --out bert/model.safetensors",
        "train d.csv --model bert --out config",
        "train d.csv --out mine",
        "train d.csv --out mine --resume",
        "lm train linked --out d.csv",
        "lm train d.csv --out mine",
        "lm train d.csv --plot d.png",
        "vectors train linked --out d.csv",
        "vectors plot vectors.txt --out v.png",
        "evaluate toy.safetensors linked --mistakes d.csv",
        "predict toy.safetensors --input linked/train.csv --output d.csv",
        "explain bert good --html bert/model.safetensors",
        "explain bert good --html bert/vocab.txt",
        "explain toy.safetensors good --html toy.safetensors",
        "run --html train.py train.py",
        "run --html helper.py train.py",
        "run --html page.html train.py --input=page.html",
    ],
)
def test_a_command_that_would_lose_a_file_is_refused(cli, files, command):
    before = files()
    message = cli(*command.split()).error
    assert "would replace" in message or "Move it away" in message
    assert files() == before


def test_a_model_in_the_hubs_cache_is_guarded_too(cli, write, symlink, monkeypatch):
    blob = write("cache/models--some--bert/blobs/1234", "weights")
    link = write("cache/models--some--bert/snapshots/1/config.json", "{}").with_name(
        "model.safetensors"
    )
    symlink(blob, link)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(blob.parents[2]))
    assert "would replace the model" in cli("explain", "some/bert", "good", "--html", link).error


@pytest.mark.parametrize("out", ["linked/model.safetensors", "linked/model", "bert/my.safetensors"])
def test_results_may_stay_beside_their_inputs_and_be_made_again(cli, files, out):
    model = ["--model", "bert", "--freeze"] if out.startswith("bert") else []
    for _ in range(2):
        assert cli("train", "linked", "--out", out, "--epochs", 1, *model).status == 0
    assert not os.path.exists(f"{out}.checkpoint")


def test_a_finding_spells_out_control_characters_in_a_name():
    model = torch.nn.ModuleDict({"used": torch.nn.Linear(1, 1), "\x1b[2J": torch.nn.Linear(1, 1)})
    text = "".join(map(str, explain.diagnose(model, model["used"](torch.ones(1)).sum())))
    assert "\\x1b[2J" in text
    assert "\x1b" not in text
