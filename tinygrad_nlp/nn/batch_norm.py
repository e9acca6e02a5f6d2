"""Batch normalization: each channel is normalized to mean 0 and variance 1 over the whole batch.

An example's output then depends on the other examples in its batch. To avoid that in evaluation
mode, the layer keeps running averages of the mean and the variance during training.
"""

from typing import ClassVar

from tinygrad_nlp.api.creation import empty, tensor
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.half import safe_in_float16
from tinygrad_nlp.engine.operands import apply_summing, floating
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn import init
from tinygrad_nlp.nn.module import Module, Parameter
from tinygrad_nlp.ops.activations import Standardize
from tinygrad_nlp.support.dtypes import DType


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """`(input - mean) / sqrt(variance + eps) * weight + bias`, for input (batch, channels, ...).

    With `training=True`, it uses each channel's mean and variance in this batch, and updates
    `running_mean` and `running_var` in place. Otherwise it uses `running_mean` and `running_var`.
    """
    for vector in running_mean, running_var, weight, bias:
        if input.ndim < 2 or (vector is not None and vector.shape != input.shape[1:2]):
            raise ShapeError(
                f"BatchNorm got input of shape {input.shape}: it needs (batch, channels, ...), "
                f"with the channels of its weights, {getattr(vector, 'shape', '')}"
            )
    others = (0, *range(2, input.ndim))
    by_channel = (-1, *[1] * (input.ndim - 2))
    if training:
        if input.numel() == input.shape[1]:
            raise ValueError(f"BatchNorm needs more than 1 value per channel, got {input.shape}")
        output = apply_summing(Standardize(others, float(eps)), floating(input))
        if running_mean is not None and running_var is not None and input.numel():
            running_mean.data.lerp_(input.detach().mean(others), momentum)
            running_var.data.lerp_(input.detach().var(others), momentum)
    elif running_mean is None or running_var is None:
        raise RuntimeError("outside training, batch_norm needs running_mean and running_var")
    else:
        output = _standardize(
            input, running_mean.view(by_channel), running_var.view(by_channel), eps
        )
    output = output if weight is None else output * weight.view(by_channel)
    return (output if bias is None else output + bias.view(by_channel)).contiguous()


@safe_in_float16
def _standardize(x: Tensor, mean: Tensor, variance: Tensor, eps: float) -> Tensor:
    return (x - mean) / (variance + eps).sqrt()


class _BatchNorm(Module):
    """The base class of BatchNorm1d and BatchNorm2d, which differ only in the input's shape."""

    _RANKS: ClassVar[tuple[int, ...]]
    weight: Parameter | None
    bias: Parameter | None
    running_mean: Tensor | None
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        self.num_features = num_features
        self.eps = eps
        self.momentum = momentum
        self.affine = affine
        self.track_running_stats = track_running_stats
        vectors = [empty(num_features, dtype=dtype, device=device) for _ in range(4)]
        self.register_parameter("weight", Parameter(vectors[0]) if affine else None)
        self.register_parameter("bias", Parameter(vectors[1]) if affine else None)
        names = "running_mean", "running_var", "num_batches_tracked"
        for name, start in zip(names, [*vectors[2:], tensor(0, device=device)]):
            self.register_buffer(name, start if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Set the running mean to 0, the running variance to 1 and the count of batches to 0."""
        starts = (self.running_mean, 0), (self.running_var, 1), (self.num_batches_tracked, 0)
        for buffer, start in starts:
            if self.track_running_stats and buffer is not None:
                init.constant_(buffer, start)

    def reset_parameters(self) -> None:
        """Reset the running statistics, and set the weight to 1 and the bias to 0."""
        self.reset_running_stats()
        for parameter, start in (self.weight, 1), (self.bias, 0):
            if self.affine and parameter is not None:
                init.constant_(parameter, start)

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self._RANKS:
            ranks = " or ".join(map(str, self._RANKS))
            raise ShapeError(f"{type(self).__name__} needs {ranks} dimensions, got {input.shape}")

    def forward(self, input: Tensor) -> Tensor:
        """Normalize (batch, channels, ...). Training also updates the running statistics."""
        self._check_input_dim(input)
        momentum = self.momentum or 0
        running = (self.running_mean, self.running_var)
        if self.training and not self.track_running_stats:
            running = None, None
        elif self.training and self.num_batches_tracked is not None:
            self.num_batches_tracked += 1
            momentum = 1 / self.num_batches_tracked.item() if self.momentum is None else momentum
        uses_batch = self.training or self.running_mean is None
        return batch_norm(input, *running, self.weight, self.bias, uses_batch, momentum, self.eps)

    def extra_repr(self) -> str:
        """The number of channels, and the other settings."""
        names = "eps", "momentum", "affine", "track_running_stats"
        return ", ".join([str(self.num_features), *(f"{n}={getattr(self, n)}" for n in names)])


class BatchNorm1d(_BatchNorm):
    """`(x - mean) / sqrt(variance + eps) * weight + bias`, for each feature over the batch.

    It takes (batch, num_features) or (batch, num_features, length), and keeps the shape. In
    training mode, it uses the mean and the variance of the batch. It also updates a running average
    of each: `running = (1 - momentum) * running + momentum * new`. With `momentum=None`, all
    batches so far count equally.

    Evaluation mode uses the running averages. Call `eval()` before you predict, or an example's
    output depends on the rest of its batch.

    >>> norm = nn.BatchNorm1d(2)
    >>> norm(torch.tensor([[0.0, 10.0], [4.0, 30.0]])).detach()
    tensor([[-1.0000, -1.0000],
            [ 1.0000,  1.0000]])
    >>> norm.running_mean
    tensor([0.2000, 2.0000])
    """

    _RANKS = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Batch normalization of images (batch, channels, height, width).

    Each channel is normalized over the batch and all pixels. The arguments are as in BatchNorm1d.
    """

    _RANKS = (4,)
