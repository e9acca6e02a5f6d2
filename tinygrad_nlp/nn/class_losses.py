"""The options of `cross_entropy` and `nll_loss`. The usual case, in losses.py, needs none of them.

They are: other shapes, ignored targets, class weights, label smoothing, and probabilities as
targets. The "scores" here are logits in `cross_entropy`, and log-probabilities in `nll_loss`.
"""

from typing import NamedTuple

import numpy as np

from tinygrad_nlp.engine import Tensor, apply, wrap
from tinygrad_nlp.engine.operands import apply_summing, floating
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import losses, tuned
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.support.subscripts import check_ids


class Examples(NamedTuple):
    """Scores and targets of any shape, flattened to one row for each example."""

    scores: Tensor  # (N, C)
    ids: Tensor  # (N,). An ignored target has id 0 here, and its loss is set to 0 afterwards.
    counts: Array  # (N,), False for an ignored target
    shape: tuple[int, ...]  # of the targets, as they were given


def cross_entropy_of_ids(examples: Examples, weight: Tensor | None, smoothing: float) -> Tensor:
    """The loss of each example, where the targets are class ids."""
    scores = examples.scores
    ids = examples.ids
    op = tuned.twin_if_large(losses.CrossEntropy(), scores.array)
    if isinstance(op, tuned.CrossEntropy) and weight is None:
        op.smoothing = float(smoothing)  # the tuned twin needs no extra array for this
        return apply(op, scores, ids)
    loss = apply_summing(op, scores, ids)
    if weight is not None:
        loss = loss * weight[ids]
    if not smoothing:
        return loss
    uniform = _by_definition(scores, 1 / scores.shape[-1], weight)
    return (1 - smoothing) * loss + smoothing * uniform


def cross_entropy_of_probabilities(
    input: Tensor, target: Tensor, weight: Tensor | None, smoothing: float
) -> Tensor:
    """The loss of each example, where the targets are probabilities in the shape of the logits."""
    scores = _classes_last("cross_entropy", input, weight)
    wanted = _classes_last("cross_entropy", floating(target), None)
    if not target.is_floating_point() and not _is_one_hot(wanted):
        raise ShapeError(
            f"cross_entropy got integer targets in the shape of the logits, {input.shape}. "
            "Class ids need one dimension fewer, and probabilities need a floating point dtype. "
            "If each example has only one logit, use binary_cross_entropy_with_logits"
        )
    smoothed = wanted * (1 - smoothing) + smoothing / scores.shape[-1]
    return _by_definition(scores, smoothed, weight)


def as_examples(
    name: str, input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int
) -> Examples:
    """Check the arguments of the loss called `name`, and flatten them."""
    scores = _classes_last(name, input, weight)
    classes = scores.shape[-1]
    if scores.ndim == 1 and target.shape == (1,):
        target = target.reshape(())
    if target.shape != scores.shape[:-1]:
        raise ShapeError(
            f"{name} got scores for {classes} classes, which need targets of shape "
            f"{scores.shape[:-1]}, not {target.shape}. Classes go in dimension 1: (N, C, ...)"
        )
    ids = target.array.reshape(-1)
    counts = ids != ignore_index
    check_ids(ids[counts], classes, f"{name} over {classes} classes", "target")
    if scores.ndim != 2:
        scores = scores.reshape(len(ids), classes)
    return Examples(scores, wrap(np.where(counts, ids, 0)), counts, target.shape)


def reduced_examples(
    loss: Tensor, examples: Examples, weight: Tensor | None, reduction: str
) -> Tensor:
    """Like `reduced`, but it skips ignored targets, and "mean" is weighted by the class weights."""
    counts = examples.counts
    if not counts.all():
        loss = loss.where(wrap(counts), 0)
    if reduction == "none":
        return loss.reshape(examples.shape)
    if reduction == "mean" and weight is not None:
        return loss.sum() / weight[examples.ids.array[counts]].sum()
    if reduction == "mean" and not counts.all():
        return loss.sum() / int(counts.sum())
    return reduced(loss, reduction)


def reduced(loss: Tensor, reduction: str) -> Tensor:
    """Apply `reduction` to the losses of the examples: their mean, their sum, or no change."""
    if reduction == "mean":
        return loss.mean()
    if reduction == "sum":
        return loss.sum()
    if reduction == "none":
        return loss
    raise ValueError(f"reduction must be 'mean', 'sum' or 'none', got {reduction!r}")


def _by_definition(scores: Tensor, target: Tensor | float, weight: Tensor | None) -> Tensor:
    """Cross-entropy as it is defined: -sum over the classes of target * log(probability)."""
    terms = -scores.log_softmax(-1) * target
    if weight is not None:
        terms = terms * weight
    return terms.sum(-1)


def _is_one_hot(rows: Tensor) -> bool:
    """Whether these are clearly one-hot rows. A vector or one column could also be class ids."""
    values = rows.array
    is_table = values.ndim > 1 and values.shape[-1] > 1
    return is_table and bool(np.isin(values, (0, 1)).all() and (values.sum(-1) == 1).all())


def _classes_last(name: str, input: Tensor, weight: Tensor | None) -> Tensor:
    if input.ndim == 0 or not input.is_floating_point():
        raise ShapeError(f"{name} needs floating point scores, one for each class, got {input!r}")
    moved = input if input.ndim <= 2 else input.permute(0, *range(2, input.ndim), 1)
    if weight is not None and weight.shape != moved.shape[-1:]:
        raise ShapeError(f"{name} needs {moved.shape[-1]} class weights, got shape {weight.shape}")
    return moved
