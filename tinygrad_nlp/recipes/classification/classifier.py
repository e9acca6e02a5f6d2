"""A model together with its tokenizer, vocabulary and labels: from texts to predictions."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from tinygrad_nlp import models, nn
from tinygrad_nlp.data import Split
from tinygrad_nlp.data.dataset import sorted_labels
from tinygrad_nlp.files import PathLike
from tinygrad_nlp.functions import cat
from tinygrad_nlp.grad_mode import no_grad
from tinygrad_nlp.metrics import ClassificationReport, classification_report
from tinygrad_nlp.printing import counted
from tinygrad_nlp.random import seeded
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.model_file import (
    read_model_file,
    reporting_damage,
    strings,
    write_model_file,
)
from tinygrad_nlp.recipes.settings import check_memory
from tinygrad_nlp.tensor import Tensor, wrap
from tinygrad_nlp.text import Documents, Vocabulary, get_tokenizer

log = logging.getLogger(__name__)

SCORING_BATCH = 256

Model: TypeAlias = models.CBOW | models.DeepCBOW


@dataclass(frozen=True)
class Prediction:
    text: str
    label: str
    probabilities: dict[str, float]


@dataclass(frozen=True)
class Evaluation(ClassificationReport):
    loss: float
    rows: int
    accuracy_by_kind: dict[str, float]


class TextCutter:
    """Cuts texts into tokens as the settings say, and counts the texts that it had to shorten."""

    def __init__(self, settings: Settings) -> None:
        self.tokenizer = get_tokenizer(settings.tokenizer, settings.token_pattern)
        self.max_tokens = settings.max_tokens
        self.truncated = 0

    def __call__(self, text: str) -> list[str]:
        tokens = self.tokenizer.tokenize(text.strip())
        self.truncated += len(tokens) > self.max_tokens
        return tokens[: self.max_tokens]

    def report_truncation(self) -> None:
        if self.truncated:
            log.warning(
                f"Truncated {counted(self.truncated, 'text')} to {self.max_tokens:,} tokens, "
                "the --max-tokens of training."
            )
        self.truncated = 0


class Classifier:
    """Get one from `train`, or from `Classifier.load`."""

    def __init__(
        self, model: Model, settings: Settings, vocabulary: Vocabulary, labels: list[str]
    ) -> None:
        self.model = model
        self.settings = settings
        self.vocabulary = vocabulary
        self.labels = labels
        self._cut = TextCutter(settings)

    def predict(self, texts: str | Iterable[str]) -> list[Prediction]:
        return list(self.predict_stream([texts] if isinstance(texts, str) else texts))

    def predict_stream(
        self, texts: Iterable[str], batch_size: int = SCORING_BATCH
    ) -> Iterator[Prediction]:
        """Like `predict`, but it holds only one batch of texts at a time."""
        remaining = iter(texts)
        while batch := list(itertools.islice(remaining, batch_size)):
            probabilities = self._scores(self._encode(batch)).double().softmax(1)
            for text, row in zip(batch, probabilities.tolist()):
                by_label = dict(zip(self.labels, row))
                yield Prediction(text, max(by_label, key=by_label.__getitem__), by_label)
        self._cut.report_truncation()

    def evaluate(self, split: Split) -> Evaluation:
        """A row whose label the model never saw counts as an error."""
        documents = self._encode(split.texts)
        self._cut.report_truncation()
        log.info(f"Unknown tokens: {unknown_share(documents):.1%}")
        report_unseen_labels(split, self.labels, "the data")
        return self._evaluate(documents, split)

    def save(self, path: PathLike) -> None:
        self._save(path, {"settings": asdict(self.settings)})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        weights, header = read_model_file(path, "classifier")
        with reporting_damage(path):
            settings = Settings.create(**header["settings"])
            vocabulary = Vocabulary(strings(header["vocabulary"]))
            labels = strings(header["labels"])
            model = build_model(settings, len(vocabulary), len(labels), copies=2)
            model.load_state_dict(weights)
        return cls(model.eval(), settings, vocabulary, labels)

    def _save(self, path: PathLike, identity: dict[str, Any]) -> None:
        words = {"vocabulary": self.vocabulary.tokens, "labels": self.labels}
        write_model_file(path, "classifier", self.model.state_dict(), **identity, **words)

    def _encode(self, texts: Iterable[str]) -> Documents:
        return Documents.from_ids(self.vocabulary.encode(self._cut(text)) for text in texts)

    def _scores(self, documents: Documents) -> Tensor:
        self.model.eval()
        count = len(documents)
        batches = np.split(np.arange(count), range(SCORING_BATCH, count, SCORING_BATCH))
        with no_grad():
            return cat([self.model(*documents.batch(rows)) for rows in batches])

    def _evaluate(self, documents: Documents, split: Split) -> Evaluation:
        labels = self.labels + sorted_labels(set(split.labels) - set(self.labels))
        truth, scores = class_ids(split, labels), self._scores(documents)
        predicted = scores.argmax(1).array
        known = truth < len(self.labels)
        summed = nn.functional.cross_entropy(scores[known], wrap(truth[known]), reduction="sum")
        kinds = np.array(split.kinds or [])
        return Evaluation(
            **vars(classification_report(truth, predicted, labels)),
            loss=summed.item() / max(int(known.sum()), 1),
            rows=len(split),
            accuracy_by_kind={
                kind: float(np.mean((truth == predicted)[kinds == kind]))
                for kind in dict.fromkeys(split.kinds or [])
            },
        )


def build_model(settings: Settings, vocab_size: int, classes: int, copies: int) -> Model:
    """The untrained model, if `copies` of its weights fit in memory."""
    s = settings
    hidden = s.hidden_dim * (s.dim + (s.hidden_layers - 1) * s.hidden_dim + classes)
    weights = (vocab_size + classes) * s.dim + (0 if s.model == "cbow" else hidden)
    check_memory(copies * weights, "Lower --dim or --hidden-dim, or raise --min-freq.")

    model: Model
    with seeded(s.seed):
        if s.model == "cbow":
            model = models.CBOW(vocab_size, classes, s.dim, pooling=s.pooling, sparse=s.sparse)
        else:
            model = models.DeepCBOW(
                vocab_size,
                classes,
                s.dim,
                hidden_dim=s.hidden_dim,
                hidden_layers=s.hidden_layers,
                activation=s.activation,
                dropout=s.dropout,
                pooling=s.pooling,
                sparse=s.sparse,
            )
    # A rare word gets few updates, so a large random start would stay in its vector as noise.
    model.embedding.weight.data *= s.init_scale
    return model


def class_ids(split: Split, labels: list[str]) -> Any:
    positions = {label: at for at, label in enumerate(labels)}
    return np.array([positions[label] for label in split.labels], np.int64)


def unknown_share(documents: Documents) -> float:
    return np.count_nonzero(documents.ids == Vocabulary.unk_id) / max(len(documents.ids), 1)


def report_unseen_labels(split: Split, known: list[str], name: str) -> None:
    counts = Counter(split.labels)
    if unseen := sorted_labels(counts.keys() - set(known)):
        listed = ", ".join(f"{label!r} ({counted(counts[label], 'row')})" for label in unseen[:5])
        log.warning(
            f"In {name}, training never saw the label {listed}{', ...' if unseen[5:] else ''}. "
            f"Such rows count as errors. The model knows {', '.join(map(repr, known[:10]))}."
        )
