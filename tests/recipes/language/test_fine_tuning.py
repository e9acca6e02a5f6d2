"""Fine-tuning a GPT-2 or a Llama as a language model, and the file that keeps it."""

import json
import shutil

import pytest
import safetensors.numpy

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tests.repositories import edited
from tinygrad_nlp import nn
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.language import LanguageModel, train
from tinygrad_nlp.recipes.language.language_model import KIND
from tinygrad_nlp.recipes.language.tasks import FineTuningTask
from tinygrad_nlp.recipes.model_file import began_on_the_hub, read_model_file, write_model_file

LINE = "the plot was good\n"
SMALL = {"context": 8, "batch_size": 4, "lr": 0.03}
OPTIONS = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
HELLO = [{"role": "user", "content": "Hi"}]


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus.txt").write_text(LINE * 200)
    return tmp_path / "corpus.txt"


@pytest.fixture(params=["tiny_gpt2", "tiny_llama"])
def folder(request, tmp_path):
    """A copy, which a test may delete."""
    if request.param == "tiny_gpt2":
        request.getfixturevalue("subwords")
    return shutil.copytree(request.getfixturevalue(request.param), tmp_path / "pretrained")


@pytest.fixture
def saved(tiny_llama, tmp_path):
    LanguageModel.load(tiny_llama).save(tmp_path / "saved")
    return tmp_path / "saved"


def test_every_command_takes_the_file_when_the_folder_is_gone(cli, corpus, folder, tmp_path):
    out, held = tmp_path / "tuned", tmp_path / "held.txt"
    held.write_text(LINE * 9)  # as in the test split
    before = cli("lm", "evaluate", folder, held, "--json").json
    options = *OPTIONS, "--epochs", 2, "--out", out, "--json"
    trained = cli("lm", "train", corpus, "--model", folder, *options).json
    assert trained["test"]["loss"] < before["loss"] / 2
    shutil.rmtree(folder)

    assert cli("lm", "evaluate", out, held, "--json").json == trained["test"]
    assert cli("lm", "next", out, "the plot", "--json").json[0]["token"] == " was"
    assert cli("lm", "score", out, "the", " plot", " was", "--json").json[0]["probability"] > 0.9
    greedy = "--prompt", "the plot", "--temperature", 0, "--max-tokens", 9
    assert cli("lm", "generate", out, *greedy).out.startswith(LINE)

    further = train(corpus, model=out, **SMALL | {"lr": 1e-9})
    assert further.test.loss == pytest.approx(trained["test"]["loss"], abs=1e-4)


def test_the_default_context_is_cut_to_the_models(corpus, tiny_gpt2, subwords):
    result = train(corpus, model=tiny_gpt2)
    assert result.settings.context > result.language_model.model.context
    assert result.test.loss < LanguageModel.load(tiny_gpt2).evaluate(LINE * 10).loss


@pytest.mark.parametrize("steps", [2, 7])
def test_a_run_resumed_within_an_epoch_writes_the_same_file(folder, tmp_path, monkeypatch, steps):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("".join(f"the plot was {n}\n" for n in range(30)))
    options = {"model": folder, "epochs": 3, **SMALL}
    train(corpus, out=tmp_path / "whole", **options)
    loss, calls = FineTuningTask._loss, []

    def stopping(task, starts):
        calls.append(starts)
        if len(calls) == steps + 1:
            assert steps % task.steps_per_epoch
            raise KeyboardInterrupt
        return loss(task, starts)

    monkeypatch.setattr("tinygrad_nlp.recipes.training.SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(FineTuningTask, "_loss", stopping)
    with pytest.raises(KeyboardInterrupt):
        train(corpus, out=tmp_path / "parts", **options)
    with pytest.raises(InputError, match="--lr was"):
        train(corpus, out=tmp_path / "parts", resume=True, **options | {"lr": 0.5})
    train(corpus, out=tmp_path / "parts", resume=True, **options)
    assert (calls[steps + 1] == calls[steps]).all()
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()


def test_the_training_of_ones_own_loop_is_saved(folder, tmp_path):
    tuned, ids = LanguageModel.load(folder), torch.randint(300, (2, 9))
    before = tuned.evaluate(LINE)
    F.cross_entropy(tuned.model(ids[:, :-1])[0].flatten(0, 1), ids[:, 1:].flatten()).backward()
    torch.optim.SGD(tuned.model.parameters(), lr=1).step()
    tuned.save(tmp_path / "tuned")
    assert LanguageModel.load(tmp_path / "tuned").evaluate(LINE) == tuned.evaluate(LINE) != before


def test_a_model_with_other_layers_is_refused_before_a_file_is_replaced(saved):
    changed, before = LanguageModel.load(saved), saved.read_bytes()
    changed.model.blocks[0].gate = nn.Sequential(changed.model.blocks[0].gate)
    with pytest.raises(InputError, match=r"changed, at blocks\.0\.gate.*state_dict"):
        changed.save(saved)
    assert saved.read_bytes() == before


def test_an_output_layer_that_the_config_calls_tied_is_kept(tiny_llama, tmp_path):
    untied = LanguageModel.load(edited(tiny_llama, tmp_path / "a", tie_word_embeddings=True))
    assert "lm_head.weight" in safetensors.numpy.load_file(tiny_llama / "model.safetensors")
    untied.save(tmp_path / "saved")
    assert LanguageModel.load(tmp_path / "saved").evaluate(LINE) == untied.evaluate(LINE)


def test_the_file_keeps_the_chat_and_its_ends(cli, tiny_llama, tmp_path):
    folder, out = edited(tiny_llama, tmp_path / "chat"), tmp_path / "saved"
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [7, 1]}))
    options = "--chat", "--system", "Be brief", "--prompt", "Hi", "--seed", 0, "--max-tokens", 9
    expected = cli("lm", "generate", folder, *options).out
    LanguageModel.load(folder).save(out)
    shutil.rmtree(folder)
    assert cli("lm", "generate", out, *options).out == expected != "\n"
    assert LanguageModel.load(out)._codec.ends == [7, 1]
    assert read_model_file(out, KIND)[1]["format_version"] == 3


def test_a_list_of_messages_is_answered(tiny_llama):
    model, options = LanguageModel.load(tiny_llama), {"seed": 0, "max_tokens": 9}
    answer = model.generate("Hi", chat=True, **options)
    assert model.generate(HELLO, **options) == answer != ""
    answered = [*HELLO, {"role": "assistant", "content": "good"}]
    assert model.generate(answered + HELLO, temperature=0) != model.generate(HELLO, temperature=0)
    with pytest.raises(InputError, match="assistant's own"):
        model.generate(answered)
    with pytest.raises(InputError, match='role "system"'):
        model.generate(HELLO, system="Be brief")
    for wrong in ([], ["Hi"], HELLO[0]):
        with pytest.raises(InputError, match="a list of messages"):
            model.generate(wrong)


def test_the_file_is_a_body_for_a_classifier(cli, saved, tiny_llama, tmp_path):
    def probabilities(body):
        options = "--model", body, "--epochs", 1, "--out", tmp_path / "classifier"
        assert cli("train", "toy-reviews", *options).status == 0
        return cli("predict", tmp_path / "classifier", "the plot was good", "--json").json

    assert probabilities(saved) == probabilities(tiny_llama)


def test_the_contents_say_whether_a_model_was_pretrained_and_not_the_version(saved, corpus):
    assert began_on_the_hub(saved)
    train(corpus, model="ngram", out=(counts := corpus.with_name("counts")))
    weights, header = read_model_file(counts, KIND)
    write_model_file(counts, KIND, weights, 3, settings={}, vocabulary=header["vocabulary"])
    assert not began_on_the_hub(counts)
    assert not began_on_the_hub(corpus)


def test_a_body_needs_its_own_tokenizer(cli, tiny_gpt2, subwords, tmp_path):
    LanguageModel.load(tiny_gpt2).save(tmp_path / "saved")
    assert "no tokenizer" in cli("train", "toy-reviews", "--model", tmp_path / "saved").error


def test_what_cannot_be_tuned_is_said(cli, corpus, tiny_llama, tiny_bert, saved, tmp_path):
    def error(model, *options):
        return cli("lm", "train", corpus, "--model", model, *options).error

    assert "out --dim, --tokenizer" in error(tiny_llama, "--tokenizer", "char", "--dim", 8)
    assert "Lower --context" in error(tiny_llama, "--context", 10**5)
    assert "must be one of ngram" in error("ltsm")
    assert "cannot continue" in error(tiny_bert)
    assert "replace the model" in error(saved, "--out", saved)
    assert "replace the model" in error(tiny_llama, "--out", tiny_llama / "model.safetensors")
    train(corpus, model="ngram", out=tmp_path / "counts")
    assert "from scratch" in error(tmp_path / "counts")
    corpus.write_text("hi")
    assert "too little text" in error(tiny_llama)


@pytest.mark.parametrize(("copies", "remedy"), [(8, "smaller model"), (10, "--batch-size")])
def test_too_little_memory_is_said_beforehand(corpus, tiny_llama, monkeypatch, copies, remedy):
    weights = sum(weight.numel() for weight in LanguageModel.load(tiny_llama).model.parameters())
    sizes = {"SC_PAGE_SIZE": 4, "SC_PHYS_PAGES": copies * weights}
    monkeypatch.setattr("os.sysconf", sizes.get, raising=False)
    with pytest.raises(InputError, match=remedy):
        train(corpus, model=tiny_llama)


@pytest.mark.parametrize(
    "change", [{"tokenizer": "{"}, {"config": {"model_type": "bert"}}, {"ends": None}]
)
def test_a_damaged_file_gets_a_short_error(cli, saved, change):
    weights, header = read_model_file(saved, KIND)
    write_model_file(saved, KIND, weights, 3, settings={}, vocabulary=header["vocabulary"] | change)
    assert "damaged" in cli("lm", "next", saved, "the").error
