"""Matches the given `tokens` and `labels` to the model's embedding matrices and classes.

A model may have two vocabularies. If it is not clear which embedding matrix the given words belong
to, they are not used: an id is better than a wrong word.
"""

from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from tinygrad_nlp.explain.record import Item
from tinygrad_nlp.explain.summary.predictions import Prediction
from tinygrad_nlp.ops import Array, arithmetic, indexing, matrix, shape

Names = Callable[[int], Any]  # from an id to its word, or to None

UNCLEAR = (
    "The model has several embedding matrices, and it is not clear which one the tokens belong to, "
    "so ids are shown. Pass the source vocabulary as tokens, and the target vocabulary as labels."
)


def looked_up(item: Item) -> Array | None:
    """The ids, if this op takes rows of a table by an array of ids, as `table[ids]` does."""
    if isinstance(item.op, indexing.Embedding):
        return item.inputs[1].value
    if isinstance(item.op, indexing.Index) and item.inputs[0].kind == "leaf":
        ids, *rest = item.op.index
        is_table = len(item.inputs[0].shape or ()) == 2 and not rest
        return ids if is_table and isinstance(ids, np.ndarray) and ids.dtype.kind == "i" else None
    return None


class Vocabularies:
    """`tokens` name the input's ids, and `labels` the classes. Each may be None."""

    def __init__(
        self, items: Sequence[Item], predictions: Sequence[Prediction], tokens: Any, labels: Any
    ) -> None:
        self.predictions = predictions
        self.pools = {x.inputs[0]: x.op for x in items if isinstance(x.op, matrix.Pool)}
        self.lookups = {
            item: ids % _rows(item.inputs[0])
            for item in items
            if (ids := looked_up(item)) is not None
        }
        tokens = getattr(tokens, "tokens", tokens)  # of a Vocabulary
        self.tables = self._tables_of_words(items, len(tokens) if isinstance(tokens, Sized) else 0)
        self.notices: list[str] = []
        self._of_table: dict[Item, Names] = {}
        self._of_classes: dict[int, Names] = {}  # by the number of classes
        self._of_answers: Sequence[str] = ()  # the labels of binary predictions
        if labels is not None:
            self._take_labels(getattr(labels, "tokens", labels))
        if tokens is not None:
            self._take_tokens(tokens)

    def word(self, table: Item, id: int) -> str:
        return _named(self._of_table.get(table), id)

    def label(self, prediction: Prediction, row: int, id: int) -> str:
        """What class `id` is called in that row."""
        if not prediction.is_binary:
            return _named(self._of_classes.get(prediction.classes), id)
        if len(self._of_answers) == _questions(prediction):
            return "not " * (id == 0) + self._of_answers[row % len(self._of_answers)]
        is_a_pair = len(self._of_answers) == 2 and _questions(prediction) == 1
        return (self._of_answers if is_a_pair else ("no", "yes"))[id]

    def ids_read(self, table: Item) -> list[int]:
        """In the order of the text. A bag looks each word up once, so its pooling has the order."""
        own = ((x, ids) for x, ids in self.lookups.items() if x.inputs[0] is table)
        parts = (ids[self.pools[x].rows] if x in self.pools else ids for x, ids in own)
        return [id for ids in parts for id in ids.ravel().tolist()]

    def _tables_of_words(self, items: Sequence[Item], given_size: int) -> list[Item]:
        """The word embeddings, without the position or segment embeddings added to them."""

        def likeness(lookup: Item) -> tuple[bool, bool, int]:
            size = _rows(lookup.inputs[0])
            return not _counts_up(self.lookups[lookup]), size == given_size, size

        summed = {item: [item] for item in self.lookups}
        others: set[Item] = set()
        for item in items:
            if isinstance(item.op, _KEEP_A_SUM) and item not in summed:
                terms = [lookup for x in item.inputs for lookup in summed.get(x, [])]
                if terms:
                    best = max(terms, key=likeness)
                    summed[item] = [best]
                    if isinstance(item.op, arithmetic.Add):
                        others.update(x for x in terms if x.inputs[0] is not best.inputs[0])
        return list(dict.fromkeys(x.inputs[0] for x in self.lookups if x not in others))

    def _take_labels(self, labels: Any) -> None:
        sizes = {each.classes for each in self.predictions if not each.is_binary}
        size = len(labels) if hasattr(labels, "__len__") else max(sizes, default=2)
        names = _as_names(labels)
        questions = {_questions(each) for each in self.predictions if each.is_binary}
        if size in questions or (size == 2 and 1 in questions):
            self._of_answers = [_named(names, id) for id in range(size)]
        elif self.predictions and size not in sizes:
            wanted = " or ".join(f"{count:,}" for count in sorted(sizes | questions))
            raise ValueError(f"got {size:,} labels, but the loss has {wanted} classes")
        self._of_classes[size] = names
        # A decoder reads the words that it predicts.
        fitting = [table for table in self.tables if _rows(table) == size]
        if fitting and size in sizes and len(self.tables) > 1:
            targets = {id for each in self.predictions for id in each.target_ids.tolist()}
            decoder = max(fitting[::-1], key=lambda table: len(targets & {*self.ids_read(table)}))
            self._of_table[decoder] = names

    def _take_tokens(self, tokens: Any) -> None:
        if not (callable(tokens) or isinstance(tokens, Mapping)):
            tokens = [x for each in tokens for x in ([each] if isinstance(each, str) else each)]
        count = len(tokens) if hasattr(tokens, "__len__") else None
        free = [table for table in self.tables if table not in self._of_table]
        if isinstance(tokens, list) and self._take_input(tokens, free):
            return
        tables = [table for table in self.tables if _rows(table) == count]
        if not tables and isinstance(tokens, list):
            table = max(free, key=_rows, default=None)
            read, size = (len(self.ids_read(table)), _rows(table)) if table else (0, 0)
            raise ValueError(
                f"got {count:,} tokens, but the input has {read:,} tokens and the embedding matrix "
                f"has {size:,} rows. Pass the tokens of the input in their order, or the whole "
                "vocabulary."
            )
        candidates = [table for table in tables or self.tables if table in free]
        sizes = {each.classes for each in self.predictions if not each.is_binary}
        if len(candidates) > 1 and any(_rows(table) in sizes for table in candidates):
            self.notices.append(UNCLEAR)
            return
        largest = max(map(_rows, candidates), default=0)
        for table in candidates:
            if _rows(table) == largest:
                self._name(table, _as_names(tokens))

    def _take_input(self, tokens: list[Any], tables: list[Item]) -> bool:
        """Whether these are the words that one table read, or all tables of one size."""
        same_size = [[x for x in tables if _rows(x) == _rows(table)] for table in tables]
        fitting = {}
        for group in [[table] for table in tables] + same_size:
            ids = [id for table in group for id in self.ids_read(table)]
            is_consistent = len(set(zip(ids, tokens))) == len(set(ids))
            is_vocabulary = len(set(tokens)) == len(tokens) == _rows(group[0])
            if len(ids) == len(tokens) and is_consistent and not is_vocabulary:
                fitting[tuple(group)] = dict(zip(ids, tokens))
        if len(fitting) > 1:
            self.notices.append(UNCLEAR)
        elif fitting:
            ((chosen, words),) = fitting.items()
            for table in chosen:
                self._name(table, words.get)
        return bool(fitting)

    def _name(self, table: Item, names: Names) -> None:
        """A language model predicts the words that it reads, so they name its classes too."""
        self._of_table[table] = names
        twins = (x for x in self.tables if x is not table and _rows(x) == _rows(table))
        if all(twin in self._of_table for twin in twins):
            self._of_classes.setdefault(_rows(table), names)


_KEEP_A_SUM = (arithmetic.Add, arithmetic.Mul, shape.Reshape, shape.Expand, shape.Permute)


def _rows(table: Item) -> int:
    return (table.shape or (0,))[0]


def _counts_up(ids: Array) -> bool:
    """Whether the ids count up, as positions do, or are constant, as a segment's id is."""
    steps = [np.unique(np.diff(ids, axis=dim)).tolist() for dim in range(ids.ndim)]
    return all(step in ([], [0], [1]) for step in steps)


def _questions(prediction: Prediction) -> int:
    """How many binary predictions each example has."""
    sizes = prediction.item.shape or ()
    return sizes[-1] if len(sizes) > 1 else 1


def _as_names(given: Any) -> Names:
    if isinstance(given, Mapping):
        is_by_word = isinstance(next(iter(given), 0), str)
        return ({id: word for word, id in given.items()} if is_by_word else given).get
    names: Names = given if callable(given) else list(given).__getitem__
    return names


def _named(names: Names | None, id: int) -> str:
    try:
        word = names(id) if names else None
    except (LookupError, ValueError):  # a table may have more rows than there are words
        word = None
    return f"id {id}" if word is None else str(word)
