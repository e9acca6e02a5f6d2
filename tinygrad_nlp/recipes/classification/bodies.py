"""Loading a pretrained model and its tokenizer, from the Hub or from a file of `lm train`.

A "body" is a pretrained network without its output layer. A classifier adds a "head" to it.
"""

import hashlib
import json
import logging
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from tinygrad_nlp.data import ReadOptions
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository, names_repository
from tinygrad_nlp.hub.loading import NO_OUTPUT_LAYER, build_network, read_body
from tinygrad_nlp.hub.pooling import read_pooling, wants_lower_case
from tinygrad_nlp.hub.tokenizer import HubTokenizer, read_tokenizer
from tinygrad_nlp.hub.tokenizer_files import stored_tokenizer
from tinygrad_nlp.hub.tokenizer_settings import truncation
from tinygrad_nlp.models import Llama, NGramModel
from tinygrad_nlp.models.pooled import Body
from tinygrad_nlp.random import without_draws
from tinygrad_nlp.recipes import language
from tinygrad_nlp.recipes.checkpoints import header_to_resume
from tinygrad_nlp.recipes.classification.encoding import Pairs, TextCutter, count_unknown
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.language.coding import HubCodec, VocabularyCodec
from tinygrad_nlp.recipes.model_file import strings
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.text import Documents, Tokenizer, Vocabulary, get_tokenizer

log = logging.getLogger(__name__)

CUTTING = " cut as "  # marks the tokenizer's part of a data fingerprint


class BodysVocabulary(Vocabulary):
    """A body's vocabulary. `description` is JSON, and holds all of the body but its weights."""

    tokenizer: Tokenizer
    before: list[str]  # the special tokens around each text, such as [CLS] and [SEP]
    after: list[str]

    def __init__(self, description: dict[str, Any]) -> None:
        self.description = description
        self.context: float = description["context"] or math.inf

    @property
    def pooling(self) -> str:
        return str(self.description.get("pooling", "mean"))

    def fingerprint(self) -> str:
        """A hash of how text is tokenized and pooled, so that a resumed run notices a change."""
        if "truncation_side" not in self.description:
            return ""
        parts = [json.loads(self.description["tokenizer"]), self.context, self.pooling]
        text = json.dumps([*parts, self.description["truncation_side"]], sort_keys=True)
        return CUTTING + hashlib.sha256(text.encode()).hexdigest()

    def blank_body(self) -> Body:
        raise NotImplementedError

    def check_pairs(self, model: str) -> None:
        """Called before training on pairs."""
        raise InputError(
            f"{model}: it was pretrained on single texts, and --pair-column needs a model from "
            "the Hub. To join the two columns into one text, repeat --text-column."
        )


class HubVocabulary(BodysVocabulary):
    tokenizer: HubTokenizer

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

    def check_pairs(self, model: str) -> None:
        if not self.tokenizer.encode_pair("", "")[0]:
            log.warning(
                f"{model}: its tokenizer puts no marker between the texts of a pair, so the model "
                "cannot see where the first text ends. A BERT or a RoBERTa suits pairs better."
            )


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
        self.keeps_the_end = vocabulary.description.get("truncation_side") == "left"
        self.settings, self.truncated, self.tokens = settings, 0, 0

    def features(self, text: str, vocabulary: Any) -> list[str]:
        self._fit_into(vocabulary.context - len(self.before) - len(self.after))
        return [*self.before, *self(text), *self.after]

    def encode(self, texts: Sequence[Any], vocabulary: Any) -> tuple[Documents, float]:
        if not isinstance(next(iter(texts), ""), tuple):
            return super().encode(texts, vocabulary)
        encode_pair = vocabulary.tokenizer.encode_pair
        markers = len(encode_pair("", "")[0])
        self._fit_into(vocabulary.context - markers)
        length, rows = self.limit + markers, []
        for pair in texts:
            first, second = map(str.strip, pair)
            rows.append(encode_pair(first, second))
            if len(rows[-1][0]) > length:
                self.truncated += 1
                rows[-1] = encode_pair(first, second, length, keep_end=self.keeps_the_end)
        documents, segments = map(Documents.from_ids, zip(*rows))
        tokens = len(documents.ids) - markers * len(documents)
        self.tokens += tokens
        unknown_share = count_unknown(documents, vocabulary) / max(tokens, 1)
        return Pairs(documents.ids, documents.bounds, segments), unknown_share

    def _fit_into(self, room: float) -> None:
        """`room` is the context length less the special tokens, of which a pair has more."""
        self.limit = int(min(self.settings.max_tokens, room))
        self.reason = "all that the model can read" if self.limit == room else TextCutter.reason

    def _limit(self) -> int:
        return self.limit


def point_out_joined_columns(read: ReadOptions) -> None:
    if isinstance(read.text_column, list | tuple) and read.text_column[1:] and not read.pair_column:
        log.warning(
            "The text columns are joined by a space. If they are a pair, such as a question and "
            "an answer, name the second with --pair-column: the model then sees them as two texts."
        )


def restore_vocabulary(description: dict[str, Any]) -> BodysVocabulary:
    return HubVocabulary(description) if "config" in description else OwnVocabulary(description)


def read_vocabulary(repository: Repository, body: Any, **more: Any) -> HubVocabulary:
    """The repository's tokenizer, with its settings for lower case and truncation."""
    from tokenizers import normalizers

    tokenizer = read_tokenizer(repository, body.tokens.num_embeddings)
    backend = tokenizer.backend
    if wants_lower_case(repository):
        rest = [] if backend.normalizer is None else [backend.normalizer]
        backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *rest])
    length, side = truncation(repository)
    context = int(min(body.context, length))
    if context <= len(tokenizer.before + tokenizer.after):
        raise InputError(
            f"{repository.name}: its model_max_length or its positions allow {context} tokens, "
            "which leaves no room for a text."
        )
    description = {"config": repository.config, "tokenizer": backend.to_str(), "context": context}
    with repository.reading("its tokenizer"):
        return HubVocabulary(description | {"truncation_side": side} | more)


def resumes_a_plain_run(out: PathLike | None, resume: bool) -> bool:
    """Whether this resumes a "plain" run, which an earlier release began.

    That release read only tokenizer.json, and always used mean pooling.
    """
    fingerprint = header_to_resume(out, resume).get("data_fingerprint")
    return isinstance(fingerprint, str) and CUTTING not in fingerprint


def _load_plain_body(repository: Repository) -> tuple[Body, BodysVocabulary]:
    repository.config.pop("is_causal", None)  # the earlier release ignored this setting
    body = read_body(repository)
    with repository.reading("its tokenizer"):
        tokenizer = HubTokenizer(stored_tokenizer(repository)).backend.to_str()
    return body, HubVocabulary(
        {"config": repository.config, "tokenizer": tokenizer, "context": body.context}
    )


def load_body(source: str, plain: bool = False) -> tuple[Body, BodysVocabulary]:
    """`plain` comes from `resumes_a_plain_run`: a resumed run must tokenize as it did before."""
    if names_repository(source):
        repository = Repository(source)
        if plain:
            return _load_plain_body(repository)
        body = read_body(repository)
        return body, read_vocabulary(repository, body, pooling=read_pooling(repository))
    found = language.LanguageModel.load(source)
    if isinstance(found.model, NGramModel):
        raise InputError(
            f"{source}: an n-gram model has counts, and no weights to fine-tune. "
            "Make one with lm train --model lstm, or --model transformer."
        )
    if isinstance(found._codec, HubCodec):  # a GPT-2 or a Llama that was fine-tuned
        if isinstance(found.model, Llama):
            found.model.output = None  # as with NO_OUTPUT_LAYER
        stored = found._codec.description()
        cutting = {"context": getattr(found.model, "context", None), "truncation_side": "right"}
        return found.model, HubVocabulary({k: stored[k] for k in ("config", "tokenizer")} | cutting)
    if not found.settings:
        raise InputError(f"{source}: its GPT-2 came with no tokenizer, and a classifier needs one.")
    assert isinstance(found._codec, VocabularyCodec)
    description = {
        "settings": asdict(found.settings),
        "tokens": found._codec.vocabulary.tokens,
        "context": getattr(found.model, "context", None),
    }
    return found.model, OwnVocabulary(description)
