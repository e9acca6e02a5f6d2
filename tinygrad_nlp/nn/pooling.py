"""Max pooling and average pooling: the largest value or the mean of each sliding window."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from tinygrad_nlp.api.creation import arange
from tinygrad_nlp.api.functions import stack
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.module import Module
from tinygrad_nlp.nn.windows import each, padded, windows
from tinygrad_nlp.support.subscripts import Sizes

OutputSize = int | Sequence[int | None]


def max_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Max pooling of (batch, channels, length): the largest value in each window.

    A window has `kernel_size` positions. By default, the windows do not overlap. With
    `ceil_mode=True`, the last window may extend past the end. With `return_indices=True`, the
    result is a pair: the values and their positions.
    """
    return _max_pool(input, return_indices, 1, kernel_size, stride, padding, dilation, ceil_mode)


def max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Max pooling of (batch, channels, height, width): the largest value in each window."""
    return _max_pool(input, return_indices, 2, kernel_size, stride, padding, dilation, ceil_mode)


def avg_pool1d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0
) -> Tensor:
    """Average pooling of (batch, channels, length). Padding counts as zeros in the mean."""
    return _mean(_windows(input, 0, 1, kernel_size, stride, padding))


def avg_pool2d(
    input: Tensor, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0
) -> Tensor:
    """Average pooling of (batch, channels, height, width). Padding counts as zeros in the mean."""
    return _mean(_windows(input, 0, 2, kernel_size, stride, padding))


def adaptive_max_pool1d(input: Tensor, output_size: OutputSize) -> Tensor:
    """Max pooling of (batch, channels, length) to `output_size` positions, from any length."""
    return _adapted(input, 1, output_size, _largest)


def adaptive_max_pool2d(input: Tensor, output_size: OutputSize) -> Tensor:
    """Max pooling of (batch, channels, height, width) to `output_size`, from any size."""
    return _adapted(input, 2, output_size, _largest)


def adaptive_avg_pool1d(input: Tensor, output_size: OutputSize) -> Tensor:
    """Average pooling of (batch, channels, length) to `output_size` positions, from any length."""
    return _adapted(input, 1, output_size, _mean)


def adaptive_avg_pool2d(input: Tensor, output_size: OutputSize) -> Tensor:
    """Average pooling of (batch, channels, height, width) to `output_size`, from any size."""
    return _adapted(input, 2, output_size, _mean)


def _largest(x: Tensor) -> Tensor:
    return x.max(-1).values


def _mean(x: Tensor) -> Tensor:
    return x.mean(-1)


def _max_pool(x: Tensor, with_indices: bool, dims: int, *settings: Any) -> Any:
    lowest = -math.inf if x.is_floating_point() else np.iinfo(x.dtype).min
    values, winners = _windows(x, lowest, dims, *settings).max(-1)
    if not with_indices:
        return values
    grid = arange(math.prod(x.shape[-dims:])).reshape(x.shape[-dims:]).expand(x.shape)
    return values, _windows(grid, -1, dims, *settings).gather(-1, winners[..., None])[..., 0]


def _windows(
    x: Tensor,
    fill: float,
    dims: int,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
) -> Tensor:
    """The sliding windows over the last `dims` dimensions. Each is flattened to a vector."""
    sizes = kernel_size, stride or kernel_size, padding, dilation
    kernel, steps, widths, gaps = (each(size, dims) for size in sizes)
    margins = []
    for length, size, step, width, gap in zip(x.shape[-dims:], kernel, steps, widths, gaps):
        if not 0 <= width <= size // 2:
            raise ShapeError(
                f"pooling needs a padding from 0 to half the kernel size {size}, got {width}"
            )
        room = length + 2 * width - gap * (size - 1) - 1
        extra = -room % step if ceil_mode else 0
        margins.append((width, width + extra * (room + extra < length + width)))
    return windows(padded(x, margins, fill), kernel, steps, gaps).flatten(-dims)


def _adapted(x: Tensor, dims: int, sizes: OutputSize, pool: Callable[[Tensor], Tensor]) -> Tensor:
    """Adaptive pooling: split each of the last `dims` dimensions into spans, and pool each span."""
    counts = sizes if isinstance(sizes, Sequence) else [sizes] * dims
    if len(counts) != dims:
        raise ShapeError(f"adaptive pooling needs one output size or {dims}, got {sizes}")
    for dim, wanted in zip(range(-1, -dims - 1, -1), reversed(counts)):
        x = x.movedim(dim, -1)
        length = x.shape[-1]
        count = length if wanted is None else wanted
        spans = (
            slice(n * length // count, math.ceil((n + 1) * length / count)) for n in range(count)
        )
        x = stack([pool(x[..., span]) for span in spans], -1).movedim(-1, dim)
    return x.contiguous()


class _Pool(Module):
    _pool: ClassVar[Callable[..., Tensor]]

    def __init__(self, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0) -> None:
        self.kernel_size = kernel_size
        self.stride = stride or kernel_size
        self.padding = padding

    def forward(self, input: Tensor) -> Tensor:
        """One value for each window. The batch and the channels stay the same."""
        return type(self)._pool(input, self.kernel_size, self.stride, self.padding)

    def extra_repr(self) -> str:
        """The size of a window, the stride and the padding."""
        return f"kernel_size={self.kernel_size}, stride={self.stride}, padding={self.padding}"


class _MaxPool(_Pool):
    dilation: Sizes = 1
    return_indices = False
    ceil_mode = False

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(kernel_size, stride, padding)
        self.dilation = dilation
        self.return_indices = return_indices
        self.ceil_mode = ceil_mode

    def forward(self, input: Tensor) -> Tensor:
        """The largest value of each window, and with `return_indices` also its position."""
        sizes = self.kernel_size, self.stride, self.padding, self.dilation
        return type(self)._pool(input, *sizes, self.ceil_mode, self.return_indices)


class MaxPool1d(_MaxPool):
    """Max pooling: the largest value in each window of `kernel_size` positions, for each channel.

    It takes (batch, channels, length). The stride is `kernel_size` by default, which gives
    (batch, channels, length // kernel_size). Positions that are left over at the end are dropped,
    unless you pass `ceil_mode=True`. For the maximum over a whole text, use `AdaptiveMaxPool1d(1)`.

    >>> nn.MaxPool1d(2)(torch.tensor([[[1.0, 5.0, 3.0, 2.0, 9.0]]]))
    tensor([[[5., 3.]]])
    """

    _pool = max_pool1d


class MaxPool2d(_MaxPool):
    """Max pooling of (batch, channels, height, width): the largest value in each window."""

    _pool = max_pool2d


class AvgPool1d(_Pool):
    """Average pooling of (batch, channels, length). Padding counts as zeros in the mean."""

    _pool = avg_pool1d


class AvgPool2d(_Pool):
    """Average pooling of (batch, channels, height, width). Padding counts as zeros in the mean."""

    _pool = avg_pool2d


class _AdaptivePool(Module):
    _pool: ClassVar[Callable[..., Tensor]]

    def __init__(self, output_size: OutputSize) -> None:
        self.output_size = output_size

    def forward(self, input: Tensor) -> Tensor:
        """Pool the last one or two dimensions to `output_size`."""
        return type(self)._pool(input, self.output_size)

    def extra_repr(self) -> str:
        """The size of the output."""
        return f"output_size={self.output_size}"


class AdaptiveMaxPool1d(_AdaptivePool):
    """Max pooling of (batch, channels, length) to `output_size` positions, from any length."""

    _pool = adaptive_max_pool1d


class AdaptiveMaxPool2d(_AdaptivePool):
    """Max pooling of (batch, channels, height, width) to `output_size`, from any size."""

    _pool = adaptive_max_pool2d


class AdaptiveAvgPool1d(_AdaptivePool):
    """Average pooling of (batch, channels, length) to `output_size` positions, from any length."""

    _pool = adaptive_avg_pool1d


class AdaptiveAvgPool2d(_AdaptivePool):
    """Average pooling of (batch, channels, height, width) to `output_size`, from any size."""

    _pool = adaptive_avg_pool2d
