"""tokenizer_config.json gives transformers' ids and chats, and a stored model keeps its own."""

import json
import pickle
import shutil

import pytest
import tokenizers
from tokenizers import models, normalizers, pre_tokenizers

from tests.repositories import byte_pairs, edited, word_pieces
from tinygrad_nlp import hub
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.checkpoints import Output
from tinygrad_nlp.recipes.classification import Classifier, families, train

TEXTS = ["The Plot was  SUPERB!", " naïve 東京\n", "", "hi @USER the covid19 plot@USER"]
MARKERS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
LETTERS = list("▁abcdefghijklmnopqrstuvwxyz<>/")


def stored(kind):
    if kind == "bert":
        return tokenizers.BertWordPieceTokenizer({p: id for id, p in enumerate(word_pieces())})
    if kind in ("gpt2", "roberta"):
        return byte_pairs([*MARKERS, "<|endoftext|>"])
    if kind == "xlm-roberta":
        pieces = [(marker, 0.0) for marker in MARKERS] + [(p, -5.0) for p in [*LETTERS, "▁the"]]
        made = tokenizers.Tokenizer(models.Unigram(pieces, 3))
        made.pre_tokenizer = pre_tokenizers.Metaspace()
    else:
        pieces = [*MARKERS, *LETTERS, "▁t", *(f"<0x{byte:02X}>" for byte in range(256))]
        ids = {piece: id for id, piece in enumerate(pieces)}
        made = tokenizers.Tokenizer(models.BPE(ids, [("▁", "t")], byte_fallback=True))
        spaces = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        made.normalizer = normalizers.Sequence(spaces)
    made.add_special_tokens(MARKERS)
    return made


@pytest.fixture
def repository(tmp_path, write):
    def make(kind, **settings):
        stored(kind).save(str(tmp_path / "tokenizer.json"))
        write("config.json", json.dumps({"model_type": kind}))
        named = {"tokenizer_class": "LlamaTokenizer"} if kind == "llama" else {}
        write("tokenizer_config.json", json.dumps(named | settings))
        return tmp_path

    return make


def with_markers(tokenizer, text):
    return tokenizer.before + tokenizer.encode(text) + tokenizer.after


KINDS = ["bert", "gpt2", "roberta", "xlm-roberta", "llama"]
USER = {"additional_special_tokens": ["@USER"]}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"do_lower_case": False},
        {"strip_accents": False, "tokenize_chinese_chars": False},
        {"add_prefix_space": True},
        {"add_prefix_space": False},
        {"add_bos_token": True, "add_eos_token": True},
        {"legacy": False, **USER},
        {"legacy": True, **USER},
        {"split_special_tokens": True, **USER},
        {"extra_special_tokens": {"user_token": "@USER"}, "pad_token": "<new>"},
        {"cls_token": "<first>", "bos_token": "<first>"},
        {"added_tokens_decoder": {"999": {"content": "covid19", "lstrip": True}}},
        {"added_tokens_decoder": {"999": {"content": "@USER", "special": True}}},
        {"tokenizer_class": "PreTrainedTokenizerFast", "do_lower_case": False, **USER},
    ],
    ids=json.dumps,
)
def test_the_ids_are_those_of_transformers(peer, repository, kind, settings):
    folder = repository(kind, **settings)
    ours = pickle.loads(pickle.dumps(hub.load_tokenizer(folder)))
    theirs = peer("transformers").AutoTokenizer.from_pretrained(folder)
    assert [with_markers(ours, text) for text in TEXTS] == theirs(TEXTS).input_ids
    assert ours.backend.encode("the", "plot").ids == theirs("the", "plot").input_ids


def test_the_markers_that_a_gpt2_asks_for(peer, repository):
    folder = repository("gpt2", add_bos_token=True, add_eos_token=True)
    (folder / "tokenizer.json").unlink()
    stored("gpt2").save_model(str(folder))
    theirs = peer("transformers").AutoTokenizer.from_pretrained(folder)
    assert with_markers(hub.load_tokenizer(folder), "the") == theirs("the").input_ids


@pytest.mark.parametrize("kind", KINDS[1:])
def test_no_marker_comes_from_a_text(repository, kind):
    tokenizer = pickle.loads(pickle.dumps(hub.load_tokenizer(repository(kind))))
    text = "a </s> b<s><pad> <mask>"
    assert not set(tokenizer.tokenize(text)) & set(MARKERS)
    assert tokenizer.decode(tokenizer.encode(text)) == text


def test_a_class_whose_markers_the_vocabulary_lacks_is_not_followed(repository):
    folder = repository("roberta")
    byte_pairs(["<|end|>"]).save(str(folder / "tokenizer.json"))
    assert with_markers(hub.load_tokenizer(folder), "") == []


def test_added_tokens_past_the_table_are_text(tiny_llama, tmp_path, caplog):
    settings = {"pad_token": "[PAD]", **USER}
    tokenizer = hub.load_tokenizer(
        edited(tiny_llama, tmp_path, "tokenizer_config.json", **settings)
    )
    assert tokenizer.encode("[PAD] @USER") == hub.load_tokenizer(tiny_llama).encode("[PAD] @USER")
    assert "no embedding for the added token '@USER'" in caplog.text


@pytest.mark.parametrize(
    "settings",
    [
        {"do_lower_case": "no"},
        {"model_max_length": "long"},
        {"truncation_side": "middle"},
        {"added_tokens_decoder": {"1": 5}},
        {"additional_special_tokens": "@USER"},
        {"eos_token": 2},
        {"cls_token": None},
        {"unk_token": "<unknown>"},
        {"fast_tokenizer_files": ["tokenizer.4.0.0.json"]},
        {"do_lower_case": False, "tokenizer_class": "RoFormerTokenizer"},
    ],
    ids=json.dumps,
)
def test_a_setting_that_cannot_be_honoured_is_named(repository, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        hub.load_tokenizer(repository("bert", **settings))


@pytest.mark.parametrize(
    "template",
    [
        "{% if tools is not none %}tools{% endif %}{% if documents is none %}plain{% endif %}",
        "{{ messages | tojson }}{{ messages[0] | tojson(indent=2) }}",
        "{% generation %}\n{{ messages[0].content }}{% endgeneration %}\n!",
        "{{ bos_token + messages[0].content + eos_token }}",
        "{{ pad_token is defined }} {{ user_token }}",
    ],
)
@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_a_chat_is_laid_out_as_in_transformers(peer, repository, kind, template):
    folder = repository(kind, chat_template=template, user_token="@USER")
    messages = [{"role": "user", "content": "it's <b> & café"}]
    theirs = peer("transformers").AutoTokenizer.from_pretrained(folder)
    text = theirs.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    found = hub.load_tokenizer(folder).encode_chat(messages)
    assert found == theirs.encode(text, add_special_tokens=False)


def test_a_token_of_the_chat_template_is_a_marker(repository):
    listed = {"additional_special_tokens": ["<turn>", "@USER"]}
    folder = repository("gpt2", chat_template="<turn>{{ messages[0].content }}", **listed)
    tokenizer = hub.load_tokenizer(folder)
    assert len(tokenizer.encode_chat([{"role": "user", "content": "@USER"}])) == 2
    with pytest.raises(InputError, match="could end the message early"):
        tokenizer.encode_chat([{"role": "user", "content": "<turn>"}])


@pytest.fixture
def cased_bert(tiny_bert, tmp_path, write):
    """Its tokenizer.json says lower case, and its other files say much else."""
    folder = shutil.copytree(tiny_bert, tmp_path / "bert")
    stored("bert").save(str(folder / "tokenizer.json"))
    settings = {"do_lower_case": False, "model_max_length": 5, "truncation_side": "left"}
    write("bert/tokenizer_config.json", json.dumps(settings))
    write("bert/1_Pooling/config.json", json.dumps({"pooling_mode_cls_token": True}))
    return folder


def cut(classifier):
    return classifier._cut.features("a b c The plot", classifier.vocabulary)


@pytest.mark.parametrize("freeze", [False, True])
def test_a_model_file_cuts_and_pools_as_in_training(cased_bert, tmp_path, freeze):
    out = tmp_path / "model.safetensors"
    trained = train(model=str(cased_bert), out=out, epochs=1, freeze=freeze).classifier
    shutil.rmtree(cased_bert)
    loaded = Classifier.load(out)
    assert cut(loaded) == cut(trained) == ["[CLS]", "c", "[UNK]", "plot", "[SEP]"]
    assert loaded.model.pooling == "first"
    assert loaded.predict(TEXTS) == trained.predict(TEXTS)


def test_a_resumed_run_cuts_text_as_it_began(cased_bert, tmp_path, monkeypatch, write):
    options = {"model": str(cased_bert), "epochs": 1, "freeze": True}
    with monkeypatch.context() as patch:
        patch.setattr(Output, "discard_checkpoint", lambda self: None)
        train(out=tmp_path / "new", **options)
        patch.setattr(families.bodies, "resumes_a_plain_run", lambda out, resume: True)
        train(out=tmp_path / "earlier", **options)
    resumed = train(out=tmp_path / "earlier", resume=True, **options).classifier
    assert cut(resumed) == ["[CLS]", "a", "b", "c", "the", "plot", "[SEP]"]
    assert resumed.model.pooling == "mean"
    assert "[UNK]" in cut(train(out=tmp_path / "new", resume=True, **options).classifier)
    write("bert/tokenizer_config.json", "{}")
    with pytest.raises(InputError, match="cannot resume"):
        train(out=tmp_path / "new", resume=True, **options)


def test_the_settings_of_sentence_transformers(cased_bert, write):
    write("bert/sentence_bert_config.json", json.dumps({"do_lower_case": True}))
    assert "the" in cut(train(model=str(cased_bert), epochs=1, freeze=True).classifier)
    write("bert/1_Pooling/config.json", json.dumps({"pooling_mode_max_tokens": True}))
    with pytest.raises(InputError, match=r"pooling_mode .* is 'max_tokens'"):
        train(model=str(cased_bert))
