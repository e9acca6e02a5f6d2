import pytest

import tinygrad_nlp as torch
from tinygrad_nlp.data import Dataset, Split
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.classification import Classifier, Settings, compare, train
from tinygrad_nlp.recipes.classification.task import ClassificationTask
from tinygrad_nlp.recipes.settings import OPTIMIZERS


def test_each_kind_of_toy_sentence_needs_more_of_a_model():
    shallow, deep = (train(model=name).test.accuracy_by_kind for name in ("cbow", "deep-cbow"))
    assert shallow["single words"] == deep["single words"] == deep["combinations"] == 1
    assert shallow["combinations"] <= 0.75
    assert shallow["word order"] == deep["word order"] == 0.5


def test_the_seed_decides_the_result_and_leaves_the_default_stream_alone():
    expected = torch.rand(1)
    torch.manual_seed(0)
    a, b, c = (train(model="deep-cbow", epochs=1, seed=seed).history for seed in (1, 1, 2))
    assert a == b != c
    assert torch.equal(torch.rand(1), expected)


def test_the_best_epoch_is_kept_and_test_is_scored_once(monkeypatch):
    scored, evaluate = [], ClassificationTask.evaluate
    monkeypatch.setattr(
        ClassificationTask, "evaluate", lambda *args: scored.append(args[1]) or evaluate(*args)
    )
    rows, opposite = Split(["a", "b"], ["x", "y"]), Split(["a", "b unseen"], ["y", "x"])
    result = train(Dataset("contrary", rows, opposite, rows), epochs=30, lr=0.1)
    assert result.best_epoch < 30
    assert result.validation.loss == result.history[result.best_epoch - 1]["validation_loss"]
    assert scored.count("test") == 1
    assert "unseen" not in result.classifier.vocabulary


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer_learns_at_its_default_rate(optimizer):
    result = train(optimizer=optimizer, schedule="cosine", warmup=0.1, clip=5.0)
    assert result.test.accuracy_by_kind["single words"] > 0.95


def test_a_saved_model_predicts_the_same(tmp_path):
    classifier = train(model="deep-cbow", tokenizer="char", epochs=1).classifier
    classifier.save(tmp_path / "model")
    texts = ["not bad", "", "新しい"]
    assert Classifier.load(tmp_path / "model").predict(texts) == classifier.predict(texts)


def test_a_comparison_reports_runs_intervals_and_significance():
    comparison = compare(seeds=[1, 2], epochs=4)
    assert comparison.runs[0].test_accuracy == train(seed=1, epochs=4).test.accuracy
    low, high = comparison.summary[0].test.confidence_interval
    assert low <= comparison.summary[0].test.mean <= high
    assert comparison.differences[0].significant
    assert "deep-cbow leads cbow" in str(comparison)


@pytest.mark.parametrize(
    "options", [{"epochs": 0}, {"lr": float("nan")}, {"model": "svm"}, {"dim": 1.5}, {"colour": 1}]
)
def test_bad_settings_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Settings.create(**options)


def test_the_defaults_reach_their_mark_on_real_reviews(real_data):
    comparison = compare(real_data("rotten_tomatoes"), ["cbow"])
    assert comparison.summary[0].test.mean >= 0.776
