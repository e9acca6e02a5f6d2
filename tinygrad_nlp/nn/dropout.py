"""Dropout: during training, random activations are set to zero, which reduces overfitting."""

import numpy as np

from tinygrad_nlp.engine import Tensor, apply, wrap
from tinygrad_nlp.engine.operands import floating, promote
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.module import Module
from tinygrad_nlp.ops import arithmetic, tuned
from tinygrad_nlp.random import outline, stream
from tinygrad_nlp.support.dtypes import Array


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Set each element to zero with probability `p`, and scale the others by `1 / (1 - p)`.

    The scaling keeps the expected value the same, so evaluation needs no scaling. This is called
    inverted dropout. `model.eval()` does not affect this function, so pass
    `training=self.training`.

    >>> F.dropout(torch.ones(1000), p=0.75).unique()
    tensor([0., 4.])
    >>> F.dropout(torch.ones(3), p=0.75, training=False)
    tensor([1., 1., 1.])
    """
    return _dropped(input, input.array, p, training, inplace)


def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Set each whole channel of (batch, channels, length) to zero with probability `p`.

    The other channels are scaled by `1 / (1 - p)`. With `training=False`, nothing changes.
    """
    if input.ndim not in (2, 3):
        raise ShapeError(f"dropout1d needs (batch, channels, length), got {input.shape}")
    return _dropped(input, outline((*input.shape[:-1], 1)), p, training, inplace)


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Set each whole channel of (batch, channels, height, width) to zero with probability `p`.

    The other channels are scaled by `1 / (1 - p)`. With `training=False`, nothing changes.
    """
    return _dropped(input, outline(input.shape[:2] + (1,) * (input.ndim - 2)), p, training, inplace)


def _dropped(x: Tensor, units: Array, p: float, training: bool, inplace: bool) -> Tensor:
    """Apply dropout to `x`, with one random choice for each element of `units`."""
    check_probability(p)
    if not training or p == 0:
        return x
    scale = floating(x).dtype.type(0 if p == 1 else 1 / (1 - p))
    mask = wrap(np.asarray(stream().survivors(units, p) * scale))
    if inplace:
        return x.mul_(mask)
    return apply(tuned.twin_if_large(arithmetic.Mul(), x.array), *promote(x, mask))


class _Dropout(Module):
    inplace = False

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        check_probability(p)
        self.p = p
        self.inplace = inplace

    def extra_repr(self) -> str:
        """The probability of dropping, and whether the input is overwritten."""
        return f"p={self.p}, inplace={self.inplace}"


class Dropout(_Dropout):
    """In training mode, sets each element to zero with probability `p`. This reduces overfitting.

    The other elements are scaled by `1 / (1 - p)`. The shape stays the same. Call `eval()` before
    you predict, or the predictions are random.

    >>> layer = nn.Dropout(p=0.5)
    >>> layer(torch.ones(1000)).unique()
    tensor([0., 2.])
    >>> layer.eval()(torch.ones(3))
    tensor([1., 1., 1.])
    """

    def forward(self, input: Tensor) -> Tensor:
        """In training, the input with random elements dropped. In evaluation, the input itself."""
        return dropout(input, self.p, self.training, self.inplace)


class Dropout1d(_Dropout):
    """Dropout of whole channels: a channel is set to zero at all positions of a sequence."""

    def forward(self, input: Tensor) -> Tensor:
        """In training, drop random channels of (batch, channels, length) or (channels, length)."""
        return dropout1d(input, self.p, self.training, self.inplace)


class Dropout2d(_Dropout):
    """Dropout of whole channels: a channel is set to zero at all pixels of an image."""

    def forward(self, input: Tensor) -> Tensor:
        """In training, drop random channels of (batch, channels, height, width)."""
        return dropout2d(input, self.p, self.training, self.inplace)


def check_probability(p: float) -> None:
    """Raise a ValueError unless p is between 0 and 1."""
    if not 0 <= p <= 1:
        raise ValueError(f"the dropout probability must be between 0 and 1, got {p}")
