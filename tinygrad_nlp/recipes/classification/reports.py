"""How a classifier and its results read in a terminal or a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tinygrad_nlp.data.reports import title_of
from tinygrad_nlp.metrics.reports import by_label
from tinygrad_nlp.recipes.reports import weights
from tinygrad_nlp.support.display import MAX_ROWS, Report, Table, cut, some
from tinygrad_nlp.support.printing import counted, percent

if TYPE_CHECKING:
    from tinygrad_nlp.recipes import classification as api

BAR_WIDTH = 20
LIKELIEST = 5


def training_title(result: api.TrainingResult) -> Report:
    report: Report = [
        f"{result.classifier.settings.model} on {title_of(result.dataset)}",
        f"Kept epoch {result.best_epoch}: validation {_headline(result.validation)}",
    ]
    if result.refitted:
        report.append(
            "Then trained again with the validation rows too. Their score is from before that."
        )
    return report


def training(result: api.TrainingResult) -> Report:
    rows = [
        [name, f"{s.rows:,}", f"{s.loss:.4f}", *map(percent, (s.micro_f1, s.macro_f1))]
        for name, s in (("validation", result.validation), ("test", result.test))
        if s
    ]
    score = "accuracy" if result.validation.threshold is None else "micro-F1"
    table = Table(["split", "texts", "loss", score, "macro-F1"], rows)
    return [*training_title(result), table, *result.warnings]


def evaluation(result: api.Evaluation, title: str = "Overall") -> Report:
    report: Report = [f"{title} {_headline(result, ' on ' + counted(result.rows, 'text'))}"]
    if result.threshold is not None:
        report.append(
            f"A label is given from a probability of {result.threshold:.1%}, chosen on validation "
            f"data. {result.accuracy:.2%} of the texts get exactly their labels."
        )
    report += ["", *by_label(result, f"{result.rows:,}")]
    if result.confusions:
        confusions = [list(confusion.values()) for confusion in result.confusions]
        report += [
            "The commonest confusions:",
            Table(["true", "predicted", "texts"], confusions, left=2),
        ]
    if result.accuracy_by_kind:
        rows = [[kind, f"{accuracy:.2%}"] for kind, accuracy in result.accuracy_by_kind.items()]
        report.append(Table(["sentences that need", "accuracy"], rows))
    return report


def classifier(found: api.Classifier) -> Report:
    return [
        f"Classifier: {found.settings.model}, with a vocabulary of {len(found.vocabulary):,}",
        f"{counted(len(found.labels), 'label')}: {some(found.labels)}",
        weights(found.model),
    ]


def prediction(found: api.Prediction) -> str:
    """As a dataclass prints, but with only the likeliest labels."""
    ranked = sorted(found.probabilities.items(), key=lambda pair: -pair[1])
    shares = [f"{cut(label)!r}: {share:.4f}" for label, share in ranked[:LIKELIEST]]
    more = f", labels=[{some(found.labels)}]" if hasattr(found, "labels") else ""
    more += f", score={found.score:.4f}" if hasattr(found, "score") else ""
    return (
        f"{type(found).__name__}(text={cut(repr(found.text))}, label={cut(repr(found.label))}, "
        f"probabilities={{{', '.join(shares)}{', ...' * (len(ranked) > LIKELIEST)}}}{more})"
    )


def predictions(found: Sequence[api.Prediction]) -> Report:
    rows = [(each.text, *answer(each)) for each in found]
    is_score = any(hasattr(each, "score") for each in found[:1])
    return [
        counted(len(found), "prediction"),
        Table(["text", "score" if is_score else "label", "probability"], rows, left=2),
    ]


def answer(found: api.Prediction) -> tuple[str, str]:
    """The labels that were given, or the one score, and their probabilities."""
    if hasattr(found, "score"):
        return f"{found.score:.4f}", f"{found.probabilities[found.label]:.1%}"
    labels = getattr(found, "labels", [found.label])
    return ";".join(labels), ";".join(f"{found.probabilities[label]:.1%}" for label in labels)


def explanation(found: api.Explanation, scoring: str = "Scores and probabilities.") -> Report:
    largest = max((abs(token.push) for token in found.tokens), default=0) or 1
    tokens = [
        [
            repr(each.token) + ("" if each.known else " (unknown)"),
            each.id,
            _vector(each.embedding),
            f"{each.push:+7.3f} "
            + "+-"[each.push < 0] * round(BAR_WIDTH * abs(each.push) / largest),
        ]
        for each in found.tokens
    ]
    labels = list(found.probabilities.items())
    if len(labels) > MAX_ROWS:  # so that a table that is cut short keeps the likeliest
        labels.sort(key=lambda pair: -pair[1])
    scores = [[name, f"{found.scores[name]:.3f}", f"{p:.1%}"] for name, p in labels]
    verb = "leads" if found.margin >= 0 else "trails"
    return [
        f"1. Tokens, ids and embeddings. A push is towards {found.label} (+) or {found.rival} (-).",
        Table(["token", "id", "embedding", "   push"], tokens, left=4),
        f"2. The pooled vector, of {len(found.pooled)} numbers: {_vector(found.pooled)}",
        "",
        f"3. {scoring}",
        Table(["label", "score", "probability"], scores),
        f"{found.label} {verb} {found.rival} by {abs(found.margin):.3f}: "
        f"{sum(each.push for each in found.tokens):+.3f} from the tokens, "
        f"{found.baseline:+.3f} from the biases.",
    ]


def _headline(result: api.Evaluation, rows: str = "") -> str:
    if result.threshold is None:
        return f"accuracy {result.accuracy:.2%}{rows} (majority class {result.majority_rate:.2%})"
    return (
        f"micro-F1 {result.micro_f1:.2%}, macro-F1 {result.macro_f1:.2%}{rows} "
        f"(majority class: micro-F1 {result.majority_rate:.2%})"
    )


def _vector(values: list[float]) -> str:
    return f"[{' '.join(f'{value:6.3f}' for value in values[:4])}{' ...' if values[4:] else ''}]"
