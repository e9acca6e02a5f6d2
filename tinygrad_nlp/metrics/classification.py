"""Accuracy, precision, recall and F1, computed from the confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from tinygrad_nlp.support.display import Report, Table, displays
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.support.printing import percent
from tinygrad_nlp.support.subscripts import check_ids

MAX_LABELS_IN_MATRIX = 12


@dataclass(frozen=True)
class LabelScores:
    """Precision, recall and F1 for one label. `support` counts the texts that truly have it."""

    precision: float  # of the texts predicted as this label, the share that truly have it
    recall: float  # of the texts that truly have it, the share that were predicted as it
    f1: float  # the harmonic mean of the two
    support: int  # how many texts truly have it


@dataclass(frozen=True)
class ClassificationReport:
    """Accuracy, precision, recall and F1 of a set of predictions.

    `precision`, `recall` and `f1` are macro averages: each label counts equally, unless it is
    neither true nor predicted for any text. `per_label` has the scores of each label. In
    `confusion_matrix`, a row is a true label and a column is a predicted label.
    """

    accuracy: float
    precision: float
    recall: float
    f1: float
    per_label: dict[str, LabelScores]
    confusion_matrix: list[list[int]]

    def _summary(self) -> Report:
        return [f"Accuracy {self.accuracy:.2%}", "", *by_label(self, "")]

    __repr__, _repr_html_ = displays(_summary)


def confusion_matrix(truth: ArrayLike, predicted: ArrayLike, num_classes: int) -> Array:
    """The matrix whose entry `[i, j]` counts the examples of class i predicted as class j."""
    rows, columns = np.asarray(truth), np.asarray(predicted)
    if rows.shape != columns.shape or not rows.size:
        raise ValueError(f"expected one prediction per example: {columns.shape} for {rows.shape}")
    check_ids(np.stack([rows, columns]), num_classes, "confusion_matrix", "class")
    counts = np.zeros((num_classes, num_classes), np.int64)
    np.add.at(counts, (rows, columns), 1)
    return counts


def classification_report(
    truth: ArrayLike, predicted: ArrayLike, labels: Sequence[str]
) -> ClassificationReport:
    """Compute accuracy, precision, recall and F1, with one label for each text.

    `truth` and `predicted` hold class ids, which are positions in `labels`. A score whose
    denominator is 0 counts as 0.

    >>> from tinygrad_nlp.metrics import classification_report
    >>> report = classification_report([0, 0, 1, 1], [0, 1, 1, 1], ["bad", "good"])
    >>> report.accuracy, report.per_label["bad"].recall
    (0.75, 0.5)
    """
    counts = confusion_matrix(truth, predicted, len(labels))
    right, true, given = counts.diagonal(), counts.sum(1), counts.sum(0)
    report = report_from_counts(right, true, given, labels, float(right.sum() / counts.sum()))
    return replace(report, confusion_matrix=counts.tolist())


def report_from_counts(
    right: Array, true: Array, given: Array, labels: Sequence[str], accuracy: float
) -> ClassificationReport:
    """From three counts for each label: true positives, true texts and predicted texts."""
    precision = right / np.maximum(given, 1)
    recall = right / np.maximum(true, 1)
    f1 = 2 * right / np.maximum(true + given, 1)
    occurs = (true + given > 0) | (not (true + given).any())
    columns = (precision.tolist(), recall.tolist(), f1.tolist(), true.tolist())
    return ClassificationReport(
        accuracy=accuracy,
        precision=float(precision[occurs].mean()),
        recall=float(recall[occurs].mean()),
        f1=float(f1[occurs].mean()),
        per_label={label: LabelScores(*scores) for label, *scores in zip(labels, *columns)},
        confusion_matrix=[],
    )


def by_label(found: ClassificationReport, texts: str) -> Report:
    """A table of each label's scores, and the confusion matrix. `texts` is the total to show."""
    rows = [
        [label, *map(percent, (s.precision, s.recall, s.f1)), f"{s.support:,}"]
        for label, s in found.per_label.items()
    ]
    rows.append(["macro average", *map(percent, (found.precision, found.recall, found.f1)), texts])
    report: Report = [Table(["label", "precision", "recall", "F1", "texts"], rows)]
    if len(found.confusion_matrix) > MAX_LABELS_IN_MATRIX:
        report.append("The confusion matrix is too wide to print: see confusion_matrix, or --json.")
    elif found.confusion_matrix:
        counts = [[label, *row] for label, row in zip(found.per_label, found.confusion_matrix)]
        report.append(Table(["true \\ predicted", *found.per_label], counts))
    return report
