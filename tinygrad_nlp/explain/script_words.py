"""Finds a running script's vocabulary and class labels among its variables."""

import inspect
import re
from collections.abc import Iterator, Mapping
from typing import Any

from tinygrad_nlp.explain.record import Record
from tinygrad_nlp.explain.summary.predictions import predictions_in
from tinygrad_nlp.explain.users_code import is_users_file, program_frames
from tinygrad_nlp.explain.vocabularies import Vocabularies

Words = dict[int, str]

# Any short list may be as long as the list of classes, so its name must say what it holds.
NAMES_OF_LABELS = re.compile("label|tag|class|categor", re.IGNORECASE)


def tokens_and_labels(record: Record, program: str) -> tuple[Words | None, Words | None]:
    """The vocabulary and the labels. Each is None unless exactly one list or dict fits."""
    predictions = predictions_in(record.items)
    tables = Vocabularies(record.items, predictions, None, None).tables
    sizes = {(table.shape or (0,))[0] for table in tables}
    classes = {each.classes for each in predictions if not each.is_binary}
    variables = list(_variables(program))
    input_size = max(sizes - classes or sizes, default=0)  # a decoder's table is not the input's
    tokens = _naming(input_size, [value for _, value in variables])
    if len(classes) != 1 or input_size in classes:
        return tokens, None
    candidates = [
        value
        for name, value in variables
        if isinstance(value, dict) or classes <= sizes or NAMES_OF_LABELS.search(name)
    ]
    return tokens, _naming(classes.pop(), candidates)


def _naming(size: int, values: list[Any]) -> Words | None:
    """The list or dict that has a word for each of `size` ids, if just one does."""
    by_ids, lists = set(), set()
    for value in values:
        if type(value) in (list, tuple) and len(value) == size:
            is_words = all(isinstance(word, str) for word in value)
            lists.add(tuple(value) if is_words and len(set(value)) == size else ())
        elif isinstance(value, dict) and len(value) == size:
            pairs = [pair if isinstance(pair[0], int) else pair[::-1] for pair in value.items()]
            if all(isinstance(id, int) and isinstance(word, str) for id, word in pairs):
                is_whole = {id for id, _ in pairs} == set(range(size))
                by_ids.add(tuple(word for _, word in sorted(pairs)) if is_whole else ())
    found = by_ids - {()} or lists - {()}  # a dict says outright which id a word has
    return dict(enumerate(found.pop())) if len(found) == 1 else None


def _variables(program: str) -> Iterator[tuple[str, Any]]:
    frames = [f for f in program_frames() if is_users_file(f.f_code.co_filename, program)]
    for frame in frames[:3]:
        for name, value in (frame.f_globals | frame.f_locals).items():
            yield name, value
            yield from ((f"{name}.{field}", each) for field, each in _attributes(value).items())


def _attributes(value: Any) -> Mapping[str, Any]:
    """Such as `vocab.itos`."""
    is_plain = not (inspect.ismodule(value) or inspect.isclass(value) or callable(value))
    fields = inspect.getattr_static(value, "__dict__", None) and getattr(value, "__dict__", None)
    return fields if is_plain and isinstance(fields, Mapping) else {}
