"""Dropout: in training, each unit is silenced at random, so none can lean on another."""

import numpy as np

from tinygrad_nlp.engine import Tensor, apply, wrap
from tinygrad_nlp.engine.operands import floating, promote
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.module import Module
from tinygrad_nlp.ops import arithmetic, tuned
from tinygrad_nlp.random import outline, stream
from tinygrad_nlp.support.dtypes import Array


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each element with probability p, and scale the others by 1 / (1 - p).

    The scaling keeps the expected value, so evaluation has nothing to do: inverted dropout.
    """
    return _dropped(input, input.array, p, training, inplace)


def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Drop whole channels of (batch, channels, length)."""
    if input.ndim not in (2, 3):
        raise ShapeError(f"dropout1d needs (batch, channels, length), got {input.shape}")
    return _dropped(input, outline((*input.shape[:-1], 1)), p, training, inplace)


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Drop whole channels of (batch, channels, ...)."""
    return _dropped(input, outline(input.shape[:2] + (1,) * (input.ndim - 2)), p, training, inplace)


def _dropped(x: Tensor, units: Array, p: float, training: bool, inplace: bool) -> Tensor:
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
        self.p, self.inplace = p, inplace

    def extra_repr(self) -> str:
        return f"p={self.p}, inplace={self.inplace}"


class Dropout(_Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training, self.inplace)


class Dropout1d(_Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout1d(input, self.p, self.training, self.inplace)


class Dropout2d(_Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout2d(input, self.p, self.training, self.inplace)


def check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"the dropout probability must be between 0 and 1, got {p}")
