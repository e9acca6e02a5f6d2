"""Formats whose rows name their fields: JSON Lines, a JSON array, Parquet and Hub data sets."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tinygrad_nlp.data.lines import open_bytes, read_lines
from tinygrad_nlp.data.rows import MissingColumn, ReadOptions, Row, choose_columns, make_row
from tinygrad_nlp.errors import InputError

MAX_NESTING = 100
MAX_JSON_ARRAY = 2**30  # characters: unlike JSON Lines, an array is parsed whole

# Numbers stay as they were written, since a label is a name and not a quantity.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


def read_json_lines(path: Path, options: ReadOptions, needs_labels: bool) -> Iterator[Row]:
    numbered = enumerate(read_lines(path, options.encoding), start=1)
    records = ((f"line {n}", _parse(line.strip(), path, n)) for n, line in numbered if line.strip())
    return _rows(path, records, options, needs_labels)


def read_json_array(path: Path, options: ReadOptions, needs_labels: bool) -> Iterator[Row]:
    lines, size = [], 0
    for line in read_lines(path, options.encoding, MAX_JSON_ARRAY):
        lines.append(line)
        if (size := size + len(line)) > MAX_JSON_ARRAY:
            raise InputError(
                f"{path}: over the limit of {MAX_JSON_ARRAY:,} characters for a JSON array. "
                "Save it as JSON Lines."
            )
    items = enumerate(_parse("".join(lines), path, 1), start=1)
    return _rows(path, ((f"item {n}", item) for n, item in items), options, needs_labels)


def read_parquet(path: Path, options: ReadOptions, needs_labels: bool) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    with open_bytes(path) as file:
        try:
            table = pyarrow.parquet.ParquetFile(file)
            # The Hub stores labels as numbers, and their names in the file's metadata.
            hub = json.loads((table.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
            features = (hub.get("info") or {}).get("features") or {}
            classes = {k: v["names"] for k, v in features.items() if "names" in v}
            names = table.schema_arrow.names
            chosen = choose_columns(names, options, needs_labels, str(path))
            batches = table.iter_batches(
                1024, columns=[names[at] for at in chosen if at is not None]
            )
            records = (row for batch in batches for row in batch.to_pylist())
            yield from read_records(path, records, classes, options, needs_labels)
        except (
            pyarrow.ArrowException,
            OSError,
            json.JSONDecodeError,
            UnicodeError,
            OverflowError,
        ) as error:
            raise InputError(f"{path}: not a whole Parquet file. Export it again.") from error


def read_records(
    source: object,
    records: Iterable[dict[str, Any]],
    class_names: Mapping[str, Sequence[str]],
    options: ReadOptions,
    needs_labels: bool,
) -> Iterator[Row]:
    """Rows of a table in which some columns number their classes. -1, for hidden, stays -1."""

    def named(record: dict[str, Any]) -> dict[str, Any]:
        for column, names in class_names.items():
            if isinstance(record.get(column), int) and 0 <= record[column] < len(names):
                record[column] = names[record[column]]
        return record

    numbered = ((f"row {n}", named(record)) for n, record in enumerate(records, start=1))
    return _rows(source, numbered, options, needs_labels)


def _rows(
    source: object, records: Iterable[tuple[str, Any]], options: ReadOptions, needs_labels: bool
) -> Iterator[Row]:
    """A record that lacks a field is a row without it. If all of them do, that is an error."""
    layouts: dict[tuple[str, ...], tuple[int, int | None] | None] = {}
    complaint = None
    for place, record in records:
        if not isinstance(record, dict):
            raise InputError(
                f'{source}, {place}: expected an object such as {{"text": "...", "label": "..."}}.'
            )
        names = tuple(record)
        if names not in layouts:
            try:
                layouts[names] = choose_columns(names, options, needs_labels, f"{source}, {place}")
            except MissingColumn as error:
                layouts[names], complaint = None, complaint or error
        values = list(record.values())
        text, label = (None if at is None else values[at] for at in layouts[names] or (None, None))
        yield make_row(source, place, text, label)
    if complaint and not any(layouts.values()):
        raise complaint


def _parse(text: str, path: Path, first_line: int) -> Any:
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
