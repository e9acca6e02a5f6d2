"""A model together with its tokenizer, vocabulary and labels: from texts to predictions."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.api.functions import cat
from tinygrad_nlp.data import Split
from tinygrad_nlp.data.dataset import sorted_labels
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.engine.grad_mode import no_grad
from tinygrad_nlp.metrics import ClassificationReport, classification_report
from tinygrad_nlp.recipes.classification.encoding import TextCutter
from tinygrad_nlp.recipes.classification.networks import Model, build_model, set_embeddings
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.model_file import (
    read_model_file,
    reporting_damage,
    strings,
    write_model_file,
)
from tinygrad_nlp.recipes.vectors import WordVectors
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.support.printing import counted
from tinygrad_nlp.text import Documents, Vocabulary

log = logging.getLogger(__name__)

SCORING_BATCH = 256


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
        remaining, unknown, tokens = iter(texts), 0, 0
        while batch := list(itertools.islice(remaining, batch_size)):
            documents = self._encode(batch)
            unknown += int(np.sum(documents.ids == Vocabulary.unk_id))
            tokens += len(documents.ids)
            probabilities = self._scores(documents).double().softmax(1)
            for text, row in zip(batch, probabilities.tolist()):
                by_label = dict(zip(self.labels, row))
                yield Prediction(text, max(by_label, key=by_label.__getitem__), by_label)
        self._cut.report_truncation()
        if unknown:
            log.info(f"Unknown tokens: {unknown / tokens:.1%}")

    def evaluate(self, split: Split) -> Evaluation:
        """A row whose label the model never saw counts as an error."""
        documents, unknown_share = self._cut.encode(split.texts, self.vocabulary)
        self._cut.report_truncation()
        log.info(f"Unknown tokens: {unknown_share:.1%}")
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
            table = weights["embedding.weight"].float()
            if len(table) != len(vocabulary):
                raise ValueError("the vocabulary and the embeddings differ in length")
            model = build_model(
                settings, len(Vocabulary([])), table.shape[1], len(labels), copies=2
            )
            set_embeddings(model, table.array)
            model.load_state_dict(weights)
        return cls(model.eval(), settings, vocabulary, labels)

    def _add_words(self, vectors: WordVectors) -> None:
        """Take on the words that it lacks, with their vectors as they are."""
        rows = [row for row, word in enumerate(vectors.words) if word not in self.vocabulary]
        self.vocabulary = Vocabulary([*self.vocabulary.tokens, *(vectors.words[r] for r in rows)])
        set_embeddings(
            self.model, np.concatenate([self.model.embedding.weight.array, vectors.table[rows]])
        )

    def _save(self, path: PathLike, identity: dict[str, Any]) -> None:
        words = {"vocabulary": self.vocabulary.tokens, "labels": self.labels}
        write_model_file(path, "classifier", self.model.state_dict(), **identity, **words)

    def _encode(self, texts: Iterable[str]) -> Documents:
        return self._cut.encode(texts, self.vocabulary)[0]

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


def class_ids(split: Split, labels: list[str]) -> Any:
    positions = {label: at for at, label in enumerate(labels)}
    return np.array([positions[label] for label in split.labels], np.int64)


def report_unseen_labels(split: Split, known: list[str], name: str) -> None:
    counts = Counter(split.labels)
    if unseen := sorted_labels(counts.keys() - set(known)):
        listed = ", ".join(f"{label!r} ({counted(counts[label], 'row')})" for label in unseen[:5])
        log.warning(
            f"In {name}, training never saw the label {listed}{', ...' if unseen[5:] else ''}. "
            f"Such rows count as errors. The model knows {', '.join(map(repr, known[:10]))}."
        )
