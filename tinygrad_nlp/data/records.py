"""Reading JSON Lines, and a JSON array of objects."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from tinygrad_nlp.data.cards import class_names_in_card
from tinygrad_nlp.data.columns import (
    MissingColumn,
    choose_columns,
    column_key,
    found_columns,
    wanted_columns,
)
from tinygrad_nlp.data.entries import Entry
from tinygrad_nlp.data.lines import read_lines
from tinygrad_nlp.data.rows import ABSENT, Columns, Need, ReadOptions, Row
from tinygrad_nlp.errors import InputError

MAX_NESTING = 100
MAX_JSON_ARRAY = 2**30  # characters: unlike JSON Lines, an array is parsed whole


class Numeral(str):
    """A number as it was written, since a label or an id is a name and not a quantity."""

    __slots__ = ()


_DECODER = json.JSONDecoder(parse_int=Numeral, parse_float=Numeral)


def read_json_lines(path: Entry, options: ReadOptions, need: Need) -> Iterator[Row]:
    numbered = enumerate(read_lines(path, options.encoding), start=1)
    records = ((f"line {n}", _parse(line.strip(), path, n)) for n, line in numbered if line.strip())
    return _rows(path, records, options, need)


def read_json_array(path: Entry, options: ReadOptions, need: Need) -> Iterator[Row]:
    lines, size = [], 0
    for line in read_lines(path, options.encoding, MAX_JSON_ARRAY):
        lines.append(line)
        if (size := size + len(line)) > MAX_JSON_ARRAY:
            raise InputError(
                f"{path}: over the limit of {MAX_JSON_ARRAY:,} characters for a JSON array. "
                "Save it as JSON Lines."
            )
    items = enumerate(_parse("".join(lines), path, 1), start=1)
    return _rows(path, ((f"item {n}", item) for n, item in items), options, need)


def _rows(
    path: Entry, records: Iterable[tuple[str, Any]], options: ReadOptions, need: Need
) -> Iterator[Row]:
    """A record may lack a wanted field. It is an error only if every record lacks it."""
    layouts: dict[tuple[str, ...], Columns] = {}
    classes, complaint = class_names_in_card(path), None
    for place, record in records:
        if not isinstance(record, dict):
            raise InputError(
                f'{path}, {place}: expected an object such as {{"text": "...", "label": "..."}}.'
            )
        names = tuple(record)
        if names not in layouts:
            columns = Columns(names, [], [])
            for candidate in names, _with_absent_fields(names, options, need):
                try:
                    columns = choose_columns(candidate, options, need, f"{path}, {place}", classes)
                    break
                except MissingColumn as error:
                    complaint = complaint or error
            layouts[names] = replace(columns, varies=True)
        absent = [ABSENT] * (len(layouts[names].names) - len(names))
        yield layouts[names].row(path, place, [*record.values(), *absent])
    seen = [name for names in layouts for name in names]
    if complaint and not all(found_columns(role, seen, options) for role in _roles(options, need)):
        raise complaint


def _with_absent_fields(
    names: tuple[str, ...], options: ReadOptions, need: Need
) -> tuple[str, ...]:
    """A record may lack some of several text or label columns, or one text of a pair."""
    lacking = (role for role in _roles(options, need) if not found_columns(role, names, options))
    groups = (wanted_columns(role, options)[0] for role in lacking)
    wanted = (name for group in groups if group[1:] or options.pair_column for name in group)
    keys = set(map(column_key, names))
    return (*names, *(name for name in wanted if name not in keys))


def _roles(options: ReadOptions, need: Need) -> list[str]:
    return ["text"] + ["label"] * (need is Need.LABELS) + ["pair"] * bool(options.pair_column)


def _parse(text: str, path: Entry, first_line: int) -> Any:
    try:
        value = _DECODER.decode(text)
        if text.count("[") + text.count("{") > MAX_NESTING and _is_too_deep(value):
            raise RecursionError
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {first_line + error.lineno - 1}: broken JSON at column {error.colno} "
            f"({error.msg}). Write one object on each line, or one array of objects."
        ) from error
    except RecursionError as error:
        raise InputError(
            f"{path}, line {first_line}: JSON nested past the limit of {MAX_NESTING} levels. "
            "Keep just the text and the label."
        ) from error
    return value


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        contents = (item.values() if isinstance(item, dict) else item for item in level)
        level = [x for items in contents for x in items if isinstance(x, dict | list)]
    return bool(level)
