"""The files in released/ were written by commit b2b0173. Every later release must open them."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

import tinygrad_nlp as torch
from tinygrad_nlp.data import toy_reviews
from tinygrad_nlp.recipes import classification, language

RELEASED = Path(__file__).parent / "released"


def recorded(name):
    return json.loads((RELEASED / f"v2-{name}.json").read_text())


@pytest.mark.parametrize(
    "name", ["cbow", "deep-cbow", "bilstm", "many-labels", "fine-tuned", "frozen", "on-own-lm"]
)
def test_a_classifier_gives_the_same_predictions(name):
    classifier = classification.Classifier.load(RELEASED / f"v2-{name}.safetensors")
    expected = recorded(name)
    predictions = classifier.predict(each["text"] for each in expected)
    for found, wanted in zip(predictions, expected, strict=True):
        assert found.label == wanted["label"]
        assert found.probabilities == pytest.approx(wanted["probabilities"], abs=1e-6)
        if "labels" in wanted:
            assert list(found.labels) == wanted["labels"]


@pytest.mark.parametrize("name", ["ngram", "lstm", "transformer"])
def test_a_language_model_gives_the_same_next_tokens(name):
    model = language.LanguageModel.load(RELEASED / f"v2-{name}.safetensors")
    for found, wanted in zip(model.next_tokens("the plot was", 3), recorded(name), strict=True):
        assert found.token == wanted["token"]
        assert found.probability == pytest.approx(wanted["probability"], abs=1e-6)


@pytest.mark.parametrize(("name", "recipe"), [("dan", classification), ("gru", language)])
def test_a_checkpoint_resumes_with_the_same_losses(name, recipe, tmp_path, write, caplog):
    corpus = write("corpus.txt", "\n".join(toy_reviews().train.texts[:300]))
    shutil.copy(RELEASED / f"v2-{name}.checkpoint", tmp_path / "m.checkpoint")
    expected = recorded(name)
    data = corpus if recipe is language else None
    with caplog.at_level("INFO", "tinygrad_nlp"):
        result = recipe.train(data, out=tmp_path / "m", resume=True, **expected["options"])
    assert "Resuming after epoch 2" in caplog.text
    losses = [record["train_loss"] for record in result.history]
    assert losses == pytest.approx(expected["train_losses"], rel=1e-4)


@pytest.mark.parametrize("name", ["saved", "saved-long-layout"])
def test_what_save_described_loads(name):
    loaded = torch.load(RELEASED / f"v2-{name}.safetensors")
    assert loaded["weights"]["w"].tolist() == [[1, 2]]
    assert loaded["more"] == (3, [None, "a"], {1: 0.5})
    assert loaded["picked"].values.tolist() == [4]
    assert loaded["shape"].numel() == 3
    assert loaded["counts"] == Counter("aab")


def test_a_module_that_save_pickled_gives_the_same_scores():
    loaded = torch.load(RELEASED / "v2-saved-module.safetensors", weights_only=False)
    torch.testing.assert_close(loaded["model"](loaded["ids"]), loaded["scores"])
