"""Classification metrics, and statistical tests for comparing models over several seeds."""

from tinygrad_nlp.metrics.classification import (
    ClassificationReport,
    LabelScores,
    classification_report,
    confusion_matrix,
)
from tinygrad_nlp.metrics.multi_label import best_threshold, micro_f1, multi_label_report
from tinygrad_nlp.metrics.significance import confidence_interval, welch_p_value

__all__ = [
    "ClassificationReport", "LabelScores", "classification_report", "confusion_matrix",
    "best_threshold", "micro_f1", "multi_label_report", "confidence_interval", "welch_p_value",
]  # fmt: skip
