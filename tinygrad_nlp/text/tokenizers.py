"""Tokenizers, which split text into words, characters or subwords.

Smaller tokens give a smaller vocabulary, but longer sequences.
"""

import functools
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.browser import importing_for

TOKENIZERS = ("word", "char", "whitespace", "gpt2", "cl100k_base")


class Tokenizer(ABC):
    """The base class of tokenizers. A subclass implements `tokenize`, and may override `join`."""

    name: str

    @abstractmethod
    def tokenize(self, text: str) -> list[str]:
        """The tokens of `text`, in order."""

    def join(self, tokens: Sequence[str]) -> str:
        """Join `tokens` into text, as close to the original text as the tokens allow."""
        return "".join(tokens)


class WordTokenizer(Tokenizer):
    """Splits text into lower-case words, numbers and punctuation, or the matches of `pattern`.

    Scripts that put no spaces between words (Chinese, Japanese, Thai and others) give one token
    for each character, since finding their words would take a dictionary.

    >>> from tinygrad_nlp.text import WordTokenizer
    >>> WordTokenizer().tokenize("It isn't bad: 8/10!")
    ['it', "isn't", 'bad', ':', '8', '/', '10', '!']
    >>> WordTokenizer(pattern="[a-z]+").tokenize("It isn't bad: 8/10!")
    ['it', 'isn', 't', 'bad']
    """

    name = "word"
    _ASCII = re.compile(r"\w+(?:'\w+)*|\S", re.ASCII)  # what _any_script finds, but faster

    def __init__(self, pattern: str | None = None) -> None:
        self._pattern = None if pattern is None else _compiled(pattern)

    def tokenize(self, text: str) -> list[str]:
        """The tokens of `text`, in lower case and in order."""
        if self._pattern:
            return [
                match[0] for match in self._pattern.finditer(_composed(text.lower())) if match[0]
            ]
        # NFKC also turns full-width letters and ligatures into the plain ones.
        text = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
        return (self._ASCII if text.isascii() else _any_script()).findall(text)

    def join(self, tokens: Sequence[str]) -> str:
        """The tokens with a space between them. Capitals and the original spacing are lost."""
        return " ".join(tokens)


@functools.cache
def _any_script() -> Any:
    unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    letters = rf"[\w--[{unspaced}]]+"  # unlike `re`'s, this \w includes vowel signs and accents
    return _compiled(rf"(?V1){letters}(?:'{letters})*|(?=\S)\X")


def _compiled(pattern: str) -> Any:
    with importing_for("a token pattern, or text that is not ASCII,"):
        import regex  # only here, so that the course reads English text on NumPy alone

    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise InputError(f"the token pattern is not a regular expression: {error}") from error


class WhitespaceTokenizer(Tokenizer):
    """Splits at whitespace, for text that is tokenized already.

    A line end is a token too. `<unk>` in the text stands for the unknown token.
    """

    name = "whitespace"

    def tokenize(self, text: str) -> list[str]:
        """The pieces of `text` between spaces, and a token for each line end."""
        return re.findall(r"\S+|\n", _composed(text))

    def join(self, tokens: Sequence[str]) -> str:
        """The tokens with a space between them."""
        return " ".join(tokens)


class CharTokenizer(Tokenizer):
    """One token for each character, spaces included."""

    name = "char"

    def tokenize(self, text: str) -> list[str]:
        """The characters of `text`, after Unicode's NFC joins letters with their accents."""
        return list(_composed(text))


class SubwordTokenizer(Tokenizer):
    """Byte-pair encoding (BPE), from tiktoken. Rare words are split into several pieces.

    `name` is a tiktoken encoding, such as "gpt2". A piece may hold part of a character. Such bytes
    are spelled like `<0xE3>`.
    """

    _STRAY_BYTE = re.compile("[\udc80-\udcff]")
    _SPELLED_BYTE = re.compile(rb"<0x([89A-F][0-9A-F])>")

    def __init__(self, name: str = "gpt2") -> None:
        with importing_for("SubwordTokenizer"):
            import tiktoken

        self.name = name
        self._spellings: dict[int, str] = {}
        try:
            self._encoding = tiktoken.get_encoding(name)
        except (OSError, ValueError) as error:  # no connection, or a sign-in page in its place
            raise InputError(
                f"cannot download tiktoken's {name} vocabulary. To work offline, point "
                "TIKTOKEN_CACHE_DIR at a cache filled on a connected machine, or use the word "
                "tokenizer."
            ) from error

    def encode(self, text: str) -> list[int]:
        """tiktoken's ids for `text`. A special token like `<|endoftext|>` is ordinary text."""
        try:
            return self._encoding.encode(text, disallowed_special=())
        except ValueError as error:
            raise InputError(
                f"tiktoken cannot split the text that begins {text[:30]!r}: shorten its longest "
                "run of spaces or of one character, or use the word tokenizer."
            ) from error

    def decode(self, ids: Sequence[int]) -> str:
        """The text that tiktoken's `ids` stand for."""
        return self._encoding.decode(ids)

    def token(self, id: int) -> str:
        """The piece of text that one id stands for."""
        if id not in self._spellings:
            text = self._encoding.decode_single_token_bytes(id).decode(errors="surrogateescape")
            self._spellings[id] = self._STRAY_BYTE.sub(lambda b: f"<0x{ord(b[0]) % 256:X}>", text)
        return self._spellings[id]

    def tokenize(self, text: str) -> list[str]:
        """The subword pieces of `text`. A space is usually part of the piece that follows it."""
        return [self.token(id) for id in self.encode(_composed(text))]

    def join(self, tokens: Sequence[str]) -> str:
        """The text that the pieces spell. Bytes such as `<0xE3>` become characters again."""
        pieces = (self._SPELLED_BYTE.sub(_unspelled, token.encode()) for token in tokens)
        return b"".join(pieces).decode(errors="replace")


def get_tokenizer(name: str, pattern: str | None = None) -> Tokenizer:
    """The tokenizer called "word", "char", "whitespace", "gpt2" or "cl100k_base".

    `pattern` is a regular expression for the tokens. Only "word" accepts one.
    """
    if name not in TOKENIZERS:
        raise InputError(f"unknown tokenizer {name!r}: choose from {', '.join(TOKENIZERS)}")
    if name == "word":
        return WordTokenizer(pattern)
    if pattern is not None:
        raise InputError(f"a token pattern is for the word tokenizer, not for {name}")
    if name == "whitespace":
        return WhitespaceTokenizer()
    return CharTokenizer() if name == "char" else SubwordTokenizer(name)


def _composed(text: str) -> str:
    """An accented letter may be stored as one character or two. Both must be the same token."""
    return unicodedata.normalize("NFC", text)


def _unspelled(match: re.Match[bytes]) -> bytes:
    return bytes([int(match[1], 16)])
