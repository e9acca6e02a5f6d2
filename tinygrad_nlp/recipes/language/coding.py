"""Codecs, which convert text to a language model's token ids, and ids back to text."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Self

import numpy as np

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.architecture import Config
from tinygrad_nlp.hub.chat import Messages
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.tokenizer import HubTokenizer, read_tokenizer
from tinygrad_nlp.hub.tokenizer_files import has_tokenizer
from tinygrad_nlp.hub.tokenizer_settings import spelling, tokenizer_settings
from tinygrad_nlp.hub.values import TOKEN_IDS
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.text import (
    Documents,
    SubwordTokenizer,
    Tokenizer,
    Vocabulary,
    WhitespaceTokenizer,
    WordTokenizer,
)

log = logging.getLogger(__name__)

CHUNK = 2**20
# Splitting a text here changes no token, even for subword tokenizers, which merge white space.
_SAFE_CUT = re.compile(r"\S\n(?=\S)")


class Codec:
    """The base class. A subclass defines `encode` and `decode` for one kind of tokenizer."""

    start_id: int  # is put before a text, so that its first token can be predicted too
    unk_id: int | None = None
    never: Sequence[int]  # ids that no text contains
    ends: Collection[int] = ()  # ids with which the model ends its text
    drops_spaces = False  # if so, generated tokens need spaces between them

    def encode(self, text: str) -> Array:
        raise NotImplementedError

    def decode(self, ids: Sequence[int]) -> str:
        raise NotImplementedError

    def token(self, id: int) -> str:
        return self.decode([id])

    def prompt(self, text: str) -> list[int]:
        """The ids of a prompt. As in other libraries, no start token is added to a text."""
        return self.encode(text).tolist() or [self.start_id]

    def chat(self, messages: Messages) -> list[int]:
        raise InputError("this model has no chat template. Leave out --chat.")


class VocabularyCodec(Codec):
    """For a model that was trained from scratch. Its start token is a line break."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        self.tokenizer, self.vocabulary = tokenizer, vocabulary
        (self.start_id,) = vocabulary.encode(["\n"])
        self.unk_id, self.never = vocabulary.unk_id, [vocabulary.pad_id]
        self.drops_spaces = isinstance(tokenizer, WordTokenizer | WhitespaceTokenizer)

    def encode(self, text: str) -> Array:
        return Documents.from_ids(map(self.vocabulary.encode, tokenized(self.tokenizer, text))).ids

    def decode(self, ids: Sequence[int]) -> str:
        return self.tokenizer.join(self.vocabulary.decode(ids))

    def token(self, id: int) -> str:
        return self.vocabulary.tokens[id]

    def prompt(self, text: str) -> list[int]:
        return [self.start_id, *self.encode(text).tolist()]


class PretrainedCodec(Codec):
    """For a GPT-2 or a Llama. It also keeps the `config` that the network is built from."""

    config: Config
    vocab_size: int

    def description(self) -> dict[str, Any]:
        """Everything for a model file except the weights, as JSON. `restore_codec` reads it."""
        return {
            "config": self.config,
            "tokenizer": None,
            "start_id": self.start_id,
            "ends": list(self.ends),
        }


class HubCodec(PretrainedCodec):
    """For a pretrained model that has its own tokenizer files."""

    # Defaults for a pickle from an earlier release, which read the chat template from `repository`.
    vocab_size = 2**31
    repository: Repository | None = None

    def __init__(
        self,
        config: Config,
        tokenizer: HubTokenizer,
        vocab_size: int,
        start_id: int,
        ends: Collection[int],
    ) -> None:
        self.config, self.tokenizer, self.vocab_size = config, tokenizer, vocab_size
        self.start_id, self.ends = start_id, ends
        backend = tokenizer.backend
        self.never = sorted(set(range(vocab_size)) - set(backend.get_vocab().values()))
        self.unk_id = backend.token_to_id(getattr(backend.model, "unk_token", None) or "")
        self._anchor = tokenizer.encode("a")

    @classmethod
    def read(cls, repository: Repository, vocab_size: int) -> Self:
        tokenizer = read_tokenizer(repository, vocab_size)
        backend = tokenizer.backend
        named = tokenizer_settings(repository)
        repository.check_absent("generation_config.json")  # it may list more end tokens
        configs = repository.json("generation_config.json", TOKEN_IDS), repository.config

        def ids_of(role: str) -> list[int]:
            listed: list[Any] = [config.get(f"{role}_id") for config in configs]
            found = np.hstack(listed).tolist()
            found.append(backend.token_to_id(spelling(named.get(role) or "<|endoftext|>")))
            return [int(id) for id in found if id is not None and 0 <= id < vocab_size]

        with repository.reading("its special tokens"):
            ends = list(dict.fromkeys(ids_of("eos_token")))
            start_id = [*tokenizer.before, *ids_of("bos_token"), *ends, 0][0]
        return cls(repository.config, tokenizer, vocab_size, start_id, ends)

    def description(self) -> dict[str, Any]:
        return super().description() | {
            "tokenizer": self.tokenizer.backend.to_str(),
            "chat": self.tokenizer.chat,
            "padding_id": self.tokenizer.padding_id,
        }

    def encode(self, text: str) -> Array:
        return np.array(self.tokenizer.encode(text), np.int64)

    def decode(self, ids: Sequence[int]) -> str:
        """The ids are decoded after an extra token, since some tokenizers drop a leading space."""
        before = self.tokenizer.decode(self._anchor)
        return self.tokenizer.decode([*self._anchor, *ids])[len(before) :]

    def token(self, id: int) -> str:
        """A token that is only part of a character is shown as the vocabulary spells it."""
        text = self.decode([id])
        return str(self.tokenizer.backend.id_to_token(id)) if "\ufffd" in text else text

    def prompt(self, text: str) -> list[int]:
        return [*self.tokenizer.before, *self.tokenizer.encode(text)] or [self.start_id]

    def chat(self, messages: Messages) -> list[int]:
        tokenizer = read_tokenizer(self.repository) if self.repository else self.tokenizer
        ids = tokenizer.encode_chat(messages)
        if (largest := max(ids, default=0)) >= self.vocab_size:
            raise InputError(
                f"{tokenizer.chat['source']}: its chat template uses {self.token(largest)}, "
                "but the model has no embedding for that token."
            )
        return ids or [self.start_id]


class GPT2Codec(PretrainedCodec):
    """tiktoken's ids, for a GPT-2 that was saved without its tokenizer."""

    start_id = END_OF_TEXT = 50_256
    ends = (END_OF_TEXT,)

    def __init__(self, config: Config, vocab_size: int) -> None:
        self.config, self.vocab_size = config, vocab_size
        tokenizer = SubwordTokenizer("gpt2")
        self._encode, self._decode, self._token = (
            tokenizer.encode,
            tokenizer.decode,
            tokenizer.token,
        )
        self.never = range(self.END_OF_TEXT + 1, vocab_size)

    def encode(self, text: str) -> Array:
        return np.asarray(Documents.from_ids(map(self._encode, _chunks(text))).ids)

    def decode(self, ids: Sequence[int]) -> str:
        return self._decode(ids)

    def token(self, id: int) -> str:
        return self._token(id)


def codec_of(repository: Repository, vocab_size: int) -> Codec:
    could_be_gpt2s = (
        repository.config["model_type"] == "gpt2" and vocab_size > GPT2Codec.END_OF_TEXT
    )
    if could_be_gpt2s and not has_tokenizer(repository):
        log.warning(f"{repository.name} has no tokenizer, so GPT-2's is used.")
        return GPT2Codec(repository.config, vocab_size)
    return HubCodec.read(repository, vocab_size)


def restore_codec(description: dict[str, Any], vocab_size: int) -> Codec:
    if description["tokenizer"] is None:
        return GPT2Codec(description["config"], vocab_size)
    try:
        tokenizer = HubTokenizer(*(description[k] for k in ("tokenizer", "chat", "padding_id")))
    except Exception as error:  # the tokenizers library raises a plain Exception
        raise ValueError(f"its tokenizer: {error}") from error
    start_id, ends = int(description["start_id"]), list(map(int, description["ends"]))
    return HubCodec(description["config"], tokenizer, vocab_size, start_id, ends)


def tokenized(tokenizer: Tokenizer, text: str) -> Iterator[list[str]]:
    """The tokens of `text`, in chunks. With every tokenizer, a line break is a token."""
    for chunk in _chunks(text):
        if isinstance(tokenizer, WordTokenizer):
            yield [t for line in chunk.split("\n") for t in (*tokenizer.tokenize(line), "\n")][:-1]
        else:
            yield tokenizer.tokenize(chunk)


def _chunks(text: str) -> Iterator[str]:
    start = 0
    while cut := _SAFE_CUT.search(text, start + CHUNK):
        yield text[start : cut.end()]
        start = cut.end()
    yield text[start:]
