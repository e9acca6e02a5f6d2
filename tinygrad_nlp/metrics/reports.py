"""How the scores of each label read as tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tinygrad_nlp.support.display import Report, Table
from tinygrad_nlp.support.printing import percent

if TYPE_CHECKING:
    from tinygrad_nlp.metrics.classification import ClassificationReport

MAX_LABELS_IN_MATRIX = 12


def overall(found: ClassificationReport) -> Report:
    return [f"Accuracy {found.accuracy:.2%}", "", *by_label(found, "")]


def by_label(found: ClassificationReport, texts: str) -> Report:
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
