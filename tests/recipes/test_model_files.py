import json
import pickle
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import safetensors.numpy

import tinygrad_nlp as torch
from tinygrad_nlp.api.serialization import read_safetensors, write_safetensors
from tinygrad_nlp.data import Dataset, Split
from tinygrad_nlp.recipes.classification import Classifier, train

# Written by the first release. They are never regenerated: every release must open them.
RELEASED = Path(__file__).parent / "released"


def test_a_version_1_classifier_gives_the_same_predictions():
    expected = json.loads((RELEASED / "v1-classifier.json").read_text())
    classifier = Classifier.load(RELEASED / "v1-classifier.safetensors")
    for found, wanted in zip(classifier.predict(each["text"] for each in expected), expected):
        assert found.label == wanted["label"]
        assert found.probabilities == pytest.approx(wanted["probabilities"], abs=1e-6)


def test_a_setting_that_a_version_1_file_lacks_has_its_old_default(tmp_path):
    path = RELEASED / "v1-classifier.safetensors"
    whole = Classifier.load(path)
    settings = {k: v for k, v in vars(whole.settings).items() if k not in ("pooling", "epochs")}
    (tmp_path / "m").write_bytes(with_header(path, settings=settings))
    assert Classifier.load(tmp_path / "m").predict("not bad") == whole.predict("not bad")
    whole.save(tmp_path / "new")
    assert Classifier.load(tmp_path / "new").predict("not bad") == whole.predict("not bad")


def test_a_version_1_checkpoint_resumes_with_the_defaults_of_its_time(tmp_path, monkeypatch):
    expected = json.loads((RELEASED / "v1-dan.json").read_text())
    shutil.copy(RELEASED / "v1-dan.checkpoint", tmp_path / "m.checkpoint")
    with monkeypatch.context() as patch:  # it is stopped once more, with a checkpoint of today's
        patch.setattr(Classifier, "_save", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            train(out=tmp_path / "m", resume=True, **expected["options"])
    result = train(out=tmp_path / "m", resume=True, **expected["options"])
    losses = [record["train_loss"] for record in result.history]
    assert losses == pytest.approx(expected["train_losses"], rel=1e-4)


def test_a_vocabulary_too_large_for_the_header_is_kept(tmp_path):
    rows = Split([letter * 9_000_000 for letter in "éü"], ["a", "b"])  # 108 MB with its escapes
    trained = train(
        Dataset("long", rows, rows, None), out=tmp_path / "m", tokenizer="whitespace", epochs=1
    )
    assert Classifier.load(tmp_path / "m").vocabulary.tokens == trained.classifier.vocabulary.tokens
    torch.save({"words": rows.texts}, tmp_path / "saved")
    assert torch.load(tmp_path / "saved") == {"words": rows.texts}


def test_an_ngram_file_with_a_short_vocabulary_is_refused(cli, tmp_path):
    short = with_header(RELEASED / "v1-ngram.safetensors", vocabulary=["<pad>", "<unk>", "a"])
    (tmp_path / "m").write_bytes(short)
    assert "damaged" in cli("lm", "next", tmp_path / "m", "a").error


def test_a_view_is_saved_as_it_reads(tmp_path):
    write_safetensors(tmp_path / "t", {"x": torch.arange(6).reshape(2, 3).T}, {})
    assert read_safetensors(tmp_path / "t")[0]["x"].tolist() == [[0, 3], [1, 4], [2, 5]]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("loading a model ran code",)


def with_header(path, other_arrays=(), **changes):
    tensors, metadata = read_safetensors(path)
    header = {**json.loads(metadata["tinygrad_nlp"]), **changes}
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()} | dict(other_arrays)
    return safetensors.numpy.save(arrays, {"tinygrad_nlp": json.dumps(header)})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.read_bytes()[:-10], "cut short"),
        (lambda path: b"", "not a safetensors file"),
        (lambda path: pickle.dumps(Trap()), "Pickled"),
        (lambda path: safetensors.numpy.save({}), "not a tinygrad-nlp model"),
        (lambda path: with_header(path, format_version=4), "Upgrade"),
        (lambda path: with_header(path, labels=["one"]), "damaged"),
        (lambda path: with_header(path, columns={"text_column": 3}), "damaged"),
        (lambda path: with_header(path, {"vocabulary": np.zeros(3, np.uint8)}), "damaged"),
        (lambda path: with_header(path, {"output.bias": np.full(2, np.nan, "f")}), "NaN"),
        (lambda path: with_header(path, kind="checkpoint"), "holds a checkpoint"),
    ],
)
def test_a_file_that_is_no_model_gets_a_clear_error(cli, toy_model, tmp_path, spoil, message):
    (tmp_path / "spoiled").write_bytes(spoil(toy_model))
    assert message in cli("predict", tmp_path / "spoiled", "text").error
