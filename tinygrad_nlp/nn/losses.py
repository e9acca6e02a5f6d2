"""Loss functions. `reduction` is "mean", "sum", or "none" for one loss per example."""

from collections.abc import Callable

import numpy as np

from tinygrad_nlp.engine import Tensor, apply, wrap
from tinygrad_nlp.engine.operands import apply_summing, floating, promote
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.activations import logsigmoid
from tinygrad_nlp.ops import losses, tuned
from tinygrad_nlp.support.subscripts import check_broadcasts_to, check_ids


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """-log softmax(input)[target], for raw scores of shape (C,), (N, C) or (N, C, ...).

    `target` holds class ids, in the shape of `input` without C, or probabilities, in its full
    shape. `weight` (C,) scales each class's loss. `label_smoothing` moves that share of each
    target's probability evenly over all classes.
    """
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing must be between 0 and 1, got {label_smoothing}")
    scores = _classes_last("cross_entropy", input, weight)
    if target.shape == input.shape:
        if ignore_index >= 0:
            raise ValueError("ignore_index needs class ids as targets, not probabilities")
        wanted = _classes_last("cross_entropy", floating(target), None)
        if not target.is_floating_point() and not _is_one_hot(wanted):
            raise ShapeError(
                f"cross_entropy got integer targets in the shape of the scores, {input.shape}. "
                "Class ids need one dimension fewer, and probabilities a floating point dtype. For "
                "one score for each example, use binary_cross_entropy_with_logits"
            )
        smoothed = wanted * (1 - label_smoothing) + label_smoothing / scores.shape[-1]
        return _reduce(_expected_surprise(scores, smoothed, weight), reduction)

    def per_row(rows: Tensor, ids: Tensor) -> Tensor:
        op = tuned.twin_if_large(losses.CrossEntropy(), rows.array)
        if isinstance(op, tuned.CrossEntropy) and weight is None:
            op.smoothing = float(label_smoothing)
            return apply(op, rows, ids)
        loss = _times(apply_summing(op, rows, ids), weight, ids)
        if not label_smoothing:
            return loss
        uniform = _expected_surprise(rows, 1 / rows.shape[-1], weight)
        return (1 - label_smoothing) * loss + label_smoothing * uniform

    return _class_loss("cross_entropy", per_row, scores, target, weight, ignore_index, reduction)


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    """-input[target], for log-probabilities. After log_softmax, this is cross_entropy."""

    def per_row(rows: Tensor, ids: Tensor) -> Tensor:
        return _times(-rows[np.arange(len(ids)), ids], weight, ids)

    scores = _classes_last("nll_loss", input, weight)
    return _class_loss("nll_loss", per_row, scores, target, weight, ignore_index, reduction)


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = "mean"
) -> Tensor:
    """-t log p - (1 - t) log(1 - p), for probabilities. Given raw scores, use the next one."""
    _check_same_shape("binary_cross_entropy", input, target, weight)
    for name, tensor in ("input", input), ("target", target):
        if not ((tensor.array >= 0) & (tensor.array <= 1)).all():
            raise RuntimeError(
                f"binary_cross_entropy needs every {name} between 0 and 1: "
                "for raw scores, use binary_cross_entropy_with_logits"
            )
    loss = apply(losses.BinaryCrossEntropy(), *promote(floating(input), target))
    return _reduce(loss if weight is None else loss * weight, reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """binary_cross_entropy of sigmoid(input), but exact however large the scores are."""
    _check_same_shape("binary_cross_entropy_with_logits", input, target, weight, pos_weight)
    target = floating(target)
    yes = target if pos_weight is None else target * pos_weight
    loss = -(yes * logsigmoid(input) + (1 - target) * logsigmoid(-input))
    return _reduce(loss if weight is None else loss * weight, reduction)


def mse_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """(input - target)^2."""
    _check_same_shape("mse_loss", input, target)
    return _reduce((input - target).square(), reduction)


def l1_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """|input - target|."""
    _check_same_shape("l1_loss", input, target)
    return _reduce((input - target).abs(), reduction)


def _class_loss(
    name: str,
    per_row: Callable[[Tensor, Tensor], Tensor],
    scores: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
) -> Tensor:
    """What losses over class ids share: flattening to rows, ignored targets, the weighted mean."""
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
    ids = np.where(counts, ids, 0)

    loss = per_row(scores if scores.ndim == 2 else scores.reshape(len(ids), classes), wrap(ids))
    if not counts.all():
        loss = loss.where(wrap(counts), 0)
    if reduction == "mean" and weight is not None:
        return loss.sum() / weight[ids[counts]].sum()
    if reduction == "mean" and not counts.all():
        return loss.sum() / int(counts.sum())
    return loss.reshape(target.shape) if reduction == "none" else _reduce(loss, reduction)


def _is_one_hot(rows: Tensor) -> bool:
    """Whether these can only be what `one_hot` gave. One row or one column could be class ids."""
    values = rows.array
    is_table = values.ndim > 1 and values.shape[-1] > 1
    return is_table and bool(np.isin(values, (0, 1)).all() and (values.sum(-1) == 1).all())


def _expected_surprise(scores: Tensor, target: Tensor | float, weight: Tensor | None) -> Tensor:
    """Cross-entropy by its definition: -sum over classes of target * log(probability)."""
    terms = -scores.log_softmax(-1) * target
    return (terms if weight is None else terms * weight).sum(-1)


def _times(loss: Tensor, weight: Tensor | None, ids: Tensor) -> Tensor:
    return loss if weight is None else loss * weight[ids]


def _classes_last(name: str, input: Tensor, weight: Tensor | None) -> Tensor:
    if input.ndim == 0 or not input.is_floating_point():
        raise ShapeError(f"{name} needs floating point scores, one for each class, got {input!r}")
    moved = input if input.ndim <= 2 else input.permute(0, *range(2, input.ndim), 1)
    if weight is not None and weight.shape != moved.shape[-1:]:
        raise ShapeError(f"{name} needs {moved.shape[-1]} class weights, got shape {weight.shape}")
    return moved


def _check_same_shape(name: str, input: Tensor, target: Tensor, *weights: Tensor | None) -> None:
    """Broadcasting (N, 1) against (N,) would compare every prediction with every target."""
    if input.shape != target.shape:
        raise ShapeError(
            f"{name} got input of shape {input.shape} and target of shape {target.shape}: "
            "they must be equal, so squeeze or reshape one of them"
        )
    for weight in weights:
        check_broadcasts_to(getattr(weight, "shape", ()), input.shape, name, "weight")


def _reduce(loss: Tensor, reduction: str) -> Tensor:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', got {reduction!r}")
    return loss.mean() if reduction == "mean" else loss.sum() if reduction == "sum" else loss
