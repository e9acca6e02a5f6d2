"""1D and 2D convolution, computed as one Linear layer that is applied to each sliding window."""

import math
from typing import ClassVar

from tinygrad_nlp.api.creation import empty
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.linear import linear
from tinygrad_nlp.nn.module import Module, Parameter
from tinygrad_nlp.nn.pooling import MaxPool1d, avg_pool1d, max_pool1d  # noqa: F401 (old pickles)
from tinygrad_nlp.nn.windows import each, pad, padded, windows  # noqa: F401 (old pickles)
from tinygrad_nlp.support.dtypes import DType
from tinygrad_nlp.support.subscripts import Sizes


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """1D convolution: what a Conv1d layer computes, with a kernel `weight` that you pass.

    `input` is (batch, in_channels, length), and `weight` is
    (out_channels, in_channels / groups, kernel_size).
    """
    return _convolve(1, input, weight, bias, stride, padding, dilation, groups)


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """2D convolution: what a Conv2d layer computes, with a kernel `weight` that you pass.

    `input` is (batch, in_channels, height, width), and `weight` is (out_channels, in_channels /
    groups, kernel_height, kernel_width).
    """
    return _convolve(2, input, weight, bias, stride, padding, dilation, groups)


def _convolve(
    dims: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes | str,
    dilation: Sizes,
    groups: int,
) -> Tensor:
    name = f"Conv{dims}d"
    outputs, inputs, *kernel = weight.shape
    if len(kernel) != dims or groups < 1 or outputs % groups:
        raise ShapeError(f"{name} cannot use a weight of shape {weight.shape} in {groups} groups")
    if input.ndim - dims not in (1, 2) or input.shape[-dims - 1] != inputs * groups:
        raise ShapeError(
            f"{name}(in_channels={inputs * groups}) got input of shape {input.shape}: it needs "
            f"(batch, {inputs * groups}, {'length' if dims == 1 else 'height, width'})"
        )
    if bias is not None and bias.shape != (outputs,):
        raise ShapeError(f"{name} needs a bias of shape {(outputs,)}, got {bias.shape}")
    stride = each(stride, dims)
    dilation = each(dilation, dims)
    if isinstance(padding, str):
        if padding != "valid" and (padding != "same" or max(stride) != 1):
            raise ValueError(
                "padding must be a number, 'valid' or 'same', and 'same' needs a stride of 1: "
                f"got padding={padding!r} and stride={stride}"
            )
        missing = [gap * (size - 1) * (padding == "same") for size, gap in zip(kernel, dilation)]
    elif min(missing := [2 * amount for amount in each(padding, dims)]) < 0:
        raise ShapeError(f"{name} needs a padding of at least 0, got {padding}")

    x = windows(padded(input, [(n // 2, n - n // 2) for n in missing]), kernel, stride, dilation)
    x = x.movedim(-2 * dims - 1, -dims - 1).flatten(-dims - 1)  # (batch, *places, in * kernel)
    if groups == 1:
        y = linear(x, weight.flatten(1), bias)
    else:  # each group of outputs sees only its own group of inputs
        rows = x.reshape(-1, groups, x.shape[-1] // groups).transpose(0, 1)
        y = rows @ weight.reshape(groups, outputs // groups, -1).mT
        y = y.transpose(0, 1).reshape(*x.shape[:-1], outputs) + (0 if bias is None else bias)
    return y.movedim(-1, -dims - 1).contiguous()


class _Conv(Module):
    """The base class of Conv1d and Conv2d, which differ only in the number of dimensions."""

    _DIMS: ClassVar[int]
    bias: Parameter | None
    groups = 1
    padding_mode = "zeros"
    transposed = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(
                f"in_channels={in_channels} and out_channels={out_channels} must both be "
                f"divisible by groups={groups}, which must be at least 1"
            )
        if padding_mode != "zeros":
            raise NotImplementedError("only padding_mode='zeros' is supported: call F.pad first")
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.groups = groups
        self.kernel_size = each(kernel_size, self._DIMS)
        self.stride = each(stride, self._DIMS)
        self.dilation = each(dilation, self._DIMS)
        self.padding = padding if isinstance(padding, str) else each(padding, self._DIMS)
        shape = (out_channels, in_channels // groups, *self.kernel_size)
        self.weight = Parameter(empty(shape, dtype=dtype, device=device))
        self.register_parameter(
            "bias", Parameter(empty(out_channels, dtype=dtype, device=device)) if bias else None
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the weight and the bias uniformly from [-k, k], for `k = 1 / sqrt(fan_in)`.

        `fan_in` is the number of inputs that one output is computed from.
        """
        bound = 1 / math.sqrt(math.prod(self.weight.shape[1:]) or 1)
        self.weight.detach().uniform_(-bound, bound)
        if self.bias is not None:
            self.bias.detach().uniform_(-bound, bound)

    def forward(self, input: Tensor) -> Tensor:
        """From (batch, in_channels, ...) to (batch, out_channels, ...). The batch is optional."""
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """The layer's convolution with the given weights. A subclass may pass other ones."""
        settings = self.stride, self.padding, self.dilation, self.groups
        return _convolve(self._DIMS, input, weight, bias, *settings)

    def extra_repr(self) -> str:
        """The channels, kernel size and stride, and the padding and groups if they are set."""
        sizes = f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}"
        padding = f", padding={self.padding}" if any(self.padding) else ""
        groups = f", groups={self.groups}" if self.groups > 1 else ""
        return f"{sizes}, stride={self.stride}{padding}{groups}"


class Conv1d(_Conv):
    """1D convolution: a learned kernel slides along the sequence. In a text, it detects n-grams.

        y[o, t] = bias[o] + sum over c and k of weight[o, c, k] * x[c, t * stride + k * dilation]

    This is the same as one Linear layer that is applied to each window of `kernel_size` positions.

    It takes (batch, in_channels, length) and gives (batch, out_channels, windows). With a dilation
    of 1, `windows = (length + 2 * padding - kernel_size) // stride + 1`. An Embedding puts the
    channels last, so transpose its output first.

    >>> embedded = torch.ones(2, 10, 16)  # (batch, length, embedding_dim)
    >>> nn.Conv1d(16, 32, kernel_size=3)(embedded.transpose(1, 2)).shape
    (2, 32, 8)
    """

    _DIMS = 1


class Conv2d(_Conv):
    """2D convolution: a learned kernel slides over an image.

    It takes (batch, in_channels, height, width) and gives
    (batch, out_channels, new_height, new_width). `kernel_size`, `stride`, `padding` and `dilation`
    are each one number, or a pair for the height and the width.
    """

    _DIMS = 2
