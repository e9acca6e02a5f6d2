"""The common loss functions. `reduction` is "mean", "sum", or "none" for one loss per example."""

import numpy as np

from tinygrad_nlp.engine import Tensor, apply
from tinygrad_nlp.engine.operands import constant, floating, promote
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn import class_losses
from tinygrad_nlp.nn.activations import logsigmoid
from tinygrad_nlp.nn.class_losses import reduced
from tinygrad_nlp.ops import losses, tuned
from tinygrad_nlp.support.subscripts import check_broadcasts_to


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """`-log softmax(input)[target]`: the loss of a classifier, or of a language model.

    `input` holds logits (N, C): raw scores, with no softmax applied. `target` holds class ids (N,).
    A model that gives all C classes the same logit has a loss of log(C):

    >>> F.cross_entropy(torch.zeros(1, 4), torch.tensor([2]))
    tensor(1.3863)

    The logits may also be (C,) or (N, C, ...). `target` may also hold probabilities, in the shape
    of the logits. Targets equal to `ignore_index`, such as padding, are skipped. `weight` (C,)
    scales the loss of each class. `label_smoothing` is the fraction of each target's probability
    that is spread evenly over all classes.
    """
    if weight is None and not label_smoothing and _is_usual(input, target, ignore_index):
        # One op gives the loss of each example, and `reduced` takes their mean.
        op = tuned.twin_if_large(losses.CrossEntropy(), input.array)
        return reduced(apply(op, input, constant(target.array)), reduction)

    # The rest of this function handles the options and the other shapes.
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing must be between 0 and 1, got {label_smoothing}")
    if target.shape == input.shape:
        if ignore_index >= 0:
            raise ValueError("ignore_index needs class ids as targets, not probabilities")
        loss = class_losses.cross_entropy_of_probabilities(input, target, weight, label_smoothing)
        return reduced(loss, reduction)
    examples = class_losses.as_examples("cross_entropy", input, target, weight, ignore_index)
    loss = class_losses.cross_entropy_of_ids(examples, weight, label_smoothing)
    return class_losses.reduced_examples(loss, examples, weight, reduction)


def _is_usual(input: Tensor, target: Tensor, ignore_index: int) -> bool:
    """Whether these are logits (N, C) and N class ids, of which none is ignored or out of range."""
    scores = input.array
    ids = target.array
    if scores.ndim != 2 or scores.dtype not in (np.float32, np.float64):
        return False
    if ids.shape != (len(scores),) or ids.dtype != np.int64:
        return False
    is_a_class = (ids >= 0) & (ids < scores.shape[1]) & (ids != ignore_index)
    return bool(is_a_class.all())


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    """`-input[target]`: the negative log-likelihood, for log-probabilities (N, C) and ids (N,).

    `log_softmax` followed by this function equals `cross_entropy`. The other accepted shapes, and
    the options, are the same as in `cross_entropy`.

    >>> F.nll_loss(torch.tensor([[0.25, 0.75]]).log(), torch.tensor([0]))  # -log 0.25
    tensor(1.3863)
    """
    examples = class_losses.as_examples("nll_loss", input, target, weight, ignore_index)
    ids = examples.ids
    loss = -examples.scores[np.arange(len(ids)), ids]
    if weight is not None:
        loss = loss * weight[ids]
    return class_losses.reduced_examples(loss, examples, weight, reduction)


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = "mean"
) -> Tensor:
    """`-t log(p) - (1 - t) log(1 - p)`, for probabilities p and targets t of the same shape.

    For logits, use `binary_cross_entropy_with_logits`, which is more numerically stable.

    >>> F.binary_cross_entropy(torch.tensor([0.5]), torch.tensor([1.0]))  # log 2
    tensor(0.6931)
    """
    _check_same_shape("binary_cross_entropy", input, target, weight)
    for name, tensor in ("input", input), ("target", target):
        if not ((tensor.array >= 0) & (tensor.array <= 1)).all():
            raise RuntimeError(
                f"binary_cross_entropy needs every {name} between 0 and 1: "
                "for logits, use binary_cross_entropy_with_logits"
            )
    loss = apply(losses.BinaryCrossEntropy(), *promote(floating(input), target))
    return reduced(loss if weight is None else loss * weight, reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of `sigmoid(input)`, but accurate even for very large logits.

    This is the loss for yes-or-no questions, as in multi-label classification. `input` holds
    logits, and `target` holds zeros and ones in the same shape. `pos_weight` scales the loss where
    the target is 1.

    >>> F.binary_cross_entropy_with_logits(torch.tensor([-200.0]), torch.tensor([1.0]))
    tensor(200.)
    """
    _check_same_shape("binary_cross_entropy_with_logits", input, target, weight, pos_weight)
    target = floating(target)
    yes = target if pos_weight is None else target * pos_weight
    loss = -(yes * logsigmoid(input) + (1 - target) * logsigmoid(-input))
    return reduced(loss if weight is None else loss * weight, reduction)


def mse_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """Mean squared error: the mean of `(input - target)^2`, for two tensors of the same shape.

    >>> F.mse_loss(torch.tensor([1.0, 5.0]), torch.tensor([1.0, 2.0]))  # (0 + 9) / 2
    tensor(4.5000)
    """
    _check_same_shape("mse_loss", input, target)
    return reduced((input - target).square(), reduction)


def l1_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """Mean absolute error: the mean of `|input - target|`, for two tensors of the same shape."""
    _check_same_shape("l1_loss", input, target)
    return reduced((input - target).abs(), reduction)


def _check_same_shape(name: str, input: Tensor, target: Tensor, *weights: Tensor | None) -> None:
    """Broadcasting (N, 1) against (N,) would compare every prediction with every target."""
    if input.shape != target.shape:
        raise ShapeError(
            f"{name} got input of shape {input.shape} and target of shape {target.shape}: "
            "they must be equal, so squeeze or reshape one of them"
        )
    for weight in weights:
        check_broadcasts_to(getattr(weight, "shape", ()), input.shape, name, "weight")
