"""One-dimensional convolution and pooling: the same function on each window of a sequence."""

import math
from collections.abc import Sequence

from tinygrad_nlp.api.creation import empty, full
from tinygrad_nlp.api.functions import cat, stack
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.linear import linear
from tinygrad_nlp.nn.module import Module, Parameter
from tinygrad_nlp.support.dtypes import DType
from tinygrad_nlp.support.subscripts import Sizes, as_shape


def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """`pad` is (before, after) for the last dimension, then for the one before it, and so on."""
    if mode != "constant":
        raise NotImplementedError(f"pad supports mode='constant', not {mode!r}")
    if len(pad) % 2:
        raise ShapeError(f"pad needs two numbers for each dimension, got {tuple(pad)}")
    for dim, before, after in zip(range(-1, -len(pad), -1), pad[::2], pad[1::2]):
        kept = input.size(dim) + min(before, 0) + min(after, 0)  # negative padding cuts
        sizes = ([*input.shape[:dim], max(n, 0), *input.shape[dim:][1:]] for n in (before, after))
        left, right = (full(size, value or 0, dtype=input.dtype) for size in sizes)
        input = cat([left, input.narrow(dim, max(-before, 0), kept), right], dim)
    return input


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
) -> Tensor:
    """A Linear layer on each window of input (batch, in, length), for weight (out, in, kernel)."""
    _, channels, kernel = weight.shape
    if input.ndim not in (2, 3) or input.shape[-2] != channels:
        raise ShapeError(
            f"Conv1d(in_channels={channels}) got input of shape {input.shape}: "
            f"it needs (batch, {channels}, length)"
        )
    if bias is not None and bias.shape != weight.shape[:1]:
        raise ShapeError(f"Conv1d needs a bias of shape {weight.shape[:1]}, got {bias.shape}")
    if isinstance(padding, str):
        if padding != "valid" and (padding != "same" or _one(stride) != 1):
            raise ValueError("padding must be a number, 'valid', or with stride 1 'same'")
        missing = _one(dilation) * (kernel - 1) * (padding == "same")
    else:
        missing = 2 * _one(padding)
    if missing < 0:
        raise ShapeError(f"Conv1d needs a padding of at least 0, got {padding}")
    padded = pad(input, (missing // 2, missing - missing // 2)) if missing else input
    windows = _windows(padded, kernel, _one(stride), _one(dilation)).transpose(-3, -2)
    return linear(windows.flatten(-2), weight.flatten(1), bias).transpose(-2, -1).contiguous()


def max_pool1d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0
) -> Tensor:
    """The largest value in each window. By default the windows do not overlap."""
    return _pooling_windows(input, kernel_size, stride, padding, -math.inf).max(-1).values


def avg_pool1d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0
) -> Tensor:
    return _pooling_windows(input, kernel_size, stride, padding, 0).mean(-1)


class Conv1d(Module):
    """Weights and bias start uniform within 1 / sqrt(in_channels * kernel_size)."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        *,
        bias: bool = True,
        dtype: DType | None = None,
    ) -> None:
        self.in_channels, self.out_channels = in_channels, out_channels
        self.kernel_size, self.stride, self.dilation = (
            (_one(n),) for n in (kernel_size, stride, dilation)
        )
        self.padding = padding if isinstance(padding, str) else (_one(padding),)
        self.weight = Parameter(empty(out_channels, in_channels, *self.kernel_size, dtype=dtype))
        self.bias = Parameter(empty(out_channels, dtype=dtype)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(self.in_channels * self.kernel_size[0])
        for parameter in self.parameters():
            parameter.detach().uniform_(-bound, bound)

    def forward(self, input: Tensor) -> Tensor:
        return conv1d(input, self.weight, self.bias, self.stride, self.padding, self.dilation)

    def extra_repr(self) -> str:
        sizes = f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}"
        padding = "" if self.padding == (0,) else f", padding={self.padding}"
        return f"{sizes}, stride={self.stride}{padding}"


class MaxPool1d(Module):
    def __init__(self, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0) -> None:
        self.kernel_size, self.stride, self.padding = kernel_size, stride or kernel_size, padding

    def forward(self, input: Tensor) -> Tensor:
        return max_pool1d(input, self.kernel_size, self.stride, self.padding)

    def extra_repr(self) -> str:
        return f"kernel_size={self.kernel_size}, stride={self.stride}, padding={self.padding}"


def _pooling_windows(
    x: Tensor, kernel_size: Sizes, stride: Sizes | None, padding: Sizes, fill: float
) -> Tensor:
    kernel, width = _one(kernel_size), _one(padding)
    if not 0 <= width <= kernel // 2:
        raise ShapeError(f"pooling needs a padding from 0 to half the kernel {kernel}, got {width}")
    padded = pad(x, [width, width], value=fill) if width else x
    return _windows(padded, kernel, _one(stride or kernel_size))


def _windows(x: Tensor, kernel: int, stride: int, dilation: int = 1) -> Tensor:
    """(..., length) as (..., windows, kernel)."""
    starts = x.shape[-1] - dilation * (kernel - 1)
    if starts < 1 or min(kernel, stride, dilation) < 1:
        raise ShapeError(f"a window of {kernel} does not fit input of shape {x.shape}: pad it")
    return stack([x[..., k * dilation : k * dilation + starts : stride] for k in range(kernel)], -1)


def _one(size: Sizes) -> int:
    (number,) = as_shape([size])
    return number
