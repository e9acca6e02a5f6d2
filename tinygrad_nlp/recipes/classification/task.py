"""Classification as the training loop sees it: a model, batches of losses, and validation."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.api.creation import randperm, tensor
from tinygrad_nlp.data import ReadOptions
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.models import DAN, TfidfBag, drop_words
from tinygrad_nlp.random import seeded
from tinygrad_nlp.recipes.checkpoints import Output
from tinygrad_nlp.recipes.classification.classifier import Classifier
from tinygrad_nlp.recipes.classification.encoding import Encoded
from tinygrad_nlp.recipes.classification.labelling import Evaluation
from tinygrad_nlp.recipes.classification.networks import Model, OnPaddedIds, build_model
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.settings import Own
from tinygrad_nlp.recipes.stopping import Stopping
from tinygrad_nlp.recipes.training import COPIES_IN_TRAINING
from tinygrad_nlp.text import Vocabulary


class ClassificationTask:
    def __init__(self, encoded: Encoded, settings: Settings) -> None:
        self.encoded, self.settings, dataset = encoded, settings, encoded.dataset
        model, threshold = _new_model(encoded, settings), 0.5 if dataset.multi_label else None
        self.model: nn.Module = model
        self.classifier = Classifier(model, settings, encoded.vocabulary, dataset.labels, threshold)
        self.classifier._columns = dataset.read or ReadOptions()
        self.labelling = self.classifier._labelling
        self.targets = self.labelling.targets(dataset.train)
        self.steps_per_epoch = math.ceil(len(self.targets) / settings.batch_size)
        # DAN drops words itself.
        self.word_dropout = 0 if isinstance(model, DAN) else settings.word_dropout
        self.class_weights = None
        if settings.class_weights == "balanced":
            self.class_weights = tensor(self.labelling.balancing_weights(self.targets)).float()
        elif not isinstance(settings.model, Own) and model.output.bias is not None:
            # or each word would learn which labels are common
            model.output.bias.array[:] += self.labelling.prior_scores(self.targets)

    def stopping(self) -> Stopping:
        s = self.settings
        chosen = {"micro-f1": self.labelling.score, "macro-f1": "macro_f1"}.get(
            s.choose_by or "", s.choose_by
        )
        if s.epochs is not None:
            return Stopping(s.epochs, chosen or self.labelling.score)
        has_schedule = s.schedule != "constant" or s.warmup > 0
        return Stopping.automatic(self.steps_per_epoch, chosen or "loss", has_schedule)

    def losses(self) -> Iterator[Tensor]:
        order, size = randperm(len(self.targets)).array, self.settings.batch_size
        for rows in np.split(order, range(size, len(order), size)):
            ids, offsets = self.encoded.documents["train"].batch(rows)
            scores = self.model(drop_words(ids, self.word_dropout), offsets)
            smoothing = self.settings.label_smoothing
            yield self.labelling.loss(scores, self.targets[rows], self.class_weights, smoothing)

    def evaluate(self, split: str) -> Evaluation:
        scores = self.classifier._scores(self.encoded.documents[split])
        return self.classifier._labelling.evaluate(scores, self.encoded.dataset.splits[split])

    def validate(self) -> dict[str, float]:
        """It also sets the classifier's threshold, if that has one, to the best for these rows."""
        rows = self.encoded.dataset.validation
        scores = self.classifier._scores(self.encoded.documents["validation"])
        tuned = self.labelling.tuned(scores, rows)
        self.classifier.threshold = tuned.threshold
        found = vars(tuned.evaluate(scores, rows))
        extra = ["macro_f1"] if self.encoded.dataset.multi_label else []
        wanted = [name for name in (tuned.score, *extra, self.stopping().score) if name != "loss"]
        loss = tuned.loss(scores, tuned.targets(rows), self.class_weights).item()
        return {"loss": loss} | {name: found[name] for name in wanted}

    def finish(self, output: Output | None) -> None:
        if self.encoded.pretrained is not None:
            self.classifier._add_words(self.encoded.pretrained)
        if output:
            self.classifier._save(output.path, output.identity)


def _new_model(encoded: Encoded, settings: Settings) -> Model:
    vocabulary, vectors, train = encoded.vocabulary, encoded.pretrained, encoded.documents["train"]
    dim = settings.dim if vectors is None else vectors.table.shape[1]
    classes = len(encoded.dataset.labels)
    if isinstance(settings.model, Own):
        with seeded(settings.seed):
            own: Any = OnPaddedIds(settings.model.make(len(vocabulary), classes))
        return own  # type: ignore[no-any-return]
    model = build_model(settings, len(vocabulary), dim, classes, COPIES_IN_TRAINING)
    if vectors is not None:
        known = [token for token in vocabulary.tokens if token in vectors.rows]
        rows = [vectors.rows[token] for token in known]
        model.embedding.weight.array[vocabulary.encode(known)] = vectors.table[rows]
        model.embedding.requires_grad_(not settings.freeze)
    if isinstance(model.embedding, TfidfBag):
        model.embedding.fit(wrap(train.ids), wrap(train.bounds[:-1]))
        model.embedding.idf.array[Vocabulary.unk_id] = 0  # or unknown words would count the most
    return model
