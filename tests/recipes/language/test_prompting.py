"""Generating from a Llama, chat templates, and scoring given continuations."""

import math

import numpy as np
import pytest

import tinygrad_nlp as torch
from tests.repositories import edited
from tinygrad_nlp import hub
from tinygrad_nlp.data import Corpus
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.language import LanguageModel, train

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_cache_changes_nothing(tiny_llama):
    model, ids = hub.load_model(tiny_llama), torch.randint(300, (2, 9))
    pieces, cache = [], None
    for piece in ids.split([4, 1, 3, 1], dim=1):
        scores, cache = model(piece, cache)
        pieces.append(scores)
    assert torch.allclose(torch.cat(pieces, 1), model(ids)[0], atol=1e-5)


def test_a_score_is_the_log_probability_of_all_its_tokens(tiny_llama, cli):
    model, tokenizer = hub.load_model(tiny_llama), hub.load_tokenizer(tiny_llama)
    prompt, endings = "the plot was", [" good", " zq xj", " zq"]
    expected, given = [], len(tokenizer.encode(prompt))
    for ending in endings:
        ids = torch.tensor(tokenizer.encode(prompt + ending))
        each = model(ids[None, :-1])[0][0].log_softmax(-1)[torch.arange(len(ids) - 1), ids[1:]]
        expected.append(each[given - 1 :].sum().item())
    found = cli("lm", "score", tiny_llama, prompt, *endings, "--json").json
    assert [each["log_probability"] for each in found] == pytest.approx(expected, abs=1e-4)
    shares = np.exp(expected) / np.exp(expected).sum()
    assert [each["probability"] for each in found] == pytest.approx(shares, rel=1e-3)


@pytest.mark.parametrize("kind", ["llama", "ngram", "lstm", "transformer"])
def test_prompts_that_share_a_beginning_score_as_they_do_alone(tiny_llama, kind):
    if kind == "llama":
        model = LanguageModel.load(tiny_llama)
    else:
        corpus = Corpus("", {"train": lambda: iter(["the plot was good\nthe cast was bad\n" * 20])})
        model = train(corpus, model=kind, epochs=1, dim=8).language_model
    prompts = ["the plot was good the cast was", "the plot was bad", "the plot was"]
    for prompt, found in zip(prompts, model.score_each(prompts, [" good", " bad the"])):
        for ours, alone in zip(found, model.score(prompt, [" good", " bad the"])):
            assert ours.log_probability == pytest.approx(alone.log_probability, abs=1e-4)
        likely, space = dict(model.next_tokens(prompt, 1000)), " " * (kind == "llama")
        was, the = model.score(prompt, [" was", " the"])
        odds = math.log(likely[f"{space}was"] / likely[f"{space}the"])
        assert was.log_probability - the.log_probability == pytest.approx(odds, abs=1e-4)


def test_there_must_be_something_to_score(tiny_llama):
    model = LanguageModel.load(tiny_llama)
    for continuations in ("good", [], ["good", ""]):
        with pytest.raises(InputError, match="one or more continuations"):
            model.score("the", continuations)
    assert model.score("", ["the"])[0].probability == 1


def test_chat_lays_the_messages_out_by_the_template(tiny_llama):
    ids = LanguageModel.load(tiny_llama)._prompt_ids("Hi {{ 1 }}", chat=True, system="Be brief")
    text = (
        "<|start|>system\nBe brief<|end|>\n<|start|>user\nHi {{ 1 }}<|end|>\n<|start|>assistant\n"
    )
    assert hub.load_tokenizer(tiny_llama).decode(ids) == text
    assert (ids.count(0), ids.count(1)) == (3, 2)


def test_after_a_chat_a_marker_is_ordinary_text_again(tiny_llama):
    model = LanguageModel.load(tiny_llama)
    before = model.score("the", [" <|end|>"])
    model.generate("Hi", chat=True, max_tokens=1)
    assert model.score("the", [" <|end|>"]) == before


def test_what_chat_cannot_do_is_said(cli, tiny_llama, tiny_bert, tmp_path):
    def error(model, *options):
        return cli("lm", "generate", model, *options).error

    def with_template(template):
        return edited(tiny_llama, tmp_path, "tokenizer_config.json", chat_template=template)

    assert "add --chat" in error(tiny_llama, "--system", "Be brief")
    assert "<|end|> in it" in error(tiny_llama, "--chat", "--prompt", "a <|end|>")
    assert "cannot continue" in error(tiny_bert)
    assert "no chat template" in error(with_template(None), "--chat")
    assert "says: no" in error(with_template("{{ raise_exception('no') }}"), "--chat")
    assert "SecurityError" in error(with_template("{{ messages.pop() }}"), "--chat")


def test_a_real_chat_is_that_of_transformers(real_model, peer, pytorch, cli):
    library, question = peer("transformers"), "What is the capital of France?"
    options = "--chat", "--prompt", question, "--temperature", 0, "--max-tokens", 30, "--json"
    found = cli("lm", "generate", real_model(SMOL), *options).json["text"]
    tokenizer = library.AutoTokenizer.from_pretrained(SMOL)
    messages = [{"role": "user", "content": question}]
    text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    ids = tokenizer(text, return_tensors="pt").input_ids
    theirs = library.AutoModelForCausalLM.from_pretrained(SMOL, dtype=pytorch.float32)
    answer = theirs.generate(ids, max_new_tokens=30, do_sample=False)[0, ids.shape[1] :]
    assert found == tokenizer.decode(answer, skip_special_tokens=True)
    assert "Paris" in found
