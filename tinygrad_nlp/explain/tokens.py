"""Which token each row or column of a tensor stands for.

A lookup in the token table gives each number of its result the id of its token. Those ids then go
through the graph beside the numbers. A tensor has two such arrays at most: an attention map has a
token for each row, and another for each column.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tinygrad_nlp.explain.record import Item
from tinygrad_nlp.ops import Array, indexing, losses, matrix, reductions, shape

NONE = -1
MOVES = (shape.Reshape, shape.Permute, shape.Cat, shape.Stack, matrix.Transpose, indexing.Index)


def looked_up(item: Item) -> Array | None:
    """The ids, if this op takes rows of a table by an array of ids, as `table[ids]` does."""
    if isinstance(item.op, indexing.Embedding):
        return item.inputs[1].value
    if isinstance(item.op, indexing.Index) and item.inputs[0].kind == "leaf":
        ids, *rest = item.op.index
        is_table = len(item.inputs[0].shape or ()) == 2 and not rest
        return ids if is_table and isinstance(ids, np.ndarray) and ids.dtype.kind == "i" else None
    return None


class Tokens:
    """`given` is a vocabulary, or the tokens of the input in their order. Without it, ids serve."""

    def __init__(self, items: Sequence[Item], given: Any = None) -> None:
        self.lookups = {item: ids for item in items if (ids := looked_up(item)) is not None}
        given = getattr(given, "tokens", given)  # a Vocabulary
        sizes = {item: _table_size(item) for item in self.lookups}
        # Other tables hold positions or the like.
        size = len(given) if _has_length(given, sizes.values()) else max(sizes.values(), default=0)
        own = {item: ids % size for item, ids in self.lookups.items() if sizes[item] == size}
        used = sorted({id for ids in own.values() for id in ids.ravel().tolist()})
        words = _words(given, size, _in_reading_order(items, own))
        self.used_rows: dict[Item, list[int]] = {}  # of each table, in the order of the text
        for table in dict.fromkeys(item.inputs[0] for item in self.lookups):
            mine = {x: ids % sizes[x] for x, ids in self.lookups.items() if x.inputs[0] is table}
            if rows := list(dict.fromkeys(_in_reading_order(items, mine))):
                self.used_rows[table] = rows
        self.words = {id: str(word) for id in used if (word := words(id)) is not None}
        self.tables = {item.inputs[0] for item in own}
        self.ids: dict[Item, list[Array]] = {}
        for item in items:
            if item in own:
                self.ids[item] = [own[item][..., None]]
                self.ids.update({constant: [own[item]] for constant in item.inputs[1:]})
            elif item.op and item.shape is not None:
                found = map(_squeezed, self._passed_on(item, item.shape))
                kept = {(x.shape, x.tobytes()): x for x in found if (x != NONE).any()}
                self.ids[item] = list(kept.values())[:2]

    def _passed_on(self, item: Item, sizes: tuple[int, ...]) -> list[Array]:
        op, given = item.op, [self.ids.get(input, []) for input in item.inputs]
        if not any(given) or 0 in sizes or isinstance(op, matrix.Pool):
            return []
        if isinstance(op, MOVES):
            layers: Any = (
                [[*ids, NONE, NONE][n] for ids in given] for n in range(max(map(len, given)))
            )
            shapes = [input.shape or () for input in item.inputs]
            return [op.forward(*map(np.broadcast_to, layer, shapes)) for layer in layers]
        if isinstance(op, losses.CrossEntropy):
            return [ids[:, 0] for ids in given[0] if ids.shape[1] == 1]
        if isinstance(op, reductions.Reduction):
            kept = [ids for ids in given[0] if all(ids.shape[dim] == 1 for dim in op.dim)]
            return [ids if op.keepdim else ids.squeeze(op.dim) for ids in kept]
        if isinstance(op, matrix.MatMul) and all(len(x.shape or ()) > 1 for x in item.inputs):
            # The dimension that is summed over loses its tokens.
            given = [[x for x in ids if x.shape[dim] == 1] for ids, dim in zip(given, (-1, -2))]
        elif isinstance(op, matrix.MatMul | matrix.Linear):
            given = [[ids for ids in given[0] if ids.shape[-1] == 1]]
        fitting = (ids for each in given for ids in each if _broadcasts(ids.shape, sizes))
        return [ids.reshape((1,) * (len(sizes) - ids.ndim) + ids.shape) for ids in fitting]


def _table_size(lookup: Item) -> int:
    return (lookup.inputs[0].shape or (0,))[0]


def _has_length(given: Any, lengths: Any) -> bool:
    return hasattr(given, "__len__") and len(given) in lengths


def _words(given: Any, size: int, in_order: list[int]) -> Any:
    """A function from an id to its word, or to None."""
    if given is None or callable(given):
        return given or (lambda id: None)
    if isinstance(given, Mapping):
        is_by_word = isinstance(next(iter(given), 0), str)
        return ({id: word for word, id in given.items()} if is_by_word else given).get
    flat = [word for each in given for word in ([each] if isinstance(each, str) else each)]
    if len(flat) == len(in_order) and len(set(zip(in_order, flat))) == len(set(in_order)) < size:
        return dict(zip(in_order, flat)).get
    if len(flat) == size:
        return flat.__getitem__
    raise ValueError(
        f"got {len(flat):,} tokens, but the input has {len(in_order):,} and the table {size:,}: "
        "give the tokens of the input in their order, or the whole vocabulary"
    )


def _in_reading_order(items: Sequence[Item], lookups: Mapping[Item, Array]) -> list[int]:
    """A bag looks each distinct word up once, and its pooling knows the order."""
    pools = {item.inputs[0]: item.op for item in items if isinstance(item.op, matrix.Pool)}
    parts = (ids[pools[x].rows] if x in pools else ids for x, ids in lookups.items())
    return [id for ids in parts for id in ids.ravel().tolist()]


def _squeezed(ids: Array) -> Array:
    """With size 1 in each dimension along which the token stays the same."""
    ids = np.asarray(ids)
    for dim in range(ids.ndim):
        first = ids[(slice(None),) * dim + (slice(1),)]
        ids = first if (ids == first).all() else ids
    return ids.copy()


def _broadcasts(shape: tuple[int, ...], sizes: tuple[int, ...]) -> bool:
    return len(shape) <= len(sizes) and all(n in (1, m) for n, m in zip(shape[::-1], sizes[::-1]))
