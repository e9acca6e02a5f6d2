"""Metrics for multi-label classification, and the choice of a probability threshold."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tinygrad_nlp.metrics.classification import ClassificationReport, report_from_counts
from tinygrad_nlp.support.dtypes import Array


def multi_label_report(
    truth: ArrayLike, predicted: ArrayLike, labels: Sequence[str]
) -> ClassificationReport:
    """Compute accuracy, precision, recall and F1, with any number of labels for each text.

    `truth` and `predicted` have the shape (texts, labels), and are true where a label applies. For
    accuracy, a text counts only if all its labels are right. The confusion matrix is empty.
    """
    true, given = _tables(truth, predicted, bool)
    accuracy = float((true == given).all(1).mean())
    return report_from_counts((true & given).sum(0), true.sum(0), given.sum(0), labels, accuracy)


def micro_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Micro-averaged F1: one F1 over all pairs of a text and a label.

    Common labels count the most. `truth` and `predicted` have the shape (texts, labels), and are
    true where a label applies.
    """
    true, given = _tables(truth, predicted, bool)
    return float(2 * (true & given).sum() / max(true.sum() + given.sum(), 1))


def best_threshold(truth: ArrayLike, probabilities: ArrayLike) -> float:
    """The probability threshold that gives the highest micro-averaged F1.

    `truth` and `probabilities` have the shape (texts, labels). Every threshold between two
    neighbouring probabilities is tried. If no label applies to any text, the result is 0.5.
    """
    true, values = (table.ravel() for table in _tables(truth, probabilities, float))
    order = np.argsort(-values)
    above = values[order]
    below = np.append(above[1:], 0)
    f1 = 2 * true[order].cumsum() / (true.sum() + np.arange(1, len(order) + 1))
    best = np.argmax(np.where(above > below, f1, -1))  # equal probabilities stay together
    return float(above[best] + below[best]) / 2 if true.any() else 0.5


def _tables(truth: ArrayLike, other: ArrayLike, kind: type) -> tuple[Array, Array]:
    true: Array = np.asarray(truth, bool)
    given: Array = np.asarray(other, kind)
    if true.shape != given.shape or true.ndim != 2 or not true.size:
        raise ValueError(f"expected two (texts, labels) tables, got {true.shape} and {given.shape}")
    return true, given
