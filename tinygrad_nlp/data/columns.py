"""Choosing a table's text, label and pair columns by their names."""

import logging
import unicodedata
from collections.abc import Mapping, Sequence

from tinygrad_nlp.data.rows import HIDDEN_LABEL, Columns, Need, ReadOptions
from tinygrad_nlp.errors import InputError

log = logging.getLogger(__name__)

USUAL_NAMES = {
    "text": ("text", "sentence", "review"),
    "label": ("label", "sentiment", "class", "labels", "category"),
    "pair": (),
}


class MissingColumn(InputError):
    """None of the columns has the wanted name."""


class Preferred(tuple[str, ...]):
    """The columns that a model was trained on. If a file lacks them, a default name is tried."""


def choose_columns(
    names: Sequence[str],
    options: ReadOptions,
    need: Need,
    where: str,
    classes: Mapping[str, Sequence[str]] | None = None,
) -> Columns:
    """Find the columns that `options` asks for. `where` names the file in messages.

    `classes` has the class names of each column that stores classes as numbers, as the Hub does.
    """
    text_at = _choose("text", names, options, where)
    label_at = _choose("label", names, options, where) if need is Need.LABELS else []
    if both := set(text_at) & set(label_at):
        raise InputError(
            f"{where}: {names[both.pop()]!r} cannot be both the text and the label column."
        )
    pair_at = _choose("pair", names, options, where)[0] if options.pair_column else None
    if pair_at in text_at + label_at:
        raise InputError(
            f"{where}: {options.pair_column!r} is the pair column, so it cannot also be the "
            "text or the label column."
        )
    numbered = (classes or {}).get(names[label_at[0]], ()) if label_at else ()
    class_names = {str(number): str(name) for number, name in enumerate(numbered)}
    class_names = class_names and {HIDDEN_LABEL: "", **class_names}
    return Columns(names, text_at, label_at, class_names, pair_at=pair_at)


def column_key(name: str) -> str:
    """A column's name in a form for comparing, which ignores case and extra spaces."""
    return " ".join(unicodedata.normalize("NFC", name).strip("\ufeff").casefold().split())


def wanted_columns(role: str, options: ReadOptions) -> list[tuple[str, ...]]:
    """The acceptable groups of column names for a role such as "text", the best first."""
    given = getattr(options, f"{role}_column")
    usual: list[tuple[str, ...]] = [(name,) for name in USUAL_NAMES[role]]
    if given is None or given in ((), []):
        return usual
    names = given if isinstance(given, list | tuple) else [given]
    group = tuple(dict.fromkeys(column_key(str(name)) for name in names))
    return list(dict.fromkeys([group, *usual])) if isinstance(given, Preferred) else [group]


def found_columns(role: str, names: Sequence[str], options: ReadOptions) -> list[tuple[str, ...]]:
    keys = set(map(column_key, names))
    return [group for group in wanted_columns(role, options) if keys.issuperset(group)]


def _choose(role: str, names: Sequence[str], options: ReadOptions, where: str) -> list[int]:
    keys, wanted = [column_key(name) for name in names], wanted_columns(role, options)
    found = found_columns(role, names, options)
    if not found:
        absent = dict.fromkeys(name for group in wanted for name in group if name not in keys)
        listed = ", ".join(repr(name.strip()[:30]) for name in names[:20] if name.strip())
        raise MissingColumn(
            f"{where}: no {role} column named {' or '.join(map(repr, absent))}; found {listed}. "
            f"Choose one with --{role}-column"
            + ("." if options.no_header else ". If the file has no header, add --no-header.")
        )
    for name in found[0]:
        if keys.count(name) > 1:
            raise InputError(f"{where}: several columns are named {name!r}. Rename the others.")
    was_preferred = isinstance(getattr(options, f"{role}_column"), Preferred)
    if len(found) > 1 and not (was_preferred and found[0] == wanted[0]):
        log.warning(
            f"{where}: the {role} is read from {found[0][0]!r}, not {found[1][0]!r}. "
            f"Use --{role}-column to change that."
        )
    return [keys.index(name) for name in found[0]]


# For the formats that have no columns to choose from.
TEXT_AND_LABEL = Columns(("text", "label"), [0], [1])
TEXT_AND_PAIR = Columns(("text", "pair"), [0], [], pair_at=1)
TEXT_ALONE = Columns(("text",), [0], [])
