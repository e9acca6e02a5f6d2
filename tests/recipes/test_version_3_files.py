"""The v3 files in released/ were written by version 0.2.0. Every later release must open them."""

import json
from pathlib import Path

import pytest

from tinygrad_nlp.recipes import classification, language
from tinygrad_nlp.recipes.model_file import read_model_file

RELEASED = Path(__file__).parent / "released"


def stored(name):
    file = RELEASED / f"v3-{name}.safetensors"
    assert read_model_file(file, None)[1]["format_version"] == 3
    return file, json.loads(file.with_suffix(".json").read_text())


@pytest.mark.parametrize("name", ["pairs", "one-score"])
def test_a_classifier_gives_the_same_predictions(name):
    file, expected = stored(name)
    pairs = [tuple(each["text"]) for each in expected]
    predictions = classification.Classifier.load(file).predict(pairs)
    for found, wanted in zip(predictions, expected, strict=True):
        assert found.label == wanted["label"]
        assert found.probabilities == pytest.approx(wanted["probabilities"], abs=1e-5)


def test_a_tuned_llama_gives_the_same_next_tokens():
    file, expected = stored("tuned-llama")
    candidates = language.LanguageModel.load(file).next_tokens("the plot was", 3)
    for found, wanted in zip(candidates, expected, strict=True):
        assert found.token == wanted["token"]
        assert found.probability == pytest.approx(wanted["probability"], abs=1e-5)
