import json
import math
from pathlib import Path

import numpy as np
import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp.models import RecurrentLM, Transformer
from tinygrad_nlp.recipes.language import LanguageModel, Sampling, load_gpt2, predictors, train
from tinygrad_nlp.recipes.language.coding import tokenized
from tinygrad_nlp.recipes.language.settings import MODELS, Settings
from tinygrad_nlp.recipes.language.tasks import LanguageTask
from tinygrad_nlp.text import get_tokenizer

SMALL = {"dim": 16, "layers": 1, "context": 8, "batch_size": 8, "lr": 0.04, "epochs": 3}
RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus.txt").write_text("the cat sat on a <unk> mat\n" * 200)
    return tmp_path / "corpus.txt"


@pytest.mark.parametrize("model", MODELS)
def test_every_model_learns_is_saved_and_generates(cli, corpus, tmp_path, model):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    out = tmp_path / "model"
    trained = cli(
        "lm",
        "train",
        corpus,
        "--model",
        model,
        "--tokenizer",
        "whitespace",
        *options,
        "--out",
        out,
        "--json",
    ).json
    assert trained["test"]["perplexity"] < 1.5

    (tmp_path / "held.txt").write_text(
        "the cat sat on a <unk> mat\n" * (trained["test"]["tokens"] // 8)
    )
    scored = cli("lm", "evaluate", out, tmp_path / "held.txt", "--json").json
    assert scored == trained["test"]
    assert scored["unknown_token_share"] == 1 / 8
    assert scored["bits_per_character"] == pytest.approx(8 * math.log2(scored["perplexity"]) / 27)

    generate = "lm", "generate", out, "--prompt", "the cat", "--max-tokens", 17, "--temperature", 0
    assert (
        cli(*generate, "--json").json["text"] == "the cat sat on a <unk> mat\n" * 2 + "the cat sat"
    )
    assert cli(*generate).out == cli(*generate, "--json").json["text"] + "\n"
    assert cli("lm", "next", out, "the cat", "--json").json[0]["token"] == "sat"


@pytest.mark.parametrize("length", [2, 7, 8, 9, 40])
@pytest.mark.parametrize("at_once", [1, 512])
def test_every_token_is_scored_once_whatever_the_batching(monkeypatch, length, at_once):
    monkeypatch.setattr(predictors, "TOKENS_AT_ONCE", at_once)
    ids = torch.randint(9, (length,))
    recurrent, transformer = RecurrentLM(9, 4).eval(), Transformer(9, 4, heads=1, context=6).eval()
    expected = F.cross_entropy(recurrent(ids[None, :-1])[0][0], ids[1:], reduction="sum").item()
    assert predictors.predictor_of(recurrent).total_loss(ids.numpy()) == pytest.approx(
        expected, rel=1e-5
    )

    expected = 0
    for target in range(1, length):
        fresh_from = (target - 1) // 3 * 3
        start = 0 if target <= 6 else min(fresh_from + 3, length - 1) - 6
        expected += F.cross_entropy(
            transformer(ids[None, start:target])[0][0, -1], ids[target]
        ).item()
    assert predictors.predictor_of(transformer).total_loss(ids.numpy()) == pytest.approx(
        expected, rel=1e-6
    )


@pytest.mark.parametrize("name", ["word", "whitespace", "char", "gpt2"])
def test_cutting_a_long_text_into_stretches_changes_no_token(monkeypatch, request, name):
    if name == "gpt2":
        request.getfixturevalue("subwords")
    text, tokenizer = "One two.\n\nThree \nfour\n five\nsix" * 3, get_tokenizer(name)
    (whole,) = tokenized(tokenizer, text)
    monkeypatch.setattr("tinygrad_nlp.recipes.language.coding.CHUNK", 1)
    assert [token for part in tokenized(tokenizer, text) for token in part] == whole
    assert "".join(whole).count("\n") == 15


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({}, [0.2, 0.5, 0.3]),
        ({"temperature": 0}, [0, 1, 0]),
        ({"temperature": 1e-300}, [0, 1, 0]),
        ({"temperature": 0.5}, [4 / 38, 25 / 38, 9 / 38]),
        ({"top_k": 2}, [0, 5 / 8, 3 / 8]),
        ({"top_p": 0.6}, [0, 5 / 8, 3 / 8]),
        ({"top_p": 0.4}, [0, 1, 0]),
    ],
)
def test_sampling(options, shares):
    rng, sampling = np.random.default_rng(0), Sampling(**options)
    draws = [sampling.choose(np.log([0.2, 0.5, 0.3]), rng) for _ in range(2000)]
    assert np.bincount(draws, minlength=3) / 2000 == pytest.approx(shares, abs=0.03)


def test_the_built_in_corpus_and_seeded_generation():
    model = train(model="ngram", tokenizer="char", order=4).language_model
    a, b, c = (model.generate("The ", max_tokens=50, seed=seed) for seed in (1, 1, 2))
    assert a == b != c
    assert len(a) == 54


def test_a_character_made_of_several_subwords_streams_whole(tmp_path, subwords):
    (tmp_path / "a.txt").write_text("こんにちは\n" * 50, "utf-8")
    model = train(tmp_path / "a.txt", model="ngram", tokenizer="gpt2").language_model
    assert model.generate(max_tokens=14, temperature=0) == "こんにちは\n" * 2


@pytest.mark.parametrize("model", ["lstm", "transformer"])
def test_a_resumed_run_writes_the_same_file(corpus, tmp_path, monkeypatch, model):
    def ctrl_c(task, output):
        raise KeyboardInterrupt

    train(corpus, model=model, out=tmp_path / "whole", **SMALL)
    with monkeypatch.context() as patch:
        patch.setattr(LanguageTask, "finish", ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            train(corpus, model=model, out=tmp_path / "parts", **SMALL)
    assert (tmp_path / "parts.checkpoint").exists()
    train(corpus, model=model, out=tmp_path / "parts", resume=True, **SMALL)
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()


def test_a_run_that_version_1_began_goes_on_with_its_defaults():
    options = {"model": "transformer", "tokenizer": "char"}
    then, now = (Settings._of_version(version, options) for version in (1, 2))
    assert (then.epochs, then.lr, then.dropout, then.weight_decay) == (5, 3e-3, 0.1, 0.05)
    assert now == Settings.create(**options) != then


def test_bad_input_gets_a_short_error(cli, corpus, toy_model, tmp_path):
    assert "holds a classifier" in cli("lm", "next", toy_model, "a").error
    assert "config.json" in cli("lm", "next", tmp_path, "a").error
    assert "--top-p" in cli("lm", "generate", toy_model, "--top-p", 2).error
    assert "--heads" in cli("lm", "train", corpus, "--model", "transformer", "--dim", 7).error
    counting = "lm", "train", corpus, "--model", "ngram", "--out", tmp_path / "m"
    assert cli(*counting).status == 0
    assert "--order was 3" in cli(*counting, "--order", 2, "--resume").error
    corpus.write_text("hi")
    assert "too little text" in cli("lm", "train", corpus).error


@pytest.mark.parametrize("name", ["ngram", "lstm", "transformer"])
def test_version_1_files_give_the_same_predictions(name):
    expected = json.loads((RELEASED / f"v1-{name}.json").read_text())
    found = LanguageModel.load(RELEASED / f"v1-{name}.safetensors").next_tokens("the ca", 3)
    assert dict(found) == pytest.approx(
        {each["token"]: each["probability"] for each in expected}, abs=1e-5
    )


@pytest.mark.parametrize(("order", "perplexity"), [(1, 639.3), (2, 186.5), (3, 153.7)])
def test_ngrams_on_the_penn_treebank(real_data, order, perplexity):
    test = train(real_data("ptb"), model="ngram", order=order, tokenizer="whitespace").test
    assert test.tokens == 82_430
    assert test.perplexity == pytest.approx(perplexity, rel=0.01)


@pytest.mark.parametrize("source", ["tiny_gpt2", "distilgpt2"])
def test_gpt2_matches_transformers(request, peer, pytorch, subwords, source):
    source, prompt = str(request.getfixturevalue(source)), "The meaning of life is"
    theirs = peer("transformers").GPT2LMHeadModel.from_pretrained(source).eval()
    ours, tokenizer = LanguageModel.load(source), get_tokenizer("gpt2")
    ids = pytorch.tensor([tokenizer.encode(prompt)])
    with torch.no_grad(), pytorch.no_grad():
        np.testing.assert_allclose(
            ours.model(torch.tensor(ids.numpy()))[0], theirs(ids).logits.numpy(), atol=1e-3, rtol=0
        )
        started = pytorch.cat([pytorch.tensor([[50_256]]), ids], 1)
        assert ours.evaluate(prompt).loss == pytest.approx(
            theirs(started, labels=started).loss.item(), abs=1e-4
        )
    greedy = theirs.generate(ids, max_new_tokens=8, do_sample=False)[0].tolist()
    assert ours.generate(prompt, max_tokens=8, temperature=0) == tokenizer.decode(greedy)


def test_gpt2_goes_on_past_its_context(cli, tiny_gpt2, subwords, tmp_path):
    (tmp_path / "long.txt").write_text(" word" * 100)
    assert cli("lm", "evaluate", tiny_gpt2, tmp_path / "long.txt", "--json").json["tokens"] == 100
    done = cli(
        "lm",
        "generate",
        tiny_gpt2,
        "--prompt",
        " word" * 30,
        "--max-tokens",
        40,
        "--seed",
        0,
        "--json",
    )
    assert len(done.json["text"]) > 150 + 40


def test_a_gpt2_that_would_compute_something_else_is_refused(tiny_gpt2, tmp_path):
    config = json.loads((tiny_gpt2 / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"activation_function": "relu"}))
    (tmp_path / "model.safetensors").write_bytes((tiny_gpt2 / "model.safetensors").read_bytes())
    with pytest.raises(ValueError, match="activation_function"):
        load_gpt2(str(tmp_path))
