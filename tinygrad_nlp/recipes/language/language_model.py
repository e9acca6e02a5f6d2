"""`LanguageModel`: a model with its tokenizer, which evaluates, scores and generates text."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.chat import Messages
from tinygrad_nlp.hub.files import Repository, names_repository
from tinygrad_nlp.hub.loading import architecture_of, read_network
from tinygrad_nlp.recipes import reports
from tinygrad_nlp.recipes.language.coding import (
    Codec,
    PretrainedCodec,
    VocabularyCodec,
    codec_of,
    restore_codec,
)
from tinygrad_nlp.recipes.language.networks import (
    check_restorable,
    restore_model,
    restore_pretrained,
)
from tinygrad_nlp.recipes.language.predictors import Model, predictor_of
from tinygrad_nlp.recipes.language.sampling import Sampling
from tinygrad_nlp.recipes.language.scoring import Choice, Score, score_choices
from tinygrad_nlp.recipes.language.settings import Settings
from tinygrad_nlp.recipes.model_file import (
    read_model_file,
    reporting_damage,
    strings,
    write_model_file,
)
from tinygrad_nlp.recipes.progress import progress_bar
from tinygrad_nlp.support.display import Report, displays
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.text import Vocabulary, get_tokenizer

log = logging.getLogger(__name__)

KIND = "language model"
PRETRAINED_VERSION = 3  # the format version for a GPT-2 or Llama: older releases cannot load them


@dataclass(frozen=True)
class Evaluation:
    """How well a language model predicts a text. Lower values are better.

    `loss` is the mean cross-entropy per token, and `perplexity` is `exp(loss)`. Only
    `bits_per_character` can compare models that have different tokenizers. Unknown tokens are easy
    to predict, so a high `unknown_token_share` makes a model look better than it is.
    """

    perplexity: float  # the model is as unsure as a uniform choice among this many tokens
    bits_per_character: float
    tokens: int
    characters: int
    unknown_token_share: float
    loss: float

    def __str__(self) -> str:
        return (
            f"perplexity {self.perplexity:,.2f}, {self.bits_per_character:.3f} bits per character, "
            f"{self.tokens:,} tokens, {self.unknown_token_share:.1%} of them unknown"
        )


class Candidate(NamedTuple):
    """A token that may come next, and its probability."""

    token: str
    probability: float


class LanguageModel:
    """A language model together with its tokenizer.

    Get one from `train` or from `LanguageModel.load`. `model` is the network or the n-gram model.
    `settings` is None for a GPT-2 or a Llama.
    """

    def __init__(self, model: Model, codec: Codec, settings: Settings | None) -> None:
        self.model = model
        self.settings = settings
        self._codec = codec

    def evaluate(self, text: str, progress: bool = False) -> Evaluation:
        """Measure the perplexity on `text`, of any length. Each token is predicted exactly once."""
        return self._evaluate(self._codec.encode(text), len(text), progress)

    def next_tokens(self, text: str, top: int = 10) -> list[Candidate]:
        """The `top` most likely tokens after `text`, with the most likely first."""
        scores = self._allowed(predictor_of(self.model).scores_after(self._prompt_ids(text)))
        weights = np.exp(scores - scores.max())
        best = [id for id in np.argsort(-scores, stable=True)[:top].tolist() if weights[id]]
        return [Candidate(self._codec.token(id), float(weights[id] / weights.sum())) for id in best]

    def generate(
        self,
        prompt: str | Messages = "",
        *,
        chat: bool = False,
        system: str | None = None,
        **options: Any,
    ) -> str:
        """Generate text, and return the prompt followed by the new text.

        `options` are the fields of `Sampling`, such as `max_tokens` and `temperature`.

        With `chat=True`, the prompt is a user's message and `system` is an optional system message.
        The prompt can also be a list of messages, such as `[{"role": "user", "content": "Hello"}]`.
        In both cases, only the model's answer is returned.
        """
        pieces = self.stream(prompt, chat=chat, system=system, **options)
        return (prompt if isinstance(prompt, str) and not chat else "") + "".join(pieces)

    def stream(
        self,
        prompt: str | Messages = "",
        *,
        chat: bool = False,
        system: str | None = None,
        **options: Any,
    ) -> Iterator[str]:
        """Generate text piece by piece, without the prompt. It takes the arguments of `generate`.

        A GPT-2 or a Llama stops before `max_tokens` if it generates an end token.
        """
        sampling = Sampling.create(**options)
        if isinstance(prompt, str):
            before, ids = prompt, self._prompt_ids(prompt, chat, system)
        else:
            before, ids = "", self._conversation_ids(prompt, system)
        return self._as_text(before, self._sample(ids, sampling))

    def score(
        self,
        prompt: str,
        continuations: Sequence[str],
        *,
        chat: bool = False,
        system: str | None = None,
    ) -> list[Score]:
        """The probability of each continuation after the prompt, as one `Score` for each.

        No space is added after the prompt. So write `" yes"`, not `"yes"`, for a new word.
        """
        return next(self.score_each([prompt], continuations, chat=chat, system=system))

    def score_each(
        self,
        prompts: Iterable[str],
        continuations: Sequence[str],
        *,
        chat: bool = False,
        system: str | None = None,
    ) -> Iterator[list[Score]]:
        """Yield the result of `score` for each of many prompts.

        If all prompts begin with the same text, such as examples, the model reads that text once.
        """
        if isinstance(continuations, str) or not continuations or not all(continuations):
            raise InputError("give a list of one or more continuations, none of them empty")
        choices = []
        for prompt in prompts:
            start = self._prompt_ids(prompt, chat, system)
            # The prompt and the continuation are tokenized together, since one token may cover
            # parts of both. A chat template always ends at the end of a token.
            whole = [
                start + self._codec.encode(text).tolist()
                if chat
                else self._codec.prompt(prompt + text)
                for text in continuations
            ]
            choices.append(Choice.between(start, whole, self._codec.start_id))
        return score_choices(self.model, choices, continuations)

    def save(self, path: PathLike) -> None:
        """Write the model, with its tokenizer and settings, to one file for `load`.

        The current weights are saved. So you can fine-tune a GPT-2 or a Llama in your own training
        loop, and then save it.
        """
        self._save(path, {"settings": self.settings._to_save() if self.settings else {}})

    @classmethod
    def load(cls, source: PathLike) -> Self:
        """Load a file from `save` or `lm train`, or a GPT-2 or Llama by its Hub id or folder."""
        if names_repository(source):
            repository = Repository(source)
            if not architecture_of(repository.config, repository.name).predicts_next_token:
                raise InputError(
                    f"{source}: a {repository.config['model_type']} model reads a whole text at "
                    "once, and cannot continue one. Use a GPT-2 or a Llama."
                )
            network: Any = read_network(repository, repository.config)
            if getattr(network, "output", None):  # it is not tied, whatever config.json says
                repository.config["tie_word_embeddings"] = False
            return cls(network, codec_of(repository, network.tokens.num_embeddings), None)

        weights, header = read_model_file(source, KIND)
        with reporting_damage(source):
            if isinstance(description := header["vocabulary"], dict):
                network = restore_pretrained(description["config"], weights)
                return cls(network, restore_codec(description, network.tokens.num_embeddings), None)
            settings = Settings.create(**header["settings"])
            vocabulary = Vocabulary(strings(header["vocabulary"]))
            model = restore_model(settings, len(vocabulary), weights)
        return cls(model, VocabularyCodec(get_tokenizer(settings.tokenizer), vocabulary), settings)

    def _report(self) -> Report:
        if not isinstance(self.model, nn.Module):
            return [f"LanguageModel: {self.model!r}"]
        s = self.settings
        kind = f"{s.model}, with the {s.tokenizer} tokenizer" if s else "pretrained"
        return [f"LanguageModel: {kind}", reports.weights(self.model)]

    __repr__, _repr_html_ = displays(_report)

    def _save(self, path: PathLike, identity: dict[str, Any]) -> None:
        codec, weights = self._codec, predictor_of(self.model).weights()
        contents: dict[str, Any]
        if isinstance(codec, PretrainedCodec):
            check_restorable(codec.config, weights)
            contents = {"format_version": PRETRAINED_VERSION, "vocabulary": codec.description()}
        else:
            assert isinstance(codec, VocabularyCodec)
            contents = {"vocabulary": codec.vocabulary.tokens}
        write_model_file(path, KIND, weights, **identity | contents)

    def _evaluate(self, ids: Array, characters: int, progress: bool = False) -> Evaluation:
        if not len(ids):
            raise InputError("the text has no tokens to score")
        with progress_bar("Scoring", len(ids), progress) as advance:
            nats = predictor_of(self.model).total_loss(
                np.append(self._codec.start_id, ids), advance
            )
        loss = nats / len(ids)
        return Evaluation(
            perplexity=math.exp(min(loss, 700)),  # more would overflow
            bits_per_character=nats / math.log(2) / characters,
            tokens=len(ids),
            characters=characters,
            unknown_token_share=float(np.mean(ids == self._codec.unk_id)),
            loss=loss,
        )

    def _prompt_ids(self, prompt: str, chat: bool = False, system: str | None = None) -> list[int]:
        if system is not None and not chat:
            raise InputError("--system is the first message of a chat: add --chat")
        turns = {"system": system, "user": prompt}.items()
        messages = [{"role": role, "content": text} for role, text in turns if text is not None]
        ids = self._codec.chat(messages) if chat else self._codec.prompt(prompt)
        own = self._codec.encode(prompt)
        if unknown := np.count_nonzero(own == self._codec.unk_id):
            log.warning(
                f"The model's vocabulary lacks {unknown:,} of the prompt's {len(own):,} tokens."
            )
        return ids

    def _conversation_ids(self, messages: Messages, system: str | None) -> list[int]:
        if system is not None:
            raise InputError(
                "`system` cannot be used with a list of messages. "
                'Start the list with a message that has the role "system".'
            )
        ids = self._codec.chat(messages)
        if messages[-1]["role"] == "assistant":
            raise InputError(
                "the last message is the assistant's own. Add a user's message to answer."
            )
        return ids

    def _allowed(self, scores: Array) -> Array:
        scores[list(self._codec.never)] = -np.inf
        return scores

    def _sample(self, ids: list[int], sampling: Sampling) -> Iterator[int]:
        continuation, rng = predictor_of(self.model), np.random.default_rng(sampling.seed)
        for _ in range(sampling.max_tokens):
            ids = [sampling.choose(self._allowed(continuation.scores_after(ids)), rng)]
            if ids[0] in self._codec.ends:
                return
            yield ids[0]

    def _as_text(self, prompt: str, ids: Iterator[int]) -> Iterator[str]:
        """Decode ids as they come. Add spaces between words, and never yield half a character."""
        last, waiting = prompt[-1:], []
        for id in ids:
            waiting.append(id)
            piece = self._codec.decode(waiting)
            if piece.endswith("\ufffd") and len(waiting) < 8:
                continue
            needs_space = self._codec.drops_spaces and last.strip() and piece.strip()
            yield " " + piece if needs_space else piece
            last, waiting = piece[-1:], []
        if waiting:
            yield self._codec.decode(waiting)
