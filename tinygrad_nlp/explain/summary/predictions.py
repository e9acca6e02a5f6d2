"""Finds the predictions in a recorded pass, from cross-entropy in each of its forms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tinygrad_nlp.explain.record import Item, dense
from tinygrad_nlp.ops import Array, activations, arithmetic, indexing, losses, reductions

TOLERANCE = 1e-2  # of a sum of probabilities. Wide, for float16.


@dataclass(eq=False)
class Prediction:
    """N predictions over C classes. A binary prediction has two classes."""

    item: Item  # has one number for each choice, such as its loss
    scores: Array  # (N, C), whose softmax is the probabilities
    targets: Array  # (N,) class ids, or (N, C) probabilities
    scores_item: Item | None = None  # which has the classes in its last dimension
    targets_item: Item | None = None  # which has the class ids
    is_binary: bool = False

    @property
    def classes(self) -> int:
        return int(self.scores.shape[1])

    @cached_property
    def target_ids(self) -> Array:
        return self.targets if self.targets.ndim == 1 else self.targets.argmax(1)

    @cached_property
    def counts(self) -> Array:
        """False for a target that gets no gradient, because of `ignore_index` or a mask."""
        assert self.item.grad is not None
        return np.asarray(dense(self.item.grad).ravel() != 0)

    @cached_property
    def losses(self) -> Array:
        scores = self.scores.astype(np.promote_types(self.scores.dtype, np.float32), copy=False)
        if self.targets.ndim == 1:
            return losses.CrossEntropy().forward(scores, self.targets)
        logs = activations.LogSoftmax((1,)).forward(scores)
        return np.asarray(-np.where(self.targets > 0, self.targets * logs, 0).sum(1))

    def probabilities(self, row: int) -> Array:
        return activations.softmax(self.scores[row].astype(np.float64), (0,))

    def likeliest(self, row: int, count: int) -> list[int]:
        count = min(count, self.classes)
        best = np.sort(np.argpartition(-self.scores[row], count - 1)[:count])
        return [int(id) for id in best[np.argsort(-self.scores[row, best], kind="stable")]]


def predictions_in(items: Sequence[Item]) -> list[Prediction]:
    """In forward order. A loss that is added up in a loop has one for each step."""
    return [found for item in items if _is_whole(item) for found in _found_at(item)]


def _is_whole(item: Item) -> bool:
    has_values = all(x.value is not None and x.value.size for x in [item, *item.inputs])
    return has_values and item.grad is not None


def _found_at(item: Item) -> Iterator[Prediction]:
    if isinstance(item.op, losses.CrossEntropy):
        scores, targets = item.inputs
        yield Prediction(item, _value(scores), _value(targets), scores, targets)
    elif isinstance(item.op, losses.BinaryCrossEntropy):
        yes, target = (_value(x).astype(np.float64).ravel() for x in item.inputs)
        logs = np.maximum(np.log(np.stack([1 - yes, yes], 1)), item.op.LOG_FLOOR)
        yield Prediction(item, logs, np.stack([1 - target, target], 1), is_binary=True)
    elif isinstance(item.op, indexing.Index | indexing.Gather):
        yield from _picked(item)
    elif isinstance(item.op, arithmetic.Add):
        yield from _binary_with_logits(item)
    elif isinstance(item.op, reductions.Sum):
        yield from _with_probabilities_as_targets(item)


def _picked(item: Item) -> Iterator[Prediction]:
    """One log-probability from each row, as `nll_loss` takes, or one probability and its log."""
    source, *index = item.inputs
    table = _value(source)
    if not item.op or source.kind != "op" or not table.ndim or table.shape[-1] < 2:
        return
    if _value(item).size > table.size // table.shape[-1]:
        return
    flat = table.reshape(-1, table.shape[-1])
    is_logged = any(isinstance(share.user.op, arithmetic.Log) for share in item.shares)
    if not _sums_to_one(flat if is_logged else np.exp(flat)):
        return
    row_numbers = np.arange(len(flat)).reshape(*table.shape[:-1], 1)
    rows, ids = (
        np.ravel(item.op.forward(np.broadcast_to(numbers, table.shape), *map(_value, index)))
        for numbers in (row_numbers, np.arange(table.shape[-1]))
    )
    if len(set(rows.tolist())) == len(rows):
        scores = np.log(flat[rows]) if is_logged else flat[rows]
        yield Prediction(item, scores, ids, source, next(iter(index), None))


def _binary_with_logits(item: Item) -> Iterator[Prediction]:
    """t logsigmoid(x) + (1 - t) logsigmoid(-x). `pos_weight` scales the first t, so read 1 - t."""
    yes, no = (_term(x, activations.LogSigmoid) for x in item.inputs)
    if yes is None or no is None:
        return
    scores, negated = yes[0].inputs[0], no[0].inputs[0]
    is_negated = isinstance(negated.op, arithmetic.Neg) and negated.inputs == [scores]
    if is_negated and scores.value is not None and scores.shape == item.shape:
        x = scores.value.ravel()
        not_target = np.broadcast_to(no[1], scores.value.shape).ravel()
        targets = np.stack([not_target, 1 - not_target], 1)
        yield Prediction(item, np.stack([np.zeros_like(x), x], 1), targets, is_binary=True)


def _with_probabilities_as_targets(item: Item) -> Iterator[Prediction]:
    """The sum over the classes of target * log_softmax(scores), perhaps with class weights."""
    terms = item.inputs[0]
    if weighted := _term(terms, arithmetic.Mul):
        terms = weighted[0]
    if (found := _term(terms, arithmetic.Neg) or _term(terms, activations.LogSoftmax)) is None:
        return
    logs, targets = found
    logs = logs.inputs[0] if isinstance(logs.op, arithmetic.Neg) else logs
    if not isinstance(logs.op, activations.LogSoftmax) or logs.value is None:
        return
    if targets.shape == logs.shape and targets.ndim and _sums_to_one(targets):
        rows = logs.value.reshape(-1, targets.shape[-1])
        if len(rows) == _value(item).size:
            yield Prediction(item, rows, targets.reshape(rows.shape), logs)


def _term(item: Item, kind: type) -> tuple[Item, Array] | None:
    """If this is the result of an op of that kind times a constant, those two."""
    if isinstance(item.op, arithmetic.Mul):
        for result, factor in item.inputs, item.inputs[::-1]:
            if isinstance(result.op, kind) and not factor.op and factor.value is not None:
                return result, factor.value
    return None


def _sums_to_one(rows: Array) -> bool:
    return bool((rows >= 0).all() and (abs(rows.sum(-1, np.float64) - 1) < TOLERANCE).all())


def _value(item: Item) -> Array:
    assert item.value is not None
    return np.asarray(item.value)
