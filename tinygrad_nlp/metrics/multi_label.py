"""Scores for texts that may have any number of labels, and where to draw the line for one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tinygrad_nlp.metrics.classification import ClassificationReport, report_from_counts
from tinygrad_nlp.support.dtypes import Array


def multi_label_report(
    truth: ArrayLike, predicted: ArrayLike, labels: Sequence[str]
) -> ClassificationReport:
    """Both are (texts, labels), true where a label applies. Accuracy asks for all to be right."""
    true, given = _tables(truth, predicted, bool)
    accuracy = float((true == given).all(1).mean())
    return report_from_counts((true & given).sum(0), true.sum(0), given.sum(0), labels, accuracy)


def micro_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """F1 over all pairs of a text and a label, so that common labels count the most."""
    true, given = _tables(truth, predicted, bool)
    return float(2 * (true & given).sum() / max(true.sum() + given.sum(), 1))


def best_threshold(truth: ArrayLike, probabilities: ArrayLike) -> float:
    """The one with the highest micro-F1: every cut through the sorted probabilities is tried."""
    true, values = (table.ravel() for table in _tables(truth, probabilities, float))
    order = np.argsort(-values)
    above = values[order]
    below = np.append(above[1:], 0)
    f1 = 2 * true[order].cumsum() / (true.sum() + np.arange(1, len(order) + 1))
    best = np.argmax(np.where(above > below, f1, -1))  # no cut can part equal probabilities
    return float(above[best] + below[best]) / 2 if true.any() else 0.5


def _tables(truth: ArrayLike, other: ArrayLike, kind: type) -> tuple[Array, Array]:
    true: Array = np.asarray(truth, bool)
    given: Array = np.asarray(other, kind)
    if true.shape != given.shape or true.ndim != 2 or not true.size:
        raise ValueError(f"expected two (texts, labels) tables, got {true.shape} and {given.shape}")
    return true, given
