"""The less common losses: KL divergence, Huber loss, and the losses for ranking and similarity."""

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.nn.class_losses import reduced
from tinygrad_nlp.nn.loss_layers import _Loss, old_reduction
from tinygrad_nlp.nn.losses import _check_same_shape, l1_loss
from tinygrad_nlp.nn.similarity import cosine_similarity, pairwise_distance


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """The Kullback-Leibler (KL) divergence: `target * (log(target) - input)`.

    `input` holds log-probabilities. `target` holds probabilities, or log-probabilities with
    `log_target=True`. Use `reduction="batchmean"` for the mean divergence of the examples. The
    default, "mean", also divides by the number of classes.
    """
    _check_same_shape("kl_div", input, target)
    if log_target:
        loss = target.exp() * (target - input)
    else:
        loss = target * (target.masked_fill(target == 0, 1).log() - input)  # 0 log 0 is 0
    if (reduction := old_reduction(size_average, reduce, reduction)) == "batchmean":
        return loss.sum() / (len(input) if input.ndim else 1)
    return reduced(loss, reduction)


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0
) -> Tensor:
    """The Huber loss: `error^2 / 2` where `|error| < delta`, and linear for larger errors."""
    _check_same_shape("huber_loss", input, target)
    error = input - target
    loss = (error.square() / 2).where(error.abs() < delta, delta * (error.abs() - delta / 2))
    return reduced(loss, reduction)


def smooth_l1_loss(
    input: Tensor, target: Tensor, *, reduction: str = "mean", beta: float = 1.0
) -> Tensor:
    """`error^2 / (2 * beta)` where `|error| < beta`, else `|error| - beta / 2`."""
    if beta == 0:
        return l1_loss(input, target, reduction=reduction)
    return huber_loss(input, target, reduction, beta) / beta


def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0, *, reduction: str = "mean"
) -> Tensor:
    """`max(0, margin - target * (input1 - input2))`: a loss for ranking pairs.

    `target` is 1 where `input1` should be the higher score, and -1 where `input2` should.
    """
    return reduced((margin - target * (input1 - input2)).clamp(min=0), reduction)


def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0, *, reduction: str = "mean"
) -> Tensor:
    """A loss on the cosine similarity of pairs of vectors.

    It is `1 - cosine` where `target` is 1 (a similar pair), and `max(0, cosine - margin)` where
    `target` is -1 (a dissimilar pair).
    """
    cosine = cosine_similarity(input1, input2, -1)
    return reduced(
        (target == 1) * (1 - cosine) + (target == -1) * (cosine - margin).relu(), reduction
    )


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    *,
    reduction: str = "mean",
) -> Tensor:
    """The triplet loss: `max(0, margin + d(anchor, positive) - d(anchor, negative))`.

    The distance d is `pairwise_distance`, which is Euclidean by default.
    """
    near = pairwise_distance(anchor, positive, p, eps)
    far = pairwise_distance(anchor, negative, p, eps)
    return reduced((margin + near - far).clamp(min=0), reduction)


class KLDivLoss(_Loss):
    """The Kullback-Leibler (KL) divergence: `target * (log(target) - input)`.

    Use `reduction="batchmean"` for the mean divergence of the examples. The default, "mean", also
    divides by the number of classes.
    """

    def __init__(
        self,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: str = "mean",
        log_target: bool = False,
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        self.log_target = log_target

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        """`input` is log-probabilities. `target` is probabilities, unless `log_target` is set."""
        return kl_div(input, target, reduction=self.reduction, log_target=self.log_target)


class HuberLoss(_Loss):
    """`error^2 / 2` up to an error of `delta`, and linear above that, so outliers count less."""

    def __init__(self, reduction: str = "mean", delta: float = 1.0) -> None:
        self.reduction = reduction
        self.delta = delta

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        """The loss for predictions and targets of the same shape."""
        return huber_loss(input, target, self.reduction, self.delta)


class SmoothL1Loss(_Loss):
    """Like L1Loss, but quadratic for errors below `beta`. It is `HuberLoss(delta=beta) / beta`."""

    def __init__(self, *, reduction: str = "mean", beta: float = 1.0) -> None:
        self.reduction = reduction
        self.beta = beta

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        """The loss for predictions and targets of the same shape."""
        return smooth_l1_loss(input, target, reduction=self.reduction, beta=self.beta)


class _MarginLoss(_Loss):
    def __init__(self, margin: float = 0.0, *, reduction: str = "mean") -> None:
        self.margin = margin
        self.reduction = reduction


class MarginRankingLoss(_MarginLoss):
    """`max(0, margin - target * (input1 - input2))`: one score should be higher by `margin`."""

    def forward(self, input1: Tensor, input2: Tensor, target: Tensor) -> Tensor:
        """`target` is 1 where input1 should be the higher score, and -1 where input2 should."""
        return margin_ranking_loss(input1, input2, target, self.margin, reduction=self.reduction)


class CosineEmbeddingLoss(_MarginLoss):
    """`1 - cosine` for vectors that should be similar, and `max(0, cosine - margin)` for others."""

    def forward(self, input1: Tensor, input2: Tensor, target: Tensor) -> Tensor:
        """The inputs are (N, width). `target` (N,) is 1 for a similar pair, and otherwise -1."""
        return cosine_embedding_loss(input1, input2, target, self.margin, reduction=self.reduction)


class TripletMarginLoss(_Loss):
    """The triplet loss, which pulls an anchor towards a positive example.

    The anchor should be closer to the positive than to the negative example, by at least `margin`.
    """

    def __init__(self, margin: float = 1.0, p: float = 2.0, *, reduction: str = "mean") -> None:
        self.margin = margin
        self.p = p
        self.reduction = reduction

    def forward(self, anchor: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
        """max(0, margin + d(anchor, positive) - d(anchor, negative)), for inputs (N, width)."""
        examples = anchor, positive, negative
        return triplet_margin_loss(*examples, self.margin, self.p, reduction=self.reduction)
