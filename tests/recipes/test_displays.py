"""What a result shows as the value of a cell, or at the prompt."""

import pickle
import re
import sys

import pytest

from tinygrad_nlp.data import Corpus, Dataset, Split
from tinygrad_nlp.recipes import classification, language, vectors
from tinygrad_nlp.support.printing import percent

ODD = "<b>\x1b[2J$^$"  # markup, a command to a terminal, and a formula that cannot be typeset
WITH_A_PLOT = ["training", "multi-label training", "comparison", "language training"]
OTHERS = [
    *("dataset", "split", "classifier", "evaluation", "multi-label evaluation", "explanation"),
    *("predictions", "multi-label predictions", "prediction", "corpus", "language model"),
    *("n-gram training", "n-gram model", "vector training", "vectors", "vocabulary"),
]


@pytest.fixture(scope="module")
def results():
    """Of long texts and many labels, with odd characters wherever a user can put them."""
    texts = [f"{ODD} word{at % 40} {'filler ' * 30}{at}" for at in range(400)]
    labels = [f"{ODD}{at % 40}" for at in range(400)]
    data, tagged = (
        Dataset(ODD, Split(texts, each), Split(texts[:80], each[:80]), Split(texts[:80], each[:80]))
        for each in (labels, [(label, "any") for label in labels])
    )
    corpus = Corpus(ODD, {"train": lambda: (f"{text}\n" for text in texts)})
    one, multi = (
        classification.train(each, model="cbow", tokenizer="whitespace", epochs=2)
        for each in (data, tagged)
    )
    lstm = language.train(corpus, model="lstm", dim=8, epochs=1)
    ngram = language.train(corpus, model="ngram")
    skipgram = vectors.train(corpus, dim=8, epochs=1)
    return {
        "dataset": data,
        "split": data.train,
        "training": one,
        "multi-label training": multi,
        "comparison": classification.compare(data, ["cbow", "deep-cbow"], seeds=[1, 2], epochs=1),
        "classifier": one.classifier,
        "vocabulary": one.classifier.vocabulary,
        "evaluation": one.test,
        "multi-label evaluation": multi.test,
        "explanation": classification.explain_prediction(one.classifier, texts[0]),
        "predictions": one.classifier.predict(texts),
        "multi-label predictions": multi.classifier.predict(texts),
        "prediction": multi.classifier.predict(texts[0])[0],
        "corpus": corpus,
        "language training": lstm,
        "language model": lstm.language_model,
        "n-gram training": ngram,
        "n-gram model": ngram.language_model,
        "vector training": skipgram,
        "vectors": skipgram.vectors,
    }


@pytest.mark.parametrize("name", WITH_A_PLOT + OTHERS)
def test_it_is_short_and_users_text_stays_text(results, name):
    text, page = repr(results[name]), getattr(results[name], "_repr_html_", str)()
    assert 20 < len(text) < 3000
    assert " object at 0x" not in text
    assert "\x1b" not in text + page
    assert "<b>" not in page
    assert ("<img" in page) == (name in WITH_A_PLOT)
    assert len(re.sub("<img .*?>", "", page)) < 10_000


@pytest.mark.parametrize("name", WITH_A_PLOT)
def test_the_tables_need_no_matplotlib(results, name, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    page = results[name]._repr_html_()
    assert "<table" in page
    assert "<img" not in page


def test_training_shows_its_scores(results):
    test = results["training"].test
    row = ["test", "80", f"{test.loss:.4f}", percent(test.accuracy), percent(test.macro_f1)]
    assert row in [line.split() for line in repr(results["training"]).splitlines()]
    assert "micro-F1  macro-F1" in repr(results["multi-label training"])
    lstm = results["language training"]
    assert f"{lstm.validation.perplexity:,.2f}" in repr(lstm)


@pytest.mark.parametrize("name", ["classifier", "language model"])
def test_a_model_shows_its_size(results, name):
    size = sum(weight.numel() for weight in results[name].model.parameters())
    assert repr(results[name]).split()[-3:] == ["in", "all", f"{size:,}"]


def test_only_a_printed_comparison_lists_every_run(results):
    assert "best epoch" in str(results["comparison"])
    assert "best epoch" not in repr(results["comparison"])


def test_predictions_are_still_a_list(results):
    found = results["predictions"]
    assert found == list(found) == pickle.loads(pickle.dumps(found))
    assert repr(found).startswith("400 predictions\n")
    assert repr(found[:1]).startswith("1 prediction\n")
    assert repr(found[:0]).startswith("0 predictions\n")
    assert repr(found[0]).startswith("Prediction(text=")


@pytest.mark.parametrize(
    "old_path",
    [
        "classifier.Prediction",
        "classifier.MultiLabelPrediction",
        "classifier.ScorePrediction",
        "classifier.Predictions",
        "labelling.Evaluation",
    ],
)
def test_a_pickle_finds_a_result_class_in_its_old_module(old_path):
    module, name = old_path.split(".")
    pickled = f"ctinygrad_nlp.recipes.classification.{module}\n{name}\n.".encode()
    assert pickle.loads(pickled).__name__ == name
