"""Starting values for weights. Each function fills a tensor in place, outside the graph.

The scales keep the variance of a signal about the same from layer to layer: Xavier's for tanh
and the like, Kaiming's for ReLU, which drops half of it.
"""

import math

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.random import Generator, outline, stream

__all__ = [
    "calculate_gain",
    "constant_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]


def constant_(tensor: Tensor, val: float) -> Tensor:
    """Fill with `val`."""
    tensor.detach().fill_(val)
    return tensor


def zeros_(tensor: Tensor) -> Tensor:
    """Fill with 0. This suits biases: with weights of 0, all hidden units would learn the same."""
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    """Fill with 1."""
    return constant_(tensor, 1)


def eye_(tensor: Tensor) -> Tensor:
    """Fill a matrix with 1 on the diagonal and 0 elsewhere."""
    rows, columns = tensor.shape
    tensor.detach().copy_(np.eye(rows, columns))
    return tensor


def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Fill with draws from the uniform distribution between a and b."""
    tensor.detach().uniform_(a, b, generator=generator)
    return tensor


def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Fill with draws from the normal distribution with this mean and standard deviation."""
    tensor.detach().normal_(mean, std, generator=generator)
    return tensor


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> Tensor:
    """Fill with draws from a normal distribution, with everything outside [a, b] cut off."""
    if not a < b:
        raise ValueError(f"trunc_normal_ needs a below b, got {a} and {b}")
    if not tensor.is_meta:
        tensor.detach().copy_(stream().truncated_normal(tensor.array, mean, std, a, b))
    return tensor


def xavier_normal_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    """Fill with normal draws of standard deviation gain * sqrt(2 / (fan_in + fan_out))."""
    return normal_(tensor, 0, _xavier_std(tensor, gain))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    """Fill with uniform draws from [-k, k], for k = gain * sqrt(6 / (fan_in + fan_out)).

    A Linear layer's weight is (fan_out, fan_in). This scale keeps the variance of the activations
    and of the gradients about the same from layer to layer. It needs at least 2 dimensions, so it
    is not for biases.

    >>> weight = nn.init.xavier_uniform_(torch.empty(200, 400))
    >>> round(weight.abs().max().item(), 2)  # k = sqrt(6 / 600)
    0.1
    """
    return _uniform_with_std(tensor, _xavier_std(tensor, gain))


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    """Fill with normal draws of standard deviation gain / sqrt(fan_in), for layers with ReLU.

    The gain is `calculate_gain(nonlinearity, a)`, by default sqrt(2). `mode` may choose "fan_out".
    """
    return normal_(tensor, 0, _kaiming_std(tensor, a, mode, nonlinearity))


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    """Fill with uniform draws from [-k, k], for k = gain * sqrt(3 / fan_in).

    The variance and the arguments are those of `kaiming_normal_`.
    """
    return _uniform_with_std(tensor, _kaiming_std(tensor, a, mode, nonlinearity))


def orthogonal_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    """Fill with random orthonormal rows, or columns if those are fewer, times `gain`."""
    if tensor.is_meta:
        return tensor
    rows = len(tensor)
    columns = _fans(tensor)["fan_in"]
    q, r = np.linalg.qr(stream().tall_normal(outline((rows, columns), tensor.dtype)))
    q = q * np.sign(np.diag(r))  # QR alone favours some directions
    tensor.detach().copy_(gain * (q if rows >= columns else q.T).reshape(tensor.shape))
    return tensor


# Older courses leave the underscore out.
constant = constant_
normal = normal_
orthogonal = orthogonal_
uniform = uniform_
xavier_normal = xavier_normal_
xavier_uniform = xavier_uniform_
kaiming_normal = kaiming_normal_
kaiming_uniform = kaiming_uniform_


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor for weights that makes up for how much this nonlinearity shrinks a signal.

    `param` is the negative slope of "leaky_relu".
    """
    slope = 0.01 if param is None else param
    gains = {"linear": 1, "conv1d": 1, "conv2d": 1, "sigmoid": 1, "tanh": 5 / 3, "selu": 3 / 4}
    gains |= {"relu": math.sqrt(2), "leaky_relu": math.sqrt(2 / (1 + slope**2))}
    if nonlinearity not in gains:
        raise ValueError(f"unknown nonlinearity {nonlinearity!r}: choose from {', '.join(gains)}")
    return gains[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, ...]:
    """PyTorch's private name, which copies of its layers call."""
    return tuple(_fans(tensor).values())


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / max(sum(_fans(tensor).values()), 1))


def _kaiming_std(tensor: Tensor, slope: float, mode: str, nonlinearity: str) -> float:
    if mode not in ("fan_in", "fan_out"):
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', got {mode!r}")
    return calculate_gain(nonlinearity, slope) / math.sqrt(max(_fans(tensor)[mode], 1))


def _uniform_with_std(tensor: Tensor, std: float) -> Tensor:
    return uniform_(tensor, -math.sqrt(3) * std, math.sqrt(3) * std)


def _fans(tensor: Tensor) -> dict[str, int]:
    """How many inputs feed one output, and how many outputs one input feeds."""
    if tensor.ndim < 2:
        raise ShapeError(f"this initialisation needs at least 2 dimensions, got {tensor.shape}")
    outputs, inputs, *window = tensor.shape
    return {"fan_in": inputs * math.prod(window), "fan_out": outputs * math.prod(window)}
