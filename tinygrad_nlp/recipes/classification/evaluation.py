"""The result of `Classifier.evaluate`, and how it is displayed."""

from collections.abc import Sequence
from dataclasses import dataclass

from tinygrad_nlp import metrics
from tinygrad_nlp.metrics.classification import by_label
from tinygrad_nlp.support.display import Report, Table, displays
from tinygrad_nlp.support.printing import counted


@dataclass(frozen=True)
class Evaluation(metrics.ClassificationReport):
    """A classifier's scores on labelled texts. It has the fields of `ClassificationReport`, and:

    - `loss`: the mean cross-entropy. `rows` is the number of texts.
    - `accuracy_by_kind`: for `toy-reviews`, the accuracy on each kind of sentence.
    - `micro_f1` and `macro_f1`: the F1 of all decisions together, and the mean F1 of the labels.
    - `majority_rate`: the accuracy of always predicting the most common label of these texts.
    - `confusions`: the most common mistakes, each with `true`, `predicted` and `texts`.
    - `confidence`: the mean probability of the predicted labels.

    Only a multi-label classifier has a `threshold`. For such a classifier, `majority_rate` is a
    micro-F1, and the confusion matrix is empty. `accuracy` then counts a text as correct only if
    all its labels are correct.
    """

    loss: float
    rows: int
    accuracy_by_kind: dict[str, float]
    micro_f1: float = 0.0
    macro_f1: float = 0.0
    majority_rate: float = 0.0
    threshold: float | None = None
    confusions: Sequence[dict[str, str | int]] = ()  # the most common first
    confidence: float = 0.0

    def _headline(self, texts: str = "") -> str:
        if self.threshold is None:
            return f"accuracy {self.accuracy:.2%}{texts} (majority class {self.majority_rate:.2%})"
        return (
            f"micro-F1 {self.micro_f1:.2%}, macro-F1 {self.macro_f1:.2%}{texts} "
            f"(majority class: micro-F1 {self.majority_rate:.2%})"
        )

    def _report(self, title: str = "Overall") -> Report:
        report: Report = [f"{title} {self._headline(' on ' + counted(self.rows, 'text'))}"]
        if self.threshold is not None:
            report.append(
                f"A text gets each label with a probability of at least {self.threshold:.1%}. This "
                f"threshold was chosen on validation data. {self.accuracy:.2%} of the texts get "
                "exactly their labels."
            )
        report += ["", *by_label(self, f"{self.rows:,}")]
        if self.confusions:
            confusions = [list(confusion.values()) for confusion in self.confusions]
            report += [
                "The most common mistakes:",
                Table(["true", "predicted", "texts"], confusions, left=2),
            ]
        if self.accuracy_by_kind:
            rows = [[kind, f"{accuracy:.2%}"] for kind, accuracy in self.accuracy_by_kind.items()]
            report.append(Table(["sentences that need", "accuracy"], rows))
        return report

    __repr__, _repr_html_ = displays(_report)
