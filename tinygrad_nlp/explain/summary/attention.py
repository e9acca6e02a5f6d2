"""Finds attention in a recorded pass: a softmax whose result weights a sum of vectors.

It looks at the ops and not at module classes, so it also finds hand-written attention.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.explain.record import Item
from tinygrad_nlp.explain.tokens import NONE, Tokens, first_of
from tinygrad_nlp.ops import Array, activations, arithmetic, indexing, matrix, reductions, shape

REARRANGING = (shape.Reshape, shape.Permute, matrix.Transpose, indexing.Index)
SCALING = (arithmetic.Mul, arithmetic.Div, arithmetic.Add, arithmetic.Copy, indexing.Where)


@dataclass(eq=False)
class Attention:
    """One softmax, laid out as (sentences, heads, queries, keys)."""

    item: Item
    places: Array  # where each of those numbers is in the flattened softmax
    queries: Array  # (sentences, queries) token ids
    keys: Array  # (sentences, keys)


def attention_in(items: Sequence[Item], tokens: Tokens, parameters: set[Item]) -> list[Attention]:
    found = []
    for item in items:
        is_softmax = isinstance(item.op, activations.Softmax) and len(item.op.dim) == 1
        if is_softmax and item.value is not None and item.value.size and item.grad is not None:
            found += _Search(item, tokens, parameters).first_use()
    return found


class _Search:
    """Follows a softmax through dropout, masks and reshapes, to the sum that they weight."""

    def __init__(self, softmax: Item, tokens: Tokens, parameters: set[Item]) -> None:
        assert isinstance(softmax.op, activations.Softmax)
        self.softmax = softmax
        self.tokens = tokens
        self.parameters = parameters
        self.sizes = softmax.shape or (1,)
        self.dim = softmax.op.dim[0] % len(self.sizes)

    def first_use(self) -> list[Attention]:
        count = math.prod(self.sizes)
        places = np.arange(count, dtype=np.min_scalar_type(count)).reshape(self.sizes)
        waiting = [(self.softmax, places)]
        for weights, places in waiting:
            for user in dict.fromkeys(share.user for share in weights.shares):
                if found := self._weighted_sum(user, weights, places):
                    return [found]
                if isinstance(user.op, REARRANGING):
                    waiting.append((user, np.asarray(user.op.forward(places))))
                elif isinstance(user.op, shape.Expand) or _only_scales(user, weights):
                    waiting.append((user, np.broadcast_to(places, user.shape or ())))
        return []

    def _weighted_sum(self, user: Item, weights: Item, places: Array) -> Attention | None:
        values = next((x for x in user.inputs if x is not weights), None)
        if values is None or values in self.parameters or len(values.shape or ()) < 2:
            return None
        ids = self.tokens.ids.get(weights, [])
        value_ids = self.tokens.ids.get(values, [])[:1]
        if isinstance(user.op, matrix.MatMul):
            if user.inputs[1] is weights:  # values^T @ weights^T
                places, *ids = (np.atleast_2d(x.mT if x.ndim > 1 else x) for x in [places, *ids])
                value_ids = [x.mT for x in value_ids]
            places, *ids = (np.atleast_2d(x) for x in [places, *ids])
            return self._laid_out(places, ids, [x.mT for x in value_ids])
        sums = [x.user.op for x in user.shares if isinstance(x.user.op, reductions.Sum)]
        if not (isinstance(user.op, arithmetic.Mul) and sums and len(sums[0].dim) == 1):
            return None
        sizes = user.shape or ()
        keys = sums[0].dim[0] % len(sizes)
        places, *ids = (_with_dims(x, len(sizes)) for x in [places, *ids])
        value_sizes = (1,) * (len(sizes) - len(values.shape or ())) + (values.shape or ())
        others = [dim for dim in range(len(sizes)) if dim != keys]
        features = [dim for dim in others if sizes[dim] > 1 and _is_same_along(places, dim)]
        queries = [dim for dim in others if sizes[dim] > value_sizes[dim]][-1:]
        if not features:
            return None

        def arranged(x: Array) -> Array:
            """As (..., queries, keys)."""
            x = _with_dims(x, len(sizes))
            rest = [dim for dim in others if dim not in features + queries]
            moved: Array = x.transpose(*features, *rest, *queries, keys)[(0,) * len(features)]
            return moved if queries else moved[..., None, :]

        return self._laid_out(arranged(places), [*map(arranged, ids)], [*map(arranged, value_ids)])

    def _laid_out(
        self, places: Array, ids: list[Array], of_values: list[Array]
    ) -> Attention | None:
        """All are (..., queries, keys). None unless the softmax was over the keys."""
        first_row = np.unravel_index(places[(0,) * (places.ndim - 1)], self.sizes)
        if not np.array_equal(first_row[self.dim], np.arange(self.sizes[self.dim])):
            return None
        of_keys = [x for x in of_values + ids[::-1] if x.shape[-2] == 1 and x.ndim <= places.ndim]
        of_keys = [x for x in of_keys if all(n in (1, m) for n, m in _paired(x, places))]
        if not any(x.shape[-1] > 1 for x in of_keys) and self._is_a_gate():
            return None
        of_queries = [x for x in ids if x.shape[-1] == 1 and places.shape[-1] > 1] or ids[:1]
        keys = np.broadcast_to(first_of(of_keys), places.shape)[..., 0, :]
        queries = np.broadcast_to(first_of(of_queries), places.shape)[..., 0]
        sentences = self._sentences(places.shape[:-2], np.concatenate([queries, keys], -1))
        places = places.reshape(sentences, -1, *places.shape[-2:])
        queries, keys = (x.reshape(sentences, -1, x.shape[-1])[:, 0] for x in (queries, keys))
        return Attention(self.softmax, places, queries, keys)

    def _is_a_gate(self) -> bool:
        """Whether the choice is among a layer's outputs, such as experts, and not positions."""
        scores = self.softmax.inputs[0]
        while len(sources := [x for x in scores.inputs if x.op]) == 1 and (
            isinstance(scores.op, SCALING)
        ):
            scores = sources[0]
        uses_weights = isinstance(scores.op, matrix.MatMul) and scores.inputs[1] in self.parameters
        is_projected = uses_weights or isinstance(scores.op, matrix.Linear)
        return scores in self.parameters or (is_projected and self.dim == len(self.sizes) - 1)

    def _sentences(self, leading: tuple[int, ...], tokens: Array) -> int:
        """The first dimension, unless it holds the heads too: those have the same tokens."""
        batch_sizes = {n for ids in self.tokens.vocabularies.lookups.values() for n in ids.shape}
        if len(leading) != 1 or leading[0] in batch_sizes or (tokens == NONE).all():
            return leading[0] if leading else 1
        counts = (n for n in range(1, leading[0] + 1) if leading[0] % n == 0)
        return next(n for n in counts if _is_same_along(tokens.reshape(n, -1, tokens.shape[1]), 1))


def _only_scales(user: Item, weights: Item) -> bool:
    others = [x for x in user.inputs if x is not weights]
    if isinstance(user.op, matrix.MatMul):  # einsum starts by multiplying with a single 1
        return all(x.kind == "constant" and x.shape == (1, 1, 1) for x in others)
    return isinstance(user.op, SCALING) and all(x.kind == "constant" for x in others)


def _with_dims(array: Array, count: int) -> Array:
    return array[(None,) * (count - array.ndim)]


def _is_same_along(array: Array, dim: int) -> bool:
    return bool((array == array.take([0], dim)).all())


def _paired(a: Array, b: Array) -> list[tuple[int, int]]:
    return list(zip(a.shape[::-1], b.shape[::-1]))
