"""Single-label and multi-label classification: the targets, loss and metrics of each."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tinygrad_nlp import metrics
from tinygrad_nlp.data import Split
from tinygrad_nlp.data.labels import count_labels, members, sorted_labels
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from tinygrad_nlp.recipes.classification.evaluation import Evaluation
from tinygrad_nlp.support.dtypes import Array

CONFUSIONS_KEPT = 10


@dataclass(frozen=True)
class OneLabel:
    """Each text has exactly one label. This uses a softmax, and cross-entropy."""

    labels: list[str]
    threshold = None
    score = "accuracy"

    def targets(self, split: Split) -> Array:
        """Class ids. Those past the known labels are labels that training never saw."""
        ids = {label: at for at, label in enumerate(_with_unseen(self.labels, split))}
        return np.array([ids[label] for label in split.labels], np.int64)

    def balancing_weights(self, targets: Array) -> Array:
        """Class weights that give every class the same total weight in the loss."""
        return np.bincount(targets) ** -1.0 * (len(targets) / len(self.labels))

    def prior_scores(self, targets: Array) -> Array:
        """The logits that predict how common each label is, without looking at the text."""
        scores: Array = np.log(np.bincount(targets))
        return scores - float(scores.mean())

    def loss(
        self, scores: Tensor, targets: Array, weights: Tensor | None = None, smoothing: float = 0
    ) -> Tensor:
        if not (known := targets < len(self.labels)).all():
            scores, targets = scores[known], targets[known]
        if not len(targets):
            return scores.sum()
        return cross_entropy(scores, wrap(targets), weights, label_smoothing=smoothing)

    def weight_of(self, targets: Array, weights: Tensor | None) -> float:
        """What `loss` divides its sum by."""
        return len(targets) if weights is None else float(weights.array[targets].sum())

    def probabilities(self, scores: Tensor) -> Array:
        return scores.double().softmax(1).array

    def tuned(self, scores: Tensor, split: Split) -> "Labelling":
        return self

    def evaluate(self, scores: Tensor, split: Split) -> Evaluation:
        labels = _with_unseen(self.labels, split)
        truth, predicted = self.targets(split), scores.argmax(1).array
        report = metrics.classification_report(truth, predicted, labels)
        wrong = truth != predicted
        pairs = Counter(zip(truth[wrong].tolist(), predicted[wrong].tolist()))
        return Evaluation(
            **vars(report),
            **_common_fields(split, ~wrong, pairs, labels),
            loss=self.loss(scores, truth).item(),
            micro_f1=report.accuracy,
            macro_f1=report.f1,
            majority_rate=float(np.bincount(truth).max() / len(truth)),
            confidence=float(self.probabilities(scores).max(1).mean()),
        )


@dataclass(frozen=True)
class ManyLabels:
    """Each label is a yes-or-no question of its own: a sigmoid, and binary cross-entropy."""

    labels: list[str]
    threshold: float = 0.5
    score = "micro_f1"

    def targets(self, split: Split) -> Array:
        """(texts, labels), true where a label applies. Unseen labels get columns at the end."""
        ids = {label: at for at, label in enumerate(_with_unseen(self.labels, split))}
        table = np.zeros((len(split), len(ids)), bool)
        for row, label in enumerate(split.labels):
            table[row, [ids[each] for each in members(label)]] = True
        return table

    def balancing_weights(self, targets: Array) -> Array:
        """Weights that give the texts with a label the same total weight as those without it."""
        return np.exp(-self.prior_scores(targets))

    def prior_scores(self, targets: Array) -> Array:
        """The logits that predict how common each label is: its log-odds."""
        odds: Array = (targets.sum(0) + 0.5) / ((~targets).sum(0) + 0.5)
        return np.log(odds)

    def loss(
        self, scores: Tensor, targets: Array, weights: Tensor | None = None, smoothing: float = 0
    ) -> Tensor:
        wanted = targets[:, : len(self.labels)] * (1 - smoothing) + smoothing / 2
        total = binary_cross_entropy_with_logits(
            scores, wrap(wanted.astype(scores.dtype)), pos_weight=weights, reduction="sum"
        )
        return total / len(targets)

    def weight_of(self, targets: Array, weights: Tensor | None) -> float:
        return len(targets)

    def probabilities(self, scores: Tensor) -> Array:
        return scores.double().sigmoid().array

    def tuned(self, scores: Tensor, split: Split) -> "Labelling":
        """With the threshold that is best for these rows, which should be validation rows."""
        truth = self.targets(split)[:, : len(self.labels)]
        return ManyLabels(self.labels, metrics.best_threshold(truth, self.probabilities(scores)))

    def evaluate(self, scores: Tensor, split: Split) -> Evaluation:
        labels, truth = _with_unseen(self.labels, split), self.targets(split)
        predicted = np.zeros_like(truth)
        probabilities = self.probabilities(scores)
        predicted[:, : len(self.labels)] = is_given = probabilities >= self.threshold
        report = metrics.multi_label_report(truth, predicted, labels)
        # A confusion is a label that was missed, beside one that was given wrongly.
        pairs = Counter(
            (missed, given)
            for true, found in zip(truth, predicted)
            for missed in np.flatnonzero(true & ~found).tolist()
            for given in np.flatnonzero(found & ~true).tolist()
        )
        most_common = np.arange(len(labels)) == truth.sum(0).argmax()
        return Evaluation(
            **vars(report),
            **_common_fields(split, (truth == predicted).all(1), pairs, labels),
            loss=self.loss(scores, truth).item(),
            micro_f1=metrics.micro_f1(truth, predicted),
            macro_f1=report.f1,
            majority_rate=metrics.micro_f1(truth, np.broadcast_to(most_common, truth.shape)),
            threshold=self.threshold,
            confidence=float(probabilities[is_given].sum() / max(is_given.sum(), 1)),
        )


Labelling: TypeAlias = OneLabel | ManyLabels


def labelling_for(labels: list[str], threshold: float | None) -> Labelling:
    return OneLabel(labels) if threshold is None else ManyLabels(labels, threshold)


def _with_unseen(known: list[str], split: Split) -> list[str]:
    return known + sorted_labels(count_labels(split.labels).keys() - set(known))


def _common_fields(
    split: Split, is_right: Array, confused: Counter[tuple[int, int]], labels: list[str]
) -> dict[str, Any]:
    kinds = np.array(split.kinds or [])
    ranked = sorted(confused.items(), key=lambda item: (-item[1], item[0]))[:CONFUSIONS_KEPT]
    return {
        "rows": len(split),
        "accuracy_by_kind": {
            kind: float(is_right[kinds == kind].mean()) for kind in dict.fromkeys(split.kinds or [])
        },
        "confusions": [
            {"true": labels[true], "predicted": labels[given], "texts": count}
            for (true, given), count in ranked
        ],
    }
