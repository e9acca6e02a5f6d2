"""train, evaluate, predict and compare."""

import json
import sys
from collections.abc import Iterable
from dataclasses import asdict
from typing import Annotated, Any

import typer

from tinygrad_nlp.cli.options import (
    Json,
    ModelFile,
    Out,
    Plot,
    Resume,
    given,
    parse_list,
    parse_variations,
    with_read_options,
    with_settings,
)
from tinygrad_nlp.cli.output import log, offering_resume, print_json, print_table, report_files, say
from tinygrad_nlp.data import load_split
from tinygrad_nlp.data.lines import as_utf8, decode_lines
from tinygrad_nlp.metrics import LabelScores
from tinygrad_nlp.recipes import classification
from tinygrad_nlp.recipes.classification import Classifier, Evaluation, Prediction, Settings
from tinygrad_nlp.recipes.classification.classifier import SCORING_BATCH
from tinygrad_nlp.recipes.plots import check_plot
from tinygrad_nlp.support.printing import counted, printable

DATA_HELP = "A file, a folder of train/validation/test files, a Hub id, or toy-reviews."
Data = Annotated[str | None, typer.Argument(metavar="[DATA]", help=DATA_HELP)]

MAX_LABELS_IN_MATRIX = 12


@with_settings(Settings)
@with_read_options
def train(
    data: Data = None,
    out: Out = None,
    plot: Plot = None,
    resume: Resume = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Train a text classifier. With no DATA, on the built-in synthetic reviews."""
    if plot:
        check_plot(plot, out)
    with offering_resume(out):
        result = classification.train(data, out=out, resume=resume, progress=True, **given(options))
    if as_json:
        print_json(result.to_dict())
    else:
        note = " (synthetic data)" if result.dataset.synthetic else ""
        say(f"{result.classifier.settings.model} on {result.dataset.name}{note}")
        say(f"Kept epoch {result.best_epoch}: validation accuracy {result.validation.accuracy:.2%}")
        print_evaluation("Test" if result.test else "Validation", result.test or result.validation)
    report_files(out, plot, result.plot)


@with_read_options
def evaluate(
    file: ModelFile,
    data: Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)],
    split: Annotated[
        str | None,
        typer.Option(help="train, validation or test. By default test, or all of a single file."),
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Score a trained classifier on labelled texts."""
    classifier = Classifier.load(file)
    rows = load_split(data, split, given(options)["read"], classifier.settings.split_seed)
    evaluation = classifier.evaluate(rows)
    if as_json:
        print_json(asdict(evaluation))
    else:
        print_evaluation("Overall", evaluation)


def predict(
    file: ModelFile,
    texts: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TEXT]...", help="By default, each line of standard input."),
    ] = None,
    encoding: Annotated[str, typer.Option(help="The encoding of standard input.")] = "utf-8",
    as_json: Json = False,
) -> None:
    """Label texts with a trained classifier."""
    classifier = Classifier.load(file)
    if texts:
        predictions = classifier.predict_stream(map(as_utf8, texts))
    else:
        lines = (
            line.rstrip("\n") for line in decode_lines(sys.stdin.buffer, "standard input", encoding)
        )
        if is_typing := sys.stdin.isatty():
            log.info("Type a text on each line, and Ctrl-D to end.")
        predictions = classifier.predict_stream(lines, 1 if is_typing else SCORING_BATCH)
    if as_json:
        _stream_json(predictions)
        return
    for each in predictions:
        print(
            printable(each.label),
            f"{each.probabilities[each.label]:.1%}",
            printable(each.text),
            sep="\t",
        )


@with_settings(Settings, without=("model", "seed"))
@with_read_options
def compare(
    data: Data = None,
    models: Annotated[str, typer.Option(help="Models, between commas.")] = "cbow,deep-cbow",
    seeds: Annotated[str, typer.Option(help="Seeds, between commas.")] = "7,13,21",
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=A,B", help="Try these values, and choose on validation data."),
    ] = None,
    jobs: Annotated[int, typer.Option(help="How many runs at once. -1 uses every core.")] = 1,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Train several classifiers over several seeds, and say whether they really differ."""
    comparison = classification.compare(
        data,
        parse_list(models, str, "--models"),
        parse_list(seeds, int, "--seeds"),
        vary=parse_variations(vary or [], Settings),
        jobs=jobs,
        progress=True,
        **given(options),
    )
    if as_json:
        print_json(comparison.to_dict())
    else:
        print(comparison)


def print_evaluation(title: str, result: Evaluation) -> None:
    say(f"{title} accuracy {result.accuracy:.2%} on {counted(result.rows, 'text')}")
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
    if len(result.per_label) <= MAX_LABELS_IN_MATRIX:
        rows = [[label, *row] for label, row in zip(result.per_label, result.confusion_matrix)]
        print_table(["true \\ predicted", *result.per_label], rows)
    else:
        say("The confusion matrix is too wide to print; --json has it.")
    if result.accuracy_by_kind:
        rows = [[kind, f"{accuracy:.2%}"] for kind, accuracy in result.accuracy_by_kind.items()]
        print_table(["sentences that need", "accuracy"], rows)


def _stream_json(predictions: Iterable[Prediction]) -> None:
    """One JSON list, written as it grows, and closed even after an error."""
    opening = "["
    try:
        for prediction in predictions:
            print(opening, json.dumps(vars(prediction)), sep="\n  ", end="")
            opening = ","
    finally:
        print("[]" if opening == "[" else "\n]")
