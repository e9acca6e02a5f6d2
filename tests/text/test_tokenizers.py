import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.text import SubwordTokenizer, WordTokenizer, get_tokenizer


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It isn't BAD, really!", ["it", "isn't", "bad", ",", "really", "!"]),
        ("isn’t", ["isn't"]),
        ("Ｏｋ\u00a0ﬁlm", ["ok", "film"]),
        ("Très bien", ["très", "bien"]),
        ("Очень хорошо.", ["очень", "хорошо", "."]),
        ("फ़िल्म अच्छी है", [unicodedata.normalize("NFC", "फ़िल्म"), "अच्छी", "है"]),
        ("فيلم رائع", ["فيلم", "رائع"]),
        ("很好ok", ["很", "好", "ok"]),
        ("좋은 영화", ["좋은", "영화"]),
        ("wow👍🏽", ["wow", "👍🏽"]),
        (" \n", []),
    ],
)
def test_words_in_any_script(text, tokens):
    assert WordTokenizer().tokenize(text) == tokens


@given(st.text(st.characters(max_codepoint=127)))
def test_the_ascii_shortcut_gives_the_same_tokens(text):
    assert WordTokenizer().tokenize(text + " é")[:-1] == WordTokenizer().tokenize(text)


@pytest.mark.parametrize("name", ["word", "char"])
def test_composed_and_decomposed_accents_agree(name):
    tokenizer = get_tokenizer(name)
    assert tokenizer.tokenize("cafe\u0301") == tokenizer.tokenize("caf\u00e9")


def test_a_pattern_gives_whole_matches():
    assert WordTokenizer(r"([a-z])+|\d").tokenize("Ab 12") == ["ab", "1", "2"]
    with pytest.raises(InputError, match="regular expression"):
        WordTokenizer("(")


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("gpt2", [15496, 11, 23294, 241, 22174, 28618, 2515, 94, 31676]),
        ("cl100k_base", [9906, 11, 220, 90115]),
    ],
)
def test_subwords_are_tiktokens(subwords, name, ids):
    tokenizer, text = SubwordTokenizer(name), "Hello, こんにちは"
    assert tokenizer.encode(text) == ids
    assert len(tokenizer.tokenize(text)) == len(ids)
    assert tokenizer.join(tokenizer.tokenize(text)) == text


def test_a_marker_in_a_text_is_ordinary_text(subwords):
    tokenizer = SubwordTokenizer("gpt2")
    ids = tokenizer.encode("fine <|endoftext|>")
    assert 50256 not in ids
    assert tokenizer.decode(ids) == "fine <|endoftext|>"


def test_without_a_network_the_error_says_how_to_work_offline(monkeypatch):
    def offline(name):
        raise ConnectionError

    monkeypatch.setattr("tiktoken.get_encoding", offline)
    with pytest.raises(InputError, match="TIKTOKEN_CACHE_DIR"):
        get_tokenizer("gpt2")


def test_a_sign_in_page_for_a_vocabulary_is_one_message(monkeypatch, tmp_path):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("tiktoken.load.read_file", lambda url: b"<html>Sign in</html>")
    monkeypatch.setattr("tiktoken.registry.ENCODINGS", {})
    with pytest.raises(InputError, match="cannot download"):
        SubwordTokenizer("gpt2")
