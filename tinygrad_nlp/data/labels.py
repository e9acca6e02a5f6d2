"""Splitting, matching and checking labels, such as `a;b` in one cell, or 1 beside 1.0."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from tinygrad_nlp.data.lists import BrokenList, listed_labels
from tinygrad_nlp.data.rows import Label, cleaned
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.printing import counted

log = logging.getLogger(__name__)

SEPARATORS = ";|,"  # a comma is the most likely to be part of a label
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")
_DECIMAL = re.compile(r"[-+]?[0-9]*[.,]0*[1-9][0-9]*([eE][-+]?[0-9]+)?")
MAX_RATINGS = 11  # from 0 to 5 stars, in halves


def members(label: Label) -> tuple[str, ...]:
    return (label,) if isinstance(label, str) else label


def count_labels(labels: Iterable[Label]) -> Counter[str]:
    return Counter(each for label in labels for each in members(label))


def sorted_labels(labels: Iterable[str]) -> list[str]:
    """Numbers by their value, so that 10 comes after 9, and then words."""
    return sorted(set(labels), key=lambda label: (_value(label), label))


def split_cells(
    labels: Sequence[Label], places: Sequence[str], source: str, separators: str = SEPARATORS
) -> list[Label]:
    """Cells such as a;b, or a list as pandas writes it. All the cells share one separator."""
    parts: dict[Label, Label] = {}
    plain = set()
    for label, place in zip(labels, places):
        if not isinstance(label, str) or label in parts or label in plain:
            continue
        try:
            items = listed_labels(label)
        except BrokenList as error:
            raise InputError(
                f"{source}, {place}: cannot read {label[:60]!r} as a list of labels. It is nested "
                'or cut short, or its quotes do not pair up. Write it as ["a", "b"] or a;b.'
            ) from error
        if items is None:
            plain.add(label)
        else:
            parts[label] = tuple(filter(None, (cleaned(x, source, place, "label") for x in items)))
    separator = next((s for s in separators if any(s in cell for cell in plain)), ";")
    for cell in plain:
        parts[cell] = tuple(filter(None, map(str.strip, cell.split(separator))))
    return [parts.get(label, label) for label in labels]


def separators_beside(known: Iterable[str]) -> str:
    """The separators that no known label contains, which are safe to use in other files."""
    return "".join(s for s in SEPARATORS if s not in "".join(known)) or ";"


def refuse_zeros_and_ones(labels: Sequence[Label], source: str) -> None:
    """Raise for multi-hot rows. Read as lists of labels, [0, 1, 1] would equal [1, 1, 0]."""
    repeats = any(len(set(members(label))) < len(members(label)) for label in labels)
    if repeats and set(map(_plain, count_labels(labels))) <= {"0", "1", "true", "false"}:
        raise InputError(
            f"{source}: the labels are rows of zeros and ones. List the labels that apply, or give "
            "each label a column and repeat --label-column."
        )


def respelled(labels: Sequence[Label], known: Iterable[str]) -> list[Label]:
    """1.0 becomes 1 if that is the known spelling, and the other way round. 01 is another label."""
    known = set(known)
    spellings = {_plain(label): label for label in sorted(known, key=len, reverse=True)}

    def respell(label: str) -> str:
        return label if label in known else spellings.get(_plain(label), label)

    return [respell(x) if isinstance(x, str) else tuple(map(respell, x)) for x in labels]


def matched(labels: Sequence[Label], known: Sequence[str]) -> list[Label]:
    """Map a file's labels to a pretrained classifier's: 0, neg and Negative may mean NEGATIVE.

    A label matches the one known label that starts with it, ignoring case. If no label matches and
    all are small enough whole numbers, they are positions in `known`.
    """
    given, meanings = sorted_labels(count_labels(labels)), dict[str, str]()
    for label in set(given) - set(known):
        same = [name for name in known if name.lower() == label.lower()]
        begun = same or [name for name in known if name.lower().startswith(label.lower())]
        meanings |= {label: begun[0]} if len(begun) == 1 else {}
    places = {str(at): name for at, name in enumerate(known)}
    if not meanings and set(given) <= places.keys() - set(known):
        meanings = {label: places[label] for label in given}
    if meanings:
        pairs = [f"{label!r} as {meanings[label]!r}" for label in given if label in meanings]
        log.info(f"Reading the labels {', '.join(pairs[:10])}{', ...' if pairs[10:] else ''}")
    return [
        meanings.get(x, x) if isinstance(x, str) else tuple(meanings.get(y, y) for y in x)
        for x in labels
    ]


def one_spelling_each(labels: Iterable[str]) -> set[str]:
    """The labels with one spelling for each value. Of 1 and 1.0, the shorter is kept."""
    return set({_plain(x): x for x in sorted(sorted(labels), key=len, reverse=True)}.values())


def point_out_joined_labels(labels: Sequence[Label], source: str) -> None:
    """Warn of labels that share parts, such as a, a;b and b;a. They are probably lists."""
    cells = sorted_labels(label for label in labels if isinstance(label, str))
    if _are_quantities(cells):  # 3,25 is a number, not a list
        return
    try:
        parts = dict(zip(cells, split_cells(cells, cells, source)))
    except InputError:  # without --multi-label, a label may be any text
        return
    counts = count_labels(parts.values())
    for cell, each in parts.items():
        if len(each) > 1 and any(counts[part] > 1 for part in each):
            log.warning(
                f"{source}: the label {cell[:60]!r} counts as a class of its own. "
                "If it lists several labels, add --multi-label."
            )
            return


def point_out_quantities(labels: Sequence[Label], source: str) -> None:
    cells = sorted_labels(label for label in labels if isinstance(label, str))
    if _are_quantities(cells):
        log.warning(
            f"{source}: the labels are {len(cells):,} different numbers, such as "
            f"{next(filter(_DECIMAL.fullmatch, cells))}. This command classifies, and does no "
            "regression: each number is a class of its own. Group them into a few ranges."
        )


def point_out_similar_labels(counts: Counter[str]) -> None:
    spellings: defaultdict[object, list[str]] = defaultdict(list)
    for label in counts:
        letters = "".join(filter(str.isalnum, label.casefold())) or label
        spellings[letters if _value(label) == math.inf else _value(label)].append(label)
    for alike in [labels for labels in spellings.values() if len(labels) > 1][:10]:
        listed = " and ".join(f"{label!r} ({counted(counts[label], 'row')})" for label in alike)
        log.warning(
            f"The labels {listed} differ only by case, punctuation or spelling. "
            "They count as different classes; edit the data if they are one."
        )


def _are_quantities(labels: Sequence[str]) -> bool:
    """Nearly all are numbers, some have decimals, and they are too many for a scale of ratings."""
    numbers = [x for x in labels if _DECIMAL.fullmatch(x) or _value(x) != math.inf]
    are_many = len(numbers) > MAX_RATINGS and len(numbers) > 0.8 * len(labels)
    return are_many and any(map(_DECIMAL.fullmatch, numbers))


def _plain(label: str) -> str:
    if label.lower() in ("true", "false"):  # each format has its own way to write these
        return label.lower()
    return found[1] if (found := _WHOLE_NUMBER.fullmatch(label)) else label


def _value(label: str) -> float:
    """The number that a label spells, or infinity."""
    try:
        return math.inf if math.isnan(float(label)) else float(label)
    except ValueError:
        return math.inf
