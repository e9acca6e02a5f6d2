"""Writing predictions to a table file: the input rows with labels added, or the mistakes."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from typing import Any

from tinygrad_nlp.data import ReadOptions, Split
from tinygrad_nlp.data.entries import locate_file
from tinygrad_nlp.data.frames import is_frame
from tinygrad_nlp.data.labels import members
from tinygrad_nlp.data.readers import read_rows
from tinygrad_nlp.data.rows import ABSENT, Need, Row, parts_of
from tinygrad_nlp.data.writing import Joined, Table, check_table, unused_name, write_table
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.classification.classifier import Classifier
from tinygrad_nlp.recipes.classification.predictions import (
    MultiLabelPrediction,
    Prediction,
    ScorePrediction,
)
from tinygrad_nlp.recipes.outputs import check_output
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.support.printing import counted

log = logging.getLogger(__name__)

ADDED = ("predicted_label", "probability")
DECIMALS = 6


def predict_file(
    classifier: Classifier, input: PathLike, output: PathLike, read: ReadOptions | None = None
) -> int:
    """Label each row of the file `input`, and write the rows to `output`. Returns their number.

    The output has every column of the input, and then `predicted_label` and `probability`. Its
    name must end in .csv, .tsv, .jsonl or .xlsx. `read` says how to read the input, such as which
    column has the text. The rows are processed one batch at a time.
    """
    if is_frame(input):
        raise InputError("predict_file takes a path. For a data frame, use Classifier.predict.")
    check_table(output)
    check_output(output, input=input)
    read = classifier._reading(read or ReadOptions())
    rows = rows_of_file(input, read)
    if (first := next(rows, None)) is None:
        raise InputError(f"{input}: it has no rows to label.")
    names = list(first.columns.names)
    if first.columns.varies:  # a later JSON record may have fields that the first one lacks
        every = rows_of_file(input, read)
        names = list(
            dict.fromkeys(
                name
                for row in every
                for name, cell in zip(row.columns.names, row.cells)
                if cell is not ABSENT
            )
        )
    return write_labelled(classifier, itertools.chain([first], rows), names, output, read)


def rows_of_file(input: PathLike, read: ReadOptions) -> Iterator[Row]:
    if (file := locate_file(input)).is_dir():
        raise InputError(f"{input}: a folder. Name one file in it.")
    return read_rows(file, read, Need.CELLS)


def write_labelled(
    classifier: Classifier,
    rows: Iterable[Row],
    names: list[str],
    output: PathLike,
    read: ReadOptions,
) -> int:
    count = empty = 0

    def labelled() -> Iterator[list[Any]]:
        nonlocal count, empty
        kept, ahead = itertools.tee(rows)
        for prediction, row in zip(classifier.predict_stream(r.text for r in ahead), kept):
            count, empty, cells = count + 1, empty + (not all(parts_of(row.text))), row.cells
            if row.columns.varies:
                fields = dict(zip(row.columns.names, cells))
                cells = [fields.get(name, ABSENT) for name in names]
            yield [*cells, *_answer(prediction)]

    wanted = ("score", "probability") if classifier._gives_a_score else ADDED
    added = [unused_name(name, names) for name in wanted]
    write_table(output, Table([*names, *added], labelled(), has_header=not read.no_header))
    if empty:
        log.warning(f"Found {counted(empty, 'row')} with no text. The label there is only a guess.")
    return count


def write_mistakes(classifier: Classifier, split: Split, output: PathLike) -> int:
    """Write the wrongly classified rows of `split` to a table file. Returns their number.

    The mistake with the highest probability comes first. A multi-label classifier can make several
    wrong yes-or-no decisions for one text. The highest of their probabilities is then written.
    """
    split = classifier._as_its_own(split)
    mistakes: list[list[Any]] = []
    places = split.places or [f"row {number + 1}" for number in range(len(split))]
    for place, truth, found in zip(places, split.labels, classifier._predictions(split.texts)):
        if isinstance(found, MultiLabelPrediction):
            odds = found.probabilities
            errors = [odds[label] for label in found.labels if label not in members(truth)]
            errors += [1 - odds.get(label, 0) for label in set(members(truth)) - set(found.labels)]
            cells: list[Any] = [Joined(members(truth)), Joined(found.labels)]
        else:
            errors = [found.probabilities[found.label]] * (found.label != truth)
            cells = [truth, found.label]
        if errors:
            mistakes.append([place, *parts_of(found.text), *cells, round(max(errors), DECIMALS)])
    mistakes.sort(key=lambda row: -row[-1])
    texts = ["text", "pair"] if split.has_pairs else ["text"]
    write_table(output, Table(["place", *texts, "label", *ADDED], mistakes))
    return len(mistakes)


def _answer(found: Prediction) -> tuple[Any, Any]:
    if isinstance(found, MultiLabelPrediction):
        shares = (round(found.probabilities[label], DECIMALS) for label in found.labels)
        return Joined(found.labels), Joined(shares)
    answer = round(found.score, DECIMALS) if isinstance(found, ScorePrediction) else found.label
    return answer, round(found.probabilities[found.label], DECIMALS)
