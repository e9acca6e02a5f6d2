"""Classification as the training loop sees it: a model, batches of losses, and validation."""

import math
from collections.abc import Iterator

import numpy as np

from tinygrad_nlp.api.creation import randperm, tensor
from tinygrad_nlp.data import ReadOptions
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.models import drop_words
from tinygrad_nlp.recipes.checkpoints import Output
from tinygrad_nlp.recipes.classification.classifier import Classifier
from tinygrad_nlp.recipes.classification.encoding import Encoded
from tinygrad_nlp.recipes.classification.evaluation import Evaluation
from tinygrad_nlp.recipes.classification.families import family_of
from tinygrad_nlp.recipes.classification.labelling import labelling_for
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.classification.warm_start import copy_weights
from tinygrad_nlp.recipes.stopping import History, Stopping
from tinygrad_nlp.recipes.training import Task
from tinygrad_nlp.support.dtypes import Array


class ClassificationTask(Task):
    def __init__(self, encoded: Encoded, settings: Settings) -> None:
        self.encoded, self.settings, dataset = encoded, settings, encoded.dataset
        self.family, threshold = family_of(settings), 0.5 if dataset.multi_label else None
        self.labelling = labelling_for(dataset.labels, threshold)
        self.targets = self.labelling.targets(dataset.train)
        self.steps_per_epoch = math.ceil(len(self.targets) / settings.batch_size)
        # The output bias starts at `prior`. Otherwise each word would learn the labels' frequency.
        prior, self.class_weights = self.labelling.prior_scores(self.targets), None
        if settings.class_weights == "balanced":
            self.class_weights = tensor(self.labelling.balancing_weights(self.targets)).float()
            prior = np.zeros_like(prior)
        self.model = model = self.family.new_model(encoded, prior)
        if encoded.start is not None:
            copy_weights(encoded.start, model)
        self.classifier = Classifier(model, settings, encoded.vocabulary, dataset.labels, threshold)
        self.classifier._columns = dataset.read or ReadOptions()
        self.classifier._reads_pairs = dataset.train.has_pairs
        self.word_dropout = self.family.word_dropout()

    def stopping(self) -> Stopping:
        s, chosen = self.settings, self._chosen_score()
        if s.epochs is not None:
            return Stopping(s.epochs, chosen or self.labelling.score)
        has_schedule = s.schedule != "constant" or s.warmup > 0
        return Stopping.automatic(self.steps_per_epoch, chosen or "loss", has_schedule)

    def sign_of_stopping_early(self, history: History, validation: Evaluation) -> str | None:
        if not self.stopping().was_cut_short(history):
            return None
        return f"The model was still improving when training ended, at epoch {len(history)}"

    def losses(self, done: int = 0) -> Iterator[Tensor]:
        order, size = randperm(len(self.targets)).array, self.settings.batch_size
        for rows in np.split(order, range(size, len(order), size)):
            yield self._loss(self._training_scores(rows), rows)

    def evaluate(self, split: str) -> Evaluation:
        rows = self.encoded.dataset.splits[split]
        return self.classifier._labelling.evaluate(self._scores(split), rows)

    def validate(self) -> dict[str, float]:
        """The validation scores. This also sets a multi-label classifier's best threshold."""
        rows = self.encoded.dataset.validation
        scores = self._scores("validation")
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

    def _chosen_score(self) -> str | None:
        names = {"micro-f1": self.labelling.score, "macro-f1": "macro_f1"}
        return names.get(self.settings.choose_by or "", self.settings.choose_by)

    def _training_scores(self, rows: Array) -> Tensor:
        ids, offsets = self.encoded.documents["train"].batch(rows)
        scores: Tensor = self.model(drop_words(ids, self.word_dropout), offsets)
        return scores

    def _loss(self, scores: Tensor, rows: Array) -> Tensor:
        smoothing = self.settings.label_smoothing
        return self.labelling.loss(scores, self.targets[rows], self.class_weights, smoothing)

    def _scores(self, split: str) -> Tensor:
        return self.classifier._scores(self.encoded.documents[split])
