"""Padding, and the sliding windows that convolution and pooling share."""

from collections.abc import Sequence

import numpy as np

from tinygrad_nlp.api.creation import full
from tinygrad_nlp.api.functions import cat, stack
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.support.subscripts import Sizes, as_shape

_NUMPY_MODES = {"replicate": "edge", "reflect": "reflect", "circular": "wrap"}


def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """Pad a tensor: add elements at the start and the end of its last dimensions.

    `pad` starts with the LAST dimension: how many elements to add before it, and how many after it.
    The next two numbers are for the dimension before that, and so on. A negative number removes
    elements. The new elements are `value`, which is 0 by default. The modes "replicate", "reflect"
    and "circular" use the input's own elements instead.

    >>> F.pad(torch.tensor([[1, 2], [3, 4]]), (0, 2, 1, 0))  # 2 columns after, 1 row before
    tensor([[0, 0, 0, 0],
            [1, 2, 0, 0],
            [3, 4, 0, 0]])
    """
    if mode != "constant" and (mode not in _NUMPY_MODES or value or min(pad, default=0) < 0):
        raise NotImplementedError(
            f"pad supports the modes constant, {', '.join(_NUMPY_MODES)}, and only constant "
            f"takes a value or negative padding: got mode={mode!r}"
        )
    if len(pad) % 2:
        raise ShapeError(f"pad needs two numbers for each dimension, got {tuple(pad)}")
    for dim, before, after in zip(range(-1, -len(pad), -1), pad[::2], pad[1::2]):
        if mode != "constant":
            places = np.pad(np.arange(input.size(dim)), (before, after), _NUMPY_MODES[mode])  # type: ignore[call-overload]
            input = input.index_select(dim, wrap(places))
            continue
        kept = input.size(dim) + min(before, 0) + min(after, 0)  # negative padding removes
        sizes = ([*input.shape[:dim], max(n, 0), *input.shape[dim:][1:]] for n in (before, after))
        left, right = (full(size, value or 0, dtype=input.dtype) for size in sizes)
        input = cat([left, input.narrow(dim, max(-before, 0), kept), right], dim)
    return input


def padded(x: Tensor, margins: Sequence[tuple[int, int]], fill: float = 0) -> Tensor:
    """Pad the last dimensions. `margins` has a pair (before, after) for each, left to right."""
    amounts = [amount for margin in reversed(margins) for amount in margin]
    return pad(x, amounts, value=fill) if any(amounts) else x


def windows(
    x: Tensor, kernel: Sequence[int], stride: Sequence[int], dilation: Sequence[int]
) -> Tensor:
    """The sliding windows: from (..., height, width) to `(..., rows, columns, *kernel)`.

    With a kernel of one dimension, it goes from (..., length) to (..., windows, kernel_size).
    """
    for size, step, gap in zip(kernel, stride, dilation):
        along = x.ndim - len(kernel)
        span = gap * (size - 1) + 1
        before = (slice(None),) * along
        starts = range(0, x.shape[along] - span + 1, max(step, 1))
        if not starts or min(size, step, gap) < 1:
            raise ShapeError(f"a window of {size} does not fit input of shape {x.shape}: pad it")
        # Each slice is one op. So slice once per kernel position or once per window, whichever
        # needs fewer slices.
        if size <= len(starts):
            x = stack(
                [x[(*before, slice(k, k + starts.stop, step))] for k in range(0, span, gap)], -1
            )
        else:
            x = stack(
                [x[(*before, slice(s, s + span, gap))].movedim(along, -1) for s in starts], along
            )
    return x


def each(sizes: Sizes, dims: int) -> tuple[int, ...]:
    """One size for each of `dims` dimensions. A single size is repeated."""
    given = as_shape([sizes])
    if len(given) not in (1, dims):
        raise ShapeError(f"expected one size or {dims}, got {given}")
    return given * (dims // len(given))
