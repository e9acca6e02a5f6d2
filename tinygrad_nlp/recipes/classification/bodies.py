"""A pretrained body, from the Hub or from `lm train`, and the way it wants its text cut."""

import math
from dataclasses import asdict
from typing import Any

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository, names_repository
from tinygrad_nlp.hub.loading import NO_OUTPUT_LAYER, build_network, read_network
from tinygrad_nlp.hub.tokenizer import HubTokenizer, read_tokenizer
from tinygrad_nlp.models import NGramModel
from tinygrad_nlp.models.pooled import Body
from tinygrad_nlp.random import without_draws
from tinygrad_nlp.recipes import language
from tinygrad_nlp.recipes.classification.encoding import TextCutter
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.language.coding import VocabularyCodec
from tinygrad_nlp.recipes.model_file import strings
from tinygrad_nlp.text import Tokenizer, Vocabulary, get_tokenizer


class BodysVocabulary(Vocabulary):
    """The tokens under the body's own ids. `description` is JSON, and rebuilds all but weights."""

    tokenizer: Tokenizer
    before: list[str]  # the markers around each text
    after: list[str]

    def __init__(self, description: dict[str, Any]) -> None:
        self.description = description
        self.context: float = description["context"] or math.inf

    def blank_body(self) -> Body:
        raise NotImplementedError


class HubVocabulary(BodysVocabulary):
    def __init__(self, description: dict[str, Any]) -> None:
        super().__init__(description)
        self.tokenizer = tokenizer = HubTokenizer(description["tokenizer"])
        self._ids = tokenizer.backend.get_vocab()
        self.tokens = [""] * (max(self._ids.values()) + 1)
        for token, id in self._ids.items():
            self.tokens[id] = token
        self.unk_id = self._ids.get(getattr(tokenizer.backend.model, "unk_token", None), -1)
        self.before, self.after = self.decode(tokenizer.before), self.decode(tokenizer.after)

    def blank_body(self) -> Body:
        return build_network({**self.description["config"], **NO_OUTPUT_LAYER}, "the model file")


class OwnVocabulary(BodysVocabulary):
    def __init__(self, description: dict[str, Any]) -> None:
        super().__init__(description)
        Vocabulary.__init__(self, strings(description["tokens"]))
        self.settings = language.Settings(**description["settings"])
        self.tokenizer = get_tokenizer(self.settings.tokenizer)
        self.before, self.after = ["\n"], []  # in pretraining, each text began as a line does

    def blank_body(self) -> Body:
        with without_draws():
            return language.networks.build_network(self.settings, len(self), copies=2)


class BodysCutter(TextCutter):
    def __init__(self, settings: Settings, vocabulary: BodysVocabulary) -> None:
        self.tokenizer, self.prefix = vocabulary.tokenizer, ""
        self.before, self.after = vocabulary.before, vocabulary.after
        room = vocabulary.context - len(self.before) - len(self.after)
        self.limit = int(min(settings.max_tokens, room))
        self.reason = "all that the model can read" if self.limit == room else TextCutter.reason
        self.settings, self.truncated, self.tokens = settings, 0, 0

    def features(self, text: str, vocabulary: Vocabulary) -> list[str]:
        return [*self.before, *self(text), *self.after]

    def _limit(self) -> int:
        return self.limit


def restore_vocabulary(description: dict[str, Any]) -> BodysVocabulary:
    return HubVocabulary(description) if "config" in description else OwnVocabulary(description)


def read_vocabulary(repository: Repository, body: Any, **more: Any) -> HubVocabulary:
    tokenizer = read_tokenizer(repository).backend.to_str()
    return HubVocabulary(
        {"config": repository.config, "tokenizer": tokenizer, "context": body.context, **more}
    )


def load_body(source: str) -> tuple[Body, BodysVocabulary]:
    if names_repository(source):
        repository = Repository(source)
        body = read_network(repository, {**repository.config, **NO_OUTPUT_LAYER})
        return body, read_vocabulary(repository, body)
    found = language.LanguageModel.load(source)
    if isinstance(found.model, NGramModel):
        raise InputError(
            f"{source}: an n-gram model has counts, and no weights to fine-tune. "
            "Make one with lm train --model lstm, or --model transformer."
        )
    assert found.settings
    assert isinstance(found._codec, VocabularyCodec)
    description = {
        "settings": asdict(found.settings),
        "tokens": found._codec.vocabulary.tokens,
        "context": getattr(found.model, "context", None),
    }
    return found.model, OwnVocabulary(description)
