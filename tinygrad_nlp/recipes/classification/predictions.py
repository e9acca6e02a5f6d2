"""The results of `Classifier.predict`, and how they are displayed."""

from dataclasses import dataclass
from typing import Any

from tinygrad_nlp.support.display import Report, Table, cut, displays, some
from tinygrad_nlp.support.printing import counted

LABELS_SHOWN = 5


@dataclass(frozen=True)
class Prediction:
    """A text, the most likely label for it, and the probability of every label."""

    text: Any  # a string, or for a pair a tuple of two
    label: str
    probabilities: dict[str, float]

    def __repr__(self) -> str:
        """As a dataclass prints, but with only the most likely labels."""
        ranked = sorted(self.probabilities.items(), key=lambda pair: -pair[1])
        shown = [f"{cut(label)!r}: {p:.4f}" for label, p in ranked[:LABELS_SHOWN]]
        if len(ranked) > LABELS_SHOWN:
            shown.append("...")
        return (
            f"{type(self).__name__}(text={cut(repr(self.text))}, label={cut(repr(self.label))}, "
            f"probabilities={{{', '.join(shown)}}}{self._extra_fields()})"
        )

    def _extra_fields(self) -> str:
        return ""

    def _cells(self) -> tuple[str, str]:
        """The answer and its probability, as they are printed in a table."""
        return self.label, f"{self.probabilities[self.label]:.1%}"


@dataclass(frozen=True, repr=False)
class MultiLabelPrediction(Prediction):
    """The prediction of a multi-label classifier, which gives a text any number of labels.

    `labels` lists every label whose probability reaches the classifier's threshold, the most
    likely first. It may be empty. `label` is the most likely label, even below the threshold.
    """

    labels: list[str]

    def _extra_fields(self) -> str:
        return f", labels=[{some(self.labels)}]"

    def _cells(self) -> tuple[str, str]:
        probabilities = (f"{self.probabilities[label]:.1%}" for label in self.labels)
        return ";".join(self.labels), ";".join(probabilities)


@dataclass(frozen=True, repr=False)
class ScorePrediction(Prediction):
    """The prediction of a model with a single output, such as a reranker.

    `score` is that output, a logit. The one entry of `probabilities` is the sigmoid of `score`.
    """

    score: float

    def _extra_fields(self) -> str:
        return f", score={self.score:.4f}"

    def _cells(self) -> tuple[str, str]:
        return f"{self.score:.4f}", f"{self.probabilities[self.label]:.1%}"


class Predictions(list[Prediction]):
    """A list of predictions that is displayed as a table. So are its slices."""

    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        return Predictions(found) if isinstance(at, slice) else found

    def _report(self) -> Report:
        answer = "score" if self and isinstance(self[0], ScorePrediction) else "label"
        rows = [(each.text, *each._cells()) for each in self]
        table = Table(["text", answer, "probability"], rows, left=2)
        return [counted(len(self), "prediction"), table]

    __repr__, _repr_html_ = displays(_report)
