"""The commands for text classification: train, evaluate, predict and compare."""

import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from tinygrad_nlp.cli.options import (
    Json,
    ModelFile,
    Out,
    Plot,
    Resume,
    given,
    new_file,
    parse_list,
    parse_variations,
    with_read_options,
    with_settings,
)
from tinygrad_nlp.cli.output import log, offering_resume, print_json, report_files
from tinygrad_nlp.cli.reports import print_evaluation, print_predictions, print_training
from tinygrad_nlp.data import load_split
from tinygrad_nlp.data.columns import TEXT_ALONE, TEXT_AND_PAIR
from tinygrad_nlp.data.entries import format_suffix
from tinygrad_nlp.data.lines import as_utf8, decode_lines
from tinygrad_nlp.data.readers import SUFFIXES
from tinygrad_nlp.data.rows import Text, parts_of
from tinygrad_nlp.data.sources import SPLIT_NAMES
from tinygrad_nlp.data.writing import check_table
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes import classification
from tinygrad_nlp.recipes.classification import Classifier, Settings, tables
from tinygrad_nlp.recipes.classification.families import SCORING_BATCH
from tinygrad_nlp.recipes.classification.training import files_in
from tinygrad_nlp.recipes.outputs import check_output
from tinygrad_nlp.recipes.plots import check_plot
from tinygrad_nlp.support.printing import counted

DATA_HELP = (
    "Labelled texts: a file, a folder of train/validation/test files, the id of a data set on the "
    "Hugging Face Hub, or toy-reviews."
)
Data = Annotated[str | None, typer.Argument(metavar="DATA", help=DATA_HELP)]
TABLES = ".csv, .tsv, .jsonl or .xlsx"


@with_settings(Settings)
@with_read_options(pairs=True)
def train(
    data: Data = None,
    out: Out = None,
    plot: Plot = None,
    resume: Resume = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Train a text classifier.

    With no DATA, it uses toy-reviews, a built-in synthetic data set. Every option has a default.
    The main options are --model and --out:

    \b
      tinygrad-nlp train reviews.csv --model dan --out model.safetensors
    """
    if plot:
        check_plot(plot, model=out, data=data, **files_in(options))
    with offering_resume(out):
        result = classification.train(data, out=out, resume=resume, progress=True, **given(options))
    if as_json:
        print_json(result.to_dict())
    else:
        print_training(result)
    report_files(out, plot, result.plot)


@with_read_options(pairs=True)
def evaluate(
    file: ModelFile,
    data: Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)],
    split: Annotated[
        str | None,
        typer.Option(
            help="The split to score: train, validation or test. By default test, or all the rows "
            "if DATA is a single file."
        ),
    ] = None,
    mistakes: Annotated[
        Path | None,
        new_file(f"Write the wrong predictions to a {TABLES} file, the most confident first."),
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Score a trained classifier on labelled texts.

    Without --text-column and --label-column, it first looks for the columns that training used.
    """
    if data.endswith(".safetensors"):
        raise InputError(f"{data} is a model, not data. Give the model first, and then the data.")
    if mistakes:
        check_table(mistakes)
        check_output(mistakes, model=file, data=data)
    classifier = Classifier.load(file)
    read = classifier._reading(given(options)["read"])
    rows = load_split(data, split, read, classifier.settings.split_seed)
    if classifier._refitted and SPLIT_NAMES.get(split or "") == "validation":
        log.warning(
            "This model was also trained on its validation rows, so their score says nothing "
            "about new texts. Score the test split, or train with --no-refit."
        )
    evaluation = classifier.evaluate(rows)
    if as_json:
        print_json(asdict(evaluation))
    else:
        print_evaluation("Overall", evaluation)
    if mistakes:
        count = tables.write_mistakes(classifier, rows, mistakes)
        log.info(f"Saved {counted(count, 'mistake')} to {mistakes}")


@with_read_options("label_column", "multi_label", "config", pairs=True)
def predict(
    file: ModelFile,
    texts: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="TEXT", help="The texts to label. By default, the lines of standard input."
        ),
    ] = None,
    input: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Label the rows of this file. By default, the text columns are those of training.",
        ),
    ] = None,
    output: Annotated[
        Path | None, new_file(f"Write the rows, with their predicted labels, to a {TABLES} file.")
    ] = None,
    pairs: Annotated[
        bool,
        typer.Option(
            "--pairs",
            help="Label pairs of texts: two TEXTs at a time, or lines with a tab between the two.",
        ),
    ] = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Label texts, or the rows of a table, with a trained classifier."""
    if input and texts:
        raise InputError("give texts or --input, not both")
    if (pairs and input) or (options["pair_column"] and not input):
        raise InputError("--pair-column is for the rows of --input, and --pairs for typed texts")
    if output:
        check_table(output)
        check_output(output, model=file, input=input)
    classifier, read = Classifier.load(file), given(options)["read"]
    if classifier._gives_a_score and not (pairs or read.pair_column):
        log.warning("The model gives one score. If it is a reranker, use --pairs or --pair-column.")
    if input and output:
        count = tables.predict_file(classifier, input, output, read)
    else:
        if input:
            lines: Iterator[Text] = (
                row.text for row in tables.rows_of_file(input, classifier._reading(read))
            )
        else:
            typed = _typed_texts(texts, read.encoding)
            lines = _as_pairs(typed, bool(texts)) if pairs else typed
        if not output:
            is_typing = not (texts or input) and sys.stdin.isatty()
            size = 1 if is_typing else SCORING_BATCH
            print_predictions(classifier.predict_stream(lines, size), as_json)
            return
        columns = TEXT_AND_PAIR if pairs else TEXT_ALONE
        rows = (columns.row("the texts", "a line", parts_of(line)) for line in lines)
        count = tables.write_labelled(classifier, rows, list(columns.names), output, read)
    log.info(f"Saved {counted(count, 'row')} to {output}")
    if as_json:
        print_json({"rows": count, "output": str(output)})


def _typed_texts(texts: list[str] | None, encoding: str) -> Iterator[str]:
    for text in texts or []:
        if format_suffix(Path(text)) in (*SUFFIXES, ".zip") and os.path.isfile(text):
            raise InputError(f"{text} is a file. To label its rows, use --input {text}")
    if texts:
        return map(as_utf8, texts)
    if sys.stdin.isatty():
        log.info("Type a text on each line, and Ctrl-D to end.")
    return (
        line.rstrip("\n") for line in decode_lines(sys.stdin.buffer, "standard input", encoding)
    )


def _as_pairs(texts: Iterator[str], are_arguments: bool) -> Iterator[Text]:
    if are_arguments:
        given = list(texts)
        if len(given) % 2:
            raise InputError(f"--pairs needs an even number of texts, and got {len(given)}")
        yield from zip(given[::2], given[1::2])
        return
    for number, line in enumerate(texts, start=1):
        first, tab, second = line.partition("\t")
        if not tab or "\t" in second:
            raise InputError(f"standard input, line {number}: a pair is two texts with one tab")
        yield first, second


@with_settings(Settings, without=("model", "seed"))
@with_read_options(pairs=True)
def compare(
    data: Data = None,
    models: Annotated[
        str, typer.Option(help="The models to compare, separated by commas.")
    ] = "cbow,deep-cbow",
    seeds: Annotated[
        str, typer.Option(help="The random seeds for each model, separated by commas.")
    ] = "7,13,21",
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B",
            help="Try these values of a setting, such as lr=0.01,0.1, and choose the best on "
            "validation data. Repeat the option to try every combination.",
        ),
    ] = None,
    jobs: Annotated[
        int, typer.Option(help="How many models to train at a time. -1 uses every core.")
    ] = 1,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Compare classifiers. It trains each with several seeds, and tests if their scores differ."""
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
