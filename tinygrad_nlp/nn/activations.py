"""Activations as layers, and as functions where the Tensor has no method for them."""

import warnings
from collections.abc import Callable

from tinygrad_nlp.engine import Tensor, apply
from tinygrad_nlp.engine.operands import floating
from tinygrad_nlp.engine.writes import edit
from tinygrad_nlp.nn.module import Module
from tinygrad_nlp.ops import activations, tuned
from tinygrad_nlp.support.dtypes import DType


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return edit(input, Tensor.relu) if inplace else input.relu()


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """A ReLU that keeps a small slope below zero, so that a unit cannot die."""
    return _maybe_in_place(lambda x: x.where(x > 0, x * negative_slope), input, inplace)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise ValueError(f"approximate must be 'none' or 'tanh', got {approximate!r}")
    op = activations.TanhGELU if approximate == "tanh" else activations.GELU
    return apply(tuned.twin_if_large(op(), input.array), floating(input))


def logsigmoid(input: Tensor) -> Tensor:
    return apply(activations.LogSigmoid(), floating(input))


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    return _maybe_in_place(lambda x: x * x.sigmoid(), input, inplace)


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """log(1 + e^(beta x)) / beta, which is taken to be x where beta x is above the threshold."""
    return input.where(input * beta > threshold, logsigmoid(input * -beta) / -beta)


def softmax(input: Tensor, dim: int | None = None, *, dtype: DType | None = None) -> Tensor:
    return input.softmax(_old_default_dim(input) if dim is None else dim, dtype)


def log_softmax(input: Tensor, dim: int | None = None, *, dtype: DType | None = None) -> Tensor:
    return input.log_softmax(_old_default_dim(input) if dim is None else dim, dtype)


def _maybe_in_place(function: Callable[[Tensor], Tensor], x: Tensor, inplace: bool) -> Tensor:
    return edit(x, function) if inplace else function(x)


def _old_default_dim(input: Tensor) -> int:
    dim = 0 if input.ndim in (0, 1, 3) else 1
    warnings.warn(f"softmax was given no dim, and uses dim={dim} as PyTorch does", stacklevel=3)
    return dim


class _InPlace(Module):
    inplace = False

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace


class ReLU(_InPlace):
    def forward(self, input: Tensor) -> Tensor:
        return relu(input, self.inplace)


class LeakyReLU(_InPlace):
    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        self.negative_slope, self.inplace = negative_slope, inplace

    def forward(self, input: Tensor) -> Tensor:
        return leaky_relu(input, self.negative_slope, self.inplace)

    def extra_repr(self) -> str:
        return f"negative_slope={self.negative_slope}"


class Sigmoid(Module):
    def forward(self, input: Tensor) -> Tensor:
        return input.sigmoid()


class Tanh(Module):
    def forward(self, input: Tensor) -> Tensor:
        return input.tanh()


class LogSigmoid(Module):
    def forward(self, input: Tensor) -> Tensor:
        return logsigmoid(input)


class SiLU(_InPlace):
    def forward(self, input: Tensor) -> Tensor:
        return silu(input, self.inplace)


class GELU(Module):
    def __init__(self, approximate: str = "none") -> None:
        self.approximate = approximate

    def forward(self, input: Tensor) -> Tensor:
        return gelu(input, self.approximate)

    def extra_repr(self) -> str:
        return f"approximate={self.approximate!r}"


class _AlongDim(Module):
    def __init__(self, dim: int | None = None) -> None:
        self.dim = dim

    def extra_repr(self) -> str:
        return f"dim={self.dim}"


class Softmax(_AlongDim):
    def forward(self, input: Tensor) -> Tensor:
        return softmax(input, self.dim)


class LogSoftmax(_AlongDim):
    def forward(self, input: Tensor) -> Tensor:
        return log_softmax(input, self.dim)


class Identity(Module):
    """No activation at all. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def forward(self, input: Tensor) -> Tensor:
        return input
