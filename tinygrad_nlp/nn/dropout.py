"""Dropout: in training, each unit is silenced at random, so none can lean on another."""

import numpy as np

from tinygrad_nlp.api.creation import rand
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.engine.operands import floating
from tinygrad_nlp.nn.module import Module


def dropout(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """Zero each element with probability p, and scale the others by 1 / (1 - p).

    The scaling keeps the expected value, so evaluation has nothing to do: inverted dropout.
    """
    check_probability(p)
    if not training or p == 0:
        return input
    survives = rand(input.shape).array >= p
    scale = floating(input).dtype.type(0 if p == 1 else 1 / (1 - p))
    return input * wrap(np.asarray(survives * scale))


class Dropout(Module):
    def __init__(self, p: float = 0.5) -> None:
        check_probability(p)
        self.p = p

    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training)

    def extra_repr(self) -> str:
        return f"p={self.p}"


def check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"the dropout probability must be between 0 and 1, got {p}")
