"""The commands `explain` and `gradcheck`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from tinygrad_nlp.cli.options import Json, ModelFile, new_file
from tinygrad_nlp.cli.output import log, print_json, print_report, print_table, say
from tinygrad_nlp.data.lines import as_utf8
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.explain import recording, save_html
from tinygrad_nlp.recipes.classification import Classifier, explain_prediction
from tinygrad_nlp.recipes.classification.explanation import loss_for
from tinygrad_nlp.recipes.outputs import check_output
from tinygrad_nlp.testing import check_ops, report
from tinygrad_nlp.testing.suite import left_out


def explain(
    file: ModelFile,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The text to classify.")],
    html: Annotated[
        Path | None,
        new_file("Write an HTML page that steps through the backward pass."),
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(
            help="The true label for the loss on the --html page. For a multi-label model, it is "
            "also the label to explain. By default, the most likely label."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Explain a prediction. It shows how much each token raises or lowers a label's score."""
    check_output(html, model=file)
    classifier, text, label = Classifier.load(file), as_utf8(text), label and as_utf8(label)
    is_multi = classifier.threshold is not None
    if label is not None and not (html or is_multi):
        raise InputError("--label sets the true label for the HTML page. Add --html FILE.")
    found = explain_prediction(classifier, text, label if is_multi else None)
    if html:
        truth = found.label if label is None else label
        title = f"The loss for \u201c{text[:200]}\u201d with the label {truth}"
        with recording():
            loss = loss_for(classifier, text, truth)
        save_html(loss, html, title=title, tokens=classifier.vocabulary, labels=classifier.labels)
        log.info(f"Saved the page to {html}")
    if as_json:
        print_json(asdict(found))
    else:
        scoring = "Scores (logits), and their softmax."
        if is_multi:
            given = f"The threshold for a label is {classifier.threshold:.1%}."
            scoring = f"Scores (logits), and the sigmoid of each. {given}"
        print_report(found._report(scoring))


def gradcheck(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="NAME", help="Check only these ops or functions, such as Mul or gelu."
        ),
    ] = None,
    samples: Annotated[int, typer.Option(min=1, help="Number of random inputs for each op.")] = 10,
    seed: Annotated[int, typer.Option(min=0, help="Random seed for the inputs.")] = 0,
    second_order: Annotated[
        bool, typer.Option("--second-order", help="Check the second derivatives.")
    ] = False,
    show_all: Annotated[bool, typer.Option("--all", help="Print a line for each check.")] = False,
    as_json: Json = False,
) -> None:
    """Check every op's gradient against finite differences. It names any op that is wrong."""
    results = list(check_ops(samples, seed, second_order, names))
    if as_json:
        print_json([asdict(result) for result in results])
    else:
        if names or show_all:
            print_table(report.HEADER, map(report.table_row, results), left=2)
        unchecked = left_out(second_order, names)
        for line in report.failures(results) + report.summary(results, unchecked):
            say(line)
    raise typer.Exit(1 if any(result.failure for result in results) else 0)
