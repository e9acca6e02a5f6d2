"""`train --model` with a pretrained body, and Hub classifiers as they are."""

import itertools
import shutil

import numpy as np
import pytest

import tinygrad_nlp as torch
from tests.repositories import edited
from tinygrad_nlp import hub
from tinygrad_nlp.data import Corpus, Dataset, Split
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models import Bert
from tinygrad_nlp.recipes import language, training
from tinygrad_nlp.recipes.classification import Classifier, compare, families, train
from tinygrad_nlp.recipes.classification.fine_tuning import FineTuningTask

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXTS = [
    f"{'the ' * extra}{thing} was {word}"
    for extra in range(6)
    for thing in ("plot", "cast", "movie", "pace")
    for word in ("superb", "awful")
] * 2
ROWS = Split(TEXTS, ["good" if "superb" in text else "bad" for text in TEXTS])
EASY = Dataset("easy", ROWS, ROWS, ROWS)
QUICK = {"epochs": 8, "lr": 3e-3, "head_lr": 0.03, "batch_size": 8}


@pytest.fixture
def body(request, tmp_path):
    """A copy, which a test may delete."""
    if request.param.startswith("tiny"):
        return shutil.copytree(request.getfixturevalue(request.param), tmp_path / "body")
    corpus = Corpus("easy", {"train": lambda: (f"{text}\n" for text in TEXTS)})
    language.train(corpus, model=request.param, dim=32, epochs=10, out=tmp_path / "body")
    return tmp_path / "body"


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("body", ["tiny_bert", "tiny_llama", "lstm", "transformer"], indirect=True)
def test_it_learns_and_its_file_stands_alone(body, freeze, cli, tmp_path):
    options = {"freeze": True, "lr": 0.03} if freeze else QUICK
    result = train(EASY, model=body, out=(file := tmp_path / "model"), **options)
    assert result.test.accuracy == 1
    body.rename(tmp_path / "gone")
    assert Classifier.load(file).evaluate(ROWS) == result.test
    texts = ["the plot was superb", "", "zork " * 500, "cast was awful"]
    together = cli("predict", file, *texts, "--json").json
    assert [together[0]["label"], together[3]["label"]] == ["good", "bad"]
    for text, found in zip(texts, together):
        (alone,) = result.classifier.predict(text)
        assert found["probabilities"] == pytest.approx(alone.probabilities, abs=1e-4)
    said = cli("explain", file, texts[0], "--html", tmp_path / "page.html").out
    assert "above that of 'bad'" in said
    assert "the plot was superb" in (tmp_path / "page.html").read_text("utf-8")


def test_freezing_reads_each_text_once_and_changes_only_the_head(tiny_bert, monkeypatch):
    rows, forward = [], Bert.forward
    monkeypatch.setattr(Bert, "forward", lambda *args: rows.append(len(args[1])) or forward(*args))
    frozen = train(EASY, model=tiny_bert, freeze=True, epochs=3).classifier.model.body
    assert sum(rows) == 3 * len(ROWS)
    tuned = train(EASY, model=tiny_bert, epochs=1).classifier.model.body
    before = list(hub.load_model(tiny_bert).parameters())
    assert all(map(torch.equal, frozen.parameters(), before))
    assert not torch.equal(tuned.blocks[0].widen.weight, frozen.blocks[0].widen.weight)


def test_the_head_and_the_body_each_have_their_rate(tiny_bert):
    options = {"epochs": 1, "batch_size": 1000, "warmup": 0, "weight_decay": 0}
    model = train(EASY, model=tiny_bert, head_lr=0.25, **options).classifier.model
    assert model.head[-1].weight.abs().max().item() == pytest.approx(0.25, rel=1e-2)


@pytest.mark.parametrize("length", [{}, {"epochs": 1}])
def test_min_steps_is_said_to_be_unused_only_beside_epochs(tiny_bert, caplog, length):
    train(EASY, model=tiny_bert, min_steps=1, **length)
    assert ("does not use --min-steps" in caplog.text) == bool(length)


@pytest.mark.parametrize(("min_steps", "epochs"), [(1, 2), (25, 3), (10**6, 20)])
def test_it_takes_whole_epochs_until_it_has_its_steps(tiny_bert, min_steps, epochs):
    # An epoch is 12 steps, and the two labels ask for 24.
    result = train(EASY, model=tiny_bert, batch_size=8, min_steps=min_steps)
    assert len(result.history) == epochs


@pytest.mark.parametrize("class_weights", ["none", "balanced"])
def test_a_batch_in_pieces_makes_the_same_step(tiny_bert, tmp_path, monkeypatch, class_weights):
    quiet = edited(tiny_bert, tmp_path, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    skewed = Split(TEXTS, ["long" if len(text) > 33 else "short" for text in TEXTS])
    options = {"model": quiet, "epochs": 1, "optimizer": "sgd", "class_weights": class_weights}
    options["weight_decay"] = 0  # padding counts as a use of row 0, and only used rows decay
    whole = train(Dataset("", skewed, skewed, None), **options)
    monkeypatch.setattr(families, "TOKENS_AT_ONCE", 40)
    pieces = train(Dataset("", skewed, skewed, None), **options)
    assert pieces.history[0] == pytest.approx(whole.history[0], abs=1e-5)
    for a, b in zip(*(result.classifier.model.parameters() for result in (whole, pieces))):
        assert torch.allclose(a, b, atol=1e-5)


@pytest.mark.parametrize("step", [2, 5])
def test_it_resumes_within_an_epoch(tiny_bert, tmp_path, monkeypatch, caplog, step):
    options = {"model": tiny_bert, "epochs": 2}
    whole = train(EASY, out=tmp_path / "whole", **options)
    monkeypatch.setattr(training, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    steps, loss_of = itertools.count(1), FineTuningTask._loss_in_pieces

    def interrupted(task, rows):
        if next(steps) == step:
            raise KeyboardInterrupt
        return loss_of(task, rows)

    monkeypatch.setattr(FineTuningTask, "_loss_in_pieces", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(EASY, out=tmp_path / "parts", **options)
    assert train(EASY, out=tmp_path / "parts", resume=True, **options).history == whole.history
    assert next(steps) == 2 * 3 + 2, "no step is made twice"
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.parametrize("options", [QUICK, {"freeze": True, "lr": 0.03}])
def test_many_labels(tiny_bert, tmp_path, options):
    labels = [tuple(word for word in ("plot", "superb") if word in text) for text in TEXTS]
    rows = Split(TEXTS, labels)
    train(Dataset("", rows, rows, rows), model=tiny_bert, out=tmp_path / "model", **options)
    found = Classifier.load(tmp_path / "model").predict(["plot was superb", "cast was awful"])
    assert [sorted(each.labels) for each in found] == [["plot", "superb"], []]


def test_each_run_of_a_comparison_starts_from_the_pretrained_weights(tiny_bert, monkeypatch):
    starts, begin = [], FineTuningTask.losses

    def recorded(task, done):
        starts.append(task.model.body.blocks[0].widen.weight.detach().clone())
        return begin(task, done)

    monkeypatch.setattr(FineTuningTask, "losses", recorded)
    compare(EASY, ["cbow", str(tiny_bert)], seeds=[1, 2], epochs=1, jobs=1)
    pretrained = hub.load_model(tiny_bert).blocks[0].widen.weight
    assert [torch.equal(start, pretrained) for start in starts] == [True, True]


def test_a_bag_is_compared_with_a_frozen_model(tiny_bert):
    options = {"seeds": [1], "epochs": 2}
    both = compare(EASY, ["cbow", tiny_bert], freeze=True, **options)
    bag = compare(EASY, ["cbow"], **options)
    frozen = compare(EASY, [tiny_bert], freeze=True, **options)
    assert both.runs == bag.runs + frozen.runs
    with pytest.raises(InputError, match="--freeze needs"):
        compare(EASY, ["cbow", "dan"], freeze=True)


@pytest.mark.parametrize(
    ("options", "warns"),
    [({"head_lr": 1e-4}, True), ({}, False), ({"label_smoothing": 0.6}, False)],
)
def test_a_run_that_is_right_but_unsure_says_that_it_stopped_early(tiny_bert, options, warns):
    result = train(EASY, model=tiny_bert, **QUICK | options)
    assert result.validation.accuracy == 1
    sureness = [max(each.probabilities.values()) for each in result.classifier.predict(TEXTS)]
    assert result.validation.confidence == pytest.approx(np.mean(sureness))
    assert any("stopped early" in warning for warning in result.warnings) == warns


def test_what_cannot_be_fine_tuned_is_said(cli, tiny_bert, tmp_path):
    language.train(model="ngram", out=tmp_path / "counts")
    assert "no weights to fine-tune" in cli("train", "--model", tmp_path / "counts").error
    assert "There is no 'bert'" in cli("train", "--model", "bert").error
    assert "Fine-tune it first" in cli("predict", tiny_bert, "a text").error
    folder = edited(tiny_bert, tmp_path / "copy")
    for name in ("model.safetensors", "config.json", "vocab.txt"):
        with pytest.raises(InputError, match="replace the model that training starts from"):
            train(model=folder, out=folder / name)


def test_a_hub_classifier_is_used_as_it_is(real_model, peer, cli, write, tmp_path):
    texts = ["A warm and funny film.", "Two hours that I will never get back.", "so " * 600]
    found = cli("predict", real_model(SST2), *texts, "--json").json
    theirs = peer("transformers").pipeline("text-classification", SST2)(texts, truncation=True)
    assert [each["label"] for each in found] == [each["label"] for each in theirs]
    best = [max(each["probabilities"].values()) for each in found]
    np.testing.assert_allclose(best, [each["score"] for each in theirs], atol=1e-3)
    for labels in (("pos", "neg"), (1, 0), ("Positive", "Negative")):
        rows = "".join(f"{text},{label}\n" for text, label in zip(texts, labels))
        file = write("rows.csv", "text,label\n" + rows)
        assert cli("evaluate", SST2, file, "--json").json["accuracy"] == 1
    Classifier.load(SST2).save(tmp_path / "copy")
    assert cli("predict", tmp_path / "copy", *texts, "--json").json == found
