"""Finds which dimension of each tensor is the batch, and which is the attention heads.

The shape is not enough: the batch may be the second dimension, or be merged with the heads. So each
element gets a mark, such as the index of its sentence, and we pass these marks through the ops of
the graph. If the marks give no clear answer, the dimension gets no name.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tinygrad_nlp.explain.record import Item
from tinygrad_nlp.explain.tokens import MOVES, squeezed
from tinygrad_nlp.explain.vocabularies import looked_up
from tinygrad_nlp.ops import Array, activations, indexing, losses, matrix, reductions, shape
from tinygrad_nlp.ops.recurrent import LSTMSequence

UNMARKED = -1  # such as a weight, or padding
MIXED = -2  # made from numbers with different marks
PRODUCTS = (matrix.MatMul, matrix.Linear, LSTMSequence)
REARRANGEMENTS = (shape.Reshape, shape.Permute, matrix.Transpose)

Marks = dict[Item, Array]  # each broadcasts to its tensor's shape


class Dimensions:
    """The named dimensions of the tensors of one pass, given in forward order."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.ops = [item for item in items if item.op and item.shape and 0 not in item.shape]
        self.sentences: Marks = {}
        self.heads: Marks = {}
        ids = {item: found for item in self.ops if (found := looked_up(item)) is not None}
        batches = {item: found.shape for item, found in ids.items() if found.ndim == 2}
        if batches:
            lengths = self._find_sentences(batches)
        else:
            lengths = {len(found) for found in ids.values() if found.ndim == 1}
        self._find_heads(lengths)

    def of(self, item: Item) -> dict[str, Any]:
        """For "sentence" and "head": the dimension, and which one each index of it stands for."""
        named = {"sentence": self.sentences.get(item), "head": self.heads.get(item)}
        found = {name: _along(marks) for name, marks in named.items() if marks is not None}
        return {name: along for name, along in found.items() if along}

    def _find_sentences(self, batches: dict[Item, tuple[int, ...]]) -> set[int]:
        """A model mixes the words of a sentence, before it ever mixes sentences.

        So of the two dimensions of the ids, the one that a product mixes first counts the words.
        Returns the lengths of the sentences.
        """
        both = [self._spread(dict(_numbered(batches, dim))) for dim in (0, 1)]
        first_mixed = [self._first_mixed(marks) for marks in both]
        dim = int(np.argmax(first_mixed))
        counts = {sizes[dim] for sizes in batches.values()} - {1}
        if first_mixed[0] == first_mixed[1] or len(counts) > 1:
            return set()
        self.sentences = both[dim]
        return {sizes[1 - dim] for sizes in batches.values()}

    def _first_mixed(self, marks: Marks) -> int:
        for at, item in enumerate(self.ops):
            if isinstance(item.op, PRODUCTS) and item in marks and (marks[item] == MIXED).any():
                return at
        return len(self.ops)

    def _find_heads(self, lengths: set[int]) -> None:
        """Attention is a softmax over the words. If a sentence has several, those are heads."""
        for item in self.ops:
            sizes = item.shape or ()
            is_attention = isinstance(item.op, activations.Softmax) and sizes[-1] in lengths
            if is_attention and (marks := self._numbered_heads(item)) is not None:
                self.heads[item] = marks
        self._spread(self.heads, is_for_heads=True)
        for item in reversed(self.ops):  # back to the scores, queries, keys and values
            if item in self.heads:
                self.heads.update(_passed_back(item, self.heads[item]))

    def _numbered_heads(self, item: Item) -> Array | None:
        sizes = item.shape or ()
        marks = self.sentences.get(item, np.zeros((1,) * len(sizes), np.int32))
        if len(sizes) < 3 or marks.shape[-2:] != (1, 1) or (marks < 0).any():
            return None
        sentences = np.broadcast_to(marks, (*sizes[:-2], 1, 1))
        heads = np.zeros(sentences.shape, np.int32)
        for sentence in np.unique(sentences):
            heads[sentences == sentence] = np.arange((sentences == sentence).sum())
        return squeezed(heads) if _are_heads(squeezed(heads)) else None

    def _spread(self, marks: Marks, is_for_heads: bool = False) -> Marks:
        for item in self.ops:
            if item not in marks and any(input in marks for input in item.inputs):
                found = squeezed(_passed_on(item, marks))
                if not is_for_heads or _are_heads(found):
                    marks[item] = found
        return marks


def _numbered(batches: dict[Item, tuple[int, ...]], dim: int) -> Iterator[tuple[Item, Array]]:
    for item, sizes in batches.items():
        if sizes[dim] > 1:
            yield item, np.expand_dims(np.arange(sizes[dim], dtype=np.int32), (1 - dim, 2))


def _passed_on(item: Item, marks: Marks) -> Array:
    """The marks of an op's result, from those of its inputs."""
    op: Any = item.op
    sizes = item.shape or ()
    shapes = [input.shape or () for input in item.inputs]
    given = [marks.get(x, np.full((1,) * len(x.shape or ()), UNMARKED)) for x in item.inputs]
    if isinstance(op, (*MOVES, indexing.IndexPut)):
        return np.asarray(op.forward(*map(np.broadcast_to, given, shapes)))
    if isinstance(op, reductions.Reduction):
        reduced = _common(given[0], op.dim)
        return reduced if op.keepdim else reduced.squeeze(op.dim)
    if isinstance(op, losses.CrossEntropy):
        return _common(given[0], 1)[:, 0]
    if isinstance(op, LSTMSequence):
        rows = np.broadcast_to(_common(given[0], 1), (sizes[1], 1))
        sequence = np.concatenate([np.arange(size) for size in op.batch_sizes])
        each = [_common(rows[sequence == at], 0)[0] for at in range(op.batch_sizes[0])]
        return np.array(each)[None, sequence]
    if isinstance(op, matrix.MatMul) and min(map(len, shapes)) > 1:
        given = [_common(given[0], -1), _common(given[1], -2)]
    elif isinstance(op, matrix.MatMul) and len(shapes[1]) == 1:
        given = [_common(given[0], -1)[..., 0], _common(given[1], 0)]
    elif isinstance(op, matrix.Linear):
        given = [_common(given[0], -1)]
    elif isinstance(op, matrix.MatMul) or not _is_elementwise(item, marks):
        return np.full((1,) * len(sizes), MIXED)
    marked = [x for x in given if (x != UNMARKED).any()]
    merged = functools.reduce(_merged, marked, np.array(UNMARKED))
    return merged.reshape((1,) * (len(sizes) - merged.ndim) + merged.shape)


def _is_elementwise(item: Item, marks: Marks) -> bool:
    shapes = [input.shape or () for input in item.inputs if input in marks]
    sizes = item.shape or ()
    pairs = (pair for each in shapes for pair in zip(each[::-1], sizes[::-1]))
    fits = max(map(len, shapes)) <= len(sizes) and all(n in (1, m) for n, m in pairs)
    return fits and not isinstance(item.op, indexing.Embedding | matrix.Pool)


def _passed_back(item: Item, heads: Array) -> Iterator[tuple[Item, Array]]:
    """The heads of an op's inputs, from those of its result."""
    op: Any = item.op
    for input in item.inputs:
        sizes = input.shape or ()
        if isinstance(op, REARRANGEMENTS):
            whole = np.broadcast_to(heads, item.shape or ())
            found = squeezed(np.asarray(op.backward(whole, whole, np.broadcast_to(0, sizes))[0]))
        else:
            found = heads
        fits = found.ndim == len(sizes) and all(n in (1, m) for n, m in zip(found.shape, sizes))
        if fits and _are_heads(found):
            yield input, found


def _are_heads(marks: Array) -> bool:
    """Whether the marks describe heads. Heads joined in the last dimension are just features."""
    return _along(marks) is not None and marks.shape[-1] == 1


def _along(marks: Array) -> dict[str, Any] | None:
    """The one dimension whose index decides the mark, if there is one."""
    for dim in range(marks.ndim):
        others = tuple(other for other in range(marks.ndim) if other != dim)
        indices = _common(marks, others).ravel()
        if indices.min() >= 0 and indices.min() < indices.max():
            return {"dim": dim, "indices": indices.tolist()}
    return None


def _common(marks: Array, dims: int | tuple[int, ...]) -> Array:
    """The mark that all numbers along these dimensions have, apart from unmarked ones."""
    highest = marks.max(dims, keepdims=True)
    agree = ((marks == highest) | (marks == UNMARKED)) & (marks != MIXED)
    return np.where(agree.all(dims, keepdims=True), highest, MIXED)


def _merged(a: Array, b: Array) -> Array:
    return _common(np.stack(np.broadcast_arrays(a, b)), 0).squeeze(0)
