"""Classifiers with pretrained embeddings, word dropout and n-grams."""

import json

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp.api.serialization import write_safetensors
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models import DAN
from tinygrad_nlp.recipes.classification import Classifier, train


@pytest.fixture
def vectors(tmp_path):
    """The toy reviews have no "splendid" and no "ghastly"."""
    path = tmp_path / "vectors.txt"
    path.write_text("superb 1 0\nawful -1 0\nSplendid 0.9 0\nghastly -0.9 0\nplot 0 1\n")
    return path


@pytest.mark.parametrize("freeze", [False, True])
def test_words_that_only_the_vectors_know_stay_usable(vectors, tmp_path, freeze):
    result = train(vectors=vectors, vector_scale=0, freeze=freeze, lr=0.3, out=tmp_path / "m")
    assert result.vector_coverage["vocabulary"] == pytest.approx(3 / 56)
    vectors.unlink()
    classifier = Classifier.load(tmp_path / "m")
    liked, unknown, disliked = (
        p.probabilities["positive"] for p in classifier.predict(["splendid", "zork", "ghastly"])
    )
    assert abs(liked - disliked) > 0.5
    assert liked > unknown > disliked or not freeze  # free to move, "superb" may leave "splendid"
    (superb,) = classifier.model.embedding.weight[classifier.vocabulary.encode(["superb"])].tolist()
    assert (superb == [1, 0]) == freeze
    assert classifier.evaluate(result.dataset.test) == result.test


def test_a_gpt2_folder_brings_its_table_and_tokenizer(tmp_path, subwords):
    table = torch.randn(50_257, 4) + 5
    write_safetensors(tmp_path / "model.safetensors", {"transformer.wte.weight": table}, {})
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    classifier = train(vectors=tmp_path, model="dan", freeze=True, epochs=1).classifier
    found = classifier.model.embedding.weight[classifier.vocabulary.encode([" world"])]
    np.testing.assert_allclose(found[0].tolist(), (0.3 * (table[995] - 5)).tolist(), atol=0.02)
    with pytest.raises(InputError, match="--tokenizer gpt2"):
        train(vectors=tmp_path, tokenizer="word")


def test_vectors_that_cannot_help_are_refused(cli, vectors):
    assert "--vectors" in cli("train", "--freeze").error
    assert "replace" in cli("train", "--vectors", vectors, "--out", vectors).error
    vectors.write_text("ausgezeichnet 1 0\n")
    assert "none of the training tokens" in cli("train", "--vectors", vectors).error


def test_bigrams_let_a_bag_see_negation(tmp_path):
    result = train(ngrams=2, out=tmp_path / "m")
    assert result.test.accuracy_by_kind["combinations"] == 1
    assert Classifier.load(tmp_path / "m").evaluate(result.dataset.test) == result.test


def test_dan_drops_words_in_training_only():
    model, ids = DAN(50, 2, 8, dropout=0), torch.arange(1, 50)[None]
    assert not torch.equal(model(ids), model(ids))
    assert torch.equal(model.eval()(ids), model(ids))


def test_the_example_compares_both_starts(example, vectors):
    out = example(
        "pretrained_vs_random.py", "--data", "toy-reviews", "--vectors", vectors, "--epochs", 1
    ).out
    assert out.count("pretrained") == out.count("random") == 4
