"""Reading tables that are stored by column: Parquet, Arrow, and data frames."""

import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tinygrad_nlp.data.cards import ClassNames, class_names_in_card, class_names_in_schema
from tinygrad_nlp.data.columns import choose_columns
from tinygrad_nlp.data.entries import Entry, format_suffix, open_bytes
from tinygrad_nlp.data.rows import Need, ReadOptions, Row, whole
from tinygrad_nlp.errors import InputError

FRAME = "the data frame"
BATCH = 1024


def read_arrow_file(path: Entry, options: ReadOptions, need: Need) -> Iterator[Row]:
    """Parquet, or the .arrow files of `save_to_disk`."""
    import pyarrow
    import pyarrow.parquet

    is_parquet = format_suffix(path) == ".parquet"
    with open_bytes(path) as file:
        try:
            if is_parquet:
                table = pyarrow.parquet.ParquetFile(file)
                schema, batches = table.schema_arrow, lambda n: table.iter_batches(BATCH, columns=n)
            else:
                stream = pyarrow.ipc.open_stream(file)
                schema, batches = stream.schema, lambda names: stream
            classes = class_names_in_card(path) | class_names_in_schema(schema)
            yield from read_batches(path, schema.names, batches, classes, options, need)
        except (
            pyarrow.ArrowException,
            OSError,
            json.JSONDecodeError,
            UnicodeError,
            OverflowError,
        ) as error:
            kind = "Parquet" if is_parquet else "Arrow"
            raise InputError(f"{path}: not a complete {kind} file. Export it again.") from error


def read_batches(
    source: object,
    names: list[str],
    batches: Callable[[list[str]], Iterable[Any]],
    classes: ClassNames,
    options: ReadOptions,
    need: Need,
) -> Iterator[Row]:
    """`batches` gives Arrow batches with at least the named columns. No other one is decoded."""
    columns = choose_columns(names, options, need, str(source), classes)
    used = names if need is Need.CELLS else [names[at] for at in columns.used]
    if repeated := [name for name, count in Counter(used).items() if count > 1]:
        raise InputError(f"{source}: several columns are named {repeated[0]!r}. Rename the others.")
    numbers = itertools.count(1)
    for batch in batches(used):
        values = [_values(source, batch, n) if n in used else [None] * len(batch) for n in names]
        for cells in zip(*values):
            yield columns.row(source, f"row {next(numbers)}", cells)


def _values(source: object, batch: Any, name: str) -> list[Any]:
    column = batch[name]
    try:
        return list(column.to_pylist())
    except (OverflowError, ValueError, KeyError) as error:
        raise InputError(
            f"{source}: the column {name!r} holds a {column.type} that Python cannot represent, "
            "such as a date or a duration out of range. Correct it, or leave the column out."
        ) from error


def is_frame(data: object) -> bool:
    """Whether `data` is a pandas or Polars data frame, or a pyarrow or `datasets` table."""
    return hasattr(type(data), "columns") or hasattr(type(data), "column_names")


def read_frame(frame: Any, options: ReadOptions, need: Need) -> Iterator[Row]:
    if hasattr(type(frame), "column_names"):
        if not isinstance(frame.column_names, list):
            raise InputError(
                "the data has several splits. Give one of them, such as data['train']."
            )
        table = frame.with_format("arrow")[:] if hasattr(frame, "with_format") else frame
        return read_arrow_table(FRAME, table, options, need)
    labels = list(frame.columns)
    columns = choose_columns(list(map(str, labels)), options, need, FRAME)
    used = columns.used
    values = [
        map(whole, frame[label].to_list()) if at in used else itertools.repeat(None)
        for at, label in enumerate(labels)
    ]
    return (columns.row(FRAME, f"row {n}", cells) for n, cells in enumerate(zip(*values), start=1))


def read_arrow_table(source: str, table: Any, options: ReadOptions, need: Need) -> Iterator[Row]:
    classes = class_names_in_schema(table.schema)
    return read_batches(
        source, table.schema.names, lambda names: table.to_batches(BATCH), classes, options, need
    )
