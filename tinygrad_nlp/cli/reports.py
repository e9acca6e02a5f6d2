"""How a classifier's results read in a terminal."""

import json
from collections.abc import Iterable

from tinygrad_nlp.cli.output import print_table, say
from tinygrad_nlp.metrics import LabelScores
from tinygrad_nlp.recipes.classification import (
    Evaluation,
    MultiLabelPrediction,
    Prediction,
    TrainingResult,
)
from tinygrad_nlp.support.printing import counted, printable

MAX_LABELS_IN_MATRIX = 12


def print_training(result: TrainingResult) -> None:
    note = " (synthetic data)" if result.dataset.synthetic else ""
    say(f"{result.classifier.settings.model} on {result.dataset.name}{note}")
    say(f"Kept epoch {result.best_epoch}: validation {_headline(result.validation)}")
    if result.refitted:
        say("Then trained again with the validation rows too. Their score is from before that.")
    print_evaluation("Test" if result.test else "Validation", result.test or result.validation)


def print_evaluation(title: str, result: Evaluation) -> None:
    say(f"{title} {_headline(result, ' on ' + counted(result.rows, 'text'))}")
    if result.threshold is not None:
        say(
            f"A label is given from a probability of {result.threshold:.1%}, chosen on validation "
            f"data. {result.accuracy:.2%} of the texts get exactly their labels."
        )
    say()
    named: list[tuple[str, LabelScores | Evaluation, int]] = [
        *((label, scores, scores.support) for label, scores in result.per_label.items()),
        ("macro average", result, result.rows),
    ]
    print_table(
        ["label", "precision", "recall", "F1", "texts"],
        [
            [name, f"{s.precision:.2%}", f"{s.recall:.2%}", f"{s.f1:.2%}", f"{count:,}"]
            for name, s, count in named
        ],
    )
    if len(result.confusion_matrix) > MAX_LABELS_IN_MATRIX:
        say("The confusion matrix is too wide to print; --json has it.")
    elif result.confusion_matrix:
        rows = [[label, *row] for label, row in zip(result.per_label, result.confusion_matrix)]
        print_table(["true \\ predicted", *result.per_label], rows)
    if result.confusions:
        say("The commonest confusions:")
        confusions = [list(confusion.values()) for confusion in result.confusions]
        print_table(["true", "predicted", "texts"], confusions, left=2)
    if result.accuracy_by_kind:
        rows = [[kind, f"{accuracy:.2%}"] for kind, accuracy in result.accuracy_by_kind.items()]
        print_table(["sentences that need", "accuracy"], rows)


def print_predictions(predictions: Iterable[Prediction], as_json: bool) -> None:
    if as_json:
        _stream_json(predictions)
        return
    for each in predictions:
        labels = each.labels if isinstance(each, MultiLabelPrediction) else [each.label]
        shares = ";".join(f"{each.probabilities[label]:.1%}" for label in labels)
        print(printable(";".join(labels)), shares, printable(each.text), sep="\t")


def _headline(result: Evaluation, rows: str = "") -> str:
    if result.threshold is None:
        return f"accuracy {result.accuracy:.2%}{rows} (majority class {result.majority_rate:.2%})"
    return (
        f"micro-F1 {result.micro_f1:.2%}, macro-F1 {result.macro_f1:.2%}{rows} "
        f"(majority class: micro-F1 {result.majority_rate:.2%})"
    )


def _stream_json(predictions: Iterable[Prediction]) -> None:
    """One JSON list, written as it grows, and closed even after an error."""
    opening = "["
    try:
        for prediction in predictions:
            print(opening, json.dumps(vars(prediction)), sep="\n  ", end="")
            opening = ","
    finally:
        print("[]" if opening == "[" else "\n]")
