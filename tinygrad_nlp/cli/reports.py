"""Printing a classifier's results in a terminal."""

import json
from collections.abc import Iterable

from tinygrad_nlp.cli.output import print_report
from tinygrad_nlp.data.rows import parts_of
from tinygrad_nlp.recipes.classification import Evaluation, Prediction, TrainingResult
from tinygrad_nlp.support.printing import printable


def print_training(result: TrainingResult) -> None:
    print_report(result._heading())
    print_evaluation("Test" if result.test else "Validation", result.test or result.validation)


def print_evaluation(title: str, result: Evaluation) -> None:
    print_report(result._report(title))


def print_predictions(predictions: Iterable[Prediction], as_json: bool) -> None:
    if as_json:
        _stream_json(predictions)
        return
    for each in predictions:
        print(*map(printable, [*each._cells(), *parts_of(each.text)]), sep="\t")


def _stream_json(predictions: Iterable[Prediction]) -> None:
    """One JSON list, written as it grows, and closed even after an error."""
    opening = "["
    try:
        for prediction in predictions:
            print(opening, json.dumps(vars(prediction)), sep="\n  ", end="")
            opening = ","
    finally:
        print("[]" if opening == "[" else "\n]")
