"""Finds the token that belongs to each row or column of a tensor.

An embedding lookup marks each element of its result with the id of its token. We then pass these
ids through the ops of the graph. A tensor has at most two arrays of ids: an attention map has one
token for each row, and another for each column.

An id here is an index into `Tokens.words`, so that two vocabularies cannot be mixed up.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tinygrad_nlp.explain.record import Item
from tinygrad_nlp.explain.summary.predictions import Prediction
from tinygrad_nlp.explain.vocabularies import Vocabularies
from tinygrad_nlp.ops import Array, indexing, losses, matrix, reductions, shape

NONE = -1
IGNORED = "(ignored)"
MOVES = (shape.Reshape, shape.Permute, shape.Cat, shape.Stack, matrix.Transpose, indexing.Index)


class Tokens:
    def __init__(self, items: Sequence[Item], vocabularies: Vocabularies) -> None:
        self.vocabularies = vocabularies
        self.words: list[str] = []
        self.shown: set[int] = set()  # the words that the page needs
        self._places: dict[str, int] = {}
        self.ids: dict[Item, list[Array]] = {}
        self.inputs: dict[Prediction, Array] = {}  # the token at which each choice is made
        self._ignored: set[int] = set()  # the headings of ignored targets
        self._distance: dict[Item, int] = {}  # in ops, from the lookup that its ids come from
        predictions = {each.item: each for each in vocabularies.predictions}
        for item in items:
            if item in vocabularies.lookups and item.inputs[0] in vocabularies.tables:
                ids = self.of_rows(item.inputs[0], vocabularies.lookups[item])
                self.ids[item] = [ids[..., None]]
                self.ids.update({constant: [ids] for constant in item.inputs[1:]})
                self._distance[item] = 0
            elif item.op and item.shape is not None:
                found = map(squeezed, self._passed_on(item, item.shape))
                kept = {(x.shape, x.tobytes()): x for x in found if (x != NONE).any()}
                self.ids[item] = list(kept.values())[:2]
                distances = [self._distance[x] for x in item.inputs if self._has_ids(x)]
                self._distance[item] = 1 + min(distances, default=0)
            if item in predictions:
                self._head_by_targets(predictions[item])

    def of_rows(self, table: Item, rows: Array) -> Array:
        distinct, where = np.unique(rows, return_inverse=True)
        ids = self.of_words(self.vocabularies.word(table, row) for row in distinct.tolist())
        return np.asarray(ids[where]).reshape(rows.shape)

    def of_words(self, words: Iterable[str]) -> Array:
        ids = []
        for word in words:
            if word not in self._places:
                self._places[word] = len(self.words)
                self.words.append(word)
            ids.append(self._places[word])
        return np.array(ids, int)

    def show(self, ids: Array) -> Any:
        """As lists, for the page."""
        self.shown.update(ids[ids != NONE].tolist())
        return ids.tolist()

    def ignored_in(self, item: Item) -> Array:
        """True where a number of this tensor is the loss of an ignored target."""
        ids = first_of(self.ids.get(item, []) if self._ignored else [])
        return np.broadcast_to(np.isin(ids, list(self._ignored)), item.shape or ())

    def targets(self, prediction: Prediction) -> list[str]:
        pairs = enumerate(zip(prediction.target_ids.tolist(), prediction.counts))
        label = self.vocabularies.label
        return [label(prediction, row, id) if counts else IGNORED for row, (id, counts) in pairs]

    def _head_by_targets(self, prediction: Prediction) -> None:
        """A loss is about the word that is predicted, so it is headed "input → target"."""
        sizes = prediction.item.shape or ()
        inputs = np.broadcast_to(first_of(self.ids[prediction.item]), sizes)
        self.inputs[prediction] = inputs.ravel()
        before = ("" if id == NONE else f"{self.words[id]} " for id in inputs.ravel().tolist())
        pairs = zip(before, self.targets(prediction))
        headings = self.of_words(f"{word}→ {target.lstrip(' ') or '␣'}" for word, target in pairs)
        self._ignored.update(headings[~prediction.counts].tolist())
        self.ids[prediction.item] = [headings.reshape(sizes)]
        if prediction.targets_item:
            self.ids[prediction.targets_item] = [inputs]

    def _has_ids(self, item: Item) -> bool:
        return bool(self.ids.get(item)) and item in self._distance

    def _passed_on(self, item: Item, sizes: tuple[int, ...]) -> list[Array]:
        op = item.op
        given = [self.ids[x] if self._has_ids(x) else [] for x in item.inputs]
        if not any(given) or 0 in sizes or isinstance(op, matrix.Pool):
            return []
        if isinstance(op, shape.Cat) and (joined := self._of_joined_features(item, sizes)):
            return joined
        if isinstance(op, (*MOVES, indexing.IndexPut)):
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
        elif len({x.shape for x in item.inputs if self._has_ids(x)}) == 1:
            given = [self.ids[self._nearest(item)[0]]]
        fitting = (ids for each in given for ids in each if _broadcasts(ids.shape, sizes))
        return [ids.reshape((1,) * (len(sizes) - ids.ndim) + ids.shape) for ids in fitting]

    def _nearest(self, item: Item) -> list[Item]:
        """The inputs nearest to a lookup. So an RNN step is labelled by its word, not its state."""
        ranks = {x: (-len(self.ids[x]), self._distance[x]) for x in item.inputs if self._has_ids(x)}
        best = min(ranks.values())
        return [input for input, rank in ranks.items() if rank == best]

    def _of_joined_features(self, item: Item, sizes: tuple[int, ...]) -> list[Array]:
        """Such as a word's vector, joined with a context. It is still about that word."""
        first, *as_near = self._nearest(item)
        is_last_dim = len(sizes) > 1 and 1 < (first.shape or (0,))[-1] < sizes[-1]
        has_one_token = all(ids.shape[-1] == 1 for ids in self.ids[first])
        return self.ids[first] if is_last_dim and has_one_token and not as_near else []


def first_of(arrays: Sequence[Array]) -> Array:
    """The first of these arrays of ids, or NONE."""
    return arrays[0] if arrays else np.array(NONE)


def squeezed(ids: Array) -> Array:
    """The array with size 1 in each dimension along which its values do not change."""
    ids = np.asarray(ids)
    for dim in range(ids.ndim):
        first = ids[(slice(None),) * dim + (slice(1),)]
        ids = first if ids.strides[dim] == 0 or (ids == first).all() else ids
    return ids.copy()


def _broadcasts(shape: tuple[int, ...], sizes: tuple[int, ...]) -> bool:
    return len(shape) <= len(sizes) and all(n in (1, m) for n, m in zip(shape[::-1], sizes[::-1]))
