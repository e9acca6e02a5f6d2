"""The functions of `losses`, as modules that remember their settings."""

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.nn import losses
from tinygrad_nlp.nn.module import Module


def old_reduction(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    """Older courses say `size_average=False` for "sum", and `reduce=False` for "none"."""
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
    """-log softmax(scores)[target]: the loss for choosing one of C classes.

    Give it raw scores (logits). It applies softmax itself: with a softmax before it there is no
    error, but the model learns badly.

    Scores are (N, C) and targets are class ids (N,). For sequences, the classes still go in
    dimension 1: (N, C, length) and (N, length). Targets may also be probabilities, in the shape of
    the scores.

    Targets equal to `ignore_index`, such as padding, do not count. `weight` (C,) scales each
    class's loss. `label_smoothing` spreads that share of each target evenly over all classes.
    `reduction` is "mean", "sum", or "none" for one loss per target.

    Equal scores give log(C), which is about the loss to expect before training:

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
        """The loss of raw scores (N, C, ...) against class ids (N, ...), or probabilities."""
        return losses.cross_entropy(
            input,
            target,
            self.weight,
            ignore_index=self.ignore_index,
            reduction=self.reduction,
            label_smoothing=self.label_smoothing,
        )


class NLLLoss(_WeightedLoss):
    """-input[target]: the negative log-likelihood of the right class.

    The input is log-probabilities (N, C), as LogSoftmax gives, and targets are class ids (N,). It
    takes no logarithm itself, so raw scores or probabilities give a wrong loss and no error.
    LogSoftmax and then NLLLoss is CrossEntropyLoss, which explains the arguments.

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
        """The loss of log-probabilities (N, C, ...) against class ids (N, ...)."""
        return losses.nll_loss(
            input, target, self.weight, ignore_index=self.ignore_index, reduction=self.reduction
        )


class BCELoss(_WeightedLoss):
    """-t log(p) - (1 - t) log(1 - p): binary cross-entropy, for yes-or-no targets t.

    The input p is probabilities, as Sigmoid gives, and the targets have the same shape. For raw
    scores use BCEWithLogitsLoss, which is also more exact.

    >>> loss = nn.BCELoss(reduction="none")
    >>> loss(torch.tensor([0.9, 0.9]), torch.tensor([1.0, 0.0]))
    tensor([0.1054, 2.3026])
    """

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        """The loss of probabilities against targets of the same shape, both from 0 to 1."""
        return losses.binary_cross_entropy(input, target, self.weight, reduction=self.reduction)


class BCEWithLogitsLoss(_Loss):
    """-t log(sigmoid(x)) - (1 - t) log(1 - sigmoid(x)): Sigmoid and BCELoss in one exact step.

    Give it raw scores x, with no Sigmoid before it. The targets t have the same shape, so squeeze
    scores (N, 1) for targets (N,). Each element is its own yes-or-no question, which suits texts
    with several labels. `pos_weight` multiplies the first term: above 1, it helps a rare label.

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
        """The loss of raw scores against targets of the same shape, from 0 to 1."""
        return losses.binary_cross_entropy_with_logits(
            input, target, self.weight, reduction=self.reduction, pos_weight=self.pos_weight
        )


class MSELoss(_Loss):
    """The mean of (input - target)^2 over all elements: the usual loss for regression.

    The two shapes must be equal, so squeeze predictions (N, 1) for targets (N,).

    >>> nn.MSELoss()(torch.tensor([1.0, 5.0]), torch.tensor([1.0, 2.0]))
    tensor(4.5000)
    """

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        """The squared error of predictions against targets of the same shape."""
        return losses.mse_loss(input, target, reduction=self.reduction)


class L1Loss(_Loss):
    """The mean of |input - target| over all elements. Outliers count less than in MSELoss."""

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        """The absolute error of predictions against targets of the same shape."""
        return losses.l1_loss(input, target, reduction=self.reduction)
