"""Activations as layers, and as functions where the Tensor has no method for them."""

import warnings

from tinygrad_nlp.engine import Tensor, apply
from tinygrad_nlp.engine.operands import floating
from tinygrad_nlp.engine.writes import edit
from tinygrad_nlp.nn.module import Module
from tinygrad_nlp.ops import activations, tuned


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return edit(input, Tensor.relu) if inplace else input.relu()


def leaky_relu(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """A ReLU that keeps a small slope below zero, so that a unit cannot die."""
    return input.where(input > 0, input * negative_slope)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise ValueError(f"approximate must be 'none' or 'tanh', got {approximate!r}")
    op = activations.TanhGELU if approximate == "tanh" else activations.GELU
    return apply(tuned.twin_if_large(op, input.array), floating(input))


def logsigmoid(input: Tensor) -> Tensor:
    return apply(activations.LogSigmoid(), floating(input))


def silu(input: Tensor) -> Tensor:
    return input * input.sigmoid()


def softplus(input: Tensor) -> Tensor:
    """log(1 + e^x)."""
    return -logsigmoid(-input)


def softmax(input: Tensor, dim: int | None = None) -> Tensor:
    return input.softmax(_old_default_dim(input) if dim is None else dim)


def log_softmax(input: Tensor, dim: int | None = None) -> Tensor:
    return input.log_softmax(_old_default_dim(input) if dim is None else dim)


def _old_default_dim(input: Tensor) -> int:
    dim = 0 if input.ndim in (0, 1, 3) else 1
    warnings.warn(f"softmax was given no dim, and uses dim={dim} as PyTorch does", stacklevel=3)
    return dim


class ReLU(Module):
    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        return relu(input, self.inplace)


class LeakyReLU(Module):
    def __init__(self, negative_slope: float = 0.01) -> None:
        self.negative_slope = negative_slope

    def forward(self, input: Tensor) -> Tensor:
        return leaky_relu(input, self.negative_slope)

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


class SiLU(Module):
    def forward(self, input: Tensor) -> Tensor:
        return silu(input)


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
