"""What `export` writes, transformers loads whole, and it gives our numbers."""

import json
import re

import numpy as np
import pytest

import tinygrad_nlp as torch
from tests import repositories
from tests.hub.test_loading import TINY
from tinygrad_nlp import hub
from tinygrad_nlp.data import toy_reviews
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.classification import Classifier, train
from tinygrad_nlp.recipes.exporting import export
from tinygrad_nlp.recipes.language import LanguageModel

TEXTS = ["a warm and funny film", "dull", "the [SEP] plot </s> was <|end|> bad." * 9]
PAIRS = list(zip(TEXTS, TEXTS[::-1]))
WORDS = {"bert", "distilbert"}


@pytest.fixture
def original(peer, pytorch, tmp_path):
    """A random model in bfloat16, with a tokenizer, as transformers saves them."""

    def save(kind, task="", **settings):
        library, folder = peer("transformers"), tmp_path / "original"
        folder.mkdir()
        if kind in WORDS:
            (folder / "vocab.txt").write_text("\n".join(pieces := repositories.word_pieces()))
            sizes = {"vocab_size": len(pieces)}
        elif kind == "llama":
            repositories.llama(folder)
            sizes = {"vocab_size": 340, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
        else:
            markers = ["<|endoftext|>", "<pad>", "</s>", "<s>", "<unk>", "<mask>"]
            repositories.byte_pairs(markers[: 1 if kind == "gpt2" else 6]).save_model(str(folder))
            sizes = {"vocab_size": 340, "pad_token_id": 0 if kind == "gpt2" else 1}
        config = library.AutoConfig.for_model(kind, **TINY[kind] | sizes | settings)
        pytorch.manual_seed(0)
        model = getattr(library, f"AutoModel{task}").from_config(config)
        for weight in model.parameters():
            weight.data += 0.2 * pytorch.randn_like(weight)
        model.bfloat16().save_pretrained(folder)
        return str(folder)

    return save


@pytest.fixture
def follow_readme(peer, monkeypatch):
    """Runs the lines of the folder's README.md, and gives their variables."""

    def follow(folder):
        monkeypatch.chdir(folder)
        code = re.search(r"```python\n(.*)```", (folder / "README.md").read_text(), re.S)[1]
        names = {"texts": TEXTS, "seconds": TEXTS[::-1]}
        exec(re.sub(r"(?m)^(texts|seconds) = .*", "", code), names)
        _, report = type(names["model"]).from_pretrained(".", output_loading_info=True)
        assert not any(report.values())  # no weight is missing, or left over
        return names

    return follow


def check_classifier(classifier, found, texts=TEXTS):
    wanted = [list(each.probabilities.values()) for each in classifier.predict(texts)]
    np.testing.assert_allclose(found["probabilities"].detach(), wanted, atol=1e-5)
    assert np.ptp(wanted, axis=0).min() > 1e-3  # or any text would do
    assert list(found["model"].config.id2label.values()) == classifier.labels


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("kind", TINY)
def test_a_tuned_classifier(original, follow_readme, cli, tmp_path, kind, freeze):
    source, file = original(kind), tmp_path / "tuned.safetensors"
    train(toy_reviews(), model=source, epochs=1, freeze=freeze, max_tokens=24, out=file)
    assert cli("export", file, tmp_path / "new").status == 0
    check_classifier(Classifier.load(file), follow_readme(tmp_path / "new"))


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert"])
def test_a_classifier_of_pairs(original, follow_readme, cli, write, tmp_path, kind):
    reviews, file = toy_reviews().train, tmp_path / "tuned.safetensors"
    rows = zip(reviews.texts[:80], reviews.texts[1:], reviews.labels)
    lines = [json.dumps(dict(zip(["text", "other", "label"], row))) for row in rows]
    options = ["--pair-column", "other", "--epochs", 1, "--max-tokens", 21, "--out", file]
    data = write("pairs.jsonl", "\n".join(lines))
    assert cli("train", data, "--model", original(kind), *options).status == 0
    export(file, tmp_path / "new")
    check_classifier(Classifier.load(file), follow_readme(tmp_path / "new"), PAIRS)


def test_a_head_with_one_score(original, follow_readme, tmp_path):
    classifier = Classifier.load(original("bert", "ForSequenceClassification", num_labels=1))
    export(classifier, tmp_path / "new")
    check_classifier(classifier, follow_readme(tmp_path / "new"), PAIRS)


@pytest.mark.parametrize("mode", ["cls", "lasttoken"])
def test_other_poolings_and_many_labels(original, follow_readme, write, tmp_path, mode):
    source = original("bert")
    write("original/1_Pooling/config.json", json.dumps({"pooling_mode": mode}))
    classifier = train(toy_reviews(), model=source, epochs=1, freeze=True).classifier
    classifier.threshold = 0.4
    export(classifier, tmp_path / "new")
    check_classifier(classifier, follow_readme(tmp_path / "new"))


@pytest.mark.parametrize("kind", TINY)
def test_a_classifier_with_the_hubs_own_head(original, follow_readme, tmp_path, kind):
    classifier = Classifier.load(original(kind, "ForSequenceClassification", num_labels=3))
    export(classifier, tmp_path / "new")
    check_classifier(classifier, follow_readme(tmp_path / "new"))
    assert Classifier.load(tmp_path / "new").predict(TEXTS) == classifier.predict(TEXTS)


@pytest.mark.parametrize(("kind", "is_tied"), [("gpt2", True), ("llama", True), ("llama", False)])
def test_a_language_model(original, follow_readme, pytorch, tmp_path, kind, is_tied):
    ours = LanguageModel.load(original(kind, "ForCausalLM", tie_word_embeddings=is_tied))
    for weight in ours.model.parameters():
        weight.data += 0.01 * torch.randn_like(weight)  # as training would, beyond bfloat16
    ours.save(tmp_path / "tuned.safetensors")
    export(tmp_path / "tuned.safetensors", tmp_path / "new")
    found = follow_readme(tmp_path / "new")
    ids = found["tokenizer"](TEXTS[0])["input_ids"]
    assert ids == ours._codec.prompt(TEXTS[0])
    theirs = found["model"](pytorch.tensor([ids])).logits.detach()
    np.testing.assert_allclose(theirs, ours.model(torch.tensor([ids]))[0].detach(), atol=1e-4)
    again = LanguageModel.load(tmp_path / "new")
    assert again.generate("the", temperature=0) == ours.generate("the", temperature=0)
    if kind == "llama":
        chat = [{"role": "user", "content": "a good film"}]
        wanted = found["tokenizer"].apply_chat_template(chat, add_generation_prompt=True)
        assert hub.load_tokenizer(tmp_path / "new").encode_chat(chat) == wanted["input_ids"]
        assert ours._codec.chat(chat) == wanted["input_ids"]


def test_nothing_is_replaced(tiny_llama, write, tmp_path):
    model = LanguageModel.load(tiny_llama)
    mine = write("taken/config.json", "mine")
    for place in (mine, mine.parent):
        with pytest.raises(InputError, match="exists already"):
            export(model, place)
    assert [file.read_text() for file in mine.parent.iterdir()] == ["mine"]


def test_what_cannot_be_exported_says_why(cli, toy_model, tiny_bert, tmp_path):
    assert "from scratch" in cli("export", toy_model, tmp_path / "new").error
    assert "layout already" in cli("export", tiny_bert, tmp_path / "new").error
    assert "no folder" in cli("export", toy_model, tmp_path / "a" / "b").error
    assert list(tmp_path.iterdir()) == []
