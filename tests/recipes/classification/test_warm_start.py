"""`train --model FILE`, with a saved classifier."""

import shutil
from pathlib import Path

import pytest

from tests.recipes.classification.test_fine_tuning import EASY, QUICK, TEXTS
from tinygrad_nlp.data import Dataset, Split
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.classification import Classifier, task, train
from tinygrad_nlp.recipes.model_file import read_model_file

RELEASED = Path(__file__).parent.parent / "released"
STILL = {"epochs": 1, "lr": 1e-12, "head_lr": 1e-12}  # so the new model shows where it started
KINDS = {
    "cbow": {"model": "cbow", "ngrams": 2},
    "dan": {"model": "dan", "hidden_dim": 8},
    "lstm": {"model": "lstm", "dim": 8, "hidden_dim": 8, "epochs": 15},
    "fine-tuned": QUICK,
    "frozen": {"freeze": True, "lr": 0.03},
}


def dataset(texts, labels):
    rows = Split(texts, labels)
    return Dataset("rows", rows, rows, rows)


def odds(classifier, texts, first, second):
    found = classifier.predict(texts)
    return [each.probabilities[first] / each.probabilities[second] for each in found]


@pytest.fixture(params=KINDS)
def saved(request, tiny_bert, tmp_path):
    body = shutil.copytree(tiny_bert, tmp_path / "body")
    train(EASY, out=tmp_path / "saved", **{"model": body, **KINDS[request.param]})
    shutil.rmtree(body)
    return tmp_path / "saved"


def test_known_labels_start_as_they_were_and_a_new_one_is_learned(saved, tmp_path, caplog):
    more = dataset([*TEXTS, *["zork dull"] * 40], [*EASY.train.labels, *["average"] * 40])
    start = train(more, model=saved, **STILL).classifier
    assert start.labels == ["average", "bad", "good"]
    before = odds(Classifier.load(saved), TEXTS[:8], "good", "bad")
    assert odds(start, TEXTS[:8], "good", "bad") == pytest.approx(before, rel=1e-3)
    assert "will not give them" not in caplog.text
    assert (
        train(more, model=saved, out=tmp_path / "next", **QUICK | {"lr": 0.01}).test.accuracy == 1
    )
    assert Classifier.load(tmp_path / "next").evaluate(more.test).accuracy == 1
    assert read_model_file(tmp_path / "next", None)[1]["format_version"] == 2


@pytest.mark.parametrize(
    "name", ["v1-classifier", "v2-bilstm", "v2-fine-tuned", "v2-frozen", "v2-on-own-lm"]
)
def test_it_continues_from_a_released_file(name):
    old = Classifier.load(file := RELEASED / f"{name}.safetensors")
    rows = dataset(TEXTS[:12], (old.labels * 12)[:12])
    known = [" ".join(t for t in text.split() if t in old.vocabulary) for text in TEXTS[:4]]
    new = train(rows, model=file, **STILL).classifier
    for before, after in zip(old.predict(known), new.predict(known)):
        assert after.probabilities == pytest.approx(before.probabilities, abs=1e-4)


def test_frozen_vectors_stay_frozen_and_their_file_may_be_gone(write, tmp_path):
    vectors = write("vectors.txt", "superb 1 0 0\nawful 0 1 0\nunseen 0 0 1\n")
    old = train(EASY, vectors=vectors, freeze=True, out=tmp_path / "saved").classifier
    vectors.unlink()
    new = train(EASY, model=tmp_path / "saved", epochs=2).classifier
    assert new.model.embedding.weight.tolist() == old.model.embedding.weight.tolist()
    assert new.model.output.weight.tolist() != old.model.output.weight.tolist()


def test_what_changes_or_is_lost_is_said(cli, write, tmp_path):
    rows = "".join(
        f"{text} {at},{label}\n" for at, (text, label) in enumerate(zip(TEXTS, "xy" * 50))
    )
    data, file = write("rows.csv", "words,kind\n" + rows), tmp_path / "saved"
    cli("train", data, "--text-column", "words", "--label-column", "kind", "--out", file)
    assert "is too optimistic" in cli("train", data, "--model", file).err
    other = cli("train", write("other.csv", data.read_text().replace(",y", ",z")), "--model", file)
    assert "labels 'y' are not in the training rows" in other.err
    assert "New labels: 'z'" in other.err
    assert "is too optimistic" not in other.err
    assert (
        "--dim 64, so that cannot change" in cli("train", data, "--model", file, "--dim", 8).error
    )
    assert "would replace" in cli("train", data, "--model", file, "--out", file).error
    assert "with evaluate" in cli("compare", data, "--models", f"cbow,{file}").error


def test_it_resumes_only_from_the_same_file(tmp_path, monkeypatch):
    train(EASY, out=(file := tmp_path / "saved"), epochs=1)
    options = {"model": file, "epochs": 3}
    train(EASY, out=tmp_path / "whole", **options)
    with monkeypatch.context() as patched:
        patched.setattr(task.ClassificationTask, "finish", lambda *_: 1 / 0)
        for name in ("parts", "other"):
            with pytest.raises(ZeroDivisionError):
                train(EASY, out=tmp_path / name, **options)
    train(EASY, out=tmp_path / "parts", resume=True, **options)
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()
    train(EASY, out=file, epochs=2)
    with pytest.raises(InputError, match="cannot resume"):
        train(EASY, out=tmp_path / "other", resume=True, **options)
