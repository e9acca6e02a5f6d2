"""Training a classifier: text -> tokens -> ids -> batches -> the best epoch's model."""

import logging
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.api.creation import randperm
from tinygrad_nlp.data import Dataset, ReadOptions, load_dataset
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.models import DAN, drop_words
from tinygrad_nlp.nn.functional import cross_entropy
from tinygrad_nlp.recipes.checkpoints import Output, check_output
from tinygrad_nlp.recipes.classification.classifier import (
    Classifier,
    Evaluation,
    class_ids,
    report_unseen_labels,
)
from tinygrad_nlp.recipes.classification.encoding import Encoded, encode
from tinygrad_nlp.recipes.classification.networks import build_model
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.plots import plot_history
from tinygrad_nlp.recipes.settings import warn_of_unused
from tinygrad_nlp.recipes.training import COPIES_IN_TRAINING, fit
from tinygrad_nlp.support.files import PathLike

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingResult:
    classifier: Classifier
    dataset: Dataset
    best_epoch: int
    history: list[dict[str, float]]
    validation: Evaluation
    test: Evaluation | None
    truncated_texts: int
    unknown_token_share: dict[str, float]
    vector_coverage: dict[str, float] | None

    def plot(self, path: PathLike) -> None:
        """Draw the learning curves, as PNG, SVG or PDF."""
        plot_history(self.history, self.best_epoch, path)

    def to_dict(self) -> dict[str, Any]:
        """What `train --json` prints."""
        return {
            **describe_dataset(self.dataset),
            "vocab_size": len(self.classifier.vocabulary),
            "truncated_texts": self.truncated_texts,
            "unknown_token_share": self.unknown_token_share,
            "vector_coverage": self.vector_coverage,
            "settings": asdict(self.classifier.settings),
            "history": self.history,
            "best_epoch": self.best_epoch,
            "validation": asdict(self.validation),
            "test": self.test and asdict(self.test),
        }


def train(
    data: Dataset | PathLike | None = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
    read: ReadOptions | None = None,
    progress: bool = False,
    **options: Any,
) -> TrainingResult:
    """Train on `data`, keep the epoch that does best on validation, and score it once on test.

    `data` and `read` are as for `load_dataset`, and `options` are the fields of `Settings`. With
    `out`, a checkpoint follows each epoch, and `resume` continues from it.
    """
    settings = Settings.create(**options)
    warn_of_unused(options, settings)
    check_output(out, resume, data, settings.vectors)
    encoded = encode(as_dataset(data, read, settings), settings)
    output = None if out is None else Output(out, settings, encoded.fingerprint(), resume)
    return train_on_ids(encoded, settings, output, progress)


def as_dataset(
    data: Dataset | PathLike | None, read: ReadOptions | None, settings: Settings
) -> Dataset:
    if not isinstance(data, Dataset):
        data = load_dataset(data, read or ReadOptions(), settings.split_seed)
    sizes = ", ".join(f"{len(split):,} {name}" for name, split in data.splits.items())
    log.info(f"Data: {data.name}{' (built-in, synthetic)' if data.synthetic else ''}: {sizes}")
    log.info(f"Labels: {', '.join(data.labels[:20])}{', ...' if data.labels[20:] else ''}")
    for name, split in data.splits.items():
        report_unseen_labels(split, data.labels, f"the {name} split")
    return data


def train_on_ids(
    encoded: Encoded, settings: Settings, output: Output | None = None, progress: bool = False
) -> TrainingResult:
    task = ClassificationTask(encoded, settings)
    run = fit(task, settings, output, progress)
    return TrainingResult(
        classifier=task.classifier,
        dataset=encoded.dataset,
        best_epoch=run.best_epoch,
        history=run.history,
        validation=task.evaluate("validation"),
        test=task.evaluate("test") if encoded.dataset.test else None,
        truncated_texts=encoded.truncated,
        unknown_token_share=encoded.unknown_share,
        vector_coverage=encoded.coverage,
    )


class ClassificationTask:
    def __init__(self, encoded: Encoded, settings: Settings) -> None:
        labels, vocabulary = encoded.dataset.labels, encoded.vocabulary
        self.encoded, self.settings = encoded, settings
        vectors = encoded.pretrained
        dim = settings.dim if vectors is None else vectors.table.shape[1]
        model = build_model(settings, len(vocabulary), dim, len(labels), COPIES_IN_TRAINING)
        if vectors is not None:
            known = [token for token in vocabulary.tokens if token in vectors.rows]
            rows = [vectors.rows[token] for token in known]
            model.embedding.weight.array[vocabulary.encode(known)] = vectors.table[rows]
            model.embedding.requires_grad_(not settings.freeze)
        # DAN drops words itself.
        self.word_dropout = 0 if isinstance(model, DAN) else settings.word_dropout
        self.model: nn.Module = model
        self.classifier = Classifier(model, settings, vocabulary, labels)
        self.targets = class_ids(encoded.dataset.train, labels)
        self.steps_per_epoch = math.ceil(len(self.targets) / settings.batch_size)

    def losses(self) -> Iterator[Tensor]:
        order, size = randperm(len(self.targets)).array, self.settings.batch_size
        for rows in np.split(order, range(size, len(order), size)):
            ids, offsets = self.encoded.documents["train"].batch(rows)
            scores = self.model(drop_words(ids, self.word_dropout), offsets)
            smoothing = self.settings.label_smoothing
            yield cross_entropy(scores, wrap(self.targets[rows]), label_smoothing=smoothing)

    def evaluate(self, split: str) -> Evaluation:
        documents, rows = self.encoded.documents[split], self.encoded.dataset.splits[split]
        return self.classifier._evaluate(documents, rows)

    def validate(self) -> dict[str, float]:
        evaluation = self.evaluate("validation")
        return {"loss": evaluation.loss, "accuracy": evaluation.accuracy}

    def finish(self, output: Output | None) -> None:
        if self.encoded.pretrained is not None:
            self.classifier._add_words(self.encoded.pretrained)
        if output:
            self.classifier._save(output.path, output.identity)


def describe_dataset(dataset: Dataset) -> dict[str, Any]:
    return {
        "data": dataset.name,
        "synthetic": dataset.synthetic,
        "splits": {"train": 0, "validation": 0, "test": 0}
        | {name: len(split) for name, split in dataset.splits.items()},
        "labels": dataset.labels,
    }
