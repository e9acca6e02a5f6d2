"""The common losses as modules. Each stores its settings and calls its function in losses.py."""

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.nn import losses
from tinygrad_nlp.nn.module import Module


def old_reduction(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    """Translate the old arguments: `size_average=False` is "sum", and `reduce=False` is "none"."""
    if size_average is None and reduce is None:
        return reduction
    return "none" if reduce is False else "sum" if size_average is False else "mean"


class _Loss(Module):
    def __init__(
        self, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean"
    ) -> None:
        self.reduction = old_reduction(size_average, reduce, reduction)


class _WeightedLoss(_Loss):
    weight: Tensor | None

    def __init__(
        self, weight: Tensor | None = None, *, reduction: str = "mean", **old: bool
    ) -> None:
        super().__init__(reduction=reduction, **old)
        self.register_buffer("weight", weight)


class CrossEntropyLoss(_WeightedLoss):
    """`-log softmax(logits)[target]`: the loss for choosing one of C classes.

    Pass logits: the model's raw scores, with no softmax applied. This loss applies the softmax
    itself. A second softmax before it raises no error, but the model then learns badly.

    The logits are (N, C), and the targets are class ids (N,). For sequences, the classes still go
    in dimension 1: the logits are (N, C, length), and the targets are (N, length). The targets may
    also be probabilities, in the shape of the logits.

    Targets equal to `ignore_index`, such as padding, are skipped. `weight` (C,) scales the loss of
    each class. `label_smoothing` is the fraction of each target's probability that is spread evenly
    over all classes. `reduction` is "mean", "sum", or "none" for one loss per target.

    Equal logits give log(C), which is about the loss to expect before training:

    >>> nn.CrossEntropyLoss()(torch.zeros(2, 4), torch.tensor([0, 3]))
    tensor(1.3863)
    """

    def __init__(
        self,
        weight: Tensor | None = None,
        *,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
        **old: bool,
    ) -> None:
        super().__init__(weight, reduction=reduction, **old)
        self.ignore_index = ignore_index
        self.label_smoothing = label_smoothing

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        """The loss for logits (N, C, ...) and targets that are ids (N, ...) or probabilities."""
        return losses.cross_entropy(
            input,
            target,
            self.weight,
            ignore_index=self.ignore_index,
            reduction=self.reduction,
            label_smoothing=self.label_smoothing,
        )


class NLLLoss(_WeightedLoss):
    """`-input[target]`: the negative log-likelihood of the correct class.

    The input is log-probabilities (N, C), such as the output of LogSoftmax. The targets are class
    ids (N,). This loss takes no logarithm itself, so logits or probabilities give a wrong loss
    without an error. LogSoftmax followed by NLLLoss equals CrossEntropyLoss, and the arguments mean
    the same as there.

    >>> probabilities = torch.tensor([[0.5, 0.25, 0.25]])
    >>> nn.NLLLoss()(probabilities.log(), torch.tensor([0]))
    tensor(0.6931)
    """

    def __init__(
        self,
        weight: Tensor | None = None,
        *,
        ignore_index: int = -100,
        reduction: str = "mean",
        **old: bool,
    ) -> None:
        super().__init__(weight, reduction=reduction, **old)
        self.ignore_index = ignore_index

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        """The loss for log-probabilities (N, C, ...) and class ids (N, ...)."""
        return losses.nll_loss(
            input, target, self.weight, ignore_index=self.ignore_index, reduction=self.reduction
        )


class BCELoss(_WeightedLoss):
    """`-t log(p) - (1 - t) log(1 - p)`: binary cross-entropy, for yes-or-no targets t.

    The input p is probabilities, such as the output of Sigmoid. The targets have the same shape.
    For logits, use BCEWithLogitsLoss, which is also more numerically stable.

    >>> loss = nn.BCELoss(reduction="none")
    >>> loss(torch.tensor([0.9, 0.9]), torch.tensor([1.0, 0.0]))
    tensor([0.1054, 2.3026])
    """

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        """The loss for probabilities and targets of the same shape, both between 0 and 1."""
        return losses.binary_cross_entropy(input, target, self.weight, reduction=self.reduction)


class BCEWithLogitsLoss(_Loss):
    """Binary cross-entropy of logits: Sigmoid and BCELoss in one numerically stable step.

        loss = -t log(sigmoid(x)) - (1 - t) log(1 - sigmoid(x))

    Pass logits x, with no Sigmoid applied. The targets t must have the same shape, so squeeze
    logits (N, 1) if the targets are (N,). Each element is a separate yes-or-no question, which
    suits multi-label classification. `pos_weight` multiplies the first term. A value above 1 gives
    more weight to the positive examples of a rare label.

    >>> loss = nn.BCEWithLogitsLoss(reduction="none")
    >>> loss(torch.tensor([0.0, 2.0, -2.0]), torch.tensor([1.0, 1.0, 1.0]))
    tensor([0.6931, 0.1269, 2.1269])
    """

    weight: Tensor | None
    pos_weight: Tensor | None

    def __init__(
        self,
        weight: Tensor | None = None,
        *,
        reduction: str = "mean",
        pos_weight: Tensor | None = None,
        **old: bool,
    ) -> None:
        super().__init__(reduction=reduction, **old)
        self.register_buffer("weight", weight)
        self.register_buffer("pos_weight", pos_weight)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        """The loss for logits and targets of the same shape. The targets are between 0 and 1."""
        return losses.binary_cross_entropy_with_logits(
            input, target, self.weight, reduction=self.reduction, pos_weight=self.pos_weight
        )


class MSELoss(_Loss):
    """Mean squared error: the mean of `(input - target)^2`. It is the usual loss for regression.

    The two shapes must be equal, so squeeze predictions (N, 1) if the targets are (N,).

    >>> nn.MSELoss()(torch.tensor([1.0, 5.0]), torch.tensor([1.0, 2.0]))
    tensor(4.5000)
    """

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        """The squared error between predictions and targets of the same shape."""
        return losses.mse_loss(input, target, reduction=self.reduction)


class L1Loss(_Loss):
    """Mean absolute error: the mean of `|input - target|`. Outliers count less than in MSELoss."""

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        """The absolute error between predictions and targets of the same shape."""
        return losses.l1_loss(input, target, reduction=self.reduction)
