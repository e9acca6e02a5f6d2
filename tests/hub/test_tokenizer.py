import json
import pickle
import shutil

import pytest
import tokenizers

from tests.repositories import byte_pairs, edited
from tinygrad_nlp import hub
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.classification import train
from tinygrad_nlp.recipes.language import LanguageModel

TEXTS = ["The Plot was  SUPERB!", " naïve 東京\n", ""]


def with_markers(tokenizer, text):
    return tokenizer.before + tokenizer.encode(text) + tokenizer.after


@pytest.mark.parametrize("settings", [{}, {"do_lower_case": False}, {"strip_accents": False}])
def test_a_vocab_txt_alone_reads_as_in_transformers(peer, tiny_bert, tmp_path, settings):
    shutil.copytree(tiny_bert, tmp_path, dirs_exist_ok=True)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    ours, theirs = hub.load_tokenizer(tmp_path), peer("transformers").AutoTokenizer
    expected = theirs.from_pretrained(tmp_path)(TEXTS).input_ids
    assert [with_markers(ours, text) for text in TEXTS] == expected


@pytest.mark.parametrize("kind", ["gpt2", "roberta"])
def test_merges_alone_read_as_in_transformers(peer, write, tmp_path, kind):
    markers = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "<|endoftext|>"]
    byte_pairs(markers).save_model(str(tmp_path))
    write("config.json", json.dumps({"model_type": kind}))
    ours, theirs = hub.load_tokenizer(tmp_path), peer("transformers").AutoTokenizer
    expected = theirs.from_pretrained(tmp_path)(TEXTS).input_ids
    assert [with_markers(ours, text) for text in TEXTS] == expected


def test_stored_padding_and_truncation_are_not_applied(tiny_llama, tmp_path):
    stored = tokenizers.Tokenizer.from_file(str(tiny_llama / "tokenizer.json"))
    expected = [stored.encode(text).ids for text in TEXTS]
    stored.enable_padding(length=3)
    stored.enable_truncation(3)
    stored.save(str(edited(tiny_llama, tmp_path) / "tokenizer.json"))
    assert list(map(hub.load_tokenizer(tmp_path).encode, TEXTS)) == expected


def test_a_marker_in_a_text_stays_text(tiny_bert):
    tokenizer = pickle.loads(pickle.dumps(hub.load_tokenizer(tiny_bert)))
    assert tokenizer.after == [3]
    assert 3 not in tokenizer.encode("good [SEP] bad \ud800")


def test_a_gpt2_with_its_own_vocabulary_is_read_with_it(tiny_gpt2, tmp_path, subwords):
    own = byte_pairs(["<|endoftext|>"])
    own.save(str(edited(tiny_gpt2, tmp_path) / "tokenizer.json"))
    model, text = LanguageModel.load(tmp_path), "the plot was unforgettable"
    assert model.evaluate(text).tokens == len(own.encode(text)) > 4
    assert len(model.next_tokens(text, top=1000)) == own.get_vocab_size()
    with pytest.raises(InputError, match="a vocabulary of its own"):
        train(vectors=tmp_path)


def test_a_tokenizer_that_is_absent_or_not_the_models_is_refused(tiny_bert, tmp_path):
    with pytest.raises(InputError, match="do not belong together"):
        hub.load_tokenizer(edited(tiny_bert, tmp_path, vocab_size=20))
    with pytest.raises(InputError, match="BertJapaneseTokenizer"):
        hub.load_tokenizer(edited(tiny_bert, tmp_path, tokenizer_class="BertJapaneseTokenizer"))
    (tmp_path / "vocab.txt").unlink()
    with pytest.raises(InputError, match=r"no tokenizer\.json"):
        hub.load_tokenizer(tmp_path)
