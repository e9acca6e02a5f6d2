import itertools
import json
import math

import pytest

from tinygrad_nlp.data import ReadOptions, Split
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.classification import Classifier, explain_prediction, train

WORDS = {"fruit": "apple", "metal": "iron", "pet": "cat"}
SETS = [list(c) for size in range(4) for c in itertools.combinations(WORDS, size)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    rows = [
        {"text": " ".join([f"note{n % 7}", *map(WORDS.get, labels)]), "labels": labels}
        for n, labels in enumerate(SETS * 40)
    ]
    (folder / "a.json").write_text(json.dumps(rows))
    train(folder / "a.json", out=folder / "model")
    return folder / "a.json", folder / "model"


@pytest.mark.parametrize("model", ["cbow", "deep-cbow", "lstm"])
def test_every_model_learns_them(cli, files, model):
    found = cli("train", files[0], "--model", model, "--json").json
    assert found["multi_label"]
    assert found["test"]["micro_f1"] == found["test"]["macro_f1"] == 1
    assert found["test"]["threshold"] == found["validation"]["threshold"]


def test_predict_gives_every_label_that_reaches_the_threshold(cli, files, tmp_path):
    both, none = cli("predict", files[1], "note1 cat apple", "note1", "--json").json
    assert (set(both["labels"]), none["labels"]) == ({"fruit", "pet"}, [])
    assert sum(both["probabilities"].values()) > 1
    cli("predict", files[1], "note1 cat apple", "--output", tmp_path / "a.csv")
    assert ";".join(both["labels"]) in (tmp_path / "a.csv").read_text()


def test_evaluate_counts_each_label_and_lists_the_mistakes(cli, files, write, tmp_path):
    data = write("a.csv", "text,label\nnote1 cat iron,pet;metal\nnote1 apple,new\n")
    done = cli("evaluate", files[1], data, "--mistakes", tmp_path / "m.jsonl")
    assert "micro-F1 66.67%, macro-F1 50.00% on 2 texts" in done.out
    mistake = json.loads((tmp_path / "m.jsonl").read_text())
    assert (mistake["label"], mistake["predicted_label"]) == (["new"], ["fruit"])


def test_compare_goes_by_micro_f1(cli, files):
    out = cli("compare", files[0], "--seeds", "1,2", "--epochs", 2).out
    assert out.startswith("Micro-F1 on")
    assert "test Macro-F1" in out


def test_explain_sets_a_label_against_its_absence(cli, files, tmp_path):
    found = explain_prediction(Classifier.load(files[1]), "note1 cat apple cat", "fruit")
    assert max(found.tokens, key=lambda token: token.push).token == "apple"
    assert found.baseline + sum(t.push for t in found.tokens) == pytest.approx(found.margin, 1e-3)
    assert found.probabilities["fruit"] == pytest.approx(1 / (1 + math.exp(-found.margin)))
    said = cli("explain", files[1], "cat", "--html", tmp_path / "a.html").out
    assert "above that of 'not pet'" in said


def test_a_model_of_one_label_refuses_lists(toy_model):
    with pytest.raises(InputError, match="--multi-label"):
        Classifier.load(toy_model).evaluate(Split(["so so"], [["positive", "negative"]]))


def test_the_defaults_reach_their_mark_on_real_emotions(real_data):
    found = train(real_data("goemotions"), read=ReadOptions(no_header=True, multi_label=True)).test
    assert found.micro_f1 >= 0.547
    assert found.macro_f1 >= 0.403
