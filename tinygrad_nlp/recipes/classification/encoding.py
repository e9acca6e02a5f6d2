"""Tokenizing a data set, building its vocabulary, and turning its texts into token ids."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tinygrad_nlp.data import Dataset, Split
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models.pooled import Body
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.classification.starting_vectors import load_pretrained
from tinygrad_nlp.recipes.vectors import WordVectors
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.support.printing import counted
from tinygrad_nlp.text import Documents, SubwordTokenizer, Vocabulary, get_tokenizer

log = logging.getLogger(__name__)

NGRAM_JOINT = " + "


class TextCutter:
    """Tokenizes and truncates texts. It counts the tokens, and the texts that it truncated."""

    reason = "the --max-tokens of training"
    keeps_the_end = False  # whether truncation removes the start of a text, and not its end

    def __init__(self, settings: Settings) -> None:
        self.tokenizer = get_tokenizer(settings.tokenizer, settings.token_pattern)
        self.settings = settings
        # A subword includes the space before it. This makes a text's first word like any other.
        self.prefix = " " if isinstance(self.tokenizer, SubwordTokenizer) else ""
        self.truncated = self.tokens = 0

    def __call__(self, text: str) -> list[str]:
        tokens = self.tokenizer.tokenize((self.prefix + text.strip()).rstrip())
        self.truncated += len(tokens) > self._limit()
        tokens = tokens[-self._limit() :] if self.keeps_the_end else tokens[: self._limit()]
        self.tokens += len(tokens)
        return tokens

    def ngrams(self, tokens: list[str]) -> list[str]:
        """The n-grams, such as "not + good". They give a bag of words some word order."""
        return [
            NGRAM_JOINT.join(tokens[start : start + size])
            for size in range(2, self.settings.ngrams + 1)
            for start in range(len(tokens) - size + 1)
        ]

    def features(self, text: str, vocabulary: Vocabulary) -> list[str]:
        """The tokens and the known n-grams. Unknown n-grams would far outnumber the rest."""
        tokens = self(text)
        return tokens + [ngram for ngram in self.ngrams(tokens) if ngram in vocabulary]

    def encode(self, texts: Sequence[Any], vocabulary: Vocabulary) -> tuple[Documents, float]:
        """The ids, and the share of the tokens that are unknown."""
        before = self.tokens
        documents = Documents.from_ids(
            vocabulary.encode(self.features(t, vocabulary)) for t in texts
        )
        return documents, count_unknown(documents, vocabulary) / max(self.tokens - before, 1)

    def report_truncation(self) -> None:
        if self.truncated:
            log.warning(
                f"Truncated {counted(self.truncated, 'text')} to {self._limit():,} tokens, "
                f"{self.reason}."
            )
        self.truncated = 0

    def _limit(self) -> int:
        return self.settings.max_tokens


@dataclass(frozen=True)
class Pairs(Documents):
    """Each document is a pair of texts. `segments` says which of the two each id belongs to."""

    segments: Documents

    def batch(self, rows: Tensor | Array) -> Any:
        """The ids, where each pair starts, and the segments, as PooledClassifier takes them."""
        return *super().batch(rows), self.segments.batch(rows)[0]


class Start(NamedTuple):
    """A saved classifier whose weights training starts from."""

    model: Any
    vocabulary: Any
    rows: dict[int, int]  # for each class id that it knows, the row of its output layer


@dataclass(frozen=True)
class Encoded:
    """A data set as token ids. Runs that tokenize in the same way can share it."""

    dataset: Dataset
    vocabulary: Vocabulary
    documents: dict[str, Documents]
    unknown_share: dict[str, float]
    truncated: int
    pretrained: WordVectors | None
    coverage: dict[str, float] | None  # how much of the training split `pretrained` has vectors for
    for_refit: "Encoded | None" = None  # the same, with the validation rows among the training rows
    body: Body | None = None  # a pretrained model
    pooled: dict[str, Array] = field(default_factory=dict)  # its vector for each text, if frozen
    cutting: str = ""  # a fingerprint of its tokenizer and pooling
    start: Start | None = None

    def report_unknown_tokens(self) -> None:
        shares = ", ".join(f"{share:.1%} of {name}" for name, share in self.unknown_share.items())
        log.info(f"Vocabulary: {len(self.vocabulary):,} tokens. Unknown tokens: {shares}")

    def fingerprint(self) -> str:
        if self.start is not None:
            digest = hashlib.sha256()
            for weight in self.start.model.parameters():
                digest.update(weight.array.tobytes())
            return self.dataset.fingerprint() + digest.hexdigest() + self.cutting
        if self.body is not None:  # the same name may stand for other weights by now
            return (
                self.dataset.fingerprint()
                + hashlib.sha256(self.body.tokens.weight.array.data).hexdigest()
                + self.cutting
            )
        if self.pretrained is None:
            return self.dataset.fingerprint()
        digest = hashlib.sha256(self.pretrained.table.data)
        digest.update(ascii(self.pretrained.words).encode())
        return self.dataset.fingerprint() + digest.hexdigest()


def encode(dataset: Dataset, settings: Settings, start: Start | None = None) -> Encoded:
    cut, pretrained = TextCutter(settings), None
    if settings.vectors is not None and start is None:
        pretrained = load_pretrained(settings.vectors, settings.tokenizer, settings.vector_scale)
    encoded = _encode(dataset, cut, pretrained, start)
    if encoded.coverage:
        log.info(
            "Vectors: their coverage is {vocabulary:.1%} of the training vocabulary, and "
            "{tokens:.1%} of its tokens".format(**encoded.coverage)
        )
    cut.report_truncation()
    encoded.report_unknown_tokens()
    if not settings._refits(dataset):
        return encoded
    whole = with_validation_rows(dataset)
    return replace(encoded, for_refit=_encode(whole, TextCutter(settings), pretrained, start))


def with_validation_rows(dataset: Dataset) -> Dataset:
    train, validation = dataset.train, dataset.validation
    both = Split([*train.texts, *validation.texts], [*train.labels, *validation.labels])
    return replace(dataset, train=both, validation=Split([], []))


def _encode(
    dataset: Dataset, cut: TextCutter, pretrained: WordVectors | None, start: Start | None
) -> Encoded:
    settings, coverage = cut.settings, None
    documents, unknown = {}, {}
    if settings.vectors is None and settings.ngrams == 1 and not start:  # one pass is enough
        train, vocabulary = Documents.with_vocabulary(
            map(cut, dataset.train.texts), settings.min_freq
        )
        documents["train"], unknown["train"] = (
            train,
            count_unknown(train, vocabulary) / max(cut.tokens, 1),
        )
    else:
        tokenized = map(TextCutter(settings), dataset.train.texts)
        vocabulary = Vocabulary.build((t + cut.ngrams(t) for t in tokenized), settings.min_freq)
    if start is not None:  # its words keep their ids
        vocabulary = Vocabulary([*start.vocabulary.tokens, *vocabulary.tokens])
    if pretrained is not None:
        vocabulary, coverage = _with_pretrained_words(vocabulary, pretrained, dataset, settings)
    if len(vocabulary) == len(Vocabulary([])):
        raise InputError(
            f"{dataset.name}: no token occurs {settings.min_freq} times in the training texts. "
            f"Check {'--min-freq, ' * (settings.min_freq > 1)}--text-column and --token-pattern."
        )
    for name, split in dataset.splits.items():
        if name not in documents:
            documents[name], unknown[name] = cut.encode(split.texts, vocabulary)
    return Encoded(
        dataset, vocabulary, documents, unknown, cut.truncated, pretrained, coverage, start=start
    )


def _with_pretrained_words(
    vocabulary: Vocabulary, pretrained: WordVectors, dataset: Dataset, settings: Settings
) -> tuple[Vocabulary, dict[str, float]]:
    """Add the data's words that have a pretrained vector, even if the training split lacks them.

    The other pretrained words are added only after training, to keep the embedding matrix small.
    """
    used = {
        name: Documents.with_vocabulary(map(TextCutter(settings), split.texts))
        for name, split in dataset.splits.items()
    }
    documents, kinds = used["train"]
    counts = documents.counts(len(kinds))
    covered = counts * np.array([token in pretrained.rows for token in kinds.tokens])
    if not covered.any():
        raise InputError(
            f"{settings.vectors}: it has a vector for none of the training tokens. "
            "Check that it is for this language and for --tokenizer."
        )
    coverage = {
        "vocabulary": np.count_nonzero(covered) / np.count_nonzero(counts),
        "tokens": float(covered.sum() / counts.sum()),
    }
    extra = (t for _, seen in used.values() for t in seen.tokens if t in pretrained.rows)
    return Vocabulary([*vocabulary.tokens, *extra]), coverage


def count_unknown(documents: Documents, vocabulary: Vocabulary) -> int:
    return int(np.count_nonzero(documents.ids == vocabulary.unk_id))
